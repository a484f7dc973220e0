"""A worker's loop: ask, call the function, tell."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _status
from ._asking import ask, worker_identity
from ._connection import Error, log, new_key
from ._keeper import DIED, Hold, keeper
from ._local import LocalConnection
from ._reports import Result
from ._running import running
from ._trial import Trial

if TYPE_CHECKING:
    from ._experiment import Experiment

# The keeper gives a dead worker's trial back at once. The lease is for when it is gone too, or cut off.
_LEASE_SECONDS, _LOCAL_LEASE_SECONDS = 60, 20
_HEARTBEATS_PER_LEASE = 5
_MOST_DEATHS = 3  # then the point itself is taken to be what kills its workers


class Worker:
    def __init__(
        self,
        experiment: Experiment,
        function: Callable[[Trial], Result],
        catch: tuple[type[Exception], ...],
        quiet: bool = False,
    ) -> None:
        self._experiment, self._function, self._catch, self._quiet = experiment, function, catch, quiet
        self._connection = experiment._client._connection
        self._id = new_key()
        self._hold: Hold | None = None
        self._trial: Trial | None = None

    def _keep(self, hold: Hold | None) -> None:
        self._hold = hold
        keeper.send(self._id, hold)

    def _ask(self) -> Trial | None:
        experiment, connection = self._experiment, self._connection
        data = str(connection.data) if isinstance(connection, LocalConnection) else None
        body = worker_identity()
        lease = experiment._spec.get("leaseSeconds")
        if not lease:
            lease = body["leaseSeconds"] = _LOCAL_LEASE_SECONDS if data else _LEASE_SECONDS
        hold = Hold(
            connection.url,
            connection.token,
            data,
            heartbeat_seconds=lease / _HEARTBEATS_PER_LEASE,
            ask_path=experiment._path + "/ask",
            ask_body=body,
            ask_key=new_key(),
            trials_path=experiment._client._path("trials"),
        )
        self._trial = None
        self._keep(hold)
        trial = self._trial = ask(experiment, body, hold.ask_key, self._quiet)
        if trial:
            deaths = 1 + sum(DIED in each.get("message", "") for each in trial.resource["status"].get("attempts", []))
            fatal = {"failed": f"{DIED} {deaths} times, as from a crash or a lack of memory"}
            at_death = fatal if deaths >= _MOST_DEATHS else None
            self._keep(hold._replace(trial=trial.name, attempt=trial._attempt, at_death=at_death))
        return trial

    def _check_returned(self, trial: Trial) -> None:
        """`tune` scores a trial by what it returns; any other experiment by its best report, unless told otherwise."""
        experiment = self._experiment
        returned = (trial._ending or {}).get("metrics", {}).get(experiment._metric)
        if trial.state != "Succeeded" or returned is None or trial.value is None or experiment._warned_of_returned:
            return
        if float(returned) != trial.value and str(float(returned)) != str(trial.value):  # as text, NaN equals itself
            experiment._warned_of_returned = True
            log.warning(
                "%s returned %s, but its value is %s, its best report. For the returned value to count, as in tune(), "
                'call edit(objective={"metricStrategies": [{"name": "%s", "value": "latest"}]})',
                trial.name,
                returned,
                trial.value,
                experiment._metric,
            )

    def _run(self, trial: Trial) -> None:
        try:
            with running(trial):
                result = self._function(trial)
            if not trial._ending:
                trial.tell(result)
                self._check_returned(trial)
        except Exception as error:
            if trial._refused and isinstance(error, Error):
                log.warning("%s", error)  # it was killed or handed on meanwhile, which is no reason to stop
                return
            with contextlib.suppress(Error):
                trial._end({"failed": f"{type(error).__name__}: {error}"}, 0 if isinstance(error, Error) else None)
            if not isinstance(error, self._catch):
                raise
            log.warning("%s failed: %s: %s", trial.name, type(error).__name__, error)

    def _leave(self) -> None:
        """An interruption says nothing about the point, so the trial is run again, unless its result was in."""
        trial = self._trial
        with contextlib.suppress(Error):
            if trial and trial._ending:
                trial._end(trial._ending, 0)
            elif self._hold:
                if trial:
                    trial._folder.upload(trial._attempt, 0)
                self._hold.give_back(self._connection, {"lost": "Its worker was interrupted"}, 0)

    def work(self, wants_more: Callable[[int], bool] = lambda count: True) -> int:
        """Returns how many trials it ran. `wants_more` is given that count before each ask."""
        count = 0
        try:
            while wants_more(count) and (trial := self._ask()):
                self._run(trial)
                count += 1
        except BaseException as error:
            if not isinstance(error, Exception):
                self._leave()
            raise
        finally:
            self._keep(None)
        return count


def optimize(
    experiment: Experiment, function: Callable[[Trial], Result], trials: int | None, catch: tuple[type[Exception], ...]
) -> None:
    experiment._refresh()
    count = Worker(experiment, function, catch).work(lambda count: trials is None or count < trials)
    if count < (1 if trials is None else trials):
        resource = experiment._refresh()
        log.warning(
            "%s has ended at %s, so this call ran %d%s. %s. To go on, raise that limit, as in edit(maxTrialCount=...)",
            experiment.name,
            _status.headline(resource),
            count,
            f" of {trials} trials" if trials else " trials",
            _status.condition(resource).get("message"),
        )
