"""Taking a trial to work on."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _status
from ._connection import log
from ._trial import Trial

if TYPE_CHECKING:
    from ._experiment import Experiment

_SILENT_SECONDS = 2.0
_GIT_SECONDS = 5.0


def pauses() -> Iterator[None]:
    pause = 0.01
    while True:
        yield
        time.sleep(pause)
        pause = min(pause * 1.5, 1.0)


@functools.lru_cache(maxsize=1)
def _git_state(minute: int) -> dict[str, Any]:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        lines = subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS, check=True).stdout.splitlines()
        commit = lines[0].split()[-1].decode()  # of "# branch.oid COMMIT"
        if commit != "(initial)":
            return {"git": {"commit": commit, "dirty": not lines[-1].startswith(b"#")}}
    return {}


def worker_identity() -> dict[str, Any]:
    """What is recorded with each attempt. Git is asked once a minute at most, since trials may take milliseconds."""
    host = socket.gethostname()
    return {"worker": f"{host}:{os.getpid()}", "host": host, **_git_state(int(time.monotonic() // 60))}


def _say_why_it_waits(experiment: Experiment) -> None:
    resource = experiment._refresh()
    running = [trial for trial in experiment.trials() if trial.state == "Running"]
    if running and not resource["spec"].get("suspend"):
        holders = [
            f"{each.name} on {each.resource['status'].get('attempts', [{}])[-1].get('worker', 'a worker')}"
            for each in running[:3]
        ]
        more = f" and {len(running) - len(holders)} more" if len(running) > len(holders) else ""
        log.warning("%s has no trial to give now, and waits for %s%s", experiment.name, ", ".join(holders), more)
    else:
        log.warning("%s has no trial to give now: %s", experiment.name, _status.condition(resource).get("message"))


def ask(experiment: Experiment, body: Mapping[str, Any], key: str | None = None, quiet: bool = False) -> Trial | None:
    """Waits for a trial or for the experiment's end, and says why if that takes a while."""
    start = time.monotonic()
    for _ in pauses():
        reply = experiment._client._connection.request("POST", experiment._path + "/ask", body, key=key)
        if reply["items"] or reply["done"]:
            break
        if not quiet and time.monotonic() - start > _SILENT_SECONDS:
            _say_why_it_waits(experiment)
            quiet = True
    return Trial(experiment, reply["items"][0]) if reply["items"] else None
