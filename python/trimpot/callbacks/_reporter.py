"""What all callbacks share: finding the trial, and finding its objective among a library's metrics."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._reports import is_number, point
from .._running import current_trial
from .._script import post_point
from .._trial import Trial

_HIGHER_IS_BETTER = re.compile(r"(^|[-_/])(acc|accuracy|auc|aucpr|f1|map|ndcg|precision|recall)(@.*)?$", re.I)
_LOWER_IS_BETTER = re.compile(r"(loss|error|[-_/](rmse|mse|mae))$", re.I)


class Reporter:
    def __init__(self, metric: str | Trial | None, trial: Trial | None, every: int) -> None:
        if every < 1:
            raise ValueError(f"every must be 1 or more, not {every}")
        # Optuna's callbacks take the trial first, and so may a hand that is used to them.
        self._metric, self._trial = (None, metric) if isinstance(metric, Trial) else (metric, trial)
        self._every = every
        self._ignored: set[str] = set()

    def __deepcopy__(self, memo: object) -> Reporter:
        return self  # scikit-learn's clone copies a model's callbacks

    def _objective(self) -> str | None:
        """None outside a trial."""
        if trial := self._trial or current_trial():
            return trial._experiment._metric
        return os.environ["TRIMPOT_OBJECTIVE"] if os.environ.get("TRIMPOT_TRIAL") else None

    def finds_objective_in(self, metrics: Mapping[str, Any]) -> bool:
        return (self._metric or self._objective()) in metrics

    def _source(self, objective: str, offered: Mapping[str, float], candidates: list[str]) -> str:
        """The library's name for the objective."""
        wanted = self._metric or objective
        if wanted in offered:
            return wanted
        if not self._metric and len(candidates) == 1:
            return candidates[0]
        if not offered:
            raise ValueError("the training gives no metric to report; give it validation data")
        raise ValueError(
            f'the training has no metric "{wanted}"; give the callback metric= one of: {", ".join(offered)}'
        )

    def _check_direction(self, trial: Trial, source: str, higher: bool | None) -> None:
        """A curve that improves the other way would have the best trials stopped."""
        objective = trial._experiment._spec["objective"]
        if higher is None and (_HIGHER_IS_BETTER.search(source) or _LOWER_IS_BETTER.search(source)):
            higher = not _LOWER_IS_BETTER.search(source)
        if (
            not self._metric
            and source != objective["objectiveMetricName"]
            and higher == (objective["type"] == "minimize")
        ):
            raise ValueError(
                f"the experiment is to {objective['type']}, but {source} improves the other way; "
                "change the direction, or give the callback metric="
            )

    def report(
        self,
        step: int,
        metrics: Mapping[str, Any],
        candidates: Iterable[str],
        *,
        aliases: Mapping[str, str] | None = None,
        higher: Mapping[str, bool] | None = None,
        last: bool = False,
    ) -> bool:
        """True means stop. `candidates` are the validation metrics, and `aliases` gives short names for some."""
        trial, objective = self._trial or current_trial(), self._objective()
        if (step % self._every and not last) or not objective:
            return False
        values = {name: float(value) for name, value in metrics.items() if is_number(value)}
        short = {alias: values[name] for alias, name in (aliases or {}).items()}
        source = self._source(objective, values | short, [name for name in candidates if name in values])
        everything = {**values, **short, objective: (values | short)[source]}
        if not trial:
            reply = post_point(point({k: v for k, v in everything.items() if k not in self._ignored}, step))
            self._ignored.update(reply.get("ignored", []))
            return bool(reply["stop"])
        self._check_direction(trial, source, (higher or {}).get(source))
        undeclared = set(trial._experiment._undeclared(everything))
        if trial._declares:
            undeclared -= values.keys() - {source}
        return trial.report({name: value for name, value in everything.items() if name not in undeclared}, step=step)

    def report_sets(
        self,
        step: int,
        results: Iterable[tuple[str, str, float]],
        higher: Mapping[str, bool] | None = None,
        last: bool = False,
    ) -> bool:
        """For boosting, which gives (data set, metric, value). The last set is the one for validation."""
        rows = list(results)
        rows.sort(key=lambda row: row[0] not in ("train", "training"))
        aliases = {metric: f"{data}-{metric}" for data, metric, _ in rows if data == rows[-1][0]}
        metrics = {f"{data}-{metric}": value for data, metric, value in rows}
        return self.report(step, metrics, aliases.values(), aliases=aliases, higher=higher, last=last)
