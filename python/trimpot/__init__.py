"""Hyperparameter tuning with Trimpot.

To tune a function: tune(). In a training script: params() and report(). To drive a service: local() or Client.
"""

import importlib
from typing import Any

from ._client import Client, local
from ._connection import Error, Unavailable
from ._experiment import Experiment
from ._script import params, report, trial_dir
from ._space import categorical, discrete, double, integer
from ._trial import Trial
from ._tune import tune

__version__ = "0.1.0"

__all__ = [
    "Client",
    "Error",
    "Experiment",
    "Trial",
    "Unavailable",
    "categorical",
    "discrete",
    "double",
    "integer",
    "local",
    "params",
    "report",
    "trial_dir",
    "tune",
]


def __getattr__(name: str) -> Any:
    """The integrations load when they are first named, since they import other libraries."""
    if name in ("callbacks", "optuna", "sklearn"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
