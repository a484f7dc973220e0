"""For training code, in a trial that the service starts or that tune() runs. Outside a trial these are harmless."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from ._connection import Connection, resource_path
from ._conversion import convert
from ._reports import point, warn_of_ignored
from ._running import current_trial

_connection = functools.lru_cache(maxsize=1)(Connection)


def params(**defaults: Any) -> dict[str, Any]:
    """The trial's parameters, over `defaults` and converted to their types. Outside a trial, the defaults alone."""
    if trial := current_trial():
        return {**defaults, **trial.params}  # the caller's own objects
    given = json.loads(os.environ.get("TRIMPOT_PARAMETERS") or "{}")
    converted = {name: convert(value, defaults[name]) if name in defaults else value for name, value in given.items()}
    return {**defaults, **converted}


def trial_dir() -> Path:
    """The trial's own folder, which is kept. Outside a trial, the working folder."""
    trial = current_trial()
    return trial.dir if trial else Path(os.environ.get("TRIMPOT_TRIAL_DIR") or ".")


def post_point(body: dict[str, Any]) -> Any:
    """Reports for the trial that the environment names, and returns the reply."""
    connection = _connection(os.environ.get("TRIMPOT_URL", ""), os.environ.get("TRIMPOT_TOKEN", ""))
    path = resource_path(os.environ.get("TRIMPOT_NAMESPACE", "default"), "trials", os.environ["TRIMPOT_TRIAL"])
    attempt = os.environ.get("TRIMPOT_ATTEMPT")
    return connection.request("POST", path + "/metrics", {**body, "attempt": int(attempt)} if attempt else body)


def report(
    metrics: Mapping[str, SupportsFloat] | None = None, /, *, step: int | None = None, **named: SupportsFloat
) -> bool:
    """Stores metrics, as in report(loss=0.3, step=7) or report({"val/loss": 0.3}). True means: stop training.

    Waits for a service that is away. Outside a trial it does nothing.
    """
    if trial := current_trial():
        return trial.report(metrics, step=step, **named)
    if not os.environ.get("TRIMPOT_TRIAL"):
        return False
    reply = post_point(point({**(metrics or {}), **named}, step))
    warn_of_ignored(reply.get("ignored", []))
    return bool(reply["stop"])
