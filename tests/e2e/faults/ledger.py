"""Outside workers that never retry, and a model of what the service has acknowledged to them."""

import contextlib
import http.client
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from harness import algorithm, assignments, state
from workers import external, name_of, points

WORKERS, BUDGET = 6, 150


@dataclass
class Entry:
    experiment: str
    point: dict
    sent: list = field(default_factory=list)  # values, all distinct; only the last may be unacknowledged
    acknowledged: int = 0
    told: bool = False


class Ledger:
    def __init__(self, service, seed):
        self.service, self.seed = service, seed
        self.entries, self.experiments = {}, []
        self._unchecked = set()

    def post(self, path, body):
        """The reply, or None if the request was not acknowledged."""
        with contextlib.suppress(OSError, http.client.HTTPException):
            reply = self.service.request("POST", path, body)
            assert reply.status == 200 or reply.status >= 500, reply.text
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

    @contextlib.contextmanager
    def working(self):
        """Keeps the workers busy, on a new experiment once the last one has used up its budget."""
        if not self.experiments or self.service.experiment(self.experiments[-1])["status"].get("trials") == BUDGET:
            name = f"outside-{len(self.experiments)}"
            sampler = algorithm(["random", "multivariate-tpe", "sobol"][len(self.experiments) % 3])
            self.service.create(external(name=name, maxTrialCount=BUDGET, parallelTrialCount=BUDGET, algorithm=sampler))
            self.experiments.append(name)
        stop = threading.Event()

        def work(rng):
            while not stop.wait(0.001):
                self._run_trial(rng)

        with ThreadPoolExecutor(WORKERS) as pool:
            workers = [pool.submit(work, random.Random(f"{self.seed} {len(self.entries)} {n}")) for n in range(WORKERS)]
            try:
                yield
            finally:
                stop.set()
            for worker in workers:
                worker.result()

    def check(self, everything=False):
        """Compares the running service with the model: the latest trials, or all."""
        names = self.entries if everything else self._unchecked
        for experiment in {self.entries[name].experiment for name in names}:
            trials = {name_of(trial): trial for trial in self.service.trials(experiment)}
            status = self.service.experiment(experiment)["status"]
            assert status["trials"] == len(trials) <= BUDGET
            assert status.get("trialsSucceeded", 0) == sum(state(trial) == "Succeeded" for trial in trials.values())
            assert len({tuple(assignments(trial).values()) for trial in trials.values()}) == len(trials)
            for name in (name for name in names if self.entries[name].experiment == experiment):
                entry, trial = self.entries[name], trials[name]
                assert assignments(trial) == entry.point
                assert state(trial) == "Succeeded" or not entry.told
                stored = [point["value"] for point in points(self.service, trial)]
                assert stored in (entry.sent, entry.sent[: entry.acknowledged]), name
        self._unchecked.clear()


def check_integrity(service):
    """For a service that is not running."""
    with contextlib.closing(sqlite3.connect(service.data / "trimpot.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
