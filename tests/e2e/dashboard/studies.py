"""Experiments with known results, for the dashboard to show."""

import math

from harness import assignments, parameter
from workers import ask, external, name_of, tell

SPACE = [
    parameter("lr", min=0.0001, max=1, distribution="logUniform"),
    parameter("layers", "int", min=1, max=8),
    parameter("optimizer", "categorical", list=["adam", "sgd"]),
]


def loss_at(point):
    return round((math.log10(float(point["lr"])) + 2) ** 2 + int(point["layers"]) / 100, 4)


def report(service, trial, values, metric="loss"):
    points = [{"step": step, "metrics": {metric: value}} for step, value in enumerate(values)]
    return service.post(f"trials/{name_of(trial)}/metrics", {"points": points})


def study(service, count=20, **spec):
    """Finishes `count` trials over SPACE. Returns each one's name, number, loss and parameters."""
    service.create(external(**{"parameters": SPACE, "maxTrialCount": count, "parallelTrialCount": count, **spec}))
    trials = []
    while len(trials) < count:
        trials += ask(service, count - len(trials))
    results = []
    for number, trial in enumerate(trials):
        point = assignments(trial)
        tell(service, trial, loss=loss_at(point))
        results.append({"name": name_of(trial), "number": number, "loss": loss_at(point), **point})
    return results


def given(service, parameters, results, **spec):
    """Finishes a trial for each (point, metrics). Returns the trials."""
    points = [point for point, _ in results]
    service.create(external(parameters=parameters, initialTrials=points, maxTrialCount=len(points), **spec))
    return [tell(service, ask(service)[0], **metrics) for _, metrics in results]
