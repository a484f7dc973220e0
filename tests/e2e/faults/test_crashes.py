"""kill -9 and power cuts at random moments, against a model of what was acknowledged. Local trials, a worker, outside
clients, edits and notifications are all in play."""

import collections
import contextlib
import fcntl
import os
import random
import shutil
import signal
import time
from pathlib import Path

from ledger import Ledger, check_integrity

from harness import BINARY, state, wait_until
from test_notify import receiver  # noqa: F401
from test_worker import Worker
from workers import edit, external, name_of, points

CRASHES = int(os.environ.get("TRIMPOT_CRASHES", 20))
SEED = int(os.environ.get("TRIMPOT_SEED", 1))
LOCAL_BUDGET = 40
TRAINING = "(setsid sleep 600 &); for i in 1 2 3 4 5; do echo loss=$i; sleep 0.01; done"


class Workload:
    def __init__(self, start_service, gate, receiver, **options):  # noqa: F811
        self.service = start_service(config={"notify": {"hosts": [receiver.host]}}, **options)
        self.gate, self.receiver = gate, receiver
        self.rng, self.ledger, self.local = random.Random(SEED), Ledger(self.service, SEED), []
        gate.open()
        template = gate.manifest(f"sleep 0.2; {TRAINING}")["spec"]["trialTemplate"]
        self.service.create(external(trialTemplate=template, maxTrialCount=None))
        self.worker = Worker(self.service).start()

    def keep_local_trials_going(self):
        if not self.local or state(self.service.experiment(self.local[-1])) == "Succeeded":
            spec = {"maxTrialCount": LOCAL_BUDGET, "parallelTrialCount": 3, "notify": [{"url": self.receiver.url}]}
            document = self.gate.manifest(TRAINING, name=f"local-{len(self.local)}", **spec)
            self.local.append(name_of(self.service.create(document)))
        # Running jobs are adopted under the revision that they began with.
        template = self.gate.manifest(f"{TRAINING} # {self.rng.random()}")["spec"]["trialTemplate"]
        edit(self.service, self.local[-1], trialTemplate=template)

    def run(self, crash):
        with self.ledger.working():
            wait_until(lambda: self.ledger.edits and self.ledger.invalidations)
        for _ in range(CRASHES):
            self.keep_local_trials_going()
            with self.ledger.working():
                time.sleep(self.rng.uniform(0, 0.12))  # the moment of the crash, not a wait
                crash()
            self.service.start()
            self.ledger.check()

    def finish_worker(self):
        self.service.wait_for_trials(1, "Succeeded")
        edit(self.service, maxTrialCount=self.service.experiment()["status"]["trials"])
        self.worker.wait()

    def check(self):
        """Returns the trials that ran as jobs."""
        service, trials = self.service, []
        self.finish_worker()
        for name in [*self.local, "demo"]:
            status = service.wait(name)["status"]
            assert name == "demo" or status["trials"] == status["trialsSucceeded"] == LOCAL_BUDGET
            assert not status.get("trialsFailed") and not status.get("trialMetricsUnavailable")
            trials += [trial for trial in service.trials(name) if state(trial) == "Succeeded"]
        for trial in trials:
            assert [point["value"] for point in points(service, trial)] == [1, 2, 3, 4, 5], name_of(trial)
        wait_until(lambda: len({body["id"] for body in self.receiver.bodies}) >= len(self.local))
        assert len({body["id"] for body in self.receiver.bodies}) == len(self.local)
        self.ledger.check(everything=True)
        print(f"{CRASHES} crashes; {len(trials)} jobs and {len(self.ledger.entries)} outside trials")
        service.stop()
        wait_until(lambda: not service.sandbox.processes(), service.sandbox.processes)
        check_integrity(service)
        return trials


def test_killing_the_service_loses_and_doubles_nothing(start_service, gate, receiver):  # noqa: F811
    workload = Workload(start_service, gate, receiver)
    workload.run(workload.service.kill)
    assert sorted(map(name_of, workload.check())) == sorted(name for name, _ in gate.starts())


def kill_local_trials(workload):
    """The worker stands for another machine. Shims go first, so that none records what befalls its trial."""

    def here(only_shims):
        for pid, command in workload.service.sandbox.processes().items():
            with contextlib.suppress(OSError):
                elsewhere = Path(f"/proc/{pid}/cwd").readlink().is_relative_to(workload.worker.folder)
                if not elsewhere and str(workload.worker.folder) not in command:
                    yield from [pid] if "trimpot-shim" in command or not only_shims else []

    for only_shims in (True, False):
        while pids := list(here(only_shims)):
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def has_shim(record):
    with record.open("a") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False


def lose_unsynced_files(workload):
    """A shim syncs its logs and its record only when the attempt ends."""
    for record in workload.service.data.glob(f"trials/default/{workload.local[-1]}.*/attempts/*/*/record"):
        while has_shim(record):  # one that was just being started shows no environment, so it may have been missed
            kill_local_trials(workload)
        if "outcome" not in record.read_text():
            for log in record.parent.glob("logs/*"):
                os.truncate(log, workload.rng.randint(0, log.stat().st_size))


def cut_power(workload):
    service = workload.service
    service.kill()
    kill_local_trials(workload)
    lose_unsynced_files(workload)
    (service.data / "trimpot.db-shm").unlink()
    for name in ("trimpot.db", "trimpot.db-wal"):
        shutil.copyfile(service.data / f"{name}.durable", service.data / name)


def test_a_power_cut_loses_nothing_that_was_acknowledged(start_service, gate, receiver):  # noqa: F811
    workload = Workload(start_service, gate, receiver, env={"LD_PRELOAD": str(BINARY.with_name("faulty_disk.so"))})
    workload.run(lambda: cut_power(workload))
    attempts = {name_of(trial): trial["status"]["attempt"] for trial in workload.check()}
    starts = collections.Counter(name for name, _ in gate.starts())
    assert all(count <= attempts[name] for name, count in starts.items())
    assert max(attempts.values()) > 1
