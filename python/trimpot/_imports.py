"""Sending many past trials to the service."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._experiment import Experiment

_BATCH_BYTES = 1 << 20  # well within a request's limits


def _batches(entries: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for entry in entries:
        length = len(json.dumps(entry))
        if batch and size + length > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += length
    if batch:
        yield batch


def import_trials(experiment: Experiment, entries: Iterable[dict[str, Any]], adopt: bool = False) -> int:
    """Returns how many were new."""
    bodies = ({"trials": batch, "adopt": adopt} for batch in _batches(entries))
    return sum(experiment._request("POST", "/import", body)["imported"] for body in bodies)
