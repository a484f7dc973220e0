"""For a training script that the service starts. Outside a trial these are harmless."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from ._connection import Connection

_connection = functools.lru_cache(maxsize=1)(Connection)


def params(**defaults: Any) -> dict[str, Any]:
    """The trial's parameters, over `defaults`. Outside a trial, the defaults alone."""
    return {**defaults, **json.loads(os.environ.get("TRIMPOT_PARAMETERS") or "{}")}


def trial_dir() -> Path:
    """The trial's own folder, which is kept. Outside a trial, the working folder."""
    return Path(os.environ.get("TRIMPOT_TRIAL_DIR") or ".")


def report(
    metrics: Mapping[str, SupportsFloat] | None = None, /, *, step: int | None = None, **named: SupportsFloat
) -> bool:
    """Stores metrics, as in report(loss=0.3, step=7) or report({"val/loss": 0.3}). True means: stop training.

    Waits for a service that is away. Outside a trial it does nothing.
    """
    trial = os.environ.get("TRIMPOT_TRIAL")
    if not trial:
        return False
    connection = _connection(os.environ.get("TRIMPOT_URL", ""), os.environ.get("TRIMPOT_TOKEN", ""))
    return connection.report(os.environ.get("TRIMPOT_NAMESPACE", "default"), trial, {**(metrics or {}), **named}, step)
