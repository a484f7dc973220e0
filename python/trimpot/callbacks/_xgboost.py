"""The callback for XGBoost."""

from __future__ import annotations

from typing import Any

from .._optional import require
from ._reporter import Reporter

xgboost = require("xgboost")


class Callback(xgboost.callback.TrainingCallback):  # type: ignore[misc, name-defined]
    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self._reporter = reporter

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        latest = ((data, name, values[-1]) for data, metrics in evals_log.items() for name, values in metrics.items())
        # Cross-validation gives (mean, deviation).
        results = ((data, name, value[0] if isinstance(value, tuple) else value) for data, name, value in latest)
        return self._reporter.report_sets(epoch + 1, results)
