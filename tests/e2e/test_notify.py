"""spec.notify, with receivers on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import manifest, parameter, wait_until
from workers import ask, edit, external, name_of, tell

ALL = ["Succeeded", "Failed", "NewBest", "TrialFailed", "Stalled"]


class Receiver(ThreadingHTTPServer):
    """Keeps what is posted, and answers with `status` once `answering` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = self.server.status
            self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.server.paths.add(self.path)
            self.server.answering.wait()
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/hook/s3cret"
        self.status, self.bodies, self.paths, self.answering = 200, [], set(), threading.Event()
        self.answering.set()

    def handle_error(self, *arguments):
        pass  # the service was killed while it waited

    def events(self):
        return [body["event"] for body in self.bodies]

    def wait(self, count):
        wait_until(lambda: len(self.bodies) >= count, lambda: f"{count} notifications: {self.events()}")
        return self.bodies[count - 1]


@pytest.fixture
def receiver(trimpot):
    trimpot.env["no_proxy"] = "127.0.0.1"
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def notifying(start_service, receiver):
    return lambda **more: start_service(
        config={"notify": {"hosts": [receiver.host], **more}, "log": {"level": "debug"}}
    )


def wait_for_status(service, check):
    def status():
        return service.experiment()["status"]["notifications"][0]

    return wait_until(lambda: check(found := status()) and found, status)


def secret(url):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "chat"}, "stringData": {"url": url}}


FROM_SECRET = {"urlFrom": {"secretKeyRef": {"name": "chat", "key": "url"}}}


def test_events_come_in_order_with_a_link_and_the_best_result(notifying, receiver):
    service = notifying()
    hostile = "<!channel> @here *a* [b](http://c.example)"
    space = [parameter("x", min=0, max=1), parameter("mode", "categorical", list=[hostile])]
    service.create(external(maxTrialCount=4, parameters=space, notify=[{"url": receiver.url, "events": ALL}]))
    trials = ask(service, 4)
    for trial, result in zip(trials, [{"loss": 2}, {"loss": 3}, {"failed": hostile}, {"loss": 0.25}]):
        tell(service, trial, **result)
    last = receiver.wait(4)
    assert receiver.events() == ["NewBest", "TrialFailed", "NewBest", "Succeeded"]
    assert len({body["id"] for body in receiver.bodies}) == 4
    assert f"loss=0.25 in trial {name_of(trials[3])}" in last["text"]
    assert last["text"].endswith(f"{service.url}/#/experiments/default/demo")
    assert receiver.bodies[1]["message"] == hostile
    for body in receiver.bodies:
        assert "&lt;!channel&gt;" in body["text"]
        assert not any(sign in body["text"] for sign in ("<", "@here", "*", "](", "http://c"))
    assert wait_for_status(service, lambda status: status["delivered"] == 4) == {
        "host": receiver.host,
        "delivered": 4,
        "pending": 0,
        "dropped": 0,
    }


def test_an_event_outlasts_a_silent_receiver_a_crash_and_a_redirect(notifying, receiver):
    service = notifying()
    receiver.answering.clear()
    service.create(secret(receiver.url + "\n"))
    service.run(manifest(script="exit 1", maxFailedTrialCount=1, notify=[FROM_SECRET]))
    first = receiver.wait(1)
    assert service.run(manifest("other"))["status"]["trialsSucceeded"] == 3
    receiver.status = 307
    service.restart(kill=True)
    receiver.answering.set()
    status = wait_for_status(service, lambda status: "lastError" in status)
    assert status["pending"] == 1 and "redirects are not followed" in status["lastError"]
    receiver.status = 204
    assert "lastError" not in wait_for_status(service, lambda status: status["delivered"] == 1)
    assert first["event"] == "Failed" and all(body == first for body in receiver.bodies)
    assert receiver.paths == {"/hook/s3cret"}
    assert "s3cret" not in service.log + json.dumps(service.experiment())


def test_delivery_is_given_up_in_the_end(notifying, receiver):
    service = notifying(retrySeconds=1)
    receiver.status = 500
    service.run(manifest(maxTrialCount=1, notify=[{"url": receiver.url}]))
    status = wait_for_status(service, lambda status: status["dropped"])
    assert (status["pending"], status["delivered"]) == (0, 0) and "500" in status["lastError"]
    assert len(receiver.bodies) <= 3


def test_an_edit_moves_the_events_to_another_receiver(notifying, receiver):
    service = notifying()
    receiver.status = 500
    service.create(external(notify=[{"url": receiver.url, "events": ["NewBest"]}]))
    tell(service, *ask(service), loss=2)
    wait_for_status(service, lambda status: "lastError" in status)
    status = edit(service, notify=[{"url": receiver.url + "2", "events": ["NewBest"]}])["status"]
    assert status["notifications"] == [{"host": receiver.host, "delivered": 0, "pending": 0, "dropped": 0}]
    receiver.status = 200
    tell(service, *ask(service), loss=1)
    wait_for_status(service, lambda status: status["delivered"] == 1)
    assert receiver.bodies[-1]["best"]["values"] == {"loss": 1} and "/hook/s3cret2" in receiver.paths
    assert "s3cret" not in service.log


def test_only_listed_hosts_are_called(notifying, receiver):
    service = notifying()
    unlisted = receiver.url.replace("127.0.0.1", "localhost")
    reply = service.request("POST", "experiments", external(notify=[{"url": unlisted}]))
    assert reply.status == 422 and "spec.notify[0].url" in reply.text and "notify.hosts" in reply.text
    for hooks in [
        [{}],
        [{"url": "s3cret"}],
        [{"url": receiver.url, "events": ["Done"]}],
        [{"url": receiver.url, **FROM_SECRET}],
        [{"url": receiver.url}] * 2,
    ]:
        assert service.request("POST", "experiments", external(notify=hooks)).status == 422, hooks

    service.run(manifest(maxTrialCount=1, notify=[FROM_SECRET]))
    wait_for_status(service, lambda status: 'Secret "chat"' in status.get("lastError", ""))
    service.create(secret(unlisted))
    wait_for_status(service, lambda status: "notify.hosts" in status["lastError"])
    assert receiver.bodies == []
    service.call("PUT", "/api/v1/namespaces/default/secrets/chat", secret(receiver.url))
    assert receiver.wait(1)["event"] == "Succeeded"
    assert "s3cret" not in service.log


def test_a_stall_is_told_once_until_trials_run_again(notifying, receiver):
    service = notifying(stalledSeconds=1)
    service.create(external(maxTrialCount=2, trialTemplate={"command": ["true"]}, notify=[{"url": receiver.url}]))
    assert "trimpot worker demo" in receiver.wait(1)["text"]
    wait_for_status(service, lambda status: status["delivered"])
    service.restart(kill=True)
    tell(service, *ask(service), loss=1)
    receiver.wait(2)
    tell(service, *ask(service), loss=1)
    receiver.wait(3)
    assert receiver.events() == ["Stalled", "Stalled", "Succeeded"]


def test_run_calls_its_own_manifests_hooks_before_it_exits(trimpot, receiver):
    path = trimpot.write("m.yaml", manifest(maxTrialCount=1, notify=[FROM_SECRET]), secret(receiver.url))
    trimpot("run", path)
    assert receiver.events() == ["Succeeded"]
    receiver.status = 404
    assert "status 404" in trimpot("run", path, "--replace").stderr
