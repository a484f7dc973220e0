"""A data folder's service, started on demand. server/cli/serve_local.c describes the lock that keeps it alive."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from ._connection import Connection, Error
from ._executable import BUNDLED

_ANSWERING_BYTE = 1  # of DATA/lock, which a service holds while it answers
_EXIT_SECONDS = 5


def read_endpoint(data: Path) -> tuple[str, str]:
    """The address and token that the folder's last service recorded."""
    endpoint = json.loads((data / "endpoint.json").read_bytes())
    return endpoint["localUrl"], endpoint["token"]


def _executable() -> str:
    path = BUNDLED if os.path.exists(BUNDLED) else shutil.which("trimpot")
    if not path:
        raise Error(
            "this needs the trimpot executable, and only the client is installed: run `pip install .` at the "
            "root of the repository, or put trimpot on PATH"
        )
    return path


class _Use:
    """This process's use of one data folder. There is one for each, since closing a file drops all its locks."""

    def __init__(self, data: Path, temporary: bool) -> None:
        self._data, self._temporary = data, temporary
        self._users: int | None = None
        self._service: subprocess.Popen[bytes] | None = None
        atexit.register(self._leave)

    def _join(self) -> None:
        import fcntl  # the client also runs on systems that lack it

        path = self._data / "users"
        if self._users is not None and not (path.exists() and os.path.samestat(path.stat(), os.fstat(self._users))):
            self._leave()  # the folder was removed, to start afresh
        if self._users is None:
            self._data.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.lockf(self._users, fcntl.LOCK_SH)

    def _leave(self) -> None:
        """The last user waits for the service that it started to go."""
        if self._users is None:
            return
        last = _is_free(self._users, os.F_TLOCK, 0)
        os.close(self._users)
        self._users = None
        if last and self._service:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._service.wait(_EXIT_SECONDS)

    def _is_served(self) -> bool:
        with contextlib.suppress(FileNotFoundError), (self._data / "lock").open("rb", buffering=0) as lock:
            lock.seek(_ANSWERING_BYTE)
            return not _is_free(lock.fileno(), os.F_TEST, 1)
        return False

    def _start(self) -> None:
        command = [_executable(), "serve-local", "--data", str(self._data), *["--temporary"] * self._temporary]
        environment = {name: value for name, value in os.environ.items() if name != "TRIMPOT_TOKEN"}
        with (self._data / "service.log").open("a+b") as log:
            start = log.tell()
            # In a session of its own, it outlasts a Ctrl-C and the process that happened to start it.
            service = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
            assert service.stdout
            with service.stdout:
                if service.stdout.readline():
                    self._service = service
                elif service.wait():
                    log.seek(start)
                    cause = log.read().decode(errors="replace").strip() or f"exit status {service.returncode}"
                    raise Error(f"cannot start a service on {self._data}: {cause}")

    def endpoint(self) -> tuple[str, str]:
        try:
            self._join()
            if not self._is_served():
                self._start()
            return read_endpoint(self._data)
        except OSError as cause:
            raise Error(f"cannot use the data folder {self._data}: {cause}") from cause


def _is_free(file: int, command: int, length: int) -> bool:
    try:
        os.lockf(file, command, length)
    except (BlockingIOError, PermissionError):
        return False
    return True


_uses: dict[Path, _Use] = {}
_guards: dict[int, threading.Lock] = {}  # by process, since a fork may copy one that is held


def _endpoint(data: Path, temporary: bool) -> tuple[str, str]:
    with _guards.setdefault(os.getpid(), threading.Lock()):
        if data not in _uses:
            _uses[data] = _Use(data, temporary)
        return _uses[data].endpoint()


class LocalConnection(Connection):
    """To the folder's service, whichever that is by now: if it goes away, another is started."""

    def __init__(self, data: Path, temporary: bool = False) -> None:
        self.data, self._temporary = data.resolve(), temporary
        super().__init__(*_endpoint(self.data, temporary))

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalConnection, (self.data, self._temporary)

    def _recover(self) -> None:
        self.url, self.token = _endpoint(self.data, self._temporary)
