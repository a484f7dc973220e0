"""A trial's folder: the service's own if this process can reach it, or else a copy."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

from ._connection import Connection, Error, log

_PIECE_BYTES = 1 << 20

_copies: set[Path] = set()  # which hold nothing that the service lacks


@atexit.register
def _remove_copies() -> None:
    for copy in _copies:
        shutil.rmtree(copy, ignore_errors=True)


class Folder:
    def __init__(self, connection: Connection, trial_path: str) -> None:
        self._connection, self._trial_path = connection, trial_path
        self._path: Path | None = None
        self._to_upload = False

    def _file_path(self, name: str) -> str:
        return f"{self._trial_path}/files/{quote(name)}"

    def listing(self) -> list[str]:
        reply = self._connection.request("GET", f"{self._trial_path}/files")
        if reply["truncated"]:
            log.warning("the service lists only the first %d files of a trial", len(reply["files"]))
        return [entry["path"] for entry in reply["files"]]

    def _shared(self, writing: bool) -> Path | None:
        """Its path has random names in it, so finding it here proves that the disk is the same."""
        try:
            path = Path(self._connection.request("POST", f"{self._trial_path}/folder")["path"])
        except Error as error:
            if error.status != 403:  # a reader's token
                raise
            return None
        return path if os.access(path, os.R_OK | os.X_OK | (os.W_OK if writing else 0)) else None

    def _download(self) -> Path:
        copy = Path(tempfile.mkdtemp(prefix="trimpot-trial-")).resolve()
        for name in self.listing():
            target = (copy / name).resolve()
            if copy not in target.parents:
                raise Error(f"the service lists the file {name}, which is outside the trial's folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            self._connection.request("GET", self._file_path(name), into=target)
        return copy

    def path(self, writing: bool) -> Path:
        self._path = self._path or self._shared(writing)
        if not self._path:
            self._path, self._to_upload = self._download(), writing
            if not writing:
                _copies.add(self._path)
        return self._path

    def _upload_file(self, path: Path, name: str, attempt: int | None, patience: float | None) -> None:
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size or 1, _PIECE_BYTES):
                query = urlencode({"attempt": attempt, "offset": offset, "size": size})
                piece = file.read(min(_PIECE_BYTES, size - offset))
                self._connection.request("PUT", f"{self._file_path(name)}?{query}", piece, patience)

    def upload(self, attempt: int | None, patience: float | None = None) -> None:
        """Sends a copy's files and removes it. If one is refused the copy stays, and the trial keeps its result."""
        if not (self._path and self._to_upload):
            return
        refused = False
        for path in sorted(filter(Path.is_file, self._path.rglob("*"))):
            try:
                self._upload_file(path, path.relative_to(self._path).as_posix(), attempt, patience)
            except (Error, OSError) as error:
                log.warning("%s stays on this machine only: %s", path, error)
                refused = True
        self._to_upload = False
        if not refused:
            shutil.rmtree(self._path)
            self._path = None
