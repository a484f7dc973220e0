"""Cross-validating the candidates that an experiment suggests, a batch at a time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._experiment import Experiment
from .._trial import Trial
from ._candidates import Candidates


@dataclass
class Candidate:
    number: int
    trial: Trial
    params: dict[str, Any]
    folds: list[dict[str, Any]] = field(default_factory=list)  # scikit-learn's record of each fit so far
    stopped: bool = False


@dataclass
class Rounds:
    experiment: Experiment
    candidates: Candidates
    fit: Callable[[list[tuple[Candidate, int]]], list[dict[str, Any]]]  # each candidate on that fold, in parallel
    score: Callable[[dict[str, Any]], float]  # of one fit; NaN if it failed
    fold_count: int
    stops: bool

    def _mean(self, candidate: Candidate) -> float:
        scores = list(map(self.score, candidate.folds))
        return statistics.fmean(scores) if all(map(math.isfinite, scores)) else math.nan

    def _run_folds(self, batch: list[Candidate], folds: range) -> None:
        fits = [(candidate, fold) for candidate in batch if not candidate.stopped for fold in folds]
        for (candidate, _), record in zip(fits, self.fit(fits)):
            candidate.folds.append(record)

    def _run_batch(self, batch: list[Candidate]) -> None:
        if not self.stops:
            self._run_folds(batch, range(self.fold_count))
        for fold in range(self.fold_count if self.stops else 0):
            self._run_folds(batch, range(fold, fold + 1))
            for candidate in batch:
                # A verdict on the last fold would save nothing.
                if not candidate.stopped and fold + 1 < self.fold_count:
                    candidate.stopped = candidate.trial.report(self._mean(candidate), step=fold + 1)
        for candidate in batch:
            candidate.trial.tell(self._mean(candidate))

    def run(self, count: int, jobs: int) -> list[Candidate]:
        """Fewer than `count` if the space runs out. Batches are as small as keeps the jobs busy."""
        size = jobs if self.stops else math.ceil(jobs / self.fold_count)
        done: list[Candidate] = []
        while len(done) < count:
            items = self.experiment._request("POST", "/ask", {"count": min(size, count - len(done))})["items"]
            trials = [Trial(self.experiment, item) for item in items]
            if not trials:
                break
            batch = [Candidate(len(done) + i, each, self.candidates.at(each.params)) for i, each in enumerate(trials)]
            self._run_batch(batch)
            done += batch
        return done
