"""What trials cost, and spec.cost as a budget."""

import pytest

from harness import condition, manifest, state
from workers import ask, edit, external, name_of, tell


def report(service, trial, **metrics):
    return service.post(f"trials/{name_of(trial)}/metrics", {"metrics": metrics})["stop"]


def test_a_cost_metric_is_a_running_total_over_all_attempts(service):
    service.create(external(cost={"metricName": "tokens"}))
    assert service.experiment()["status"]["cost"] == 0
    done, interrupted = ask(service, 2)
    report(service, done, loss=3, tokens=10)
    assert tell(service, done, loss=2, tokens=25)["status"]["cost"] == 25
    report(service, interrupted, loss=3, tokens=4)
    assert service.experiment()["status"]["cost"] == 29
    service.post("experiments/demo/interrupt")
    edit(service, suspend=False)
    report(service, ask(service)[0], loss=3, tokens=1)
    service.restart(kill=True)
    assert tell(service, interrupted, loss=1, tokens=6)["status"]["cost"] == 10
    assert service.experiment()["status"]["cost"] == 35


def test_the_budget_stops_running_trials(service):
    service.create(external(cost={"metricName": "tokens", "max": 100}, maxTrialCount=None))
    first, second, idle = ask(service, 3)
    assert not report(service, first, loss=2, tokens=60)
    assert report(service, second, loss=1, tokens=40)
    experiment = service.experiment()
    assert condition(experiment)["reason"] == "ExperimentCostReached"
    assert experiment["status"]["currentOptimalTrial"]["bestTrialName"] == name_of(second)
    assert [state(trial) for trial in service.trials()] == ["EarlyStopped"] * 3
    assert report(service, idle, loss=0) and service.post("experiments/demo/ask") == {"items": [], "done": True}


def test_without_a_metric_the_cost_is_seconds_times_gpus(start_service, gate):
    service = start_service(config={"gpus": ["0", "1", "2", "3"]})
    template = {"command": ["sh", "-c", f"echo loss=1; {gate.script}"], "resources": {"limits": {"nvidia.com/gpu": 4}}}
    experiment = service.run(manifest(trialTemplate=template, cost={"max": 4}))
    (trial,) = service.trials()
    assert (condition(experiment)["reason"], state(trial)) == ("ExperimentCostReached", "EarlyStopped")
    assert experiment["status"]["cost"] == pytest.approx(trial["status"]["cost"])
    assert trial["status"]["cost"] >= 4


def test_a_cost_metric_that_is_never_reported_is_warned_of(service):
    service.create(external(cost={"metricName": "tokens", "max": 100}))
    tell(service, ask(service)[0], loss=1)
    (warning,) = service.experiment()["status"]["warnings"]
    assert "never reported tokens" in warning
