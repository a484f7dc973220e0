"""Edits and reviews that meet attempts under way, limits and crashes."""

import contextlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import algorithm, assignments, condition, parameter, state, wait_until
from test_notify import notifying, receiver  # noqa: F401
from workers import ask, edit, evaluate, external, name_of, tell

WITH_MB = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["mb"]}


def launch(service):
    (found,) = wait_until(lambda: service.post("experiments/demo/ask", {"launch": True})["launches"])
    return found


def send(service, launched, route, **body):
    return service.post(f"trials/{launched['trial']}/{route}", {"attempt": launched["attempt"], **body})


@pytest.mark.parametrize("edited", ["before", "after"])
def test_a_trial_that_never_ran_takes_the_corrected_template(service, edited):
    service.create(external(trialTemplate={"command": ["pyhton"]}, maxTrialCount=1))
    first = launch(service)
    if edited == "before":
        edit(service, trialTemplate={"command": ["python"]})
    send(service, first, "tell", ended={"state": "Blocked", "message": "no such program"})
    if edited == "after":
        reply = edit(service, trialTemplate={"command": ["python"]})
        assert "noNewTrials" not in reply["status"]["lastEdit"]
        service.restart(kill=True)
    second = launch(service)
    assert (second["trial"], second["labels"]["trimpot/revision"]) == (first["trial"], "2")
    assert "pyhton" in str(first["job"]) and "pyhton" not in str(second["job"])

    send(service, second, "tell", ended={"state": "Disrupted"})
    send(service, launch(service), "tell", ended={"state": "Blocked"})
    edit(service, trialTemplate={"command": ["python3"]})
    assert launch(service)["labels"]["trimpot/revision"] == "2"


def test_a_batch_of_a_dropped_metric_is_taken(service):
    service.create(external(trialTemplate={"command": ["true"]}, objective=WITH_MB))
    launched = launch(service)
    edit(service, objective={"additionalMetricNames": None, "metricStrategies": None})
    reply = send(service, launched, "metrics", offset=0, points=[{"metrics": {"mb": 1}}])
    assert reply == {"stop": False, "ignored": ["mb"]}


def test_a_new_strategy_moves_the_values_at_the_best_report(service):
    strategies = [{"name": "loss", "value": "min"}, {"name": "mb", "value": "atBest"}]
    objective = {**WITH_MB, "metricStrategies": strategies, "constraints": [{"name": "mb", "max": 100}]}
    service.create(external(objective=objective))
    finished, running, steady = ask(service, 3)
    curve = [{"metrics": {"loss": 0.1, "mb": 50}}] + [{"metrics": {"loss": 0.2, "mb": 900}}] * 5000
    for trial in (finished, running):
        service.post(f"trials/{name_of(trial)}/metrics", {"points": curve})
    tell(service, finished, loss=0.2, mb=900)
    tell(service, steady, loss=0.3, mb=60)
    for strategy, best, mb in [("latest", steady, 900), ("min", finished, 50)]:
        strategies[0]["value"] = strategy
        status = edit(service, objective={"metricStrategies": strategies})["status"]
        assert status["currentOptimalTrial"]["bestTrialName"] == name_of(best)
        assert [trial["status"]["values"]["mb"] for trial in service.trials()] == [mb, mb, 60]


def test_a_crash_before_the_search_has_seen_an_invalidation(service):
    def execute(sql):
        with contextlib.closing(sqlite3.connect(service.data / "trimpot.db")) as database:
            database.execute(sql)

    service.create(external(algorithm=algorithm("grid"), parameters=[parameter("x", "int", min=1, max=2)]))
    first, _ = evaluate(service, 2)
    service.wait()
    service.stop()
    execute(
        "CREATE TRIGGER crash BEFORE UPDATE ON progress WHEN NOT NEW.exhausted BEGIN SELECT RAISE(ABORT, 'no'); END"
    )
    service.start()
    assert service.request("POST", f"trials/{name_of(first)}/invalidate", {}).status >= 500
    service.kill()
    execute("DROP TRIGGER crash")
    service.start()
    wait_until(lambda: state(service.experiment()) == "Running")
    assert assignments(ask(service)[0]) == assignments(first)


def test_a_copy_ends_the_running_trials_of_a_finished_experiment(start_service, trimpot, gate, tmp_path):
    live = start_service(config={"trialsFolder": str(tmp_path / "trials"), "maxRunningTrials": 2})
    objective = {"type": "minimize", "objectiveMetricName": "loss", "goal": 2}
    live.create(gate.manifest(objective=objective, maxTrialCount=2, parallelTrialCount=2))
    gate.open(name_of(live.wait_for_trials(2)[0]))
    wait_until(lambda: state(live.experiment()) == "Succeeded")
    live.cli("backup", tmp_path / "backup.db")
    trimpot("restore", tmp_path / "backup.db", "--data", tmp_path / "copy")
    copy = start_service(data=tmp_path / "copy")
    copy.wait()
    assert list(map(state, copy.trials())) == ["Succeeded", "Killed"]


def test_repeats_that_change_the_optimum_are_announced(notifying, receiver):  # noqa: F811
    service = notifying()
    grid = {"algorithm": algorithm("grid"), "parameters": [parameter("x", "int", min=1, max=2)]}
    hook = {"url": receiver.url, "events": ["NewBest", "Succeeded"]}
    service.create(external(**grid, confirm={"trialCount": 6}, notify=[hook]))
    evaluate(service, 2)
    evaluate(service, 6, lambda point: {"1": 9, "2": 2}[point["x"]])
    assert assignments({"spec": service.wait()["status"]["currentOptimalTrial"]}) == {"x": "2"}
    wait_until(lambda: "Succeeded" in receiver.events())
    assert assignments(service.get(f"trials/{receiver.bodies[-2]['trial']}")) == {"x": "2"}


@contextlib.contextmanager
def held_review(service, trial):
    """The trial gave no metrics. Its log, which an edit of the collector has read again, is endless until the exit."""
    (log,) = service.data.glob(f"**/attempts/{name_of(trial)}/1/logs/*.log")
    os.truncate(log, 1 << 38)
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(edit, service, metricsCollectorSpec={"source": {"filter": {"style": "colon"}}})
            wait_until(lambda: service.experiment()["status"]["revision"] == 2)
            yield pool
        finally:
            os.truncate(log, 0)


def test_results_events_and_the_deadline_during_a_review(notifying, receiver, gate):  # noqa: F811
    service = notifying()
    service.config["maxRunningTrials"] = 4
    service.restart()
    hook = {"url": receiver.url, "events": ["NewBest", "TrialFailed"]}
    script = "case ${trialParameters.x} in 1) echo none;; 2) exit 1;; *) echo loss=1;; esac"
    space = {"parameters": [parameter("x", "int", min=1, max=4)], "initialTrials": [{"x": x} for x in (1, 2, 3, 4)]}
    service.create(gate.manifest(script, **space, maxTrialCount=4, parallelTrialCount=4, notify=[hook]))
    silent, failing, good, _ = service.wait_for_trials(4)
    gate.open(name_of(silent))
    receiver.wait(1)
    with held_review(service, silent) as pool:
        gate.open(name_of(failing))
        assert receiver.wait(2)["trial"] == name_of(failing)
        gate.open(name_of(good))
        service.wait_for_trials(1, "Succeeded")
        pool.submit(edit, service, activeDeadlineSeconds=1)
        service.wait_for_trials(1, "Killed")
    assert condition(service.wait())["reason"] == "ExperimentDeadlineReached"
    assert (receiver.wait(3)["event"], receiver.wait(3)["trial"]) == ("NewBest", name_of(good))


def test_a_trial_is_withdrawn_while_its_invalidation_waits(start_service, gate):
    service = start_service(config={"maxRunningTrials": 1})
    service.create(gate.manifest("echo none", parallelTrialCount=3, initialTrials=[{"x": x} for x in (0.1, 0.2, 0.9)]))
    gate.open(gate.wait(1)[0])
    gate.wait(2)
    silent, _, pending = service.trials()
    with held_review(service, silent) as pool:
        waiting = pool.submit(service.request, "POST", f"trials/{name_of(pending)}/invalidate", {})
        pool.submit(edit, service, parameters=[parameter("x", min=0, max=0.5)], initialTrials=None)
        wait_until(lambda: len(service.trials()) == 2)
    assert waiting.result().status == 404
    assert not service.experiment()["status"].get("trialsImported")
