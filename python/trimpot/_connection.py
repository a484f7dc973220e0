"""Requests to the service, repeated until it answers."""

from __future__ import annotations

import http.client
import json
import logging
import math
import os
import ssl
import threading
import time
import uuid
import warnings
from collections.abc import Mapping
from typing import Any, SupportsFloat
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


def encode_metrics(metrics: Mapping[str, SupportsFloat]) -> dict[str, float | str]:
    """Takes whatever float() does, such as tensors. JSON has no NaN or infinities, so those travel as text."""
    numbers = {name: float(value) for name, value in metrics.items()}
    spellings = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return {name: value if math.isfinite(value) else spellings[str(value)] for name, value in numbers.items()}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return value.tolist()
    raise TypeError(f"{value!r} cannot be sent as JSON")


class _Link:
    """One thread's connection. It closes when that thread ends or the Connection is dropped."""

    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self.connection = connection
        self.pid = os.getpid()

    def __del__(self) -> None:
        self.connection.close()


class Connection:
    """Safe to share between threads, across fork and through pickle. Uses no proxy."""

    def __init__(self, url: str, token: str, patience: float = DEFAULT_PATIENCE) -> None:
        self._address = urlsplit(url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise Error(f"the service's address must look like http://127.0.0.1:8080, not {url!r}")
        self.url, self._token, self.patience = url, token.strip(), patience
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self._token, self.patience)

    def _connection(self) -> http.client.HTTPConnection:
        link: _Link | None = getattr(self._local, "link", None)
        if link is None or link.pid != os.getpid():
            kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
            link = self._local.link = _Link(kind(self._address.netloc, timeout=_REPLY_TIMEOUT))
        return link.connection

    def _exchange(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Any:
        connection = self._connection()
        try:
            connection.request(method, self._address.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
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
            log.warning("%s", warning.partition(" - ")[2])
        return reply

    def request(self, method: str, path: str, body: object = None, patience: float | None = None) -> Any:
        """Returns the reply. Every try has the same idempotency key, so the request takes effect once."""
        headers = {"Authorization": f"Bearer {self._token}"}
        if body is not None:
            headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        if path.endswith(("/ask", "/metrics", "/import")):
            headers["Idempotency-Key"] = uuid.uuid4().hex
        content = None if body is None else json.dumps(body, default=_plain).encode()
        deadline = time.monotonic() + (self.patience if patience is None else patience)
        tries = 0
        while True:
            try:
                return self._exchange(method, path, content, headers)
            except Unavailable as error:
                # The first failure may be no more than an idle connection that the service has closed.
                if tries and time.monotonic() >= deadline:
                    raise
                if tries == 1:
                    log.warning("%s; trying again", error)
                time.sleep(min(0.05 * tries, 2.0))
                tries += 1

    def report(self, namespace: str, trial: str, metrics: Mapping[str, SupportsFloat], step: int | None) -> bool:
        body = {"metrics": encode_metrics(metrics), **({} if step is None else {"step": int(step)})}
        reply = self.request("POST", resource_path(namespace, "trials", trial) + "/metrics", body)
        for name in reply.get("ignored", []):
            warnings.warn(f"the metric {name} is ignored, since the experiment does not declare it", stacklevel=3)
        return bool(reply["stop"])
