"""kill -9 and power cuts at random moments, against a model of what was acknowledged."""

import os
import random
import shutil
import time

from ledger import Ledger, check_integrity

from harness import BINARY, state, wait_until
from workers import edit, name_of, points

CRASHES = int(os.environ.get("TRIMPOT_CRASHES", 20))
SEED = int(os.environ.get("TRIMPOT_SEED", 1))
LOCAL_BUDGET = 40


def test_killing_the_service_loses_and_doubles_nothing(service, trimpot, gate):
    rng, ledger, local = random.Random(SEED), Ledger(service, SEED), []
    gate.open()
    then = "(setsid sleep 600 &); for i in 1 2 3 4 5; do echo loss=$i; sleep 0.01; done"
    for _ in range(CRASHES):
        if not local or state(service.experiment(local[-1])) == "Succeeded":
            document = gate.manifest(then, name=f"local-{len(local)}", maxTrialCount=LOCAL_BUDGET, parallelTrialCount=3)
            local.append(name_of(service.create(document)))
        # Running jobs are adopted under the revision that they began with.
        template = gate.manifest(f"{then} # {rng.random()}")["spec"]["trialTemplate"]
        edit(service, local[-1], trialTemplate=template)
        with ledger.working():
            time.sleep(rng.uniform(0, 0.12))  # the moment of the crash, not a wait
            service.kill()
        service.start()
        ledger.check()

    succeeded = []
    for name in local:
        status = service.wait(name)["status"]
        assert status["trials"] == status["trialsSucceeded"] == LOCAL_BUDGET
        succeeded += status["succeededTrialList"]
        for trial in service.trials(name):
            assert [point["value"] for point in points(service, trial)] == [1, 2, 3, 4, 5]
    assert sorted(name for name, _ in gate.starts()) == sorted(succeeded)
    ledger.check(everything=True)
    assert ledger.edits and ledger.invalidations
    print(f"{CRASHES} kills; {len(succeeded)} local and {len(ledger.entries)} outside trials")
    service.stop()
    wait_until(lambda: not trimpot.processes(), trimpot.processes)
    check_integrity(service)


def cut_power(service):
    service.kill()
    (service.data / "trimpot.db-shm").unlink()
    for name in ("trimpot.db", "trimpot.db-wal"):
        shutil.copyfile(service.data / f"{name}.durable", service.data / name)


def test_a_power_cut_loses_nothing_that_was_acknowledged(start_service):
    service = start_service(env={"LD_PRELOAD": str(BINARY.with_name("faulty_disk.so"))})
    rng, ledger = random.Random(SEED), Ledger(service, SEED)
    for _ in range(CRASHES):
        with ledger.working():
            time.sleep(rng.uniform(0, 0.12))
            cut_power(service)
        service.start()
        ledger.check()
    ledger.check(everything=True)
    assert ledger.edits and ledger.invalidations
    print(f"{CRASHES} power cuts; {len(ledger.entries)} trials")
    service.stop()
    check_integrity(service)
