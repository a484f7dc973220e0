"""A stored study as an experiment."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import TrialState

from .._client import Client, local
from .._connection import log
from .._edits import until_no_conflict
from .._experiment import Experiment
from .._imports import import_trials
from .._manifest import experiment_manifest
from .._reports import as_json
from .._space import Parameter, categorical, double, integer, text_of
from ._conditions import infer_conditions
from ._layout import values_of
from ._outcomes import FINISHED, constraints_of, objective_of, results_of
from ._ranges import internal, is_categorical, value_at

_STUDY, _ATTRIBUTES = "trimpot/optuna-study", "trimpot/optuna-attributes"  # annotations
_LONGEST_NAME = 45


def _name_of(study: Any) -> str:
    """One that had to be changed gets a digest, so that two studies never share an experiment."""
    name = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", study.study_name.lower()))[:_LONGEST_NAME].strip("-")
    digest = hashlib.sha256(study.study_name.encode()).hexdigest()[:6]
    return name if name == study.study_name else f"{name or 'study'}-{digest}"


def _parameter(uses: Sequence[tuple[Any, Any]]) -> Parameter:
    """One that holds every range and value that the study has had. `uses` are (distribution, value)."""
    latest = uses[-1][0]
    if is_categorical(latest):
        return categorical(choice for each in dict.fromkeys(each for each, _ in uses) for choice in each.choices)
    ends = [end for each, value in uses for end in (each.low, each.high, value)]  # an enqueued value may lie outside
    low, high, step = min(ends), max(ends), latest.step
    if step and any(abs((end - low) / step - round((end - low) / step)) > 1e-8 for end in ends):
        step = None
    if all(isinstance(each.low, int) for each, _ in uses):
        return integer(int(low), int(high), step=step, log=latest.log and low > 0)
    return double(low, high, step=step, log=latest.log and low > 0)


def _space_of(trials: Sequence[Any]) -> dict[str, Parameter]:
    """A parameter that some trials lack gets the condition that explains it, or else a default."""
    uses: dict[str, list[tuple[Any, Any]]] = {}
    for trial in trials:
        for name, value in trial.params.items():
            uses.setdefault(name, []).append((trial.distributions[name], value))
    space = {name: _parameter(each) for name, each in uses.items()}
    steady = {name: each[0][0] for name, each in uses.items() if all(other == each[0][0] for other, _ in each)}
    sizes = {name: len(values_of(each)) for name, each in steady.items() if values_of(each)}
    points = [
        {name: internal(steady[name], value) if name in sizes else 0 for name, value in trial.params.items()}
        for trial in trials
        if trial.state == TrialState.COMPLETE or trial.intermediate_values
    ]
    conditions = infer_conditions(points, list(space), sizes)
    for name, (parent, ruling_out) in conditions.items():
        values = {*values_of(steady[parent]), *(point[parent] for point in points if parent in point)} - ruling_out
        space[name] = space[name].when(parent, *(steady[parent].to_external_repr(each) for each in sorted(values)))
    for name in space.keys() - conditions.keys():
        if any(name not in point for point in points):
            middle = value_at(uses[name][-1][0], 0.5)
            log.warning("some trials lack %s, and are taken to have had %r", name, middle)
            space[name] = replace(space[name], defaults={text_of(middle): middle})
    return space


def _fits(space: Mapping[str, Parameter], texts: Mapping[str, str]) -> bool:
    """A trial that was cut short may not have got to all its suggestions."""
    known = {**{name: text for name, each in space.items() for text in each.defaults}, **texts}
    return all(
        (name in known) == all(known.get(parent) in values for parent, values in each.conditions.items())
        for name, each in space.items()
    )


def _entry(trial: Any, texts: Mapping[str, str], names: Sequence[str]) -> dict[str, Any]:
    times = {"startTime": trial.datetime_start, "completionTime": trial.datetime_complete}
    return {
        "id": trial.number,
        "parameters": texts,
        "attributes": as_json(trial.user_attrs),
        **{key: time.astimezone().isoformat() for key, time in times.items() if time},
        **results_of(trial, names),
    }


def import_study(study: Any, client: Client | None = None, *, name: str | None = None) -> Experiment:
    """Makes the study's finished trials those of an experiment, with their curves and attributes.

    Repeating it adds the trials that are new. The client is trimpot.local() by default.
    """
    trials = study.get_trials(deepcopy=False, states=FINISHED)
    space = _space_of(trials)
    if not space:
        raise ValueError(f"the study {study.study_name} has no finished trial with parameters")
    count = len(study.directions)
    names = getattr(study, "metric_names", None) or [f"value_{i}" if count > 1 else "value" for i in range(count)]
    constraints = list(dict.fromkeys(key for trial in trials for key in constraints_of(trial)))
    manifest = experiment_manifest(name or _name_of(study), space, objective=objective_of(study, names, constraints))
    first = study.get_trials(deepcopy=False)[0].datetime_start
    annotations = {_STUDY: f"{study.study_name}, begun {first}", _ATTRIBUTES: json.dumps(as_json(study.user_attrs))}
    manifest["metadata"]["annotations"] = annotations
    service = client or local()
    experiment = until_no_conflict(lambda: _store(service, manifest, space))
    texts = [{key: text_of(value) for key, value in trial.params.items()} for trial in trials]
    entries = [_entry(trial, each, names) for trial, each in zip(trials, texts) if _fits(space, each)]
    if len(entries) < len(trials):
        log.warning(
            "%d trials ended before they had all their parameters, and are left out", len(trials) - len(entries)
        )
    import_trials(experiment, entries, adopt=True)
    return experiment


def _store(client: Client, manifest: dict[str, Any], space: Mapping[str, Parameter]) -> Experiment:
    """What has been set in the experiment since an earlier import, such as a budget, stays."""
    name = manifest["metadata"]["name"]
    stored = client._find(name)
    if not stored:
        return client._store_with_space(manifest, space, None)
    if stored["metadata"].get("annotations", {}).get(_STUDY) != manifest["metadata"]["annotations"][_STUDY]:
        raise ValueError(f"the experiment {name} exists, and is not from this study; give import_study another name=")
    objective = {**stored["spec"]["objective"], "constraints": manifest["spec"]["objective"]["constraints"]}
    spec = {**stored["spec"], "objective": objective, "parameters": manifest["spec"]["parameters"]}
    return client._store_with_space({**manifest, "spec": spec}, space, stored)
