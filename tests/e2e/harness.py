"""What the end-to-end tests share: the real executable as a service and as a command, and manifests for it."""

import contextlib
import http.client
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TRIMPOT_BINARY", ROOT / "build/trimpot")).resolve()
API = "/apis/kubeflow.org/v1beta1"
PATIENCE = int(os.environ.get("E2E_PATIENCE", "60"))  # seconds; only a failing test waits this long
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")


def unavailable(reason):
    """Skips aloud. In CI nothing may be missing, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(tool):
    """The path of a program that the test needs."""
    return shutil.which(tool) or unavailable(f"{tool} is not installed")


def wait_until(check, what=None, timeout=PATIENCE):
    """Returns the first true result of check(). `what` is text for the failure, or a function that gives it."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := check()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s for {what() if callable(what) else what or check}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


_reservations = []


def free_port():
    """A port that stays ours across restarts: below the kernel's ephemeral range, and reserved as
    shims reserve theirs."""
    while True:
        port = random.SystemRandom().randrange(12000, 30000)
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0trimpot-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        return port


def parameter(name, kind="double", **space):
    """parameter("n", "int", min=1, max=9), parameter("c", "categorical", list=["a", "b"])"""
    return {"name": name, "parameterType": kind, "feasibleSpace": space}


def manifest(name="demo", script="echo loss=${trialParameters.x}", **spec):
    """An Experiment: 3 random trials, one at a time, minimise `loss` over x in [0, 1] by running `script` in sh.

    Other keywords replace fields of the spec, and None removes one. runner="external" gets no template.
    """
    defaults = {
        "objective": {"type": "minimize", "objectiveMetricName": "loss"},
        "algorithm": algorithm("random"),
        "maxTrialCount": 3,
        "parallelTrialCount": 1,
        "parameters": [parameter("x", min=0, max=1)],
        "trialTemplate": None if spec.get("runner") == "external" else {"command": ["sh", "-c", script]},
    }
    return {
        "apiVersion": "kubeflow.org/v1beta1",
        "kind": "Experiment",
        "metadata": {"name": name},
        "spec": {key: value for key, value in {**defaults, **spec}.items() if value is not None},
    }


def algorithm(name, **settings):
    """spec.algorithm, seeded."""
    entries = [{"name": key, "value": str(value)} for key, value in {"random_state": 1, **settings}.items()]
    return {"algorithmName": name, "algorithmSettings": entries}


def condition(resource):
    """The last condition of an experiment or a trial."""
    return (resource.get("status", {}).get("conditions") or [{}])[-1]


def state(resource):
    return condition(resource).get("type")


def assignments(trial):
    return {entry["name"]: entry["value"] for entry in trial["spec"]["parameterAssignments"]}


def observed(trial):
    """Metric name → {min, max, latest}."""
    return {entry["name"]: entry for entry in trial["status"].get("observation", {}).get("metrics", [])}


class Sandbox:
    """A test's folder, and every process started from it. Calling it runs `trimpot` there."""

    def __init__(self, folder):
        self.folder = folder
        self._mark = uuid.uuid4().hex
        self._children = []
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("TRIMPOT_")}
        self.env["PATH"] = f"{BINARY.parent}:{self.env['PATH']}"
        self.env["E2E_SANDBOX"] = self._mark  # inherited by shims and trials, which is how they are found
        for tool in ("ASAN", "UBSAN", "TSAN"):
            options = os.environ.get(f"{tool}_OPTIONS", "")
            self.env[f"{tool}_OPTIONS"] = f"{options}:exitcode=99:log_path={folder}/sanitizer-report"

    def write(self, name, *content):
        """Saves text, or manifests as several documents. Returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n---\n".join(p if isinstance(p, str) else json.dumps(p, indent=1) for p in content))
        return path

    def spawn(self, *arguments, env=None, **options):
        """Starts `trimpot` and returns its Popen. Options are Popen's; the output is piped unless they say."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.folder, "text": True, "start_new_session": True, **defaults, **options}
        child = subprocess.Popen([BINARY, *map(str, arguments)], env={**self.env, **(env or {})}, **options)
        self._children.append(child)
        return child

    def __call__(self, *arguments, status=0, input=None, **options):
        """Runs `trimpot` to its end and checks its exit status, unless `status` is None."""
        child = self.spawn(*arguments, stdin=subprocess.PIPE, **options)
        stdout, stderr = child.communicate(input, timeout=PATIENCE)
        assert not SANITIZER_REPORT.search(str(stderr)), stderr
        assert status in (None, child.returncode), f"exit status {child.returncode} from {arguments}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(arguments, child.returncode, stdout, stderr)

    def processes(self):
        """Pid → command line of each live process that descends from this sandbox."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._mark.encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_bytes().replace(b"\0", b" ").decode("latin-1")
        return found

    def close(self):
        while pids := self.processes():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)
        for child in self._children:
            with child:
                child.kill()
        reports = [path.read_text(errors="replace") for path in self.folder.glob("sanitizer-report*")]
        assert not any(map(SANITIZER_REPORT.search, reports)), "\n".join(reports)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    """`trimpot serve` on a data folder and a port of its own.

    A path that does not start with / is under the namespace's, as in get("experiments/demo").
    """

    def __init__(self, sandbox, config=None, env=None, arguments=(), data=None, namespace="default"):
        self.sandbox = sandbox
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data = Path(data or sandbox.folder / f"data-{self.port}")
        self.config = config  # a mapping or YAML text; like env and arguments, read at each start
        self.env = env or {}
        self.arguments = arguments
        self.namespace = namespace
        self.process = None
        self._log = sandbox.folder / f"service-{self.port}.log"

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @property
    def client_env(self):
        return {"TRIMPOT_URL": self.url, "TRIMPOT_TOKEN": self.token}

    def start(self):
        arguments = ["serve", "--data", self.data, "--listen", f"127.0.0.1:{self.port}", *self.arguments]
        if self.config:
            arguments += ["--config", self.sandbox.write(f"config-{self.port}.yaml", self.config)]
        with self._log.open("ab") as log:
            start = log.tell()
            self.process = self.sandbox.spawn(*arguments, env=self.env, stdout=log, stderr=log)
        wait_until(lambda: self._is_serving(start), "the service to start")
        self.token = self.env.get("TRIMPOT_TOKEN") or (self.data / "token").read_text().strip()
        return self

    def _is_serving(self, start):
        assert self.process.poll() is None, f"the service exited with {self.process.returncode}:\n{self.log}"
        return b"serving on " in self._log.read_bytes()[start:]

    def stop(self):
        """Ends it as systemd would, and checks that it exits cleanly. Trials keep running."""
        process, self.process = self.process, None
        process.terminate()
        assert process.wait(PATIENCE) == 0, f"the service exited with {process.returncode}:\n{self.log}"

    def kill(self):
        """kill -9"""
        process, self.process = self.process, None
        process.kill()
        assert process.wait() == -signal.SIGKILL, f"the service had exited with {process.returncode}:\n{self.log}"

    def restart(self, kill=False):
        (self.kill if kill else self.stop)()
        return self.start()

    def close(self):
        if self.process:
            self.stop()
        if self._log.exists():
            print(self.log[-8000:])  # pytest shows it if the test failed
            assert not SANITIZER_REPORT.search(self.log), self.log

    def cli(self, *arguments, env=None, **options):
        """Runs a client command against this service; see Sandbox.__call__."""
        return self.sandbox(*arguments, env={**self.client_env, **(env or {})}, **options)

    def open(self, method, path, body=None, headers=None, token=True, **query):
        """Sends a request and returns the unread HTTPResponse, for streams. `token` may be text, or None for none."""
        if not path.startswith("/"):
            path = f"{API}/namespaces/{self.namespace}/{path}"
        sent = {"Connection": "close"}
        if token:
            sent["Authorization"] = f"Bearer {self.token if token is True else token}"
        if body is not None:
            sent["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
            body = json.dumps(body) if isinstance(body, (dict, list)) else body
            body = body.encode() if isinstance(body, str) else body
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, f"{path}?{urlencode(query)}" if query else path, body, sent | (headers or {}))
            return connection.getresponse()
        except BaseException:
            connection.close()
            raise

    def request(self, method, path, body=None, **options):
        """Returns the Reply, whatever its status. Options are those of open()."""
        with self.open(method, path, body, **options) as response:
            return Reply(response.status, response.headers, response.read())

    def call(self, method, path, body=None, **options):
        """Returns the JSON, or else the text, of a reply that must be a success."""
        reply = self.request(method, path, body, **options)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}"
        return reply.json if "json" in reply.headers.get("Content-Type", "") else reply.text

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def patch(self, path, body, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def create(self, document):
        """Creates an Experiment, a ConfigMap or a Secret."""
        group = API if document["kind"] == "Experiment" else "/api/v1"
        namespace = document["metadata"].get("namespace", self.namespace)
        return self.post(f"{group}/namespaces/{namespace}/{document['kind'].lower()}s", document)

    def figure(self, name):
        """One of those for Prometheus."""
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics"), re.MULTILINE)[1])

    def experiment(self, name="demo"):
        return self.get(f"experiments/{name}")

    def trials(self, name="demo"):
        """In order of creation."""
        return self.get("trials", labelSelector=f"katib.kubeflow.org/experiment={name}")["items"]

    def wait_for_trials(self, count, in_state="Running", name="demo", timeout=PATIENCE):
        """Returns the experiment's trials in that state, once there are at least `count`."""

        def enough():
            found = [trial for trial in self.trials(name) if state(trial) == in_state]
            return found if len(found) >= count else None

        return wait_until(enough, lambda: f"{count} {in_state}: {list(map(condition, self.trials(name)))}", timeout)

    def wait(self, name="demo", timeout=PATIENCE):
        """Returns the experiment once it has Succeeded or Failed and has no active trial."""

        def finished():
            experiment = self.experiment(name)
            status = experiment.get("status", {})
            active = status.get("trialsRunning") or status.get("trialsPending")
            return experiment if state(experiment) in ("Succeeded", "Failed") and not active else None

        return wait_until(finished, lambda: f"{name} to finish: {self.experiment(name).get('status')}", timeout)

    def run(self, document, timeout=PATIENCE):
        """Creates an experiment and returns it finished."""
        return self.wait(self.create(document)["metadata"]["name"], timeout)
