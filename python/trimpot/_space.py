"""Entries of spec.parameters, and their values as Python's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

_READERS: dict[str, list[type]] = {"int": [int], "double": [float], "discrete": [int, float]}


@dataclass(frozen=True)
class Parameter:
    kind: str
    space: dict[str, Any]
    choices: dict[str, Any] = field(default_factory=dict)  # the service's text → the caller's own object
    condition: dict[str, Any] | None = None

    def when(self, parameter: str, *values: Any) -> Parameter:
        """The same parameter, active only while another has one of these values."""
        return Parameter(self.kind, self.space, self.choices, {"parameter": parameter, "in": list(map(str, values))})

    def entry(self, name: str) -> dict[str, Any]:
        entry = {"name": name, "parameterType": self.kind, "feasibleSpace": self.space}
        return {**entry, "when": self.condition} if self.condition else entry


def _range(kind: str, low: float, high: float, step: float | None, log: bool) -> Parameter:
    space = {"min": low, "max": high, "step": step, "distribution": "logUniform" if log else None}
    return Parameter(kind, {key: str(value) for key, value in space.items() if value is not None})


def _choice(kind: str, values: Iterable[Any]) -> Parameter:
    listed = list(values)
    return Parameter(kind, {"list": list(map(str, listed))}, {str(value): value for value in listed})


def double(low: float, high: float, *, step: float | None = None, log: bool = False) -> Parameter:
    return _range("double", low, high, step, log)


def integer(low: int, high: int, *, step: int | None = None, log: bool = False) -> Parameter:
    """Both ends are included."""
    return _range("int", low, high, step, log)


def discrete(values: Iterable[float]) -> Parameter:
    """Numbers whose order matters."""
    return _choice("discrete", values)


def categorical(values: Iterable[Any]) -> Parameter:
    """Any objects with distinct, stable str(), such as None and True. Trials get the objects themselves."""
    return _choice("categorical", values)


def parameter_of(entry: Mapping[str, Any]) -> Parameter:
    return Parameter(entry["parameterType"], entry["feasibleSpace"])


def decode(parameter: Parameter | None, text: str) -> Any:
    if parameter is None or text in parameter.choices:
        return parameter.choices[text] if parameter else text
    for number in _READERS.get(parameter.kind, []):
        try:
            return number(text)
        except ValueError:
            continue
    return text
