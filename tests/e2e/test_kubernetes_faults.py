"""Faults of the API server that a real one cannot be made to show on demand, from a small stand-in over plain HTTP.

All else is tested on a real cluster, in clusters/test_kubernetes.py.
"""

import base64
import contextlib
import json
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import condition, manifest, state, wait_until

KINDS = {
    "resources": [{"name": f"{kind.lower()}s", "kind": kind, "namespaced": True} for kind in ("Job", "Pod", "Event")]
}
FAILED = {"conditions": [{"type": "Failed", "status": "True", "message": "seen"}]}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() + b"\n")

    def do_GET(self):
        cluster, of_jobs = self.server, "/jobs?" in self.path
        if "watch=true" in self.path:
            self.reply(200, {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "2"}}})
            cluster.watches += [self.path] * of_jobs
            while event := (cluster.events if of_jobs else cluster.closing).get():
                self.wfile.write(json.dumps(event).encode() + b"\n")
        elif "?" in self.path:
            self.reply(200, {"metadata": {"resourceVersion": "1"}, "items": cluster.jobs if of_jobs else []})
        else:
            self.reply(200, KINDS)

    def do_POST(self):
        cluster = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if body["kind"] != "Job":
            return self.reply(201, body)
        cluster.creations.append(time.monotonic())
        fault = cluster.faults.pop(0) if cluster.faults else None
        if fault == "busy":
            return self.reply(429, {}, Retry_After="1")
        body["metadata"]["uid"] = f"uid-{len(cluster.jobs)}"
        if fault == "lost reply":  # no watch tells of it, so it has ended by the time that it can be listed
            return cluster.jobs.append(body | {"status": FAILED})
        cluster.jobs.append(body)
        self.reply(201, body)

    def do_DELETE(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(200, {})


@contextlib.contextmanager
def serve_cluster():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.jobs, server.faults, server.creations, server.watches = [], [], [], []
        server.events, server.closing = queue.Queue(), queue.Queue()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cluster():
    with serve_cluster() as server:
        yield server


def start_trial(start_service, trimpot, cluster=None):
    if cluster:
        server = f"http://127.0.0.1:{cluster.server_port}"
        lines = [
            "\ufeffcurrent-context: a",
            "contexts: [{name: a, context: {cluster: a}}]",
            f"clusters: [{{name: a, cluster: {{server: '{server}'}}}}]",
        ]
        trimpot.write("kubeconfig", "\r\n".join(lines))
    service = start_service(config={"kubernetes": {"kubeconfig": "kubeconfig"}}, env={"no_proxy": "*"})
    template = {"command": ["true"], "image": "image"}
    service.create(manifest(runner="kubernetes", maxTrialCount=1, trialTemplate=template))
    return service


def assert_sees_the_end(service):
    service.wait()
    [trial] = service.trials()
    assert state(trial) == "Failed" and "seen" in condition(trial)["message"]


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(start_service, trimpot, cluster):
    cluster.faults = ["busy"]
    start_trial(start_service, trimpot, cluster)
    wait_until(lambda: cluster.jobs)
    first, second = cluster.creations
    assert second - first >= 1


def test_a_creation_whose_reply_is_lost_is_not_repeated(start_service, trimpot, cluster):
    cluster.faults = ["lost reply"]
    service = start_trial(start_service, trimpot, cluster)
    assert_sees_the_end(service)
    assert len(cluster.creations) == 1


def test_a_watch_resumes_where_it_broke_and_lists_again_after_410(start_service, trimpot, cluster):
    service = start_trial(start_service, trimpot, cluster)
    wait_until(lambda: cluster.jobs and cluster.watches)
    cluster.events.put(None)
    assert wait_until(lambda: cluster.watches[1:])[0].endswith("resourceVersion=2")
    cluster.jobs[0]["status"] = FAILED
    cluster.events.put({"type": "ERROR", "object": {"kind": "Status", "code": 410}})
    assert_sees_the_end(service)


def test_a_missing_kubeconfig_is_named_and_the_trial_can_still_be_killed(start_service, trimpot):
    service = start_trial(start_service, trimpot)
    [trial] = wait_until(lambda: [t for t in service.trials() if "kubeconfig" in condition(t).get("message", "")])
    service.post(f"trials/{trial['metadata']['name']}/kill")
    service.wait_for_trials(1, "Killed")


def write_kubeconfig(trimpot, current, **clusters):
    ports = {name: cluster.server_port for name, cluster in clusters.items()}
    document = {
        "current-context": current,
        "contexts": [{"name": name, "context": {"cluster": name}} for name in ports],
        "clusters": [{"name": name, "cluster": {"server": f"http://127.0.0.1:{port}"}} for name, port in ports.items()],
    }
    trimpot.write("kubeconfig", document)


def test_an_experiment_stays_with_the_cluster_that_it_started_on(start_service, trimpot, cluster):
    with serve_cluster() as other:
        write_kubeconfig(trimpot, "a", a=cluster, b=other)
        service = start_trial(start_service, trimpot)
        wait_until(lambda: "create the job's pods" in str(service.trials()))
        write_kubeconfig(trimpot, "b", a=cluster, b=other)
        service.restart()
        service.patch("experiments/demo", {"spec": {"maxTrialCount": 2, "parallelTrialCount": 2}})
        service.create(manifest("new", runner="kubernetes", trialTemplate={"command": ["true"], "image": "image"}))
        wait_until(lambda: len(cluster.jobs) == 2 and other.jobs)
        assert {job["metadata"]["name"].partition("-")[0] for job in other.jobs} == {"new"}

        write_kubeconfig(trimpot, "a", a=other)
        service.restart()
        wait_until(lambda: "now leads to another" in str(service.trials()))
        assert len(other.jobs) == 1


def test_an_exec_plugin_is_told_all_about_its_cluster(start_service, trimpot, cluster):
    trimpot.write("plugin", '#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >info; exit 1\n').chmod(0o755)
    trimpot.write("ca.crt", "authority")
    plain = {
        "server": f"https://127.0.0.1:{cluster.server_port}",
        "tls-server-name": "n",
        "proxy-url": "http://127.0.0.1:1",
    }
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
    described = {**plain, "certificate-authority": "ca.crt", "extensions": extensions}
    document = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": described}],
        "users": [{"name": "a", "user": {"exec": {"command": "./plugin", "provideClusterInfo": "yes"}}}],
    }
    trimpot.write("kubeconfig", document)
    service = start_trial(start_service, trimpot)
    wait_until(lambda: "exec plugin failed" in str(service.trials()))
    service.stop()
    authority = base64.b64encode(b"authority").decode()
    told = json.loads((trimpot.folder / "info").read_text())["spec"]["cluster"]
    assert told == {**plain, "certificate-authority-data": authority, "config": {"audience": "x"}}
