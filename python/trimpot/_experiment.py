"""Driving experiments from Python."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat, Union
from urllib.parse import urlencode

from ._connection import DEFAULT_PATIENCE, Connection, Error, encode_metrics, log, resource_path
from ._space import Parameter, decode, parameter_of

# The objective's value, or several metrics by name.
Result = Union[SupportsFloat, Mapping[str, SupportsFloat], None]

_UNFINISHED = ("Created", "Running", "Restarting")
_FIRST_CONTACT_SECONDS = 5.0


def _state(resource: Mapping[str, Any]) -> str:
    return str((resource.get("status", {}).get("conditions") or [{"type": "Created"}])[-1]["type"])


def _pauses() -> Iterator[None]:
    pause = 0.01
    while True:
        yield
        time.sleep(pause)
        pause = min(pause * 1.5, 1.0)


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
        if not url:
            try:
                endpoint = json.loads((Path(data) / "endpoint.json").read_bytes())
            except FileNotFoundError:
                raise Error(f"no service has run on {data}; start `trimpot serve`, or set TRIMPOT_URL") from None
            url, token = str(endpoint["localUrl"]), token or endpoint["token"]
        if not token:
            raise Error("a token is needed: set TRIMPOT_TOKEN to the content of the service's DATA/token")
        self.namespace = namespace or os.environ.get("TRIMPOT_NAMESPACE") or "default"
        self._connection = Connection(url, token, patience)
        # A wrong address should fail now, and not after all that patience.
        self._connection.request(
            "GET", self._path("experiments") + "?limit=1&brief=true", patience=min(patience, _FIRST_CONTACT_SECONDS)
        )

    def _path(self, resource: str, name: str = "") -> str:
        return resource_path(self.namespace, resource, name)

    def experiment(self, name: str) -> Experiment:
        """One that exists."""
        return Experiment(self, self._connection.request("GET", self._path("experiments", name) + "?brief=true"))

    def apply(self, manifest: Mapping[str, Any]) -> Experiment:
        """Creates the experiment, or updates the one of that name; only its counts and the like may differ."""
        try:
            return Experiment(self, self._connection.request("POST", self._path("experiments"), manifest))
        except Error as error:
            if error.status != 409:
                raise
        path = self._path("experiments", manifest["metadata"]["name"])
        return Experiment(self, self._connection.request("PUT", path, manifest))

    def create(
        self,
        name: str,
        space: Mapping[str, Parameter],
        *,
        direction: str = "minimize",
        metric: str = "value",
        trials: int | None = None,
        parallel: int = 1000,
        algorithm: str = "auto",
        seed: int | None = None,
        **spec: Any,
    ) -> Experiment:
        """Creates or continues an experiment whose trials you run. Other keywords are fields of its spec."""
        settings = [] if seed is None else [{"name": "random_state", "value": str(seed)}]
        spec = {
            "runner": "external",
            "algorithm": {"algorithmName": algorithm, "algorithmSettings": settings},
            "parallelTrialCount": parallel,
            "parameters": [parameter.entry(key) for key, parameter in space.items()],
            **({} if trials is None else {"maxTrialCount": trials}),
            **spec,
            "objective": {"type": direction, "objectiveMetricName": metric, **spec.get("objective", {})},
        }
        experiment = self.apply(
            {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment", "metadata": {"name": name}, "spec": spec}
        )
        experiment._space.update(space)
        return experiment


class Experiment:
    """From a Client. It keeps no results: every call asks the service."""

    def __init__(self, client: Client, resource: Mapping[str, Any]) -> None:
        self.name: str = resource["metadata"]["name"]
        self._client = client
        self._objective = resource["spec"]["objective"]
        self._space = {entry["name"]: parameter_of(entry) for entry in resource["spec"].get("parameters", [])}

    def _request(self, method: str, rest: str = "", body: object = None) -> Any:
        return self._client._connection.request(method, self._client._path("experiments", self.name) + rest, body)

    def _trial(self, name: str) -> Trial:
        return Trial(self, self._client._connection.request("GET", self._client._path("trials", name)))

    def _metrics(self, result: Result) -> Mapping[str, SupportsFloat]:
        if result is None or isinstance(result, Mapping):
            return result or {}
        return {self._objective["objectiveMetricName"]: result}

    def get(self) -> dict[str, Any]:
        """The Experiment object, with its status."""
        return dict(self._request("GET"))

    def edit(self, **spec: Any) -> None:
        """Changes fields of the spec, as in edit(maxTrialCount=200) or edit(suspend=True)."""
        self._request("PATCH", body={"spec": spec})

    def delete(self) -> None:
        self._request("DELETE")

    def wait(self, timeout: float | None = None) -> str:
        """Returns Succeeded or Failed, once it has ended and no trial runs."""
        start = time.monotonic()
        for _ in _pauses():
            resource = self._request("GET", "?brief=true")
            if _state(resource) not in _UNFINISHED and not resource["status"].get("trialsRunning"):
                break
            if timeout is not None and time.monotonic() - start > timeout:
                raise TimeoutError(f"{self.name} has not finished in {timeout} s")
        return _state(resource)

    def ask(self) -> Trial | None:
        """The next trial to run, or None once the experiment has finished. Waits while it has none to give."""
        for _ in _pauses():
            reply = self._request("POST", "/ask", {"count": 1})
            if reply["items"] or reply["done"]:
                break
        return Trial(self, reply["items"][0]) if reply["items"] else None

    def optimize(
        self,
        function: Callable[[Trial], Result],
        trials: int | None = None,
        *,
        catch: tuple[type[Exception], ...] = (),
    ) -> Trial | None:
        """Runs function(trial) until the experiment ends, or for `trials` trials. Returns the best trial.

        An exception fails its trial, and is raised again unless it is among `catch`. Any number of threads, processes
        and machines may do this at once.
        """
        count = 0
        while (trials is None or count < trials) and (trial := self.ask()):
            count += 1
            try:
                with self._unless_ended(trial):
                    trial.tell(function(trial))
            except BaseException as error:
                in_a_hurry = isinstance(error, (KeyboardInterrupt, Error))
                with contextlib.suppress(Error):
                    trial._tell({"failed": f"{type(error).__name__}: {error}"}, 0 if in_a_hurry else None)
                if not isinstance(error, catch):
                    raise
        return self.best

    @contextlib.contextmanager
    def _unless_ended(self, trial: Trial) -> Iterator[None]:
        """A trial that was killed meanwhile, or whose lease ran out, is no reason for a worker to stop."""
        try:
            yield
        except Error as error:
            if error.status != 409 or self._trial(trial.name).state in _UNFINISHED:
                raise
            log.warning("%s", error)

    def add_results(self, results: Iterable[tuple[Mapping[str, Any], Result]]) -> None:
        """Tells the sampler of (parameters, result) pairs from elsewhere. They are outside budget and optimum."""
        trials = [
            {
                "parameters": {name: str(value) for name, value in parameters.items()},
                "metrics": encode_metrics(self._metrics(result)),
            }
            for parameters, result in results
        ]
        self._request("POST", "/import", {"trials": trials})

    @property
    def best(self) -> Trial | None:
        name = self._request("GET", "?brief=true")["status"].get("currentOptimalTrial", {}).get("bestTrialName")
        return self._trial(name) if name else None

    def trials(self) -> list[Trial]:
        """In order of creation."""
        query = urlencode({"labelSelector": f"katib.kubeflow.org/experiment={self.name}", "brief": "true"})
        listing = self._client._connection.request("GET", f"{self._client._path('trials')}?{query}")
        return [Trial(self, resource) for resource in listing["items"]]

    def results(self) -> list[dict[str, Any]]:
        """A row for each trial, for pandas.DataFrame(): name, state, times, param.NAME and metric.NAME."""
        return [
            {
                "name": trial.name,
                "state": trial.state,
                "startTime": trial.resource["status"].get("startTime"),
                "completionTime": trial.resource["status"].get("completionTime"),
                **{f"param.{name}": value for name, value in trial.params.items()},
                **{f"metric.{name}": value for name, value in trial.metrics.items()},
            }
            for trial in self.trials()
        ]


class Trial:
    """One trial, as the service last described it."""

    def __init__(self, experiment: Experiment, resource: dict[str, Any]) -> None:
        self._experiment = experiment
        self.resource = resource
        self.name: str = resource["metadata"]["name"]
        self.params: dict[str, Any] = {
            entry["name"]: decode(experiment._space.get(entry["name"]), entry["value"])
            for entry in resource["spec"].get("parameterAssignments", [])
        }

    def __repr__(self) -> str:
        return f"Trial({self.name}, {self.state}, params={self.params}, metrics={self.metrics})"

    @property
    def state(self) -> str:
        return _state(self.resource)

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's value under its strategy: the least, the greatest or the latest."""
        strategies = {
            entry["name"]: entry["value"] for entry in self._experiment._objective.get("metricStrategies", [])
        }
        values = {}
        for metric in self.resource["status"].get("observation", {}).get("metrics", []):
            for member in ("latest", strategies.get(metric["name"], "latest")):
                with contextlib.suppress(ValueError):  # "unavailable"
                    values[metric["name"]] = float(metric[member])
        return values

    @property
    def value(self) -> float | None:
        """The objective's."""
        return self.metrics.get(self._experiment._objective["objectiveMetricName"])

    def report(self, result: Result = None, /, step: int | None = None, **named: SupportsFloat) -> bool:
        """Stores intermediate metrics. True means that early stopping has ended the trial: stop training."""
        client = self._experiment._client
        metrics = {**self._experiment._metrics(result), **named}
        return client._connection.report(client.namespace, self.name, metrics, step)

    def tell(self, result: Result = None, /, **named: SupportsFloat) -> None:
        """Ends the trial with these metrics, or with those that it has reported."""
        self._tell({"metrics": encode_metrics({**self._experiment._metrics(result), **named})})

    def fail(self, why: str) -> None:
        self._tell({"failed": why})

    def _tell(self, body: object, patience: float | None = None) -> None:
        client = self._experiment._client
        self.resource = client._connection.request("POST", client._path("trials", self.name) + "/tell", body, patience)
