"""Between Optuna's distributions and Trimpot's parameters. A category travels as its index."""

from __future__ import annotations

import math
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution

from .._space import Parameter, categorical, double, integer


def is_categorical(distribution: Any) -> bool:
    return isinstance(distribution, CategoricalDistribution)


def parameter_of(distribution: Any) -> Parameter:
    if is_categorical(distribution):
        return categorical(range(len(distribution.choices)))
    if isinstance(distribution, IntDistribution):
        return integer(distribution.low, distribution.high, step=distribution.step, log=distribution.log)
    return double(distribution.low, distribution.high, step=distribution.step, log=distribution.log)


def internal(distribution: Any, value: Any) -> float:
    """The value as a parameter_of(distribution) takes it."""
    number = distribution.to_internal_repr(value)
    return int(number) if is_categorical(distribution) or isinstance(distribution, IntDistribution) else float(number)


def _ends(distribution: Any) -> tuple[float, float]:
    """On the scale of the draw. With steps, the outer values get as much room as the others."""
    margin = (distribution.step or 0) / 2
    low, high = distribution.low - margin, distribution.high + margin
    return (math.log(low), math.log(high)) if distribution.log else (low, high)


def value_at(distribution: Any, share: float) -> Any:
    """The value that lies at this share, from 0 to 1, of the distribution."""
    if is_categorical(distribution):
        return distribution.choices[min(int(share * len(distribution.choices)), len(distribution.choices) - 1)]
    low, high = _ends(distribution)
    value = low * (1 - share) + high * share
    value = math.exp(value) if distribution.log else value
    if distribution.step:
        value = distribution.low + round((value - distribution.low) / distribution.step) * distribution.step
    return distribution.to_external_repr(float(min(max(value, distribution.low), distribution.high)))


def share_of(distribution: Any, value: float) -> float:
    low, high = _ends(distribution)
    value = min(max(value, distribution.low), distribution.high)
    return (
        min(max(((math.log(value) if distribution.log else value) - low) / (high - low), 0), 1) if high > low else 0.5
    )
