"""Two workers, each in a network namespace of its own, reach the service over TLS while everything fails at random.

Run it with scripts/test-workers, whose own network namespace keeps all this from the machine's network.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path

from harness import BINARY, PATIENCE, Service, assignments, manifest, require, state, unavailable, wait_until
from runner_conformance import X, grid, outcomes
from workers import name_of, points

TRIALS, LEASE = 200, 4
ADDRESS = "10.77.0.1"
# Every fifth trial also pushes a metric, past its worker.
SCRIPT = f"""echo loss={X}.2; echo {X} > "$TRIMPOT_TRIAL_DIR/model"; sleep 0.$(({X} % 9 + 1)); echo loss={X}.1
[ $(({X} % 5)) != 0 ] || trimpot report pushed={X} > /dev/null 2>&1; echo loss={X}"""


def ip(*words, inside=None):
    subprocess.run([*(inside or []), "ip", *words], check=True)


class Machine:
    def __init__(self, service, number):
        self.service, self.name, self.link = service, f"gpu{number}", f"link{number}"
        self.folder = service.sandbox.folder / self.name
        self.folder.mkdir()
        self.holder = subprocess.Popen(["unshare", "--net", "sleep", "3600"], env=service.sandbox.env)
        namespace = Path(f"/proc/{self.holder.pid}/ns/net")
        wait_until(lambda: os.readlink(namespace) != os.readlink("/proc/self/ns/net"))
        self.inside = ["nsenter", f"--net={namespace}"]
        ip("link", "add", self.link, "type", "veth", "peer", "name", "eth0", "netns", str(self.holder.pid))
        ip("address", "add", f"10.77.{number}.1/24", "dev", self.link)
        ip("link", "set", self.link, "up")
        ip("address", "add", f"10.77.{number}.2/24", "dev", "eth0", inside=self.inside)
        ip("link", "set", "eth0", "up", inside=self.inside)
        ip("route", "add", ADDRESS, "via", f"10.77.{number}.1", inside=self.inside)
        token = service.post("/trimpot/v1/tokens", {"name": self.name, "role": "worker"})["token"]
        self.env = service.sandbox.env | {
            "TRIMPOT_URL": f"https://{ADDRESS}:8443",
            "TRIMPOT_TOKEN": token,
            "SSL_CERT_FILE": str(service.data / "tls.crt"),
            "no_proxy": ADDRESS,
        }
        self.start()

    def start(self):
        with (self.folder / "output").open("a") as log:
            command = [*self.inside, BINARY, "worker", "demo", "--slots", "4", "--name", self.name]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)

    def kill(self, with_trials=False):
        self.process.kill()
        assert self.process.wait() in (0, -signal.SIGKILL), (self.folder / "output").read_text()
        for pid, line in self.service.sandbox.processes().items() if with_trials else ():
            if f"--attempt {self.folder}" in line:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def cut(self, direction):
        """Replies are lost while requests still arrive, or the whole link is down. Returns what mends it."""
        if direction == "replies":
            route = ("blackhole", f"10.77.{self.name[-1]}.2")
            ip("route", "add", *route)
            return lambda: ip("route", "delete", *route)
        ip("link", "set", self.link, "down")
        return lambda: ip("link", "set", self.link, "up")


def start(service):
    service.start()
    service.port = int(json.loads((service.data / "endpoint.json").read_text())["localUrl"].rpartition(":")[2])


def cause_a_fault(service, machine, kind, seconds):
    if kind == "service":
        service.kill()
        time.sleep(seconds / 4)
        start(service)
    elif kind in ("worker", "machine"):
        machine.kill(with_trials=kind == "machine")
        time.sleep(seconds)
        machine.start()
    else:
        mend = machine.cut(kind)
        time.sleep(seconds)
        mend()


def test_each_result_counts_once(trimpot):
    if subprocess.check_output([require("ip"), "-4", "route"]):
        unavailable("this needs a network namespace of its own; run scripts/test-workers")
    seed = int(os.environ.get("TRIMPOT_SEED", "1"))
    chance = random.Random(seed)
    ip("address", "add", ADDRESS, "dev", "lo")
    service = Service(trimpot, arguments=["--listen", f"{ADDRESS}:8443", "--tls"])
    start(service)
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["pushed"]}
    template = {"command": ["sh", "-c", SCRIPT]}
    service.create(
        manifest(
            runner="external",
            trialTemplate=template,
            objective=objective,
            leaseSeconds=LEASE,
            maxFailedTrialCount=1,
            **grid(TRIALS, parallel=8),
        )
    )
    machines = [Machine(service, number) for number in (1, 2)]

    faults, kinds = Counter(), []

    def finished(at_least=0):
        experiment = service.experiment()
        assert state(experiment) != "Failed", experiment["status"]
        count = experiment["status"].get("trialsSucceeded", 0)
        return count if count >= at_least else 0

    while (due := finished() + chance.randint(1, 8)) < TRIALS:
        wait_until(partial(finished, due), "more results")
        kinds = kinds or chance.sample(["service", "worker", "machine", "link", "replies"], 5)
        kind = kinds.pop()
        faults[kind] += 1
        time.sleep(chance.uniform(0, 0.3))
        cause_a_fault(service, chance.choice(machines), kind, chance.choice([0.1, 1, LEASE + 1]))
    for machine in machines:
        assert machine.process.wait(PATIENCE) == 0

    trials = service.trials()
    assert sorted(int(assignments(trial)["x"]) for trial in trials) == list(range(1, TRIALS + 1))
    for trial in trials:
        x, path = assignments(trial)["x"], f"trials/{name_of(trial)}"
        *earlier, last = outcomes(trial)
        assert (state(trial), last) == ("Succeeded", "Succeeded") and set(earlier) <= {"Disrupted"}, trial["status"]
        reported = {
            name: [float(p["value"]) for p in points(service, trial) if p["name"] == name]
            for name in ("loss", "pushed")
        }
        assert reported == {
            "loss": [float(f"{x}.2"), float(f"{x}.1"), float(x)],
            "pushed": [] if int(x) % 5 else [float(x)],
        }
        assert service.get(f"{path}/log") == f"loss={x}.2\nloss={x}.1\nloss={x}\n"
        assert service.get(f"{path}/files/model") == f"{x}\n"
    assert service.experiment()["status"]["trialsSucceeded"] == TRIALS
    attempts = Counter((a["worker"], a["outcome"]) for trial in trials for a in trial["status"]["attempts"])
    print(f"seed {seed}: faults {dict(faults)}; attempts {dict(attempts)}")
    assert len(faults) == 5 and attempts["gpu1", "Succeeded"] and attempts["gpu2", "Succeeded"]
    assert sum(attempts.values()) > TRIALS, "no attempt was lost, so nothing was shown"
    service.close()
