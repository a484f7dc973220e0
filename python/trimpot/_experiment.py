"""An experiment: steering it, working on its trials, and its results."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, SupportsFloat
from urllib.parse import urlencode

from . import _status
from ._asking import ask, pauses, worker_identity
from ._edits import announce_edit, until_no_conflict
from ._manifest import in_full, metric_names, with_final_metrics
from ._optimize import optimize
from ._reports import Result, encode_metrics
from ._space import Decoder, Objects, Parameter, entries_of, note_literals, objects_of, text_of
from ._trial import Trial

if TYPE_CHECKING:
    from ._client import Client


class Experiment:
    """From a Client. It keeps no results: every call asks the service."""

    def __init__(self, client: Client, resource: Mapping[str, Any]) -> None:
        self.name: str = resource["metadata"]["name"]
        self._client = client
        self._objects: Objects = {}
        self._warned_of_returned = False
        self._note(resource)

    def _note(self, resource: Mapping[str, Any]) -> None:
        self._spec = resource["spec"]
        self._revision: int = resource["status"].get("revision", 1)
        self._decode = Decoder(resource, self._objects)

    @property
    def _path(self) -> str:
        return self._client._path("experiments", self.name)

    @property
    def _metric(self) -> str:
        return str(self._spec["objective"]["objectiveMetricName"])

    def _request(self, method: str, rest: str = "", body: object = None) -> Any:
        return self._client._connection.request(method, self._path + rest, body)

    def _refresh(self) -> dict[str, Any]:
        resource: dict[str, Any] = self._request("GET", "?brief=true")
        self._note(resource)
        return resource

    def _trial(self, name: str) -> Trial:
        return Trial(self, self._client._connection.request("GET", self._client._path("trials", name)))

    def _metrics(self, result: Result) -> Mapping[str, SupportsFloat]:
        if result is None or isinstance(result, Mapping):
            return result or {}
        return {self._metric: result}

    def _undeclared(self, names: Iterable[str]) -> list[str]:
        declared = metric_names(self._spec["objective"])
        return [name for name in names if name not in declared]

    def _declare(self, names: list[str]) -> None:
        def edit() -> None:
            version = self._refresh()["metadata"]["resourceVersion"]
            if self._undeclared(names):
                spec = {"objective": with_final_metrics(self._spec["objective"], names)}
                self._note(self._request("PATCH", body={"metadata": {"resourceVersion": version}, "spec": spec}))

        if self._undeclared(names):
            until_no_conflict(edit)

    def __repr__(self) -> str:
        return f"Experiment({self.name})"

    def __str__(self) -> str:
        from ._summary import as_text

        return as_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from ._summary import as_html

        return as_html(self)

    @property
    def url(self) -> str:
        """Its page in the dashboard. For a data folder's service, the link also signs you in."""
        connection, page = self._client._connection, f"/experiments/{self._client.namespace}/{self.name}"
        if self._client._may_show_token:
            return f"{connection.url}/#token={connection.token}&next={page}"
        return f"{connection.url}/#{page}"

    def get(self) -> dict[str, Any]:
        """The Experiment object, with its status."""
        return dict(self._request("GET"))

    def edit(self, space: Mapping[str, Parameter | None] | None = None, **spec: Any) -> None:
        """Changes fields of the spec, as in edit(maxTrialCount=200); None removes one.

        `space` replaces or adds the parameters that it names, and drops those that it sets to None.
        """
        given = {name: parameter for name, parameter in (space or {}).items() if parameter is not None}

        def edit() -> None:
            before = self._refresh()
            patch: dict[str, Any] = {"spec": in_full(spec)}
            if space:
                entries = {entry["name"]: entry for entry in (*self._spec["parameters"], *entries_of(given))}
                if unknown := space.keys() - entries.keys():
                    raise ValueError(f"{self.name} has no parameter {min(unknown)} to drop")
                patch["spec"]["parameters"] = [entry for name, entry in entries.items() if space.get(name, True)]
                patch["metadata"] = {
                    "resourceVersion": before["metadata"]["resourceVersion"],
                    "annotations": note_literals(objects_of(given), before),
                }
            after = self._request("PATCH", body=patch)
            announce_edit(before, after)
            self._objects.update(objects_of(given))
            self._note(after)

        until_no_conflict(edit)

    def invalidate(
        self,
        *,
        before: datetime | str | None = None,
        revision: int | None = None,
        reason: str | None = None,
        undo: bool = False,
    ) -> int:
        """Takes the trials from before a time, or those of a revision, out of the results. Returns how many."""
        moment = before.astimezone().isoformat() if isinstance(before, datetime) else before
        fields = {"before": moment, "revision": revision, "reason": reason, "undo": undo or None}
        body = {key: value for key, value in fields.items() if value is not None}
        return int(self._request("POST", "/invalidate", body)["trials"])

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Runs this point next, within the budget."""
        self._request("POST", "/queue", {"parameters": {name: text_of(value) for name, value in params.items()}})

    def queue(self) -> dict[Any, dict[str, Any]]:
        """The points that wait to run, by id."""
        return {
            each["id"]: self._decode(each["parameterAssignments"]) for each in self._request("GET", "/queue")["items"]
        }

    def dequeue(self, identity: Any) -> None:
        self._request("DELETE", f"/queue/{identity}")

    def delete(self) -> None:
        self._request("DELETE")

    def wait(self, timeout: float | None = None) -> str:
        """Returns Succeeded or Failed, once it has ended and no trial runs."""
        start = time.monotonic()
        for _ in pauses():
            resource = self._refresh()
            if _status.state(resource) not in _status.UNFINISHED and not resource["status"].get("trialsRunning"):
                break
            if timeout is not None and time.monotonic() - start > timeout:
                raise TimeoutError(f"{self.name} has not finished in {timeout} s")
        return _status.state(resource)

    def ask(self) -> Trial | None:
        """The next trial to run, or None once the experiment has finished. Waits while it has none to give."""
        return ask(self, worker_identity())

    def optimize(
        self,
        function: Callable[[Trial], Result],
        trials: int | None = None,
        *,
        catch: tuple[type[Exception], ...] = (),
    ) -> Trial | None:
        """Runs function(trial) until the experiment ends, or for `trials` trials. Returns the best trial.

        An exception fails its trial, and is raised again unless it is among `catch`. The trial of a worker that is
        interrupted or dies is handed out again. Any number of threads, processes and machines may do this at once.
        """
        optimize(self, function, trials, catch)
        return self.best

    def add_results(
        self,
        results: Iterable[tuple[Mapping[str, Any], Result]],
        *,
        ids: Iterable[str | int] | None = None,
        adopt: bool = False,
    ) -> int:
        """Tells the sampler of (parameters, result) pairs from elsewhere, outside the budget. Returns how many are new.

        A result whose id has been seen is skipped. With `adopt` they become trials, which are listed and can be best.
        """
        trials: list[dict[str, Any]] = [
            {
                "parameters": {name: text_of(value) for name, value in parameters.items()},
                "metrics": encode_metrics(self._metrics(result)),
            }
            for parameters, result in results
        ]
        if ids is not None:
            listed = list(ids)
            if len(listed) != len(trials):
                raise ValueError(f"there are {len(listed)} ids for {len(trials)} results")
            trials = [{**trial, "id": identity} for trial, identity in zip(trials, listed)]
        return int(self._request("POST", "/import", {"trials": trials, "adopt": adopt})["imported"])

    @property
    def best(self) -> Trial | None:
        name = self._refresh()["status"].get("currentOptimalTrial", {}).get("bestTrialName")
        return self._trial(name) if name else None

    @property
    def front(self) -> list[Trial]:
        """With several objectives, the trials that no other beats on all. With one, the best trial."""
        status = self.get()["status"]
        names = set(status.get("paretoTrialList") or [status.get("currentOptimalTrial", {}).get("bestTrialName")])
        return [trial for trial in self.trials() if trial.name in names]

    @property
    def cost(self) -> float:
        """What all trials have spent: seconds, or the metric that spec.cost names."""
        return float(self._refresh()["status"]["cost"])

    @property
    def estimate(self) -> dict[str, float] | None:
        """Under `confirm`, the best point's mean, standardError and number of trials."""
        estimate: dict[str, float] | None = self._refresh()["status"].get("estimate")
        return estimate

    def trials(self) -> list[Trial]:
        """In order of creation."""
        query = urlencode({"labelSelector": f"katib.kubeflow.org/experiment={self.name}", "brief": "true"})
        listing = self._client._connection.request("GET", f"{self._client._path('trials')}?{query}")
        return [Trial(self, resource) for resource in listing["items"]]

    def results(self) -> list[dict[str, Any]]:
        """A row for each trial: name, state, times, param.NAME, metric.NAME and more."""
        from ._table import rows

        return rows(self.trials())

    def dataframe(self) -> Any:
        """The same as a pandas.DataFrame."""
        from ._table import dataframe

        return dataframe(self.trials())

    def importance(self) -> dict[str, float]:
        """Each parameter's share in the objective, greatest first. Empty while there are too few results."""
        shares, unsure = self._importance()
        if unsure:
            warnings.warn(f"the trials of {self.name} do not yet settle these shares", stacklevel=2)
        return shares

    def _importance(self) -> tuple[dict[str, float], bool]:
        reply = self._request("GET", "/importance")
        return dict(sorted(reply["importance"].items(), key=lambda pair: -pair[1])), reply.get("unsure", False)

    def advice(self) -> list[dict[str, Any]]:
        """What to do next, each with a type, a parameter and a message that gives the evidence."""
        return list(self._request("GET", "/advice")["advice"])

    def plot(self, kind: str | Sequence[str] | None = None) -> Any:
        """A matplotlib Figure of "history", "slices", "importance" or "curves". By default, all that has data."""
        from ._plots import figure

        return figure(self, [kind] if isinstance(kind, str) else kind)
