"""Telling one function from another, so that an old result is never returned for a new objective."""

from __future__ import annotations

import contextlib
import dis
import functools
import hashlib
import re
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

_PLAIN = (bool, int, float, str, bytes, type(None))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield from _instructions(instruction.argval) if isinstance(instruction.argval, CodeType) else [instruction]


def _outer_values(function: FunctionType, code: list[dis.Instruction]) -> Iterator[Any]:
    """The globals and closure that it reads. Those that it also assigns, such as a counter, are state and not input."""
    known: dict[str, Any] = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # not yet bound
            known[name] = cell.cell_contents
    assigned = {each.argval for each in code if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    read = dict.fromkeys(each.argval for each in code if each.opname in ("LOAD_GLOBAL", "LOAD_DEREF"))
    return (known[name] for name in read if name in known and name not in assigned)


def _traits(value: Any, module: str | None, seen: set[int]) -> Iterator[str]:
    """Its code, that of the functions of its module that it calls, its constants, and the shapes of its data."""
    parts: Any = ()
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, tuple):
        parts = value
    elif isinstance(value, frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, functools.partial):
        parts = (value.func, value.args, *value.keywords.items())
    elif isinstance(value, MethodType):
        parts = (value.__func__,)
    elif isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        module = module or value.__module__
        parts = (getattr(value, "__wrapped__", None),)
        if value.__module__ == module:
            code = list(_instructions(value.__code__))
            yield from (each.opname for each in code)
            keywords = (value.__kwdefaults__ or {}).items()
            parts += (*(each.argval for each in code), value.__defaults__, *keywords, *_outer_values(value, code))
    elif isinstance(shape := getattr(value, "shape", None), tuple):
        yield repr(tuple(shape))
    for part in parts:
        yield from _traits(part, module, seen)


def fingerprint(function: Any) -> str:
    """It ignores comments and where the code stands, and does not see the content of data."""
    if not isinstance(function, (FunctionType, MethodType, functools.partial)):
        settings = sorted(getattr(function, "__dict__", {}).items())
        function = (type(function).__qualname__, type(function).__call__, *settings)
    return hashlib.sha256("\n".join(_traits(function, None, set())).encode()).hexdigest()[:16]


def default_name(function: Any, question: Mapping[str, Any]) -> str:
    """Such as objective-3fa94c1d. `question` is all else that makes results comparable."""
    own = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    words = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", own.lower()))[:30].strip("-")
    digest = hashlib.sha256(f"{fingerprint(function)}{question}".encode()).hexdigest()[:8]
    return f"{words or 'tune'}-{digest}"
