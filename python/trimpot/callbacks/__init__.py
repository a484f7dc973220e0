"""Callbacks that report a training library's metrics, and stop it when the trial is stopped early.

They work in tune(), in optimize() and in a script that the service runs, and do nothing outside a trial. `metric` is
the library's name for what is to count as the objective. It is needed if the two names differ and the library has
several validation metrics. `trial` is needed only with ask(). `every` reports only each so many steps.
"""

from __future__ import annotations

from typing import Any

from .._trial import Trial
from ._reporter import Reporter

__all__ = ["keras", "lightgbm", "lightning", "transformers", "xgboost"]


def lightgbm(metric: str | None = None, *, trial: Trial | None = None, every: int = 1) -> Any:
    """For `callbacks` of train, cv or fit. Steps are rounds. Metrics are such as "valid_0-l2", or just "l2"."""
    from ._lightgbm import Callback

    return Callback(Reporter(metric, trial, every))


def xgboost(metric: str | None = None, *, trial: Trial | None = None, every: int = 1) -> Any:
    """For `callbacks` of train, cv or a model. Steps are rounds. Metrics are such as "test-rmse", or "rmse"."""
    from ._xgboost import Callback

    return Callback(Reporter(metric, trial, every))


def lightning(metric: str | None = None, *, trial: Trial | None = None, every: int = 1) -> Any:
    """For a Trainer's `callbacks`. A step is a validation run, or an epoch if there is no validation."""
    from ._lightning import Callback

    return Callback(Reporter(metric, trial, every))


def keras(metric: str | None = None, *, trial: Trial | None = None, every: int = 1) -> Any:
    """For `callbacks` of fit. Steps are epochs."""
    from ._keras import Callback

    return Callback(Reporter(metric, trial, every))


def transformers(metric: str | None = None, *, trial: Trial | None = None, every: int = 1) -> Any:
    """For a Trainer's `callbacks`. A step is an evaluation during training."""
    from ._transformers import Callback

    return Callback(Reporter(metric, trial, every))
