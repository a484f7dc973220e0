"""Trimpot's search as an Optuna sampler."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from ._mirror import Mirror, Mirrors
from ._outcomes import CONSTRAINTS
from ._ranges import is_categorical, value_at


class Sampler(BaseSampler):  # type: ignore[misc]
    """Suggests with `algorithm`, over the space that the study's trials have shown. A new parameter starts at random.

    As for Optuna's samplers, constraints_func(trial) returns numbers that are at most 0 for a feasible trial.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        algorithm: str = "auto",
        constraints_func: Callable[[Any], Sequence[float]] | None = None,
    ) -> None:
        self._random = random.Random(None if seed is None else int(seed))
        self._seed = self._random.getrandbits(64)
        self._algorithm, self._constraints_func = algorithm, constraints_func
        self._mirrors = Mirrors()

    def _mirror(self, study: Any) -> Mirror:
        from ._pruner import Pruner

        return self._mirrors.of(study, self._algorithm, self._seed, stops=isinstance(study.pruner, Pruner))

    def reseed_rng(self) -> None:
        self._random.seed()
        self._seed = self._random.getrandbits(64)

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        # A point is drawn whole, but handed over a value at a time, since only then is each range known.
        return {}

    def sample_relative(self, study: Any, trial: Any, search_space: dict[str, Any]) -> dict[str, Any]:
        return {name: self.sample_independent(study, trial, name, each) for name, each in search_space.items()}

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> Any:
        suggestion = self._mirror(study).suggestion(study, trial)
        for value in suggestion.layout.value(param_name, param_distribution, suggestion.point):
            return value
        # `auto` too begins in the middle of each range.
        middle = trial.number == 0 and self._algorithm == "auto" and not is_categorical(param_distribution)
        return value_at(param_distribution, 0.5 if middle else self._random.random())

    def after_trial(self, study: Any, trial: Any, state: Any, values: Sequence[float] | None) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            constraints = [float(value) for value in self._constraints_func(trial)]
            study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS, constraints)
