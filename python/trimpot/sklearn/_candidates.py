"""scikit-learn's param_distributions as a space, and that space's points as candidates."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sklearn.model_selection import ParameterSampler

from .._space import Parameter, categorical, discrete, double, integer

Reader = Callable[[Any], Any]  # from the service's value to the estimator's

_BRANCH = "branch"
_TAIL = 1e-3  # of an unbounded distribution, left out at each end
_DRAWS = 256  # of a distribution that has only rvs()


def _same(value: Any) -> Any:
    return value


def _from_list(values: list[Any]) -> tuple[Parameter, Reader]:
    """By position, so that any object will do. Numbers are put in order, which the search can use."""
    if all(isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value for value in values):
        ordered = sorted(values)
        return discrete(range(len(ordered))), ordered.__getitem__
    return categorical(range(len(values))), values.__getitem__


def _from_scipy(distribution: Any) -> tuple[Parameter, Reader]:
    kind = getattr(getattr(distribution, "dist", None), "name", "")
    low, high = distribution.support()
    if kind == "randint":
        return integer(int(low), int(high)), _same
    if kind == "uniform" or (kind in ("loguniform", "reciprocal") and low > 0):
        return double(float(low), float(high), log=kind != "uniform"), _same
    # Any other is searched by its quantiles, so that it is draws from it that are spread evenly.
    whole = hasattr(distribution, "pmf")
    quantiles = double(_TAIL if whole or math.isinf(low) else 1e-9, 1 - (_TAIL if math.isinf(high) else 1e-9))
    return quantiles, lambda share: (int if whole else float)(distribution.ppf(share))


def _parameter(source: Any, random: Any) -> tuple[Parameter, Reader]:
    if isinstance(source, Parameter):
        return source, _same
    if hasattr(source, "ppf") and hasattr(source, "support"):
        return _from_scipy(source)
    if hasattr(source, "rvs"):
        return _from_list([source.rvs(random_state=random) for _ in range(_DRAWS)])
    return _from_list(list(source))


class Candidates:
    """A list of mappings becomes a parameter that chooses one, with the others conditional on it."""

    def __init__(self, distributions: Any, random: Any) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else list(distributions)
        self.space = {_BRANCH: categorical(range(len(branches)))}
        self._readers: dict[str, tuple[str, Reader]] = {}
        for index, branch in enumerate(branches):
            # scikit-learn's own checks and messages
            ParameterSampler({name: each for name, each in branch.items() if not isinstance(each, Parameter)}, 1)
            for name, source in branch.items():
                if not isinstance(source, Parameter) and not hasattr(source, "rvs") and not len(source):
                    raise ValueError(f"the parameter {name} has no values")
                parameter, reader = _parameter(source, random)
                conditions = {f"{index}.{other}": texts for other, texts in parameter.conditions.items()}
                parameter = replace(parameter, conditions=conditions)
                self.space[f"{index}.{name}"] = parameter.when(_BRANCH, index) if len(branches) > 1 else parameter
                self._readers[f"{index}.{name}"] = (name, reader)
        if len(branches) == 1 and self._readers:
            del self.space[_BRANCH]

    def at(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {name: read(point[key]) for key, (name, read) in self._readers.items() if key in point}
