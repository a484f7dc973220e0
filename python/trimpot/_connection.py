"""Requests to the service, repeated until it answers."""

from __future__ import annotations

import http.client
import json
import logging
import os
import re
import ssl
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

log = logging.getLogger("trimpot")

DEFAULT_PATIENCE = 3600.0
_REPLY_TIMEOUT = 120.0
_WORTH_RETRYING = {429, 502, 503, 504, 507}


class Error(Exception):
    """The service refused a request. `status` is the HTTP status, or 0 if there was none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Error):
    """The service did not answer in time."""


def resource_path(namespace: str, resource: str, name: str = "") -> str:
    collection = f"/apis/kubeflow.org/v1beta1/namespaces/{quote(namespace, safe='')}/{resource}"
    return f"{collection}/{quote(name, safe='')}" if name else collection


def new_key() -> str:
    return os.urandom(16).hex()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return value.tolist()
    raise TypeError(f"{value!r} cannot be sent as JSON")


def _warning_text(header: str) -> str:
    """Of `299 - "text"`, whose bytes are UTF-8."""
    quoted = header.partition(" - ")[2].encode("latin-1").decode(errors="replace")
    return re.sub(r"\\(.)", r"\1", quoted[1:-1])


def _save(response: http.client.HTTPResponse, path: Path) -> None:
    with path.open("wb") as file:
        while piece := response.read(1 << 20):
            try:
                file.write(piece)
            except OSError as cause:
                raise Error(f"cannot write {path}: {cause}") from cause
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)


class _Link:
    """One thread's connection. It closes when that thread ends or the Connection is dropped."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        self.connection = kind(address.netloc, timeout=_REPLY_TIMEOUT)
        self.owner = (os.getpid(), url)

    def __del__(self) -> None:
        self.connection.close()


class Connection:
    """Safe to share between threads, across fork and through pickle. Uses no proxy."""

    def __init__(self, url: str, token: str, patience: float = DEFAULT_PATIENCE) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise Error(f"the service's address must look like http://127.0.0.1:8080, not {url!r}")
        self.url, self.token, self.patience = url.rstrip("/"), token.strip(), patience
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self.token, self.patience)

    def _recover(self) -> None:
        """Runs between the tries of a request."""

    def _connection(self) -> http.client.HTTPConnection:
        link: _Link | None = getattr(self._local, "link", None)
        if link is None or link.owner != (os.getpid(), self.url):
            link = self._local.link = _Link(self.url)
        return link.connection

    def _exchange(self, method: str, path: str, body: bytes | None, headers: dict[str, str], into: Path | None) -> Any:
        connection = self._connection()
        try:
            connection.request(
                method, urlsplit(self.url).path + path, body, {**headers, "Authorization": f"Bearer {self.token}"}
            )
            response = connection.getresponse()
            if into and response.status < 300:
                return _save(response, into)
            content = response.read()
        except BaseException as cause:
            connection.close()
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise Error(f"cannot trust {self.url}; set SSL_CERT_FILE to a copy of its certificate") from cause
            if isinstance(cause, (OSError, http.client.HTTPException)):
                raise Unavailable(f"no answer from {self.url}: {cause}") from cause
            raise
        refusal = Unavailable if response.status in _WORTH_RETRYING else Error
        try:
            reply = json.loads(content)
        except ValueError:
            raise refusal(f"{self.url} answered {response.status}, and not in JSON", response.status) from None
        if response.status >= 300:
            raise refusal(reply.get("message", response.reason), response.status)
        for warning in response.headers.get_all("Warning", []):
            log.warning("%s", _warning_text(warning))
        return reply

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        patience: float | None = None,
        *,
        key: str | None = None,
        into: Path | None = None,
    ) -> Any:
        """Returns the reply, or saves it `into` a file. A body of bytes is sent as it is, and any other as JSON.

        Every try has the same idempotency key, so the request takes effect once.
        """
        headers = {}
        if body is None or isinstance(body, bytes):
            content = body
        else:
            content = json.dumps(body, default=_plain).encode()
            headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        if method == "POST" and path.endswith(("/ask", "/metrics", "/import", "/queue")):
            headers["Idempotency-Key"] = key or new_key()
        deadline = time.monotonic() + (self.patience if patience is None else patience)
        tries = 0
        while True:
            try:
                return self._exchange(method, path, content, headers, into)
            except Unavailable as error:
                # The first failure may be no more than an idle connection that the service has closed.
                if tries and time.monotonic() >= deadline:
                    raise
                if tries == 1:
                    log.warning("%s; trying again", error)
                time.sleep(min(0.05 * tries, 2.0))
                tries += 1
            self._recover()
