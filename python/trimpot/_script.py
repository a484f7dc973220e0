"""For a training script that the service starts. Outside a trial these are harmless."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import os
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path, PurePath
from typing import Any, SupportsFloat

from ._connection import Connection

_connection = functools.lru_cache(maxsize=1)(Connection)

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


def _convert(value: Any, default: Any) -> Any:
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


def params(**defaults: Any) -> dict[str, Any]:
    """The trial's parameters, over `defaults` and converted to their types. Outside a trial, the defaults alone."""
    given = json.loads(os.environ.get("TRIMPOT_PARAMETERS") or "{}")
    converted = {name: _convert(value, defaults[name]) if name in defaults else value for name, value in given.items()}
    return {**defaults, **converted}


def trial_dir() -> Path:
    """The trial's own folder, which is kept. Outside a trial, the working folder."""
    return Path(os.environ.get("TRIMPOT_TRIAL_DIR") or ".")


def report(
    metrics: Mapping[str, SupportsFloat] | None = None, /, *, step: int | None = None, **named: SupportsFloat
) -> bool:
    """Stores metrics, as in report(loss=0.3, step=7) or report({"val/loss": 0.3}). True means: stop training.

    Waits for a service that is away. Outside a trial it does nothing.
    """
    trial = os.environ.get("TRIMPOT_TRIAL")
    if not trial:
        return False
    connection = _connection(os.environ.get("TRIMPOT_URL", ""), os.environ.get("TRIMPOT_TOKEN", ""))
    return connection.report(os.environ.get("TRIMPOT_NAMESPACE", "default"), trial, {**(metrics or {}), **named}, step)
