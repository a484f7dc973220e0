"""Edits that read an experiment, change it and write it back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._connection import Error, log

T = TypeVar("T")
_TRIES = 100


def until_no_conflict(edit: Callable[[], T]) -> T:
    """Workers that start together all create or extend the same experiment, and one of them wins each round."""
    for _ in range(_TRIES - 1):
        try:
            return edit()
        except Error as error:
            if error.status != 409:
                raise
    return edit()


def announce_edit(before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """A change that has an effect on earlier trials has come with the reply's warnings already."""
    if after["metadata"].get("generation") != before["metadata"].get("generation"):
        for change in after["status"].get("lastEdit", {}).get("changes", []):
            if "effect" not in change:
                log.warning("%s: %s", after["metadata"]["name"], change["message"])
