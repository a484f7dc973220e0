"""Large work in one experiment, and how long it makes the others wait. Each case prepares, and returns the work."""

import contextlib
import json
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clients import asking_and_telling, drive

from harness import manifest, parameter, state, wait_until
from workers import ask, edit, external, name_of

OBJECTIVES = {
    "type": "minimize",
    "objectiveMetricName": "a",
    "additionalObjectives": [{"name": name, "type": "minimize"} for name in "bcd"],
}


def report_many(service, trial, count):
    for start in range(0, count, 50_000):
        steps = range(start, min(count, start + 50_000))
        body = ",".join(f'{{"metrics": {{"loss": {1 / (step + 1):.3g}}}}}' for step in steps)
        service.post(f"trials/{name_of(trial)}/metrics", f'{{"points": [{body}]}}')


def first_report(service, share):
    """The first report after a restart; asha, 200 trials of 5,000 measurements"""
    count = int(200 * share)
    service.create(external(maxTrialCount=None, earlyStopping={"algorithmName": "asha"}))
    for _ in range(count):
        (trial,) = ask(service)
        report_many(service, trial, 5000)
        assert state(service.post(f"trials/{name_of(trial)}/tell", {"metrics": {}})) == "Succeeded"
    (trial,) = ask(service)

    def work():
        wait_until(lambda: service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"loss": 9}})["stop"])

    return work


def import_many(service, name, count):
    rng, space = random.Random(1), [parameter(f"x{i}", min=0, max=1) for i in range(50)]
    service.create(external(name=name, parameters=space))
    for _ in range(count // 1000):
        trials = [{"parameters": {p["name"]: rng.random() for p in space}, "metrics": {"loss": n}} for n in range(1000)]
        service.post(f"experiments/{name}/import", {"trials": trials})
    return space


def warm_start(service, share):
    """warmStart from 10,000 trials of 50 parameters"""
    space = import_many(service, "earlier", int(10_000 * share))

    def work():
        service.create(external(parameters=space, warmStart={"experiments": ["earlier"]}))
        assert ask(service) and service.experiment()["status"]["trialsImported"] == 10_000 * share

    return work


def delete_and_wait(service):
    service.delete("experiments/demo")
    wait_until(lambda: count_of(service, "experiments") == 1, timeout=600)


def count_of(service, table):
    with contextlib.closing(sqlite3.connect(f"file:{service.data}/trimpot.db?mode=ro", uri=True)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def deletion(service, share):
    """Deleting 5 million measurements"""
    service.create(external())
    report_many(service, ask(service)[0], int(5_000_000 * share))
    return lambda: delete_and_wait(service)


def telling_front(rng):
    while items := json.loads((yield b"experiments/demo/ask", b"{}"))["items"]:
        a, b, c = (rng.random() for _ in range(3))
        metrics = {"a": a, "b": b, "c": c, "d": 3 - a - b - c}
        yield f"trials/{name_of(items[0])}/tell".encode(), json.dumps({"metrics": metrics}).encode()


def fill_front(service, count):
    service.create(external(objective=OBJECTIVES, maxTrialCount=count, parallelTrialCount=32))
    drive(service, [telling_front(random.Random(n)) for n in range(32)], 600)


def front(service, share):
    """PATCH, a result, brief=true, the list and delete, with a front of 20,000 trials in 4 objectives"""
    count = int(20_000 * share)
    fill_front(service, count)

    def work():
        assert len(edit(service, maxTrialCount=count + 1)["status"]["paretoTrialList"]) == count
        drive(service, [telling_front(random.Random(-99))], 600)
        began = time.monotonic()
        service.get("experiments", brief="true")
        listed = time.monotonic() - began
        delete_and_wait(service)
        return f"the list took {listed:.2f} s"

    return work


def retention(service, share):
    """keepBestTrials, with 2,700 local trials on the front"""
    service.config = {"keepBestTrials": 3}
    script = "echo a=${trialParameters.x} b=-${trialParameters.x} c=0 d=0"

    def work():
        document = manifest(script=script, objective=OBJECTIVES, maxTrialCount=int(2700 * share), parallelTrialCount=4)
        service.create(document)
        wait_until(lambda: service.figure("trimpot_trials_finished_total") == int(2700 * share), timeout=600)

    return work


def kill(service, share):
    """Killing a trial that has printed 5 million measurements"""
    script = f"yes loss=1 | head -n {int(5_000_000 * share)}; echo printed; sleep 600"

    def work():
        service.create(manifest(script=script, maxTrialCount=1))
        path = f"trials/{name_of(service.wait_for_trials(1)[0])}"
        wait_until(lambda: "printed" in service.get(f"{path}/log", tailLines=1))
        began = time.monotonic()
        service.post(f"{path}/kill")
        wait_until(lambda: state(service.get(path)) == "Killed")
        return f"Killed after {time.monotonic() - began:.2f} s"

    return work


def read_whole(service, path):
    with service.open("GET", path) as reply:
        size = sum(len(piece) for piece in iter(lambda: reply.read(1 << 20), b""))
    return f"{size / 2**20:.0f} MB read"


def measurements(service, share):
    """GET .../metrics of 500,000 measurements"""
    service.create(external())
    (trial,) = ask(service)
    report_many(service, trial, int(500_000 * share))
    return lambda: read_whole(service, f"trials/{name_of(trial)}/metrics")


def export(service, share):
    """An export of 20,000 trials of 50 parameters"""
    space = [parameter(f"x{i}", min=0, max=1) for i in range(50)]
    service.create(external(parameters=space, maxTrialCount=None, parallelTrialCount=1000))
    drive_until(service, int(20_000 * share))
    return lambda: read_whole(service, "experiments/demo/export?format=json")


def drive_until(service, count):
    edit(service, maxTrialCount=count)
    drive(service, [asking_and_telling("demo") for _ in range(32)], 600)


CASES = (first_report, warm_start, deletion, front, retention, kill, measurements, export)
READS = (measurements, export)


def peak_megabytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(service, case, share):
    """Returns the longest turn in seconds, the peak memory in MB, and all figures as text."""
    work = case(service, share)
    service.create(external(name="bystander"))
    path = f"trials/{name_of(ask(service, name='bystander')[0])}/metrics"
    service.restart()  # the figures count from here
    done = threading.Event()

    def write_meanwhile():
        longest = 0
        while not done.wait(0.005):
            began = time.monotonic()
            service.post(path, {"metrics": {"loss": 1}})
            longest = max(longest, time.monotonic() - began)
        return longest

    with ThreadPoolExecutor(1) as pool:
        bystander, began = pool.submit(write_meanwhile), time.monotonic()
        try:
            remark = work()
        finally:
            done.set()
        took = time.monotonic() - began
    turn, peak = service.figure("trimpot_longest_turn_seconds"), peak_megabytes(service)
    text = f"longest turn {turn * 1000:.0f} ms, other writes waited {bystander.result() * 1000:.0f} ms at most"
    return turn, peak, f"{text}, peak {peak:.0f} MB, {took:.1f} s in all" + (f", {remark}" if remark else "")
