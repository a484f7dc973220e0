"""Tuning a function with one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _status
from ._client import Client, local
from ._connection import Error, log
from ._edits import until_no_conflict
from ._experiment import Experiment
from ._fingerprint import default_name, fingerprint, same_function
from ._manifest import experiment_manifest, metric_names, objective_names, with_final_metrics
from ._optimize import Worker
from ._progress import Progress
from ._reports import Result, is_number
from ._space import Parameter
from ._trial import Trial

_FUNCTION = "trimpot/python-function"  # an annotation: the fingerprint of the function that ran last


def _client(data: str | os.PathLike[str] | None) -> Client:
    # Inside a trial that the service runs, the variables hold a token that can only report.
    if data is None and os.environ.get("TRIMPOT_URL") and not os.environ.get("TRIMPOT_TRIAL"):
        return Client()
    return local(data or ".trimpot")


def _metrics_of(result: Any, trial: Trial) -> Result:
    """What is no number becomes an attribute."""
    experiment = trial._experiment
    names = objective_names(experiment._spec["objective"])
    if isinstance(result, (tuple, list)) and len(result) == len(names):
        result = dict(zip(names, result))
    if not (result is None or isinstance(result, Mapping) or is_number(result)):
        raise TypeError(f"the function must return a number, or a mapping of metrics by name, and not {result!r:.200}")
    returned = experiment._metrics(result)
    metrics = {name: value for name, value in returned.items() if is_number(value)}
    trial.attributes.update({name: value for name, value in returned.items() if name not in metrics})
    if not trial._stopped and (missing := [name for name in names if name not in {*metrics, *trial._reported}]):
        gave = ", ".join({*metrics, *trial._reported}) or "no number"
        raise ValueError(f'the objective is "{missing[0]}", but the function gave {gave}; return it, or set metric=')
    return metrics


def _keeping_all(function: Callable[[Trial], Any]) -> Callable[[Trial], Result]:
    def run(trial: Trial) -> Result:
        trial._declares = True
        result = function(trial)
        return None if trial._ending else _metrics_of(result, trial)

    return run


def _open(client: Client, manifest: dict[str, Any], space: Mapping[str, Parameter]) -> tuple[Experiment, Any]:
    """Also returns what was stored before, if anything."""
    stored = client._find(manifest["metadata"]["name"])
    kept = metric_names(stored["spec"]["objective"]) if stored else []
    spec = {**manifest["spec"], "objective": with_final_metrics(manifest["spec"]["objective"], kept)}
    return client._store_with_space({**manifest, "spec": spec}, space, stored), stored


def _warn_of_earlier_results(experiment: Experiment, stored: Mapping[str, Any], function_print: str) -> None:
    count = _status.finished_count(stored)
    if count and stored["metadata"].get("annotations", {}).get(_FUNCTION, function_print) != function_print:
        log.warning(
            "The function has changed since %s last ran, and its %d earlier trials still count. If their values no "
            "longer hold, give another name, or take them out with invalidate(before=...)",
            experiment.name,
            count,
        )
    resource = experiment._refresh()
    if _status.state(resource) not in _status.UNFINISHED:
        log.warning(
            "%s had already ended, so no trial ran and these are its earlier results. %s. Raise that limit to go on, "
            "or give another name to start afresh",
            experiment.name,
            _status.condition(resource).get("message"),
        )


def tune(
    function: Callable[[Trial], Any],
    space: Mapping[str, Parameter],
    trials: int | None = None,
    name: str | None = None,
    workers: int = 1,
    data: str | os.PathLike[str] | None = None,
    *,
    catch: tuple[type[Exception], ...] = (),
    **options: Any,
) -> Experiment:
    """Searches for the parameters for which function(trial) is best, until the experiment has `trials` trials in all.

    The function returns a number, or a mapping of metrics. The same name continues; the default name changes with the
    function's code. Results are kept in the folder `data`, else by the service at TRIMPOT_URL, else in .trimpot.
    Options are those of Client.create.
    """
    if not callable(function):
        raise TypeError(f"tune() takes the function first and then the space, but got {function!r:.200}")
    if not isinstance(workers, int) or workers < 1:
        raise ValueError(f"workers must be a whole number from 1, not {workers!r}")
    manifest = experiment_manifest(name or "", space, trials=trials, **options)
    if not name:
        objective = manifest["spec"]["objective"]
        question = {key: objective.get(key) for key in ("type", "objectiveMetricName", "additionalObjectives")}
        question |= {"space": sorted((key, each.kind) for key, each in space.items())}
        manifest["metadata"]["name"] = default_name(function, question | {"algorithm": manifest["spec"]["algorithm"]})
    function_print = fingerprint(function)
    manifest["metadata"]["annotations"] = {_FUNCTION: function_print}
    client = _client(data)
    experiment, stored = until_no_conflict(lambda: _open(client, manifest, space))
    if stored:
        _warn_of_earlier_results(experiment, stored, function_print)
    progress = Progress(experiment, "Continuing" if stored else "Starting")
    try:
        if workers == 1:
            with same_function(function):
                Worker(experiment, _keeping_all(function), catch).work(lambda count: progress.update() >= 0)
        else:
            from ._pool import Pool

            Pool(lambda: Worker(experiment, _keeping_all(function), catch, quiet=True)).run(workers, progress.update)
    except KeyboardInterrupt:
        log.warning("\nInterrupted. %s keeps its finished trials, and the same call continues it", experiment.name)
        raise
    progress.update(final=True)
    if _status.state(resource := experiment._refresh()) == "Failed":
        raise Error(f"{experiment.name}: {_status.condition(resource).get('message')}")
    return experiment
