"""Metrics on their way to the service."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, Union

# The objective's value, or several metrics by name.
Result = Union[SupportsFloat, Mapping[str, SupportsFloat], None]


def encode_metrics(metrics: Mapping[str, SupportsFloat]) -> dict[str, float | str]:
    """Takes whatever float() does, such as tensors. JSON has no NaN or infinities, so those travel as text."""
    numbers = {name: float(value) for name, value in metrics.items()}
    spellings = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return {name: value if math.isfinite(value) else spellings[str(value)] for name, value in numbers.items()}


def point(metrics: Mapping[str, SupportsFloat], step: int | None) -> dict[str, Any]:
    return {"metrics": encode_metrics(metrics), **({} if step is None else {"step": int(step)})}


def is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, RuntimeError):  # the last is PyTorch's, for a tensor of several
        return False
    return not isinstance(value, (str, bytes))


def as_json(value: Any) -> Any:
    """The nearest that JSON can hold, so that an odd attribute never costs a trial its result."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(member) for key, member in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [as_json(member) for member in value]
    exact = (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 2**63)
    return value if exact or value is None else str(value)


def warn_of_ignored(names: Iterable[str]) -> None:
    for name in names:
        warnings.warn(
            f"the metric {name} is ignored, since the experiment does not declare it; "
            "add it to the objective's additionalMetricNames",
            stacklevel=3,
        )
