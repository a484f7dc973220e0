"""500 trials in flight against a real control plane: connections, threads, memory and API requests per trial.

Run it with `scripts/test-kubernetes --bench`. It plays the node: it serves the pods' logs and sets their status.
"""

import collections
import contextlib
import ssl
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from kubernetes_cluster import API_PORT, HOST, KubernetesCluster

from harness import Sandbox, Service, manifest, observed, wait_until

TRIALS = 500
PODS = "/api/v1/namespaces/bench/pods"


class Kubelet(ThreadingHTTPServer):
    request_queue_size = TRIALS

    def __init__(self, cluster: KubernetesCluster) -> None:
        super().__init__((HOST, 0), LogHandler)
        self.ended: dict[str, threading.Event] = collections.defaultdict(threading.Event)  # by pod
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cluster.certificate, cluster.key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        room = {"pods": str(TRIALS), "cpu": "1", "memory": "1Gi"}
        status = {
            "capacity": room,
            "addresses": [{"type": "InternalIP", "address": HOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.server_port}},
        }
        cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": "node"}, "status": status})


class LogHandler(BaseHTTPRequestHandler):
    server: Kubelet

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"2024-01-01T00:00:00.000000000Z loss=2\n")
        ended = self.server.ended[self.path.split("/")[3]]
        if "follow=true" in self.path:
            ended.wait()
        if ended.is_set():
            self.wfile.write(b"2024-01-01T00:00:01.000000000Z loss=1\n")


def set_pods(cluster: KubernetesCluster, kubelet: Kubelet, phase: str, state: dict[str, Any]) -> None:
    def set_pod(pod: dict[str, Any]) -> None:
        if phase == "Succeeded":
            kubelet.ended[pod["metadata"]["name"]].set()
        container = {"name": pod["spec"]["containers"][0]["name"], "state": state}
        status = {"phase": phase, "containerStatuses": [container]}
        cluster.request("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": status})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(set_pod, cluster.items(PODS)))


def footprint(pid: int) -> dict[str, float]:
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    descriptors = set()
    for link in (process / "fd").iterdir():
        with contextlib.suppress(OSError):
            descriptors.add(str(link.readlink()))
    sockets = [line.split() for line in (process / "net/tcp").read_text().splitlines()[1:]]
    to_server = [row for row in sockets if row[2].endswith(f":{API_PORT:04X}") and f"socket:[{row[9]}]" in descriptors]
    return {
        "connections": len(to_server),
        "threads": int(status["Threads"]),
        "peak MiB": round(int(status["VmHWM"].split()[0]) / 1024),
        "CPU seconds": sum(map(int, (process / "stat").read_text().split()[13:15])) / 100,
    }


def eventually(check: Any, what: str) -> None:
    wait_until(lambda: check() or time.sleep(1), what, timeout=400)


def measure(cluster: KubernetesCluster, service: Service) -> None:
    kubelet = Kubelet(cluster)
    template = {"command": ["train"], "image": "image"}
    service.create(manifest(maxTrialCount=TRIALS, parallelTrialCount=TRIALS, trialTemplate=template))
    eventually(lambda: len(cluster.items(f"{PODS}?fieldSelector=spec.nodeName=node")) == TRIALS, "every pod")
    set_pods(cluster, kubelet, "Running", {"running": {}})
    eventually(lambda: all("loss" in observed(trial) for trial in service.trials()), "a metric of every trial")
    assert service.experiment()["status"]["trialsRunning"] == TRIALS
    print(f"\nwith {TRIALS} in flight:", in_flight := footprint(service.process.pid), flush=True)
    set_pods(cluster, kubelet, "Succeeded", {"terminated": {"exitCode": 0}})
    assert service.wait(timeout=400)["status"]["trialsSucceeded"] == TRIALS
    assert all(observed(trial)["loss"]["latest"] == "1" for trial in service.trials())
    eventually(lambda: not cluster.items("/apis/batch/v1/namespaces/bench/jobs?limit=1"), "the jobs to be deleted")

    requests = collections.Counter(
        " ".join([record["verb"], *map(record.get("objectRef", {}).get, ("resource", "subresource"), ("", ""))])
        for record in cluster.requests_of("bench")
    )
    print(f"at the end: {footprint(service.process.pid)}")
    print(f"requests: {dict(requests)}\nper trial: {sum(requests.values()) / TRIALS:.2f}")
    assert 1 <= in_flight["connections"] <= 16
    assert in_flight["threads"] <= 40
    assert sum(requests.values()) <= 10 * TRIALS


def test_500_trials_in_flight() -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(contextlib.closing(KubernetesCluster(folder))).start()
        sandbox = stack.enter_context(contextlib.closing(Sandbox(folder)))
        path = sandbox.write("bench.kubeconfig", cluster.kubeconfig({"token": cluster.add_namespace("bench")}))
        config = {"runner": "kubernetes", "kubernetes": {"kubeconfig": str(path)}}
        service = stack.enter_context(contextlib.closing(Service(sandbox, config, namespace="bench")))
        measure(cluster, service.start())
