"""One trial: what it was given, what it left, and the reports of whoever runs it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

from . import _status
from ._connection import Error
from ._files import Folder
from ._reports import Result, as_json, encode_metrics, point, warn_of_ignored

if TYPE_CHECKING:
    from ._experiment import Experiment


class Trial:
    """One trial, as the service last described it."""

    def __init__(self, experiment: Experiment, resource: dict[str, Any]) -> None:
        self._experiment = experiment
        self.resource = resource
        self.name: str = resource["metadata"]["name"]
        if self.revision > experiment._revision:
            experiment._refresh()
        self.params: dict[str, Any] = experiment._decode(resource["spec"].get("parameterAssignments", []))
        self.attributes: dict[str, Any] = dict(resource["status"].get("attributes", {}))
        """Free JSON. What is put here is stored when the trial ends."""
        # Every report names it, so that a late one cannot count for whoever has the trial by then.
        self._attempt: int | None = resource["status"].get("attempt")
        self._folder = Folder(experiment._client._connection, self._path)
        self._declares = False  # whether a new metric is added to the experiment, and not ignored
        self._reported: set[str] = set()
        self._stopped = False  # a report was answered with "stop"
        self._refused = False  # the attempt is over, so that a report or the result was turned down
        self._ending: dict[str, Any] | None = None  # the tell, from when it is first sent

    def __repr__(self) -> str:
        return f"Trial({self.name}, {self.state}, params={self.params}, metrics={self.metrics})"

    @property
    def _path(self) -> str:
        return self._experiment._client._path("trials", self.name)

    def _request(self, method: str, rest: str, body: object = None, patience: float | None = None) -> Any:
        return self._experiment._client._connection.request(method, self._path + rest, body, patience)

    def _post_for_attempt(self, rest: str, body: dict[str, Any], patience: float | None = None) -> Any:
        try:
            return self._request("POST", rest, {**body, "attempt": self._attempt} if self._attempt else body, patience)
        except Error as error:
            self._refused |= error.status == 409
            raise

    @property
    def state(self) -> str:
        return _status.state(self.resource)

    @property
    def number(self) -> int:
        """Its place in the order of creation, from 0."""
        return int(self.resource["status"]["number"])

    @property
    def revision(self) -> int:
        return int(self.resource["metadata"].get("labels", {}).get("trimpot/revision", 1))

    @property
    def seed(self) -> int:
        """Below 2**31. It differs between trials, and stays the same if this one is run again."""
        if "seed" not in self.resource["spec"]:  # a listing leaves it out
            self.resource["spec"] = self._request("GET", "")["spec"]
        return int(self.resource["spec"]["seed"])

    @property
    def metrics(self) -> dict[str, float]:
        """The value that counts of each metric."""
        return _status.numbers(self.resource["status"].get("values", {}))

    @property
    def value(self) -> float | None:
        """The objective's."""
        return self.metrics.get(self._experiment._metric)

    @property
    def cost(self) -> float:
        return float(self.resource["status"].get("cost", 0))

    @property
    def invalidated(self) -> bool:
        return "invalidated" in self.resource["status"]

    @property
    def dir(self) -> Path:
        """The trial's own folder. Away from the service's disk it is a copy, which is uploaded when the trial ends."""
        return self._folder.path(writing=self.state in _status.UNFINISHED)

    @property
    def files(self) -> list[str]:
        """The paths, under `dir`, of the files that the service has."""
        return self._folder.listing()

    def curve(self, metric: str | None = None) -> list[tuple[int, float]]:
        """The (step, value) pairs that it reported for the objective, or for another metric."""
        name = metric or self._experiment._metric
        if self._experiment._undeclared([name]):
            self._experiment._refresh()
            if self._experiment._undeclared([name]):
                raise ValueError(f"{self._experiment.name} has no metric {name}")
        points = self._request("GET", "/metrics")["points"]
        return [(each["step"], float(each["value"])) for each in points if each["name"] == name]

    def invalidate(self, reason: str | None = None, *, undo: bool = False) -> None:
        """Takes it out of the optimum and the search. It stays listed."""
        body = {"undo": True} if undo else {"reason": reason} if reason else {}
        self.resource = self._request("POST", "/invalidate", body)

    def report(self, result: Result = None, /, step: int | None = None, **named: SupportsFloat) -> bool:
        """Stores intermediate metrics. True means that early stopping has ended the trial: stop training."""
        body = point({**self._experiment._metrics(result), **named}, step)
        if self._declares:
            self._experiment._declare(list(body["metrics"]))
        reply = self._post_for_attempt("/metrics", body)
        warn_of_ignored(reply.get("ignored", []))
        self._reported.update(body["metrics"])
        self._stopped |= reply["stop"]
        return bool(reply["stop"])

    def tell(self, result: Result = None, /, **named: SupportsFloat) -> None:
        """Ends the trial with these metrics, or with those that it has reported."""
        metrics = encode_metrics({**self._experiment._metrics(result), **named})
        if self._declares:
            self._experiment._declare(list(metrics))
        self._end({"metrics": metrics})
        if self.state != "EarlyStopped":
            warn_of_ignored(name for name in self._experiment._undeclared(metrics) if name not in self.metrics)
        elif self._declares and metrics:
            # It had ended, with the value that it was judged by, but it still takes attributes.
            self.attributes["returned"] = metrics
            self._end({"metrics": {}})

    def fail(self, why: str) -> None:
        self._end({"failed": why})

    def _end(self, body: dict[str, Any], patience: float | None = None) -> None:
        self._ending = {**body, "attributes": as_json(self.attributes)} if self.attributes else body
        self._folder.upload(self._attempt, patience)
        self.resource = self._post_for_attempt("/tell", self._ending, patience)
