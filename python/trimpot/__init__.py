"""Client for the Trimpot hyperparameter tuning service.

In a training script: params() and report(). To drive a search from Python: Client.
"""

from ._connection import Error, Unavailable
from ._experiment import Client, Experiment, Trial
from ._script import params, report, trial_dir
from ._space import categorical, discrete, double, integer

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
    "params",
    "report",
    "trial_dir",
]
