"""The service under load, as ratios to Optuna, xargs and itself within one run. Run it with scripts/bench-load."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import stalls
from clients import asking_and_telling, drive, reporting

from faults.oversized import BODIES, backtracking_filter, cap_memory, endless_line, ignored_nodes
from harness import Sandbox, Service, manifest, parameter, state, wait_until
from workers import ask, edit, external, name_of

CLIENTS = 64
SPACE = [parameter(f"x{i}", min=0, max=1) for i in range(10)]
OPTUNA = """
import optuna, sys, time
optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(storage="sqlite:///" + sys.argv[1], sampler=optuna.samplers.RandomSampler(1))
space = {f"x{i}": optuna.distributions.FloatDistribution(0, 1) for i in range(10)}
trial, count, began = study.ask(space), 0, time.monotonic()
while time.monotonic() - began < 4:
    count += 1
    trial.report(1 / count, count) if sys.argv[2] == "report" else study.tell(study.ask(space), 1 / count)
print(count / (time.monotonic() - began))
"""
misses = []


def judge(measure, figures, met):
    print(f"{'ok  ' if met else 'MISS'} {measure}: {figures}", flush=True)
    if not met:
        misses.append(measure)


def optuna_rate(service, what):
    database = service.sandbox.folder / f"optuna-{what}.db"
    return float(subprocess.check_output([sys.executable, "-c", OPTUNA, database, what]))


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def brief(service, name):
    (experiment,) = service.get("experiments", fieldSelector=f"metadata.name={name}", brief="true")["items"]
    return experiment


def trials_per_second(service, name, seconds, clients=CLIENTS):
    return drive(service, [asking_and_telling(name) for _ in range(clients)], seconds) / 2


def reports(service):
    service.create(external(parallelTrialCount=CLIENTS, maxTrialCount=None))
    ours = drive(service, [reporting(name_of(trial)) for trial in ask(service, CLIENTS)], 5)
    theirs = optuna_rate(service, "report")
    judge("durable reports", f"{ours:.0f}/s, Optuna {theirs:.0f}/s: {ours / theirs:.0f}x of 80x", ours >= 80 * theirs)


def judged(service):
    stoppers = {"plain": None, "judged": {"algorithmName": "auto"}}
    clients, rates = {}, {name: [] for name in stoppers}
    for name, stopper in stoppers.items():
        service.create(external(name=name, parallelTrialCount=CLIENTS, maxTrialCount=None, earlyStopping=stopper))
        clients[name] = [reporting(name_of(trial)) for trial in ask(service, CLIENTS, name)]
    for _ in range(5):
        for name in stoppers:
            rates[name].append(drive(service, clients[name], 1))
    plain, ours = (median(rates[name]) for name in stoppers)
    figures = f"{ours:.0f}/s, without {plain:.0f}/s: {ours / plain:.2f}x of 0.8x"
    judge("reports with the auto stopper", figures, ours >= 0.8 * plain)


def asks(service):
    service.create(external(parallelTrialCount=CLIENTS, maxTrialCount=None, parameters=SPACE))
    ours, theirs = trials_per_second(service, "demo", 5), optuna_rate(service, "ask")
    judge("ask + tell", f"{ours:.0f}/s, Optuna {theirs:.1f}/s: {ours / theirs:.0f}x of 300x", ours >= 300 * theirs)


def local(service):
    began = time.monotonic()
    subprocess.run("seq 2000 | xargs -P4 -I{} sh -c 'echo loss={}' >/dev/null", shell=True, check=True)
    theirs, began = time.monotonic() - began, time.monotonic()
    service.create(manifest(maxTrialCount=2000, parallelTrialCount=4))
    wait_until(lambda: state(brief(service, "demo")) == "Succeeded", timeout=600)
    ours = time.monotonic() - began
    assert brief(service, "demo")["status"]["trialsSucceeded"] == 2000
    judge("2,000 local trials", f"{ours:.2f} s, xargs {theirs:.2f} s: {ours / theirs:.1f}x of 3x", ours <= 3 * theirs)


def fill(service, count):
    edit(service, maxTrialCount=count)
    trials_per_second(service, "demo", 600)
    edit(service, maxTrialCount=None)


def growth(service):
    service.create(external(parallelTrialCount=CLIENTS, maxTrialCount=None, parameters=SPACE))
    cost = {}
    for count in (1000, 100_000):
        fill(service, count)
        cost[count] = median(1000 / trials_per_second(service, "demo", 0.1, clients=1) for _ in range(7))
    ratio = cost[100_000] / cost[1000]
    judge("100,000 trials", f"{cost[100_000]:.2f} ms, at 1,000 {cost[1000]:.2f} ms: {ratio:.2f}x of 1.5x", ratio <= 1.5)

    def start_to_answer():
        service.stop()
        began = time.monotonic()
        assert brief(service.start(), "demo")["status"]["trials"] > 100_000
        return time.monotonic() - began, resident_megabytes(service.process.pid)

    def import_optuna():
        began = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-c", "import optuna; print(flush=True); input()"], stdin=-1, stdout=-1
        ) as python:
            python.stdout.readline()
            figures = time.monotonic() - began, resident_megabytes(python.pid)
            python.communicate(b"\n")
        return figures

    ours, theirs = (list(map(median, zip(*(run() for _ in range(5))))) for run in (start_to_answer, import_optuna))
    judge("start", f"{ours[0] * 1000:.0f} ms, import optuna {theirs[0] * 1000:.0f} ms", ours[0] < theirs[0])
    judge("idle memory", f"{ours[1]:.0f} MB, import optuna {theirs[1]:.0f} MB", ours[1] < theirs[1])


def wide(service):
    gate = service.sandbox.folder / "gate"
    os.mkfifo(gate)
    writer = os.open(gate, os.O_RDWR)
    script = f"exec 3< {gate}; echo loss=2; read -r line <&3; echo loss=1"
    service.create(manifest(script=script, maxTrialCount=1000, parallelTrialCount=1000))

    def all_reported():
        trials = service.get("trials", brief="true")["items"]
        return sum(state(trial) == "Running" and "observation" in trial["status"] for trial in trials) == 1000

    wait_until(all_reported, timeout=300)
    memory = resident_megabytes(service.process.pid)
    os.close(writer)
    succeeded = service.wait(timeout=300)["status"].get("trialsSucceeded")
    judge("1,000 trials at once", f"{succeeded} succeeded, service {memory:.0f} MB", succeeded == 1000)


def limits(service):
    cap_memory(service)
    seconds = {}
    for name, (make, headers, _) in BODIES.items():
        body, began = make(), time.monotonic()
        assert service.request("POST", "experiments", body, headers=headers).status in (400, 413, 422)
        seconds[name] = time.monotonic() - began
    for document in (endless_line(64 << 20), backtracking_filter()):
        began = time.monotonic()
        seconds[name_of(service.run(document))] = time.monotonic() - began
    slowest = max(seconds, key=seconds.get)
    judge("limits", f"the slowest refusal ({slowest}) took {seconds[slowest]:.2f} s of 1 s", seconds[slowest] < 1)


def ignored(service):
    body, began = ignored_nodes(), time.monotonic()
    assert service.request("POST", "experiments", body).status == 201
    seconds = time.monotonic() - began
    judge("a manifest of 499,900 ignored nodes", f"{seconds:.2f} s of 1 s", seconds < 1)


def stall(case, share):
    def part(service):
        turn, peak, figures = stalls.measure(service, case, share)
        name = case.__doc__ if share == 1 else "  a tenth of that"
        judge(name, figures, turn <= 0.1 and (peak < 64 or case not in stalls.READS))

    return part


def churn(service, index, stop):
    """Creates, watches, reads and deletes experiments of one kind until told to stop."""
    name, rounds = f"soak-{index}", 0
    while not stop.wait(1):
        rounds += 1
        if index == 0:
            script = "for i in 1 2 3 4 5; do echo loss=${trialParameters.x}; sleep 0.1; done"
            service.create(
                manifest(name, script, maxTrialCount=24, parallelTrialCount=4, algorithm={"algorithmName": "auto"})
            )
        else:
            service.create(
                external(
                    name=name, maxTrialCount=200, parameters=SPACE, algorithm={"algorithmName": "multivariate-tpe"}
                )
            )
            drive(service, [reporting(name_of(trial)) for trial in ask(service, 2, name)], 0.1)
            for trial in service.trials(name):
                service.post(f"trials/{name_of(trial)}/tell", {"metrics": {}})
            trials_per_second(service, name, 600, clients=8)
        with service.open("GET", "trials", watch="true") as watch:
            watch.readline()
        status = service.wait(name)["status"]
        assert status["trialsSucceeded"] == status["trials"], status
        service.get(f"experiments/{name}/export", format="csv")
        service.delete(f"experiments/{name}")
    return rounds


def soak(service, minutes):
    pid, stop, samples = service.process.pid, threading.Event(), []
    with ThreadPoolExecutor(2) as pool:
        churns = [pool.submit(churn, service, index, stop) for index in range(2)]
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end and not any(future.done() for future in churns):
            wal = (service.data / "trimpot.db-wal").stat().st_size / 2**20
            samples.append((resident_megabytes(pid), len(os.listdir(f"/proc/{pid}/fd")), wal))
            time.sleep(0.5)
        stop.set()
        print(f"     soak: {sum(future.result() for future in churns)} experiments in {minutes:g} minutes, no failure")
    tenth = len(samples) // 10
    for column, measure in enumerate(("memory (MB)", "descriptors", "WAL (MB)")):
        half, last = (median(sample[column] for sample in samples[n * tenth : (n + 1) * tenth]) for n in (4, 9))
        judge(f"soak, {measure}", f"{half:.1f} at half time, {last:.1f} at the end", last < 1.1 * half)


def main():
    parts = {part.__name__: part for part in (reports, judged, asks, local, growth, wide, limits, ignored)}
    for case in stalls.CASES:
        parts |= {case.__name__: stall(case, 1), f"{case.__name__}/10": stall(case, 0.1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)} or soak; default: all but soak")
    parser.add_argument("--minutes", type=float, default=30, help="of the soak")
    options = parser.parse_args()
    chosen = options.parts or list(parts)
    parts["soak"] = lambda service: soak(service, options.minutes)
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(Sandbox(Path(folder))) as sandbox:
            service = Service(sandbox).start()
            parts[name](service)
            service.stop()
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
