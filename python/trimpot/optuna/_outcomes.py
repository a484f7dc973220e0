"""A finished Optuna trial's results, as Trimpot's metrics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from optuna.trial import TrialState

from .._reports import encode_metrics, point

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)
CONSTRAINTS = "constraints"  # the system attribute that Optuna's samplers keep them in


def constraints_of(trial: Any) -> dict[str, float]:
    """By the name of their metric. A trial is feasible if none is above 0."""
    named = getattr(trial, "constraints", None) or dict(enumerate(trial.system_attrs.get(CONSTRAINTS) or ()))
    return {f"constraint-{key}": value for key, value in named.items()}


def objective_of(study: Any, names: Sequence[str], constraints: Sequence[str]) -> dict[str, Any]:
    """spec.objective. As in Optuna, a trial's value is the one that it ends with."""
    first, *others = ({"name": name, "type": way.name.lower()} for name, way in zip(names, study.directions))
    return {
        "type": first["type"],
        "objectiveMetricName": first["name"],
        "additionalObjectives": others,
        "constraints": [{"name": name, "max": 0} for name in constraints],
        "metricStrategies": [{"name": name, "value": "latest"} for name in names],
    }


def results_of(trial: Any, names: Sequence[str]) -> dict[str, Any]:
    """The state, curve and final metrics of an entry of an import."""
    curve = [point({names[0]: value}, step) for step, value in sorted(trial.intermediate_values.items())]
    if trial.state == TrialState.COMPLETE:
        final = encode_metrics({**dict(zip(names, trial.values)), **constraints_of(trial)})
        return {"state": "Succeeded", "points": curve, "metrics": final}
    if trial.state == TrialState.PRUNED and curve:
        return {"state": "EarlyStopped", "points": curve, "metrics": encode_metrics(constraints_of(trial))}
    # Pruning a trial that has reported nothing is how scripts reject a point.
    return {"state": "Failed", "points": curve}
