"""Reading the status of an Experiment or a Trial."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

UNFINISHED = ("Created", "Running", "Restarting")
_FINISHED_COUNTS = ("trialsSucceeded", "trialsEarlyStopped", "trialsFailed", "trialsKilled", "trialMetricsUnavailable")


def condition(resource: Mapping[str, Any]) -> Mapping[str, str]:
    last: Mapping[str, str] = (resource.get("status", {}).get("conditions") or [{"type": "Created"}])[-1]
    return last


def state(resource: Mapping[str, Any]) -> str:
    return condition(resource)["type"]


def finished_count(experiment: Mapping[str, Any]) -> int:
    return sum(experiment["status"].get(count, 0) for count in _FINISHED_COUNTS)


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """Of status.values, where NaN and infinities are text. Other text, such as a genotype, is left out."""
    found = {}
    for name, value in values.items():
        with contextlib.suppress(ValueError):
            found[name] = float(value)
    return found


def headline(experiment: Mapping[str, Any]) -> str:
    """Such as "12/50 trials, 1 failed, best loss 0.31"."""
    spec, status = experiment["spec"], experiment["status"]
    budget, metric = spec.get("maxTrialCount"), spec["objective"]["objectiveMetricName"]
    parts = [f"{finished_count(experiment)}{f'/{budget}' if budget else ''} trials"]
    for count, word in (
        ("trialsEarlyStopped", "stopped early"),
        ("trialsFailed", "failed"),
        ("trialsImported", "imported"),
    ):
        if status.get(count):
            parts.append(f"{status[count]} {word}")
    if most := spec.get("cost", {}).get("max"):
        parts.append(f"cost {status['cost']:.4g}/{most:g}")
    best = numbers(status.get("bestValues", {}))
    if metric in best:
        parts.append(f"best {metric} {best[metric]:.6g}")
    if estimate := status.get("estimate"):
        parts.append(f"estimated at {estimate['mean']:.6g} ± {estimate['standardError']:.2g}")
    return ", ".join(parts)
