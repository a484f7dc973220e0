"""Telling one function from another, so that an old result is never returned for a new objective."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import dis
import functools
import hashlib
import re
from collections.abc import Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

_PLAIN = (bool, int, float, complex, str, bytes, range, PurePath, type(None))
_MOST_SETTINGS = 100  # a longer collection is data, of which only the length counts
_DEEPEST = 100

# From a function's digest after a run, in which it changed its own state, to its fingerprint before.
_before_run: dict[str, str] = {}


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


def _is_own(definition: Any, module: str | None) -> bool:
    return definition.__module__ in (module, "__main__")


def _members(kind: type) -> Iterator[Any]:
    """Its bases, methods and constants, without what Python notes of it, such as its line."""
    yield kind.__bases__
    for name, member in list(vars(kind).items()):
        if isinstance(member, (staticmethod, classmethod, property)):
            yield name, member.fget if isinstance(member, property) else member.__func__
        elif isinstance(member, FunctionType) or not name.startswith("_"):
            yield name, member


def _parts(value: Any, module: str | None) -> Iterator[Any]:
    """What tells it from others. A library's function or class is known by its name, and its object by that class."""
    if isinstance(value, (tuple, list, dict)):
        yield len(value)
        if len(value) <= _MOST_SETTINGS:
            yield from list(value.items() if isinstance(value, dict) else value)
    elif isinstance(value, (set, frozenset)):
        yield len(value)
        if len(value) <= _MOST_SETTINGS:
            yield from sorted(repr(each) for each in value if isinstance(each, (*_PLAIN, Enum, tuple)))
    elif isinstance(value, functools.partial):
        yield value.func, value.args, value.keywords
    elif isinstance(value, MethodType):
        yield value.__func__, value.__self__
    elif isinstance(value, FunctionType) and _is_own(value, module):
        code = list(_instructions(value.__code__))
        yield from (each.opname for each in code)
        yield from (each.argval for each in code)
        yield getattr(value, "__wrapped__", None), value.__defaults__, value.__kwdefaults__
        yield from _outer_values(value, code)
    elif isinstance(value, (FunctionType, BuiltinFunctionType)):
        yield value.__qualname__, getattr(value, "__wrapped__", None)
    elif isinstance(value, type):
        yield value.__qualname__
        yield from _members(value) if _is_own(value, module) else ()
    elif isinstance(shape := getattr(value, "shape", None), tuple):
        yield value.tolist() if not shape and hasattr(value, "tolist") else tuple(shape)
    else:
        attributes = getattr(value, "__dict__", {})
        holds_settings = dataclasses.is_dataclass(value) or isinstance(value, (argparse.Namespace, SimpleNamespace))
        yield type(value)
        yield attributes if holds_settings or _is_own(type(value), module) else attributes.get("__wrapped__")


def _traits(value: Any, module: str | None, seen: dict[int, Any], depth: int = 0) -> Iterator[str]:
    """Its code, that of its module's functions and classes that it uses, its settings, and the shapes of its data."""
    if isinstance(value, Enum):
        yield str(value.name or value.value)  # a combination of flags may have no name
    elif isinstance(value, _PLAIN):
        yield repr(value)
    elif id(value) not in seen and depth < _DEEPEST:
        if not isinstance(value, tuple):  # equal tuples may or may not be one object
            seen[id(value)] = value  # kept, so that its id is not used again
        for part in _parts(value, module):
            yield from _traits(part, module, seen, depth + 1)


def _module_of(function: Any) -> str | None:
    if isinstance(function, functools.partial):
        return _module_of(function.func)
    return getattr(function, "__module__", None)


def _digest(function: Any) -> str:
    traits = _traits(function, _module_of(function), {})
    return hashlib.sha256("\n".join(traits).encode()).hexdigest()[:16]


def fingerprint(function: Any) -> str:
    """It ignores comments and where the code stands, and does not see the content of data."""
    digest = _digest(function)
    return _before_run.get(digest, digest)


@contextlib.contextmanager
def same_function(function: Any) -> Iterator[None]:
    """What changes meanwhile, such as a list that it appends to, is state, and leaves its fingerprint as it is."""
    before = fingerprint(function)
    try:
        yield
    finally:
        _before_run[_digest(function)] = before


def default_name(function: Any, question: Mapping[str, Any]) -> str:
    """Such as objective-3fa94c1d. `question` is all else that makes results comparable."""
    own = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    words = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", own.lower()))[:30].strip("-")
    digest = hashlib.sha256(f"{fingerprint(function)}{question}".encode()).hexdigest()[:8]
    return f"{words or 'tune'}-{digest}"
