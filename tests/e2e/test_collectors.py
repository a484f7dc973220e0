"""Each collector with real trials. The formats' details are in tests/unit/collectors."""

import sys

import pytest

from harness import API, ROOT, assignments, condition, manifest, observed, state, wait_until
from runner_conformance import X, grid
from workers import name_of, points

EVENTS = ROOT / "tests/unit/collectors/events/simple.tfevents"
# Serves the loss, and exits at the second scrape, by when the first has been read. With `hang`, that one stalls.
EXPORTER = """
import socket, sys, time
port, loss, hang = sys.argv[1:]
with socket.create_server(("127.0.0.1", int(port))) as server:
    with server.accept()[0] as scraper:
        scraper.recv(4096)
        scraper.sendall(f"HTTP/1.0 200 OK\\r\\n\\r\\n# TYPE loss gauge\\nloss {loss}\\n".encode())
    with server.accept()[0]:
        time.sleep(float(hang))
"""


def collector(kind, path=None, file_format=None, **fields):
    source = {"fileSystemPath": {"path": path, "format": file_format}} if path else {}
    return {"metricsCollectorSpec": {"collector": {"kind": kind, **fields}, "source": source}}


def run_one(service, script, **spec):
    service.run(manifest(script=script, maxTrialCount=1, **spec))
    [trial] = service.trials()
    return trial


def values(service, trial):
    return [float(point["value"]) for point in points(service, trial)]


def test_points_are_stored_while_the_trial_runs_and_count_once_after_a_crash(service, trimpot):
    go = trimpot.folder / "go"
    script = f"seq -f loss=%g 3000; until [ -e {go} ]; do sleep 0.02; done; seq -f loss=%g 3001 6000"
    service.create(manifest(script=script, maxTrialCount=1))
    [trial] = service.wait_for_trials(1)
    wait_until(lambda: points(service, trial), "a first point")
    service.kill()
    go.touch()
    service.start().wait()
    assert [(point["step"], float(point["value"])) for point in points(service, trial)] == [
        (step, step) for step in range(1, 6001)
    ]


def test_nan_is_stored_and_the_number_beside_it_ranks(service):
    trial = run_one(service, "echo loss=0.7; echo loss=nan")
    assert [str(point["value"]) for point in points(service, trial)] == ["0.7", "NaN"]
    assert observed(trial)["loss"]["min"] == "0.7"
    assert service.experiment()["status"]["currentOptimalTrial"]["bestTrialName"] == name_of(trial)


def test_a_trial_without_its_objective_is_told_what_would_match(service):
    trial = run_one(service, "echo loss: 0.4")
    assert state(trial) == "MetricsUnavailable"
    assert '"loss: 0.4"; a line such as "loss=0.5" would match' in condition(trial)["message"]


def test_parallel_trials_have_a_json_file_each(service):
    script = f"""printf '{{"loss": {X}, "step": 7}}\\r\\nbroken\\n{{"loss": "0.2"}}' >/var/log/katib/m.json"""
    service.run(manifest(script=script, **collector("File", "/var/log/katib/m.json", "JSON"), **grid(2, parallel=2)))
    for trial in service.trials():
        assert values(service, trial) == [int(assignments(trial)["x"]), 0.2]
        assert points(service, trial)[0]["step"] == 7
        assert 'skipped the line "broken"' in condition(trial)["message"]


@pytest.mark.parametrize("redirection", [">", ">>"])
def test_a_file_read_in_place_credits_each_trial_with_its_own_lines(service, trimpot, redirection):
    path = trimpot.write("out/metrics.log", "loss=0\n")
    script = trimpot.write("train.sh", f"echo loss=$1 {redirection}{path}")
    service.run(manifest(script=f"sh {script} {X}", **collector("File", str(path)), **grid(3, parallel=3)))
    assert [values(service, trial) for trial in service.trials()] == [[1], [2], [3]]


def test_a_truncated_event_file_costs_its_last_point_and_the_status_says_so(service):
    script = f"mkdir -p /events/train; head -c -5 {EVENTS} >/events/train/events.out.tfevents.1"
    trial = run_one(service, script, **collector("TensorFlowEvent", "/events"))
    assert state(trial) == "Succeeded"
    assert values(service, trial) == [0.9, 0.5, 0.25]
    assert "events.out.tfevents.1 is truncated" in condition(trial)["message"]


def exporting(hang):
    template = {"command": [sys.executable, "-c", EXPORTER, "8080", X, str(hang)]}
    return {"trialTemplate": template, **collector("PrometheusMetric")}


def test_parallel_prometheus_trials_do_not_collide(service):
    service.run(manifest(**exporting(hang=0), **grid(3, parallel=3)))
    assert [values(service, trial) for trial in service.trials()] == [[1], [2], [3]]


def test_an_endpoint_that_hangs_costs_that_scrape_and_the_status_says_so(service):
    trial = run_one(service, "", **exporting(hang=1.2))
    assert state(trial) == "Succeeded"
    assert values(service, trial) == [float(assignments(trial)["x"])]
    assert "did not answer in time" in condition(trial)["message"]


def custom(*command):
    return collector("Custom", "/katib/result", customCollector={"name": "c", "image": "x", "command": command})


def test_a_custom_collector_reads_its_trials_file_and_reports_with_its_environment(service):
    program = f"""if 1:
        import http.client, os, pathlib, sys, time
        source = pathlib.Path(sys.argv[1])
        while not (source.exists() and (loss := source.read_text())):
            time.sleep(0.01)
        service = http.client.HTTPConnection(os.environ["TRIMPOT_URL"].partition("//")[2])
        path = "{API}/namespaces/%(TRIMPOT_NAMESPACE)s/trials/%(TRIMPOT_TRIAL)s/metrics" % os.environ
        headers = {{"Authorization": "Bearer " + os.environ["TRIMPOT_TOKEN"], "Content-Type": "application/json"}}
        service.request("POST", path, '{{"metrics": {{"loss": %s}}}}' % loss, headers)
        service.getresponse()"""
    reader = custom(sys.executable, "-c", program, "/katib/result")
    service.run(manifest(script=f"echo {X} >/katib/result", **reader, **grid(3, parallel=3)))
    assert [values(service, trial) for trial in service.trials()] == [[1], [2], [3]]


def test_a_silent_custom_collector_cannot_hang_the_trial(service, trimpot):
    assert state(run_one(service, "true", **custom("sleep", "600"))) == "MetricsUnavailable"
    assert "sleep 600" not in str(trimpot.processes())


def test_a_log_past_its_limit_keeps_its_newest_part_and_every_metric(start_service):
    service = start_service(config={"limits": {"logBytes": 1 << 20}})
    trial = run_one(service, "echo loss=2; seq 1000000; echo loss=1")
    log = service.get(f"trials/{name_of(trial)}/log")
    assert values(service, trial) == [2, 1]
    assert log.endswith("\n1000000\nloss=1\n") and "\0" not in log
    assert 1 << 20 <= len(log) < 1.1 * (1 << 20)
