"""The process that keeps a worker's trials alive, and gives them back when that worker dies.

A thread could do neither: one call into a C library can hold Python's lock for longer than any lease. The worker sends
its keeper a line of JSON whenever what it holds changes, and the end of that pipe tells the keeper of its death.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

from ._connection import Connection, Error
from ._local import LocalConnection, read_endpoint

DIED = "Its worker died"
_LAST_WORDS_SECONDS = 10.0
_EXIT_SECONDS = 5.0
_START_SECONDS = 2.0


class Hold(NamedTuple):
    """A trial that a worker has, or is about to get."""

    url: str
    token: str
    data: str | None  # the folder of a local service, which may move, and ends with the worker
    heartbeat_seconds: float
    ask_path: str
    ask_body: dict[str, Any]
    ask_key: str
    trials_path: str
    trial: str | None = None
    attempt: int | None = None
    at_death: dict[str, str] | None = None  # what to tell, if not that the attempt was lost

    def give_back(self, connection: Connection, tell: dict[str, str], patience: float) -> None:
        trial, attempt = self.trial, self.attempt
        if not trial:
            # The reply to the ask may have been on its way. The same key gives the same trial.
            for item in connection.request("POST", self.ask_path, self.ask_body, patience, key=self.ask_key)["items"]:
                trial, attempt = item["metadata"]["name"], item["status"]["attempt"]
        if trial:
            connection.request("POST", f"{self.trials_path}/{trial}/tell", {**tell, "attempt": attempt}, patience)


class _Watch(threading.Thread):
    """In the keeper: the heartbeats of one of the worker's loops."""

    def __init__(self, hold: Hold) -> None:
        super().__init__(daemon=True)
        self.hold = hold
        self.ended = threading.Event()

    def run(self) -> None:
        while not self.ended.wait(self.hold.heartbeat_seconds):
            hold = self.hold
            if hold.trial:
                body: dict[str, Any] = {"points": [], "attempt": hold.attempt}
                with contextlib.suppress(Error, OSError):
                    address = read_endpoint(Path(hold.data)) if hold.data else (hold.url, hold.token)
                    Connection(*address).request("POST", f"{hold.trials_path}/{hold.trial}/metrics", body, 0)


def keep() -> None:
    """The keeper's whole life."""
    watches: dict[str, _Watch] = {}
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # closes the pipe, which tells the worker that it has started
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            break
        loop, fields = json.loads(line)
        if not fields:
            watches.pop(loop).ended.set()
            continue
        hold = Hold(*fields)
        if loop not in watches:
            watches[loop] = _Watch(hold)
            watches[loop].start()
        watches[loop].hold = hold
    for hold in [watch.hold for watch in watches.values()]:
        if not hold.data or os.path.isdir(hold.data):
            with contextlib.suppress(Error):
                connection = LocalConnection(Path(hold.data)) if hold.data else Connection(hold.url, hold.token)
                hold.give_back(connection, hold.at_death or {"lost": DIED}, _LAST_WORDS_SECONDS)


class _Link:
    """In the worker: the pipe to its keeper, which starts with the first message and serves all threads."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._guard = threading.Lock()
        self._holds: dict[str, Hold] = {}

    def _start(self) -> subprocess.Popen[bytes]:
        program = "import sys; sys.path.append(sys.argv[1]); from trimpot._keeper import keep; keep()"
        home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        atexit.register(self.close)  # only now, so that it comes before the wait for a local service to end
        return subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", program, home],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def send(self, loop: str, hold: Hold | None) -> None:
        """None ends the loop's watch."""
        with self._guard:
            if hold:
                self._holds[loop] = hold
            elif not self._holds.pop(loop, None):
                return
            news: dict[str, Hold | None] = {loop: hold}
            if not self._process or self._process.poll() is not None:
                self._process, news = self._start(), dict(self._holds)
            assert self._process.stdin and self._process.stdout
            if hold and hold.heartbeat_seconds < _START_SECONDS:
                self._process.stdout.read()  # so short a lease could run out before the keeper has started
            with contextlib.suppress(BrokenPipeError):  # the next message starts another
                self._process.stdin.write("".join(json.dumps(pair) + "\n" for pair in news.items()).encode())

    def close(self) -> None:
        if self._process and self._process.stdin and self._process.stdout:
            self._process.stdin.close()
            self._process.stdout.close()
            if not self._holds:
                self._process.kill()  # it has nothing to do, and may not even have started
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)

    def disown(self) -> None:
        """A forked child must not keep the pipe open, and needs a keeper of its own."""
        if self._process and self._process.stdin and self._process.stdout:
            self._process.stdin.close()
            self._process.stdout.close()
            self._process.poll()
        self._process, self._guard, self._holds = None, threading.Lock(), {}


keeper = _Link()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=keeper.disown)
