"""What trials cost, and spec.cost as a budget."""

import re

import pytest

from harness import condition, manifest, state, wait_until
from workers import ask, edit, evaluate, external, name_of, tell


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


def confirming(most, repeats, **spec):
    cost = {"metricName": "tokens", "max": most}
    return external(**{"cost": cost, "confirm": {"trialCount": repeats}, "maxTrialCount": None, **spec})


def spend_all(service, each=10):
    """Returns, for each trial, whether it was a repeat."""
    repeats = []
    while trials := service.post("experiments/demo/ask")["items"]:
        repeats.append("trimpot/confirms" in trials[0]["metadata"]["labels"])
        tell(service, trials[0], loss=trials[0]["spec"]["seed"] % 100, tokens=each)
    return repeats


@pytest.mark.parametrize("count", [None, 33])
def test_confirm_begins_while_the_budget_can_pay_for_it(service, count):
    assert "Warning" not in service.request("POST", "experiments", confirming(200, 6, maxTrialCount=count)).headers
    assert spend_all(service) == [False] * 13 + [True] * 6
    ended = service.wait()
    assert condition(ended)["reason"] == "ExperimentCostReached"
    assert ended["status"]["estimate"]["trials"] > 1 and "warnings" not in ended["status"]
    service.restart()
    edit(service, parallelTrialCount=2)
    assert service.experiment()["status"]["completionTime"] == ended["status"]["completionTime"]
    edit(service, cost={"max": 220})
    assert spend_all(service) == [False] * 3


def test_a_trial_of_the_search_does_not_spend_the_reserve(service):
    service.create(confirming(100, 2))
    first, second = ask(service, 2)
    tell(service, first, loss=1, tokens=10)
    assert not report(service, second, loss=2, tokens=60)
    assert report(service, second, loss=2, tokens=65)
    assert "is for confirm" in condition(service.trials()[1])["message"]


def test_the_reserve_is_also_kept_by_the_clock(service, gate):
    script = f"echo loss=1 ${{trialParameters.x}}; case ${{trialParameters.x}} in 1*) {gate.script};; esac"
    points = [{"x": 0}, {"x": 1}]
    limits = {"cost": {"max": 10}, "confirm": {"trialCount": 10_000}, "maxTrialCount": None, "parallelTrialCount": 1}
    service.create(manifest(script=script, initialTrials=points, **limits))
    wait_until(lambda: len(service.trials()) > 2)
    _, stopped, repeat, *_ = service.trials()
    assert "is for confirm" in condition(stopped)["message"] and "trimpot/confirms" in repeat["metadata"]["labels"]


def test_a_confirmation_that_is_cut_short_is_warned_of_until_it_goes_on(service):
    service.create(confirming(55, 6))
    assert spend_all(service) == [False] * 3 + [True] * 3
    (warning,) = service.wait()["status"]["warnings"]
    assert "of confirm's 6 repeats ran" in warning and "cost.max (55)" in warning
    edit(service, cost={"max": 95})
    assert spend_all(service) == [True] * 3
    assert not service.wait()["status"].get("warnings")


def test_any_ending_that_skips_the_repeats_is_warned_of(service):
    service.create(external(maxTrialCount=9, maxFailedTrialCount=1, confirm={"trialCount": 3}))
    tell(service, ask(service)[0], loss=1)
    tell(service, ask(service)[0], failed="no memory")
    assert "Only 0 of confirm's 3 repeats ran" in service.wait()["status"]["warnings"][0]


def test_a_winner_that_cannot_be_repeated_is_warned_of(service):
    service.create(external(maxTrialCount=6, initialTrials=[{"x": x / 5} for x in range(6)]))
    evaluate(service, 6, lambda point: -float(point["x"]))
    edit(service, where=["x < 0.5"], initialTrials=None, maxTrialCount=9, confirm={"trialCount": 3})
    evaluate(service, 3, lambda point: -float(point["x"]))
    status = service.wait()["status"]
    assert status["estimate"]["trials"] == 1 and "did not repeat the best point" in status["warnings"][0]
    for trial in service.trials()[3:6]:
        service.post(f"trials/{name_of(trial)}/invalidate", {"reason": "outside"})
    wait_until(lambda: not service.experiment()["status"].get("warnings"))


def test_a_line_of_run_counts_the_cost_of_its_own_trial(trimpot):
    script = "echo loss=${trialParameters.x} tokens=10"
    document = manifest(script=script, cost={"metricName": "tokens"}, maxTrialCount=12, parallelTrialCount=1)
    lines = re.findall(r"(\d+)/12, (\d+) tokens", trimpot("run", trimpot.write("m.yaml", document)).stderr)
    assert len(lines) == 12 and all(int(spent) >= 10 * int(count) for count, spent in lines)
