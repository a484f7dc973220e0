"""Entries of spec.parameters, and their values as Python's."""

from __future__ import annotations

import ast
import contextlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

# The service keeps a list's entries as text. This annotation names those that stand for Python literals, such as None.
LITERALS = "trimpot/python-literals"

_NO_DEFAULT: Any = object()


def text_of(value: Any) -> str:
    """A function's str() holds its address, which the next run would not know, so it goes by its name."""
    text = str(value)
    return str(getattr(value, "__name__", text)) if " at 0x" in text else text


@dataclass(frozen=True)
class Parameter:
    kind: str
    space: dict[str, Any]
    choices: dict[str, Any] = field(default_factory=dict)  # the service's text → the caller's own object
    conditions: dict[str, list[str]] = field(default_factory=dict)  # another parameter → its values
    defaults: dict[str, Any] = field(default_factory=dict)  # like `choices`, with at most one entry

    def when(self, parameter: str, *values: Any) -> Parameter:
        """The same parameter, active only while another has one of these values. All of several calls must hold."""
        texts = [text for text in map(text_of, values) if text in self.conditions.get(parameter, [text])]
        if not texts:
            raise ValueError(f"no value of {parameter} would make this parameter active")
        return replace(self, conditions={**self.conditions, parameter: texts})

    def entry(self, name: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"name": name, "parameterType": self.kind, "feasibleSpace": self.space}
        if conditions := [{"parameter": other, "in": texts} for other, texts in self.conditions.items()]:
            entry["when"] = conditions if len(conditions) > 1 else conditions[0]
        if self.defaults:
            (entry["default"],) = self.defaults
        return entry


def _defaults(default: Any) -> dict[str, Any]:
    return {} if default is _NO_DEFAULT else {text_of(default): default}


def _range(kind: str, low: float, high: float, step: float | None, log: bool, default: Any) -> Parameter:
    space = {"min": low, "max": high, "step": step, "distribution": "logUniform" if log else None}
    texts = {key: str(value) for key, value in space.items() if value is not None}
    return Parameter(kind, texts, defaults=_defaults(default))


def _choice(kind: str, values: Iterable[Any], default: Any) -> Parameter:
    choices: dict[str, Any] = {}
    for value in values:
        earlier = choices.setdefault(text_of(value), value)
        if repr(earlier) != repr(value):
            raise ValueError(f"the choices {earlier!r} and {value!r} are both written {text_of(value)}")
    return Parameter(kind, {"list": list(choices)}, choices, defaults=_defaults(default))


def double(
    low: float, high: float, *, step: float | None = None, log: bool = False, default: float = _NO_DEFAULT
) -> Parameter:
    """`default`, here and below, is the value that trials from before this parameter are taken to have had."""
    return _range("double", low, high, step, log, default)


def integer(
    low: int, high: int, *, step: int | None = None, log: bool = False, default: int = _NO_DEFAULT
) -> Parameter:
    """Both ends are included."""
    return _range("int", low, high, step, log, default)


def discrete(values: Iterable[float], *, default: float = _NO_DEFAULT) -> Parameter:
    """Numbers whose order matters."""
    return _choice("discrete", values, default)


def categorical(values: Iterable[Any], *, default: Any = _NO_DEFAULT) -> Parameter:
    """Any objects with distinct, stable str(), such as None and True. Trials get the objects themselves."""
    return _choice("categorical", values, default)


Objects = dict[str, dict[str, Any]]  # by parameter, the object that each text stands for


def entries_of(space: Mapping[str, Parameter]) -> list[dict[str, Any]]:
    for name, parameter in space.items():
        if not isinstance(parameter, Parameter):
            raise TypeError(
                f"the parameter {name} must come from trimpot.double, integer, discrete or categorical, "
                f"as in trimpot.double(0, 1), and not be {parameter!r}"
            )
    return [parameter.entry(name) for name, parameter in space.items()]


def objects_of(space: Mapping[str, Parameter]) -> Objects:
    return {name: {**each.defaults, **each.choices} for name, each in space.items() if each.choices}


def _literal(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return _number(text)  # inf and nan are no literals


def _number(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def note_literals(objects: Objects, stored: Mapping[str, Any] | None) -> dict[str, str]:
    """The annotation for these objects. It keeps what `stored` says of others, which earlier trials may have had."""
    noted = {name: set(texts) for name, texts in _noted_literals(stored or {}).items()}
    for name, choices in objects.items():
        literals = {text for text, value in choices.items() if not isinstance(value, str)}
        noted[name] = (noted.get(name, set()) - choices.keys()) | literals
    listed = {name: sorted(texts) for name, texts in noted.items() if texts}
    return {LITERALS: json.dumps(listed)} if listed else {}


def _noted_literals(resource: Mapping[str, Any]) -> Any:
    return json.loads(resource.get("metadata", {}).get("annotations", {}).get(LITERALS, "{}"))


class Decoder:
    """Turns a trial's assignments into values, by what a stored experiment says and by the caller's own objects."""

    def __init__(self, resource: Mapping[str, Any], objects: Objects) -> None:
        self._entries = {entry["name"]: entry for entry in resource["spec"].get("parameters", [])}
        self._literals = _noted_literals(resource)
        self._objects = objects

    def _value(self, name: str, text: str) -> Any:
        if text in self._objects.get(name, {}):
            return self._objects[name][text]
        if text in self._literals.get(name, []):
            return _literal(text)
        kind = self._entries.get(name, {}).get("parameterType")  # none, if an edit has dropped it
        return text if kind == "categorical" else float(text) if kind == "double" else _number(text)

    def _is_active(self, name: str, values: Mapping[str, Any]) -> bool:
        when = self._entries[name].get("when", [])
        return all(
            each["parameter"] in values
            and values[each["parameter"]] in [self._value(each["parameter"], text) for text in each["in"]]
            for each in (when if isinstance(when, list) else [when])
        )

    def __call__(self, assignments: Iterable[Mapping[str, str]]) -> dict[str, Any]:
        """A parameter that is newer than the trial has its default."""
        values = {each["name"]: self._value(each["name"], each["value"]) for each in assignments}
        missing = [name for name, entry in self._entries.items() if "default" in entry and name not in values]
        while active := [name for name in missing if name not in values and self._is_active(name, values)]:
            values.update({name: self._value(name, self._entries[name]["default"]) for name in active})
        return values
