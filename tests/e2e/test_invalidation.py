"""Invalidated trials, and all that follows the optimum."""

import datetime

from harness import algorithm, assignments, condition, parameter, state, wait_until
from workers import ask, edit, evaluate, external, name_of, tell

OBJECTIVE = {"type": "minimize", "objectiveMetricName": "loss"}


def invalidate(service, trial, **body):
    return service.post(f"trials/{name_of(trial)}/invalidate", body)


def status(service):
    return service.experiment()["status"]


def best(service):
    return status(service).get("currentOptimalTrial", {}).get("bestTrialName")


def test_a_bogus_result_leaves_the_optimum_and_the_goal(service):
    service.create(external(objective={**OBJECTIVE, "goal": 0.01}))
    honest, bogus = ask(service, 2)
    tell(service, honest, loss=0.5)
    tell(service, bogus, loss=0)
    assert condition(service.wait())["reason"] == "ExperimentGoalReached"
    for _ in range(2):
        trial = invalidate(service, bogus, reason="a bug")
        assert state(trial) == "Succeeded" and trial["status"]["invalidated"]["reason"] == "a bug"
        assert "rankKey" not in trial["status"]
        assert (best(service), status(service)["trialsInvalidated"], status(service)["trials"]) == (
            name_of(honest),
            1,
            2,
        )
    assert state(service.experiment()) == "Running"
    assert [row["invalidated"] for row in service.get("experiments/demo/export", format="json")] == [None, "a bug"]
    assert "(invalidated)" in service.cli("get", "demo").stdout
    service.restart()
    service.cli("invalidate", name_of(bogus), "--undo")
    assert best(service) == name_of(bogus) and "trialsInvalidated" not in status(service)
    assert condition(service.wait())["reason"] == "ExperimentGoalReached"


def test_its_point_runs_again(service):
    service.create(external(algorithm=algorithm("grid"), parameters=[parameter("x", "int", min=1, max=3)]))
    trials = evaluate(service, 3)
    service.wait()
    invalidate(service, trials[1])
    assert assignments(evaluate(service, 1)[0]) == assignments(trials[1])
    assert service.wait()["status"]["trials"] == 4


def test_a_running_trial_finishes_without_counting(service):
    service.create(external())
    (trial,) = ask(service)
    invalidate(service, trial)
    assert "invalidated" in tell(service, trial, loss=0)["status"] and best(service) is None
    invalidate(service, trial, undo=True)
    assert best(service) == name_of(trial)


def test_the_front_follows(service):
    service.create(external(objective={**OBJECTIVE, "additionalObjectives": [{"name": "ms", "type": "minimize"}]}))
    trials = ask(service, 4)
    for trial, (loss, ms) in zip(trials, [(1, 3), (3, 1), (0, 0), (4, 4)]):
        tell(service, trial, loss=loss, ms=ms)
    invalidate(service, trials[2])
    assert status(service)["paretoTrialList"] == [name_of(trial) for trial in trials[:2]]
    invalidate(service, trials[2], undo=True)
    assert status(service)["paretoTrialList"] == [name_of(trials[2])]


def test_an_invalidated_curve_stops_nobody(service):
    settings = [{"name": "min_trials_required", "value": "1"}, {"name": "start_step", "value": "1"}]
    service.create(external(earlyStopping={"algorithmName": "medianstop", "algorithmSettings": settings}))

    def is_stopped(trial, loss):
        path = f"trials/{name_of(trial)}/metrics"
        return any(service.post(path, {"metrics": {"loss": loss}})["stop"] for _ in range(6))

    bogus, victim, survivor = ask(service, 3)
    assert not is_stopped(bogus, 0)
    tell(service, bogus, loss=0)
    assert is_stopped(victim, 2)
    invalidate(service, bogus)
    assert not is_stopped(survivor, 1)


def test_by_time_and_by_revision(service):
    service.create(external())
    early = evaluate(service, 2, lambda _: 0)
    moment = datetime.datetime.now(datetime.timezone.utc).isoformat()
    middle = evaluate(service, 1, lambda _: 1)
    edit(service, parameters=[parameter("x", min=0, max=2)])
    late = evaluate(service, 1, lambda _: 2)
    assert ": 2 trials" in service.cli("invalidate", "demo", "--before", moment).stdout
    assert best(service) == name_of(middle[0])
    assert service.post("experiments/demo/invalidate", {"revision": 1}) == {"trials": 1}
    assert best(service) == name_of(late[0])
    assert ": 3 trials" in service.cli("invalidate", "demo", "--revision", 1, "--undo").stdout
    assert best(service) == name_of(early[0])
    for body in ({}, {"revision": 3}, {"before": "yesterday"}, {"revision": 1, "undo": True, "reason": "x"}):
        assert service.request("POST", "experiments/demo/invalidate", body).status == 422
    assert "--before" in service.cli("invalidate", "demo", status=2).stderr
    assert "takes a time" in service.cli("invalidate", "demo", "--before", "2026-02-30", status=2).stderr


def test_many_trials_are_invalidated_over_several_turns(service):
    service.create(external())
    past = [{"parameters": {"x": i / 1500}, "metrics": {"loss": i}} for i in range(1500)]
    service.post("experiments/demo/import", {"trials": past, "adopt": True})
    edit(service, parameters=[parameter("x", min=0, max=2)])
    (late,) = evaluate(service, 1, lambda _: 5000)
    assert service.post("experiments/demo/invalidate", {"revision": 1}) == {"trials": 1500}
    assert best(service) == name_of(late)


def test_an_invalidated_trial_takes_no_place_among_the_kept(start_service, gate):
    service = start_service(config={"keepBestTrials": 1})
    then = "touch $TRIMPOT_TRIAL_DIR/model; echo loss=${trialParameters.x}"
    service.create(gate.manifest(then, initialTrials=[{"x": 0}, {"x": 0.5}, {"x": 0.7}]))
    gate.open(gate.wait(1)[0])
    (bogus,) = service.wait_for_trials(1, "Succeeded")
    invalidate(service, bogus)
    gate.open()
    service.wait()
    wait_until(lambda: [path.parent.name for path in service.data.rglob("model")] == [best(service)])
    assert best(service) != name_of(bogus)
