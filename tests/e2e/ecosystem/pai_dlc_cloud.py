"""A stand-in for PAI-DLC on loopback, whose nodes are processes here.

Alibaba's SDK checks every signature and body, and shapes every reply. Where the API's reference is silent, it takes the
awkward side: jobs and log lines show late, and a log that overflows MaxLines loses its start.
"""

import contextlib
import hashlib
import json
import os
import re
import signal
import subprocess
import threading
import time
import uuid
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from alibabacloud_pai_dlc20201203 import models
from alibabacloud_tea_openapi.utils import Utils

KEY_ID, KEY_SECRET, SECURITY_TOKEN = "STS.key", "secret/of+the=key", "token/for+sts="
ALGORITHM = "ACS3-HMAC-SHA256"
LAG = 0.1  # seconds until a job is listed, or a line readable
ROUTES = {
    "CreateJob": ("POST", "/api/v1/jobs"),
    "ListJobs": ("GET", "/api/v1/jobs"),
    "GetJob": ("GET", r"/api/v1/jobs/(\w+)"),
    "StopJob": ("POST", r"/api/v1/jobs/(\w+)/stop"),
    "DeleteJob": ("DELETE", r"/api/v1/jobs/(\w+)"),
    "GetPodLogs": ("GET", r"/api/v1/jobs/(\w+)/pods/([\w-]+)/logs"),
}
JOB_TYPES = {"TFJob", "PyTorchJob", "XGBoostJob", "OneFlowJob", "ElasticBatchJob"}


class Refusal(Exception):
    def __init__(self, status, code, message="", headers=None):
        self.status, self.body, self.headers = status, {"Code": code, "Message": message}, headers or {}


def stamp(seconds):
    return seconds and datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(text):
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def through(model, document):
    """The document, which must hold nothing that the SDK's model of it lacks."""
    parsed = model().from_map(document)
    parsed.validate()
    assert without_empties(parsed.to_map()) == without_empties(document), f"{model.__name__}: {document}"
    return document


def without_empties(value):
    if isinstance(value, dict):
        return {key: without_empties(member) for key, member in value.items() if member not in (None, [], {})}
    return list(map(without_empties, value)) if isinstance(value, list) else value


class Pod:
    def __init__(self, job, kind, index, folder):
        self.id, self.type, self.uid = f"{job.id}-{kind.lower()}-{index}", kind, str(uuid.uuid4())
        self.lines, self.sub_status, self.status = [], "Normal", "Running"
        self.process = subprocess.Popen(
            ["bash", "-c", job.body["UserCommand"]],
            env={"PATH": os.environ["PATH"], "POD": f"{kind.lower()}-{index}", **job.body.get("Envs", {})},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=lambda: (self.process.wait(), self.kill()), daemon=True).start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append((time.time(), line.decode(errors="replace").removesuffix("\n")))
        self.status = "Failed" if self.process.wait() else "Succeeded"

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def describe(self):
        return {"PodId": self.id, "PodUid": self.uid, "Type": self.type, "Status": self.status} | {
            "SubStatus": self.sub_status
        }


class Job:
    def __init__(self, body, folder):
        self.id, self.body, self.folder = f"dlc{uuid.uuid4().hex[:12]}", body, folder
        self.created, self.started, self.finished = time.time(), None, None
        self.pods, self.replaced = [], []
        self.stopped = self.deleted = False

    def start(self):
        specs = self.body["JobSpecs"]
        self.started = time.time()
        self.pods = [Pod(self, s["Type"], i, self.folder) for s in reversed(specs) for i in range(s["PodCount"])]

    def restart(self):
        """As the cloud's fault tolerance does: new pods with the same names."""
        self.replaced += self.pods
        self.start()
        for pod in self.replaced:
            pod.kill()

    def reclaim(self):
        self.pods[0].sub_status = "Evicted"
        self.pods[0].kill()

    def stop(self):
        self.stopped = True
        for pod in self.pods:
            pod.process.terminate()

    @property
    def status(self):
        states = {pod.status for pod in self.pods}
        if "Failed" in states and not self.stopped:
            for pod in self.pods:
                pod.kill()
        if "Running" in states:
            return "Stopping" if self.stopped else "Running"
        if not self.pods and not self.stopped:
            return "Queuing"
        self.finished = self.finished or time.time()
        return "Stopped" if self.stopped else "Failed" if "Failed" in states else "Succeeded"

    @property
    def is_active(self):
        return self.status not in ("Stopped", "Failed", "Succeeded")

    def describe(self):
        status = self.status
        reasons = {"Queuing": "Waiting for quota", "Stopped": "Job is stopped by user."}
        return {
            "JobId": self.id,
            "DisplayName": self.body["DisplayName"],
            "JobSpecs": self.body["JobSpecs"],
            "Status": status,
            "ReasonMessage": reasons.get(status),
            "GmtCreateTime": stamp(self.created),
            "GmtRunningTime": stamp(self.started),
            "GmtFinishTime": stamp(self.finished),
        }


class Cloud:
    """`faults[ACTION]` lists what befalls its next requests: a Refusal, or a function of the request's effect."""

    def __init__(self, folder):
        self.folder = folder
        self.jobs, self.requests, self.errors, self.faults = [], [], [], {}
        self.has_quota, self.most_lines = True, None
        self._nonces, self._lock = set(), threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.cloud = self
        self._server.handle_error = lambda *_: None  # a service that was killed
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for pod in [pod for job in self.jobs for pod in job.pods if pod.status == "Running"]:
            pod.kill()
        assert not self.errors

    def active(self):
        return [job.id for job in self.jobs if job.is_active]

    def _authenticate(self, method, path, query, headers, body):
        signed = re.fullmatch(rf"{ALGORITHM} Credential=(.*),SignedHeaders=(.*),Signature=.*", headers["Authorization"])
        names = signed[2].split(";")
        needed = [
            name for name in map(str.lower, headers) if name.startswith("x-acs-") or name in ("host", "content-type")
        ]
        assert set(needed) <= set(names), needed
        assert headers["x-acs-version"] == "2020-12-03"
        assert abs(seconds_of(headers["x-acs-date"]) - time.time()) < 900
        payload = hashlib.sha256(body).hexdigest()
        assert headers["x-acs-content-sha256"] == payload
        if signed[1] != KEY_ID:
            raise Refusal(404, "InvalidAccessKeyId.NotFound", "Specified access key is not found.")
        request = SimpleNamespace(method=method, pathname=path, query=query, headers={n: headers[n] for n in names})
        if headers["Authorization"] != Utils.get_authorization(request, ALGORITHM, payload, KEY_ID, KEY_SECRET):
            raise Refusal(400, "SignatureDoesNotMatch", f"server CanonicalRequest is {request}")
        if headers["x-acs-security-token"] != SECURITY_TOKEN:
            raise Refusal(400, "InvalidSecurityToken.Expired", "Specified SecurityToken is expired.")
        assert headers["x-acs-signature-nonce"] not in self._nonces
        self._nonces.add(headers["x-acs-signature-nonce"])

    def answer(self, method, target, headers, body):
        """The reply's body, or None to drop the connection."""
        url, action = urlsplit(target), headers["x-acs-action"]
        query = dict(parse_qsl(url.query))
        self._authenticate(method, url.path, query, headers, body)
        assert method == ROUTES[action][0]
        names = re.fullmatch(ROUTES[action][1], url.path).groups()
        self.requests.append(action)

        def effect():
            request = json.loads(body) if body else query
            if request:
                through(getattr(models, f"{action}Request"), request)
            with self._lock:
                reply = getattr(self, action)(request, *names)
            return through(getattr(models, f"{action}ResponseBody"), reply)

        fault = self.faults[action].pop(0) if self.faults.get(action) else None
        if isinstance(fault, Refusal):
            raise fault
        return fault(effect) if fault else effect()

    def _job(self, name):
        for job in self.jobs:
            if job.id == name and not job.deleted:
                return job
        raise Refusal(404, "NotFound", "The job is not found.")

    def CreateJob(self, body):
        assert re.fullmatch(r"[\w.-]{1,256}", body["DisplayName"], re.ASCII) and body["JobType"] in JOB_TYPES
        assert all(isinstance(value, str) for value in body["Envs"].values())
        job = Job(body, self.folder)
        if self.has_quota:
            job.start()
        self.jobs.append(job)
        return {"JobId": job.id}

    def ListJobs(self, query):
        found = [
            job.describe()
            for job in self.jobs
            if seconds_of(query["StartTime"]) <= job.created < time.time() - LAG
            and query["DisplayName"].lower() in job.body["DisplayName"].lower()
            and job.body["WorkspaceId"] == query["WorkspaceId"]
            and not job.deleted
        ][::-1]
        size, page = int(query["PageSize"]), int(query["PageNumber"])
        return {"Jobs": found[(page - 1) * size : page * size], "TotalCount": len(found)}

    def GetJob(self, query, name):
        job = self._job(name)
        return {**job.describe(), "Pods": [pod.describe() for pod in job.pods]}

    def StopJob(self, query, name):
        if not self._job(name).is_active:
            raise Refusal(400, "InvalidParameter", "The job has ended.")
        self._job(name).stop()
        return {"JobId": name}

    def DeleteJob(self, query, name):
        assert not self._job(name).is_active
        self._job(name).deleted = True
        return {"JobId": name}

    def GetPodLogs(self, query, name, pod_id):
        job = self._job(name)
        [pod] = [pod for pod in job.pods + job.replaced if (pod.id, pod.uid) == (pod_id, query["PodUid"])]
        start = seconds_of(query["StartTime"])
        end = min(seconds_of(query["EndTime"]) if "EndTime" in query else float("inf"), time.time() - LAG)
        most = min(int(query["MaxLines"]), self.most_lines or float("inf"))
        return {"Logs": [text for at, text in list(pod.lines) if start <= at < end][-most:]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def serve(self):
        cloud, status, headers = self.server.cloud, 200, {}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = cloud.answer(self.command, self.path, self.headers, body)
        except Refusal as refusal:
            status, reply, headers = refusal.status, refusal.body, refusal.headers
        except Exception as error:
            if len(body) == int(self.headers.get("Content-Length", 0)):
                cloud.errors.append((self.command, self.path, repr(error)))
            status, reply = 400, {"Code": "InvalidParameter", "Message": repr(error)}
        if reply is None:
            self.close_connection = True
            return
        text = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass
