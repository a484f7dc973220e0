"""Outside workers that also edit and invalidate but never retry, and a model of what was acknowledged to them."""

import contextlib
import http.client
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from harness import algorithm, assignments, parameter, state, wait_until
from workers import external, name_of, points

WORKERS, BUDGET = 6, 150


@dataclass
class Entry:
    experiment: str
    point: dict
    sent: list = field(default_factory=list)  # values, all distinct; only the last may be unacknowledged
    acknowledged: int = 0
    told: bool = False
    touched: bool = False  # by an invalidation
    invalid: tuple = (False,)  # what it may be: two values while a change is unacknowledged


class Ledger:
    def __init__(self, service, seed, refusal=None):
        """`refusal` is the one status, besides 200, that the test expects."""
        self.refusal = refusal
        self.service, self.seed = service, seed
        self.entries, self.experiments = {}, []
        self._unchecked = set()
        self.widths = {}  # by experiment: the greatest acknowledged max of x, which each edit raises by 1
        self.edits = self.invalidations = 0

    def post(self, path, body, method="POST"):
        """The reply, or None if the request was not acknowledged."""
        with contextlib.suppress(OSError, http.client.HTTPException):
            reply = self.service.request(method, path, body)
            assert reply.status in (200, self.refusal), reply.text
            return reply.json if reply.status == 200 else None
        return None

    def _run_trial(self, rng):
        experiment = self.experiments[-1]
        for trial in (self.post(f"experiments/{experiment}/ask", {}) or {}).get("items", []):
            name = name_of(trial)
            assert name not in self.entries, f"{name} was handed out twice"
            entry = self.entries[name] = Entry(experiment, assignments(trial))
            self._unchecked.add(name)
            for route in ["metrics"] * rng.randrange(4) + ["tell"]:
                entry.sent.append(rng.random())
                if not self.post(f"trials/{name}/{route}", {"metrics": {"loss": entry.sent[-1]}}):
                    return
                entry.acknowledged += 1
            entry.told = True
            for invalid in [True, False][: rng.choice([0, 0, 0, 1, 2])]:
                entry.touched, entry.invalid = True, (False, True)
                if not self.post(f"trials/{name}/invalidate", {"undo": not invalid}):
                    return
                entry.invalid = (invalid,)
                self.invalidations += 1

    def _widen(self):
        experiment = self.experiments[-1]
        width = self.widths[experiment] + 1
        spec = {"parameters": [parameter("x", min=0, max=width)]}
        if self.post(f"experiments/{experiment}", {"spec": spec}, "PATCH"):
            self.widths[experiment] = width
            self.edits += 1

    @contextlib.contextmanager
    def working(self):
        """Keeps the workers busy, on a new experiment once the last one has used up its budget."""
        if not self.experiments or self.service.experiment(self.experiments[-1])["status"].get("trials") == BUDGET:
            name = f"outside-{len(self.experiments)}"
            sampler = algorithm(["random", "multivariate-tpe", "sobol"][len(self.experiments) % 3])
            self.service.create(external(name=name, maxTrialCount=BUDGET, parallelTrialCount=BUDGET, algorithm=sampler))
            self.experiments.append(name)
            self.widths[name] = 1
        stop = threading.Event()

        def work(number):
            rng = random.Random(f"{self.seed} {len(self.entries)} {number}")
            while not stop.wait(0.001):
                if number == 0 and rng.random() < 0.3:
                    self._widen()
                self._run_trial(rng)

        with ThreadPoolExecutor(WORKERS) as pool:
            workers = [pool.submit(work, number) for number in range(WORKERS)]
            try:
                yield
            finally:
                stop.set()
            for worker in workers:
                worker.result()

    def _check_edits(self, name, trials):
        """Returns the status, once any review that the crash cut short is over."""
        valid = [trial for trial in trials.values() if "invalidated" not in trial["status"]]
        ranked = [trial for trial in valid if state(trial) == "Succeeded"]
        best = min(ranked, key=lambda trial: trial["status"]["values"]["loss"], default=None)

        def reviewed():
            experiment = self.service.experiment(name)
            return experiment if not best or "currentOptimalTrial" in experiment["status"] else None

        experiment = wait_until(reviewed)
        status, width = experiment["status"], int(experiment["spec"]["parameters"][0]["feasibleSpace"]["max"])
        assert width == status["revision"] and width - self.widths[name] in (0, 1)
        assert status.get("currentOptimalTrial", {}).get("bestTrialName") == (best and name_of(best))
        assert status.get("trialsInvalidated", 0) == len(trials) - len(valid)
        for trial in trials.values():
            assert float(assignments(trial)["x"]) <= int(trial["metadata"]["labels"]["trimpot/revision"])
        return status

    def check(self, everything=False):
        """Compares the running service with the model: the latest trials, or all."""
        names = self.entries if everything else self._unchecked
        for experiment in {self.entries[name].experiment for name in names}:
            trials = {name_of(trial): trial for trial in self.service.trials(experiment)}
            status = self._check_edits(experiment, trials)
            assert status["trials"] == len(trials) <= BUDGET
            assert status.get("trialsSucceeded", 0) == sum(state(trial) == "Succeeded" for trial in trials.values())
            # An invalidated trial's point may run again.
            distinct = [
                trial for name, trial in trials.items() if name not in self.entries or not self.entries[name].touched
            ]
            assert len({tuple(assignments(trial).values()) for trial in distinct}) == len(distinct)
            for name in (name for name in names if self.entries[name].experiment == experiment):
                entry, trial = self.entries[name], trials[name]
                assert assignments(trial) == entry.point
                assert state(trial) == "Succeeded" or not entry.told
                assert ("invalidated" in trial["status"]) in entry.invalid
                stored = [point["value"] for point in points(self.service, trial)]
                assert stored in (entry.sent, entry.sent[: entry.acknowledged]), name
        self._unchecked.clear()


def check_integrity(service):
    """For a service that is not running."""
    with contextlib.closing(sqlite3.connect(service.data / "trimpot.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
