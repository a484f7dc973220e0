"""An experiment that follows a study, so that the service can suggest and judge for it.

The study is the truth, and the experiment a cache in a scratch service. When the study shows that its space is another
than was thought, the experiment is made anew from the study's finished trials.
"""

from __future__ import annotations

import os
import random
import threading
from dataclasses import dataclass, field
from typing import Any

from optuna.trial import TrialState

from .._client import scratch
from .._connection import new_key
from .._experiment import Experiment
from .._imports import import_trials
from .._reports import point
from .._space import double
from .._trial import Trial
from ._layout import History, Layout
from ._outcomes import FINISHED, constraints_of, objective_of, results_of

_UNLIMITED = 2**31 - 1
_MOST_PARALLEL = 10000
_PLACEHOLDER = "unused"  # an experiment needs a parameter, though a study may have none


@dataclass
class Suggestion:
    layout: Layout
    point: dict[str, float] = field(default_factory=dict)
    trial: Trial | None = None  # in the present experiment
    steps: set[int] = field(default_factory=set)  # that it has been sent


class Mirror:
    """Any thread may call it."""

    def __init__(self, study: Any, algorithm: str | None, seed: int, stops: bool) -> None:
        """Without an algorithm it only judges curves, and knows nothing of parameters."""
        self._algorithm, self._stops = algorithm, stops
        self._random = random.Random(seed)
        self._names = [f"value{i or ''}" for i in range(len(study.directions))]
        self._guard = threading.Lock()
        self._history = History()
        self._finished: dict[int, Any] = {}
        self._constraints: list[str] = []
        self._suggestions: dict[int, Suggestion] = {}  # by trial number
        self._experiment: Experiment | None = None
        self._layout = Layout({}, {})

    def _create(self, study: Any) -> Experiment:
        if self._experiment:
            self._experiment.delete()
        for suggestion in self._suggestions.values():
            suggestion.trial = None
        self._experiment = scratch().create(
            f"study-{new_key()}",
            self._layout.space() or {_PLACEHOLDER: double(0, 1)},
            objective=objective_of(study, self._names, self._constraints),
            algorithm=self._algorithm if self._algorithm and self._layout.distributions else "random",
            seed=self._random.getrandbits(31),
            parallel=_MOST_PARALLEL,
            maxFailedTrialCount=_UNLIMITED,
            earlyStopping="auto" if self._stops else None,
        )
        return self._experiment

    def _send_curve(self, suggestion: Suggestion, trial: Any) -> bool:
        assert suggestion.trial
        new = sorted(trial.intermediate_values.keys() - suggestion.steps)
        if new and not suggestion.trial._stopped:
            points = [point({self._names[0]: trial.intermediate_values[step]}, step) for step in new]
            suggestion.trial._stopped = suggestion.trial._post_for_attempt("/metrics", {"points": points})["stop"]
            suggestion.steps.update(new)
        return suggestion.trial._stopped

    def _tell(self, trial: Any) -> bool:
        """Ends the trial's twin. False if that cannot stand for it, so that it has to be imported."""
        suggestion = self._suggestions.get(trial.number)
        if not suggestion or not suggestion.trial:
            return False
        twin, results = suggestion.trial, results_of(trial, self._names)
        as_suggested = all(
            suggestion.layout.value(name, trial.distributions[name], suggestion.point) == [value]
            for name, value in trial.params.items()
            if name in suggestion.layout.distributions
        )
        if twin._stopped:
            return as_suggested
        if not as_suggested or results["state"] == "EarlyStopped":  # by another pruner
            twin._request("POST", "/kill")
            return False
        if results["state"] == "Failed":
            twin.fail("as in the study")
        elif not (self._stops and self._send_curve(suggestion, trial)):
            twin._end({"metrics": results["metrics"]})
        return True

    def _entry(self, trial: Any) -> dict[str, Any] | None:
        suggestion = self._suggestions.get(trial.number)
        place = self._layout.point(trial, suggestion.point if suggestion else {}, self._random)
        if place is None or (trial.state != TrialState.COMPLETE and self._algorithm and not trial.params):
            return None
        return {"parameters": place or {_PLACEHOLDER: self._random.random()}, **results_of(trial, self._names)}

    def _catch_up(self, study: Any) -> None:
        # From the storage, since under Hyperband's pruner the study shows a sampler only one bracket.
        finished = study._storage.get_all_trials(study._study_id, deepcopy=False, states=FINISHED)
        new = [each for each in finished if each.number not in self._finished]
        for trial in new:
            self._finished[trial.number] = trial
            if self._algorithm:
                self._history.add(trial)
        constraints = list(
            dict.fromkeys([*self._constraints, *(name for each in new for name in constraints_of(each))])
        )
        layout = self._history.layout()
        if self._experiment and (layout, constraints) == (self._layout, self._constraints):
            experiment, unknown = self._experiment, [each for each in new if not self._tell(each)]
        else:
            self._layout, self._constraints = layout, constraints
            experiment, unknown = self._create(study), list(self._finished.values())
        import_trials(experiment, filter(None, map(self._entry, unknown)))

    def suggestion(self, study: Any, trial: Any) -> Suggestion:
        """The same for every call about one trial. Its point is empty if the space is unknown or used up."""
        with self._guard:
            if trial.number not in self._suggestions:
                self._catch_up(study)
                assert self._experiment
                items = self._experiment._request("POST", "/ask", {"count": 1})["items"]
                twin = Trial(self._experiment, items[0]) if items else None
                self._suggestions[trial.number] = Suggestion(self._layout, twin.params if twin else {}, twin)
            return self._suggestions[trial.number]

    def should_stop(self, study: Any, trial: Any) -> bool:
        suggestion = self.suggestion(study, trial)
        with self._guard:
            return bool(suggestion.trial and self._send_curve(suggestion, trial))


class Mirrors:
    """One for each study that a sampler or a pruner is used in. A copy starts without any."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._mirrors: dict[tuple[Any, ...], tuple[Any, Mirror]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mirrors, ()

    def of(self, study: Any, algorithm: str | None, seed: int, stops: bool) -> Mirror:
        # The storage is kept too, so that its id is not used again.
        key = (os.getpid(), id(study._storage), study._study_id, study.study_name, stops)
        with self._guard:
            if key not in self._mirrors:
                self._mirrors[key] = (study._storage, Mirror(study, algorithm, seed, stops))
            return self._mirrors[key][1]
