"""A service, and the experiments and tokens that it holds."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ._connection import DEFAULT_PATIENCE, Connection, Error, resource_path
from ._edits import announce_edit, until_no_conflict
from ._experiment import Experiment
from ._local import LocalConnection, read_endpoint
from ._manifest import ALGORITHM, DIRECTION, METRIC, PARALLEL, experiment_manifest
from ._space import Parameter, note_literals, objects_of

_FIRST_CONTACT_SECONDS = 5.0
_TOKENS = "/trimpot/v1/tokens"


def _namespace(given: str | None) -> str:
    return given or os.environ.get("TRIMPOT_NAMESPACE") or "default"


class Client:
    """A service: that at `url`, else at TRIMPOT_URL, else the one on the data folder.

    A request waits up to `patience` seconds for a service that has gone away.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        namespace: str | None = None,
        data: str | os.PathLike[str] = ".trimpot",
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        url, token = url or os.environ.get("TRIMPOT_URL"), token or os.environ.get("TRIMPOT_TOKEN")
        # A data folder's token is a stand-in that is made for links; a user's own is not to be shown.
        self._may_show_token = not url and not token
        if not url:
            try:
                url, folders_token = read_endpoint(Path(data))
            except FileNotFoundError:
                raise Error(
                    f"no service has run on {data}; use trimpot.local(), start `trimpot serve`, or set TRIMPOT_URL"
                ) from None
            token = token or folders_token
        if not token:
            raise Error("a token is needed: set TRIMPOT_TOKEN to the content of the service's DATA/token")
        self.namespace = _namespace(namespace)
        self._connection = Connection(url, token, patience)
        # A wrong address should fail now, and not after all that patience.
        self._connection.request(
            "GET", self._path("experiments") + "?limit=1&brief=true", patience=min(patience, _FIRST_CONTACT_SECONDS)
        )

    def _path(self, resource: str, name: str = "") -> str:
        return resource_path(self.namespace, resource, name)

    def _find(self, name: str) -> Any:
        try:
            return self._connection.request("GET", self._path("experiments", name) + "?brief=true")
        except Error as error:
            if error.status != 404:
                raise
        return None

    def _store(self, manifest: Mapping[str, Any], stored: Mapping[str, Any] | None) -> Experiment:
        """Fails with 409 unless `stored` is still what the service has."""
        if not stored:
            return Experiment(self, self._connection.request("POST", self._path("experiments"), manifest))
        metadata = {"resourceVersion": stored["metadata"]["resourceVersion"], **manifest["metadata"]}
        path = self._path("experiments", metadata["name"])
        edited = self._connection.request("PUT", path, {**manifest, "metadata": metadata})
        announce_edit(stored, edited)
        return Experiment(self, edited)

    def experiment(self, name: str) -> Experiment:
        """One that exists."""
        return Experiment(self, self._connection.request("GET", self._path("experiments", name) + "?brief=true"))

    def experiments(self) -> list[Experiment]:
        """Those of the namespace, in order of creation."""
        listing = self._connection.request("GET", self._path("experiments") + "?brief=true")
        return [Experiment(self, resource) for resource in listing["items"]]

    def apply(self, manifest: Mapping[str, Any]) -> Experiment:
        """Creates the experiment, or edits the one of that name."""
        name = manifest.get("metadata", {}).get("name")
        return until_no_conflict(lambda: self._store(manifest, self._find(name) if name else None))

    def create(
        self,
        name: str,
        space: Mapping[str, Parameter],
        *,
        direction: str = DIRECTION,
        metric: str = METRIC,
        trials: int | None = None,
        parallel: int = PARALLEL,
        algorithm: str = ALGORITHM,
        seed: int | None = None,
        **spec: Any,
    ) -> Experiment:
        """Creates, continues or edits an experiment whose trials you run. Other keywords are fields of its spec."""
        manifest = experiment_manifest(
            name,
            space,
            direction=direction,
            metric=metric,
            trials=trials,
            parallel=parallel,
            algorithm=algorithm,
            seed=seed,
            **spec,
        )
        return until_no_conflict(lambda: self._store_with_space(manifest, space, self._find(name)))

    def _store_with_space(
        self, manifest: Mapping[str, Any], space: Mapping[str, Parameter], stored: Mapping[str, Any] | None
    ) -> Experiment:
        objects = objects_of(space)
        annotations = {**manifest["metadata"].get("annotations", {}), **note_literals(objects, stored)}
        experiment = self._store({**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}, stored)
        experiment._objects.update(objects)
        return experiment

    def create_token(
        self, name: str, role: str, *, namespaces: Iterable[str] | None = None, expires: str | None = None
    ) -> str:
        """Returns the token, which the service shows only this once. `expires` is a time, or a span such as "30d"."""
        if namespaces is not None:
            namespaces = [namespaces] if isinstance(namespaces, str) else list(namespaces)
        fields = {"name": name, "role": role, "namespaces": namespaces, "expires": expires}
        body = {key: value for key, value in fields.items() if value is not None}
        return str(self._connection.request("POST", _TOKENS, body)["token"])

    def tokens(self) -> list[dict[str, Any]]:
        """The name, role, namespaces and expiry of each."""
        return list(self._connection.request("GET", _TOKENS)["items"])

    def revoke_token(self, name: str) -> None:
        self._connection.request("DELETE", f"{_TOKENS}/{quote(name, safe='')}")


class _LocalClient(Client):
    def __init__(self, connection: LocalConnection, namespace: str) -> None:
        self.namespace, self._connection, self._may_show_token = namespace, connection, True


def local(data: str | os.PathLike[str] = ".trimpot", *, namespace: str | None = None) -> Client:
    """A Client of the folder's service. If none runs, one is started; it ends with the last process that uses it."""
    return _LocalClient(LocalConnection(Path(data).expanduser()), _namespace(namespace))


@functools.cache
def _scratch_of(pid: int) -> Client:
    return _LocalClient(LocalConnection(Path(tempfile.mkdtemp(prefix="trimpot-")), temporary=True), "default")


def scratch() -> Client:
    """For searches whose results another library keeps: a service whose folder goes when this process ends."""
    return _scratch_of(os.getpid())
