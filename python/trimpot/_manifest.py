"""From the keywords of create() and edit() to an Experiment's manifest."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ._space import Parameter, entries_of

# The defaults of create() and tune().
DIRECTION, METRIC, ALGORITHM = "minimize", "value", "auto"
PARALLEL = 1000  # so that it is the number of workers that decides


def _named_algorithm(name: str) -> dict[str, Any]:
    return {"algorithmName": name}


# A field that is a mapping or a list may be given as its one essential value.
_SHORT_FORMS: dict[str, Callable[[Any], Any]] = {
    "algorithm": _named_algorithm,
    "earlyStopping": _named_algorithm,
    "confirm": lambda count: {"trialCount": count},
    "cost": lambda most: {"max": most},
    "where": lambda expression: [expression],
    "notify": lambda url: [{"url": url}],
}


def in_full(spec: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _SHORT_FORMS[key](value) if key in _SHORT_FORMS and isinstance(value, (str, int, float)) else value
        for key, value in spec.items()
    }


def experiment_manifest(
    name: str,
    space: Mapping[str, Parameter],
    *,
    direction: str = DIRECTION,
    metric: str = METRIC,
    trials: int | None = None,
    parallel: int = PARALLEL,
    algorithm: str = ALGORITHM,
    seed: int | None = None,
    **spec: Any,
) -> dict[str, Any]:
    settings = [] if seed is None else [{"name": "random_state", "value": str(seed)}]
    spec = {
        "runner": "external",
        "algorithm": {"algorithmName": algorithm, "algorithmSettings": settings},
        "parallelTrialCount": parallel,
        "parameters": entries_of(space),
        **({} if trials is None else {"maxTrialCount": trials}),
        **in_full(spec),
        "objective": {"type": direction, "objectiveMetricName": metric, **spec.get("objective", {})},
    }
    return {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment", "metadata": {"name": name}, "spec": spec}


def objective_names(objective: Mapping[str, Any]) -> list[str]:
    return [objective["objectiveMetricName"], *(each["name"] for each in objective.get("additionalObjectives", []))]


def metric_names(objective: Mapping[str, Any]) -> list[str]:
    constrained = [each["name"] for each in objective.get("constraints", [])]
    return list(dict.fromkeys([*objective_names(objective), *constrained, *objective.get("additionalMetricNames", [])]))


def with_final_metrics(objective: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """The objective with these metrics too. Where no strategy is given, a metric's last value counts."""
    declared = metric_names(objective)
    added = [name for name in names if name not in declared]
    strategies = objective.get("metricStrategies", [])
    chosen = {each["name"] for each in strategies}
    return {
        **objective,
        "additionalMetricNames": [*objective.get("additionalMetricNames", []), *added],
        "metricStrategies": [
            *strategies,
            *({"name": name, "value": "latest"} for name in declared + added if name not in chosen),
        ],
    }
