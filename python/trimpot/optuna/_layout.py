"""The declared space that a define-by-run study has shown so far."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optuna.trial import TrialState

from .._space import Parameter, double
from ._conditions import Conditions, infer_conditions
from ._ranges import internal, is_categorical, parameter_of, share_of, value_at

_MOST_DECIDING_VALUES = 32
_MOST_EDITS = 2  # a range that has changed more often depends on something, such as another parameter


def values_of(distribution: Any) -> Sequence[float]:
    """As the service has them, if they are few and whole; else none."""
    if is_categorical(distribution):
        return range(len(distribution.choices))
    if not isinstance(distribution.low, int):
        return ()
    values = range(distribution.low, distribution.high + 1, distribution.step)
    return values if (distribution.high - distribution.low) // distribution.step < _MOST_DECIDING_VALUES else ()


@dataclass(frozen=True)
class Layout:
    """A parameter has its latest range. One whose range keeps moving is searched as a share of whichever it has."""

    distributions: Mapping[str, Any]  # None where the range moves
    conditions: Conditions

    def space(self) -> dict[str, Parameter]:
        space = {name: parameter_of(each) if each else double(0, 1) for name, each in self.distributions.items()}
        for name, (parent, ruling_out) in self.conditions.items():
            allowing = [value for value in values_of(self.distributions[parent]) if value not in ruling_out]
            space[name] = space[name].when(parent, *allowing)
        return space

    def _is_active(self, name: str, point: Mapping[str, float]) -> bool:
        if name not in self.conditions:
            return True
        parent, ruling_out = self.conditions[name]
        return self._is_active(parent, point) and point[parent] not in ruling_out

    def value(self, name: str, distribution: Any, point: Mapping[str, float]) -> Any:
        """What the point means for a suggestion, in a list that is empty if it has nothing that fits."""
        if name not in point or name not in self.distributions:
            return []
        own = self.distributions[name]
        if own is None:
            return [] if is_categorical(distribution) else [value_at(distribution, point[name])]
        fits = type(own) is type(distribution) and distribution._contains(point[name])
        return [distribution.to_external_repr(point[name])] if fits else []

    def point(self, trial: Any, spare: Mapping[str, float], random: Any) -> dict[str, float] | None:
        """Where a trial lies in this space, or None if outside. What it did not use is from `spare`, or else random."""
        point = {}
        for name, own in self.distributions.items():
            if name not in trial.params:
                drawn = internal(own, value_at(own, random.random())) if own else random.random()
                point[name] = spare[name] if name in spare and (not own or own._contains(spare[name])) else drawn
            elif own is None:
                point[name] = share_of(trial.distributions[name], trial.params[name])
            else:
                point[name] = internal(own, trial.params[name])
                if not own._contains(point[name]):
                    return None
        return {name: value for name, value in point.items() if self._is_active(name, point)}


class History:
    """What finished trials have used."""

    def __init__(self) -> None:
        self._latest: dict[str, Any] = {}
        self._ranges: dict[str, list[Any]] = {}  # each parameter's first few, without repeats in a row
        self._shapes: dict[Any, dict[str, float]] = {}  # distinct uses, by the names used and the deciding values
        self._layout: Layout | None = None

    def add(self, trial: Any) -> None:
        for name, distribution in trial.distributions.items():
            ranges = self._ranges.setdefault(name, [])
            if len(ranges) <= _MOST_EDITS + 1 and ranges[-1:] != [distribution]:
                ranges.append(distribution)
                self._layout = None
            self._latest[name] = distribution
        # One that was cut short may not have got to all its suggestions.
        if trial.state == TrialState.COMPLETE or trial.intermediate_values:
            shape = {
                name: internal(each, trial.params[name]) if values_of(each) else 0
                for name, each in trial.distributions.items()
            }
            if not self._shapes or not self._explains(shape):
                self._layout = None
            self._shapes[frozenset(shape.items())] = shape

    def _explains(self, shape: Mapping[str, float]) -> bool:
        """Whether it cannot change the conditions: there are none, and it uses what all the others did."""
        return bool(self._layout and not self._layout.conditions and shape.keys() == self._latest.keys())

    def _moves(self, name: str) -> bool:
        ranges = self._ranges[name]
        return not is_categorical(ranges[-1]) and (len(ranges) > _MOST_EDITS + 1 or len(set(ranges)) < len(ranges))

    def layout(self) -> Layout:
        if not self._layout:
            distributions = {name: None if self._moves(name) else each for name, each in self._latest.items()}
            distributions = {name: each for name, each in distributions.items() if not (each and each.single())}
            sizes = {name: len(values_of(each)) for name, each in distributions.items() if each and values_of(each)}
            conditions = infer_conditions(list(self._shapes.values()), list(distributions), sizes)
            possible = {
                name: (parent, ruling_out)
                for name, (parent, ruling_out) in conditions.items()
                if not ruling_out.issuperset(values_of(distributions[parent]))
            }
            self._layout = Layout(distributions, possible)
        return self._layout
