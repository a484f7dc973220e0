"""Giving a parameter's value the type of the default that a script names for it."""

from __future__ import annotations

import ast
import contextlib
import json
from collections.abc import Callable
from enum import Enum
from pathlib import PurePath
from typing import Any

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_SWITCHES = {"yes": True, "on": True, "1": True, "no": False, "off": False, "0": False}


def _literal(text: str) -> Any:
    """What the text spells in Python or JSON, or else the text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    readers: list[Callable[[str], Any]] = [int, float, ast.literal_eval, json.loads]
    for read in readers:
        with contextlib.suppress(ValueError, SyntaxError):
            return read(text)
    return text


def convert(value: Any, default: Any) -> Any:
    """`value` with the type of `default`, where that loses nothing: beside 3, "auto" stays text and 0.5 a float."""
    if isinstance(default, Enum):
        members = type(default).__members__
        return next((member for name, member in members.items() if str(value) in (name, str(member.value))), value)
    if isinstance(default, (str, PurePath)):
        return type(default)(str(value))
    if isinstance(default, bool) and str(value).lower() in _SWITCHES:
        return _SWITCHES[str(value).lower()]
    if isinstance(value, str):
        value = _literal(value)
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if type(default) in (list, tuple) and isinstance(value, (list, tuple)):
        return type(default)(value)
    return value
