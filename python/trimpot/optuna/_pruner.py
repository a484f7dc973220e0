"""Trimpot's early stopping as an Optuna pruner."""

from __future__ import annotations

from typing import Any

from optuna.pruners import BasePruner

from ._mirror import Mirrors
from ._sampler import Sampler


class Pruner(BasePruner):  # type: ignore[misc]
    """Prunes as `earlyStopping: auto` does, with any sampler. Our Sampler then learns from the curves too."""

    def __init__(self) -> None:
        self._mirrors = Mirrors()

    def prune(self, study: Any, trial: Any) -> bool:
        if isinstance(study.sampler, Sampler):
            return study.sampler._mirror(study).should_stop(study, trial)
        return self._mirrors.of(study, None, seed=0, stops=True).should_stop(study, trial)
