"""The callback for LightGBM."""

from __future__ import annotations

from typing import Any

from .._optional import require
from ._reporter import Reporter

lightgbm = require("lightgbm")


class Callback:
    order = 25  # after the evaluation is recorded, and before LightGBM's own early stopping can end the round

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def __call__(self, env: Any) -> None:
        results = env.evaluation_result_list or []
        higher = {f"{row[0]}-{row[1]}": bool(row[3]) for row in results}
        step = env.iteration + 1
        if self._reporter.report_sets(step, (row[:3] for row in results), higher, last=step == env.end_iteration):
            raise lightgbm.callback.EarlyStopException(env.iteration, results)
