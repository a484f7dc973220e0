"""The package in python/."""

import concurrent.futures
import contextlib
import http.client
import itertools
import math
import os
import pickle
import socket
import sys
import threading
import time

import pytest

import trimpot as package
from harness import ROOT, free_port, manifest, parameter, unavailable, wait_until

SPACE = {"x": package.double(-1, 1)}


@pytest.fixture
def client(service):
    return package.Client(service.url, service.token, patience=30)


def create(client, space=SPACE, **options):
    return client.create("demo", space, **{"algorithm": "random", "seed": 1, **options})


def test_the_script_functions_are_harmless_outside_a_trial(monkeypatch):
    for name in ("TRIMPOT_TRIAL", "TRIMPOT_PARAMETERS", "TRIMPOT_TRIAL_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert package.params(lr=0.1) == {"lr": 0.1}
    assert package.report(loss=1, step=1) is False
    assert package.trial_dir().is_dir()


def test_a_script_gets_typed_parameters_and_reports(service):
    program = """import trimpot
params = trimpot.params(n=0, other="kept")
assert params == {"n": 4, "other": "kept"}, params
assert not trimpot.report({"val/loss": params["n"]}, step=3)
trimpot.report({"val/loss": float("-inf")}, undeclared=1)
(trimpot.trial_dir() / "model").write_text("weights")"""
    template = {"command": [sys.executable, "-c", program], "env": [{"name": "PYTHONPATH", "value": f"{ROOT}/python"}]}
    objective = {"type": "minimize", "objectiveMetricName": "val/loss"}
    space = [parameter("n", "discrete", list=["4"])]
    service.run(manifest(trialTemplate=template, objective=objective, parameters=space, maxTrialCount=1))
    path = "trials/" + service.trials()[0]["metadata"]["name"]
    assert [(p["value"], p["step"]) for p in service.get(f"{path}/metrics")["points"]] == [(4, 3), ("-Inf", 2)]
    assert "undeclared is ignored" in service.get(f"{path}/log")
    assert service.request("GET", f"{path}/files/model").text == "weights"


def test_optimize_finds_the_best_of_a_mixed_space(client):
    space = {
        "depth": package.integer(2, 6, step=2),
        "scale": package.categorical([None, True]),
        "rate": package.discrete([0.5, 2]).when("scale", True),
    }
    experiment = create(client, space, algorithm="grid", direction="maximize")
    best = experiment.optimize(lambda trial: trial.params["depth"] * trial.params.get("rate", 1))
    assert (best.params, best.value) == ({"depth": 6, "scale": True, "rate": 2}, 12)
    assert len(experiment.trials()) == 9
    assert experiment.wait() == "Succeeded"
    assert client.experiment("demo").best.params == {"depth": 6, "scale": True, "rate": 2}


def test_results_are_ready_for_pandas(client):
    try:
        import pandas
    except ImportError:
        unavailable("pandas is not installed")
    experiment = create(client, trials=3, objective={"additionalMetricNames": ["size"]})
    values = iter([1, math.nan, math.inf])
    experiment.optimize(lambda trial: {"value": next(values), "size": 7})
    frame = pandas.DataFrame(experiment.results())
    assert [str(frame[column].dtype) for column in ("param.x", "metric.value", "metric.size")] == ["float64"] * 3
    assert list(map(str, frame["metric.value"])) == ["1.0", "nan", "inf"]


def test_an_exception_fails_its_trial(client):
    experiment = create(client, trials=5)
    with pytest.raises(ZeroDivisionError):
        experiment.optimize(lambda trial: 1 / 0)
    assert experiment.optimize(lambda trial: "high", trials=2, catch=(ValueError,)) is None
    assert [trial.state for trial in experiment.trials()] == ["Failed"] * 3
    assert "ZeroDivisionError" in str(experiment.trials()[0].resource["status"])


def test_a_killed_trial_does_not_stop_its_worker(service, client):
    def objective(trial):
        if trial.resource["status"]["number"] == 0:
            service.post(f"trials/{trial.name}/kill", {})
        return 1

    experiment = create(client, trials=2)
    experiment.optimize(objective)
    assert [trial.state for trial in experiment.trials()] == ["Killed", "Succeeded"]


def test_a_trial_that_was_handed_on_does_not_stop_its_worker(service, client):
    def objective(trial):
        if trial.resource["status"]["attempt"] == 1:
            service.post(f"trials/{trial.name}/tell", {"attempt": 1, "lost": "cut off"})
        return trial.resource["status"]["attempt"]

    assert create(client, trials=1).optimize(objective).value == 2


def test_the_same_name_continues_and_another_objective_is_refused(service, client, monkeypatch):
    create(client, trials=2).optimize(lambda trial: 1)
    monkeypatch.delenv("TRIMPOT_URL", raising=False)
    monkeypatch.delenv("TRIMPOT_TOKEN", raising=False)
    experiment = pickle.loads(pickle.dumps(create(package.Client(data=service.data), trials=3)))
    experiment.add_results([({"x": 0.5}, 0.1)])
    experiment.edit(maxTrialCount=4)
    assert experiment.optimize(lambda trial: 1).value == 1
    assert (len(experiment.trials()), experiment.get()["status"]["trialsImported"]) == (4, 1)
    with pytest.raises(package.Error, match="objective") as refusal:
        create(client, direction="maximize")
    assert refusal.value.status == 422
    experiment.delete()
    with pytest.raises(package.Error, match="demo"):
        client.experiment("demo")


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return open(reader), open(writer, "w")


def test_workers_of_a_built_in_service_hear_that_it_is_over(trimpot):
    # `run` prints its result and then lingers, so a full pipe keeps that time from starting, however slow we are.
    reader, writer = full_pipe()
    with reader:
        with writer:
            run = trimpot.spawn("run", trimpot.write("m.yaml", manifest(runner="external")), stdout=writer)
        url, token = next(line for line in run.stderr if "Dashboard" in line).split()[1].split("/#token=")
        experiment = package.Client(url, token, patience=0).experiment("demo")
        best = experiment.optimize(lambda trial: trial.params["x"])
        released = time.monotonic()
        assert any(best.name in line for line in reader)

        def has_stopped():
            try:
                assert experiment.ask() is None
            except package.Unavailable:
                return True
            return False

        wait_until(has_stopped)
        assert time.monotonic() - released >= 1.5
        assert run.wait() == 0


def test_a_wrong_address_or_token_fails_soon(service):
    with pytest.raises(package.Unavailable):
        package.Client(f"http://127.0.0.1:{free_port()}", "token", patience=0)
    with pytest.raises(package.Error) as refusal:
        package.Client(service.url, "wrong")
    assert refusal.value.status == 401


def train(trial):
    for step in range(3):
        trial.report(step, step=step)


def assert_each_report_counted_once(service, count):
    assert service.wait()["status"]["trials"] == count
    for trial in service.trials():
        points = service.get(f"trials/{trial['metadata']['name']}/metrics")["points"]
        assert [point["value"] for point in points] == [0, 1, 2]


def test_workers_ride_out_restarts(service, client):
    experiment = create(client, trials=40)

    def objective(trial):
        if trial.resource["status"]["number"] == 15:
            service.restart(kill=True)
        train(trial)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(experiment.optimize, [objective] * 4))
    assert_each_report_counted_once(service, 40)


@pytest.fixture
def lossy_url(service):
    """A relay to the service that loses every other reply, after the request has taken effect."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay():
        with contextlib.suppress(OSError):
            for turn in itertools.count():
                caller = listener.accept()[0]
                with caller, caller.makefile("rb") as stream:
                    method, path, _ = stream.readline().decode().split()
                    headers = http.client.parse_headers(stream)
                    body = stream.read(int(headers.get("Content-Length", 0)))
                    reply = service.request(method, path, body or None, headers=dict(headers))
                    if turn % 2:
                        caller.sendall(b"HTTP/1.0 %d -\r\n\r\n%s" % (reply.status, reply.body))

    thread = threading.Thread(target=relay)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    listener.shutdown(socket.SHUT_RDWR)
    thread.join()
    listener.close()


def test_a_lost_reply_doubles_nothing(service, lossy_url):
    create(package.Client(lossy_url, service.token), trials=2).optimize(train)
    assert_each_report_counted_once(service, 2)


def test_a_lost_reply_doubles_no_report_from_the_command_line(service, client, lossy_url):
    trial = create(client, trials=1).ask()
    for step in range(3):
        service.cli("report", f"value={step}", "--trial", trial.name, env={"TRIMPOT_URL": lossy_url})
    trial.tell()
    assert_each_report_counted_once(service, 1)
