"""Trimpot's search and early stopping inside an Optuna script, and Optuna's studies as experiments."""

from .._optional import require

require("optuna")

from ._import import import_study  # noqa: E402
from ._pruner import Pruner  # noqa: E402
from ._sampler import Sampler  # noqa: E402

__all__ = ["Pruner", "Sampler", "import_study"]
