"""The controller's rules: budgets, endings, the optimum and restarts."""

import sqlite3

import pytest

from harness import algorithm, assignments, condition, manifest, observed, parameter, state, wait_until
from workers import ask, edit, evaluate, external, name_of, points, tell


def ending(experiment):
    return state(experiment), condition(experiment)["reason"]


def best(service):
    return service.experiment()["status"].get("currentOptimalTrial", {}).get("bestTrialName")


def test_a_finished_experiment_has_katibs_status(service):
    experiment = service.run(manifest(maxTrialCount=5, parallelTrialCount=2))
    status, trials = experiment["status"], service.trials()
    assert [(c["type"], c["status"], c["reason"]) for c in status["conditions"]] == [
        ("Created", "True", "ExperimentCreated"),
        ("Running", "False", "ExperimentRunning"),
        ("Succeeded", "True", "ExperimentMaxTrialsReached"),
    ]
    assert (status["trials"], status["trialsSucceeded"]) == (5, 5)
    assert status["succeededTrialList"] == [name_of(trial) for trial in trials]
    assert not {"trialsFailed", "failedTrialList", "trialsRunning"} & status.keys()
    lowest = min(trials, key=lambda trial: float(assignments(trial)["x"]))
    assert status["currentOptimalTrial"] == {
        "bestTrialName": name_of(lowest),
        "parameterAssignments": lowest["spec"]["parameterAssignments"],
        "observation": lowest["status"]["observation"],
    }
    suggestion = service.get("suggestions/demo")["status"]
    assert [entry["name"] for entry in suggestion["suggestions"]] == status["succeededTrialList"]


@pytest.mark.parametrize(
    ("kind", "strategy", "winner"),
    [("minimize", None, 0), ("maximize", None, 1), ("minimize", "latest", 2), ("minimize", "max", 2)],
)
def test_the_strategy_picks_the_value_that_ranks(service, kind, strategy, winner):
    objective = {"type": kind, "objectiveMetricName": "loss"}
    if strategy:
        objective["metricStrategies"] = [{"name": "loss", "value": strategy}]
    service.create(external(objective=objective))
    trials = ask(service, 3)
    for trial, (first, last) in zip(trials, [(1, 7), (9, 6), (4, 5)], strict=True):
        service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"loss": first}})
        tell(service, trial, loss=last)
    assert best(service) == name_of(trials[winner])


def test_a_tie_goes_to_the_earlier_trial(service):
    service.create(external())
    first, second = ask(service, 2)
    tell(service, second, loss=1)
    tell(service, first, loss=1)
    assert best(service) == name_of(first)


def test_nan_and_infinities_are_kept_but_never_rank(service):
    service.create(external())
    diverged, unbounded, mixed = ask(service, 3)
    assert observed(tell(service, diverged, loss="NaN"))["loss"]["latest"] == "NaN"
    assert observed(tell(service, unbounded, loss="-Inf"))["loss"]["min"] == "-Inf"
    assert best(service) is None
    service.post(f"trials/{name_of(mixed)}/metrics", {"metrics": {"loss": 0.7}})
    assert observed(tell(service, mixed, loss="NaN"))["loss"] == {
        "name": "loss",
        "min": "0.7",
        "max": "0.7",
        "latest": "NaN",
    }
    assert [point["value"] for point in points(service, mixed)] == [0.7, "NaN"]
    assert best(service) == name_of(mixed)


def test_the_goal_is_inclusive_and_later_results_still_count(service):
    service.create(external(objective={"type": "maximize", "objectiveMetricName": "loss", "goal": 0.9}))
    first, second = ask(service, 2)
    tell(service, first, loss=0.9)
    assert ending(service.experiment()) == ("Succeeded", "ExperimentGoalReached")
    assert service.post("experiments/demo/ask", {}) == {"items": [], "done": True}
    tell(service, second, loss=0.95)
    assert best(service) == name_of(second)


def test_at_max_failed_nothing_new_starts_and_the_running_trial_is_recorded(service, gate):
    then = '[ "${trialParameters.x}" = 0 ] && exit 1; echo loss=1'
    service.create(
        gate.manifest(then, maxTrialCount=9, parallelTrialCount=2, maxFailedTrialCount=1, initialTrials=[{"x": 0}])
    )
    gate.wait(2)
    failing, running = service.trials()
    gate.open(name_of(failing))
    wait_until(lambda: state(service.experiment()) == "Failed")
    gate.open()
    experiment = service.wait()
    assert ending(experiment) == ("Failed", "ExperimentFailed")
    assert (experiment["status"]["trials"], best(service)) == (2, name_of(running))


def test_missing_metrics_count_as_failures_and_in_the_budget(service):
    status = service.run(manifest(script="true", maxTrialCount=4))["status"]
    assert (status["trials"], status["trialMetricsUnavailable"]) == (4, 4)
    assert len(status["metricsUnavailableTrialList"]) == 4
    assert state(service.run(manifest("strict", script="true", maxFailedTrialCount=2))) == "Failed"


@pytest.mark.parametrize(("first_succeeds", "expected"), [(False, "Failed"), (True, "Running")])
def test_ten_failures_from_the_start_fail_the_experiment(service, first_succeeds, expected):
    service.create(external(maxTrialCount=None))
    evaluate(service, first_succeeds)
    for trial in ask(service, 10):
        tell(service, trial, failed="no")
    assert state(service.experiment()) == expected


def test_a_finite_space_ends_the_experiment(service):
    space = [parameter("n", "int", min=1, max=3), parameter("c", "categorical", list=["a", "b"])]
    experiment = service.run(
        manifest(script="echo loss=1", algorithm=algorithm("grid"), parameters=space, maxTrialCount=50)
    )
    assert ending(experiment) == ("Succeeded", "ExperimentSuggestionEndReached")
    assert (
        len({tuple(assignments(trial).values()) for trial in service.trials()}) == experiment["status"]["trials"] == 6
    )


def test_a_failing_job_shows_each_attempt_and_why_it_failed(service):
    template = {"command": ["sh", "-c", "echo loss=0; echo out of cheese; exit 7"], "backoffLimit": 2}
    experiment = service.run(manifest(trialTemplate=template, maxTrialCount=1))
    (trial,) = service.trials()
    assert [(a["outcome"], a["exitCode"]) for a in trial["status"]["attempts"]] == [("Failed", 7)] * 3
    assert state(trial) == "Failed"
    assert "7" in condition(trial)["message"] and "out of cheese" in condition(trial)["message"]
    assert "currentOptimalTrial" not in experiment["status"]


def test_metrics_of_a_failed_attempt_do_not_count(service):
    script = 'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=5; else touch tried; echo loss=0; exit 1; fi'
    service.run(manifest(trialTemplate={"command": ["sh", "-c", script], "backoffLimit": 1}, maxTrialCount=1))
    (trial,) = service.trials()
    assert observed(trial)["loss"]["min"] == "5"
    assert [[p["value"] for p in points(service, trial, attempt=n)] for n in (1, 2)] == [[0], [5]]


@pytest.mark.parametrize("policy", ["LongRunning", "FromVolume"])
def test_raising_the_budget_restarts_the_experiment(service, policy):
    service.run(manifest(resumePolicy=policy, maxTrialCount=2))
    assert state(service.get("suggestions/demo")) == ("Running" if policy == "LongRunning" else "Succeeded")
    edited = edit(service, maxTrialCount=4)
    assert state(edited) == "Running" and "completionTime" not in edited["status"]
    status = service.wait()["status"]
    assert status["trialsSucceeded"] == 4
    assert [c["status"] for c in status["conditions"] if c["type"] == "Restarting"] == ["False"]


def test_never_refuses_a_restart_but_allows_other_edits(service):
    service.run(manifest(resumePolicy="Never", maxTrialCount=1))
    refusal = service.request("PATCH", "experiments/demo", {"spec": {"maxTrialCount": 2}})
    assert refusal.status == 422 and "Never" in refusal.text
    assert state(service.patch("experiments/demo", {"metadata": {"labels": {"team": "a"}}})) == "Succeeded"


def test_a_finished_experiment_without_a_budget_stays_finished(service):
    service.run(manifest(maxTrialCount=None, objective={"type": "minimize", "objectiveMetricName": "loss", "goal": 1}))
    service.restart()
    assert edit(service, parallelTrialCount=2)["status"]["trials"] == 1
    assert state(service.experiment()) == "Succeeded"


def test_constraints_and_the_pareto_front(service):
    objective = {
        "type": "minimize",
        "objectiveMetricName": "loss",
        "additionalObjectives": [{"name": "speed", "type": "maximize"}],
        "constraints": [{"name": "memory", "max": 8}],
    }
    service.create(external(objective=objective))
    results = [(1, 1, 8), (2, 5, 1), (3, 4, 1), (0, 9, 9), (4, "NaN", 1)]
    trials = [tell(service, ask(service)[0], loss=a, speed=b, memory=c) for a, b, c in results]
    assert service.experiment()["status"]["paretoTrialList"] == [name_of(trials[0]), name_of(trials[1])]
    assert best(service) == name_of(trials[0])
    assert trials[3]["status"]["feasible"] is False


def test_a_template_that_has_gone_is_waited_for(service):
    job = (
        "{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: "
        '[{name: main, command: [echo, "loss=${trialParameters.x}"]}]}}}}'
    )
    templates = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "templates"}, "data": {"job": job}}
    template = {
        "configMap": {"configMapName": "templates", "configMapNamespace": "default", "templatePath": "job"},
        "successCondition": 'status.conditions.#(type=="Complete")#',
        "failureCondition": 'status.conditions.#(type=="Failed")#',
    }
    service.create(templates)
    service.create(manifest(trialTemplate=template, suspend=True))
    service.delete("/api/v1/namespaces/default/configmaps/templates")
    edit(service, suspend=False)
    wait_until(lambda: "default/templates" in condition(service.experiment())["message"])
    service.create(templates)
    assert service.wait()["status"]["trialsSucceeded"] == 3


def test_deleting_stops_trials_and_leaves_no_rows_or_files(service, trimpot, gate):
    service.create(gate.manifest(parallelTrialCount=2))
    gate.open(gate.wait(2)[0])
    gate.wait(3)
    service.delete("experiments/demo")
    assert service.request("GET", "experiments/demo").status == 404
    assert service.get("trials")["items"] == []
    wait_until(lambda: list(trimpot.processes()) == [service.process.pid])
    wait_until(lambda: not list((service.data / "trials/default").iterdir()))
    service.stop()
    with sqlite3.connect(service.data / "trimpot.db") as database:
        for table in ("experiments", "progress", "trials", "jobs", "attempts", "measurements"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
    assert service.start().run(manifest())["status"]["trialsSucceeded"] == 3


def test_the_short_form_passes_a_double_dollar_as_it_is(service):
    words = ["$$", "a$$$b", "$$(V)", "$(V)", "$${trialParameters.x}"]
    template = {"command": ["echo", *words], "env": [{"name": "V", "value": "pa$$word"}]}
    service.run(manifest(maxTrialCount=1, parameters=[parameter("x", "int", min=5, max=5)], trialTemplate=template))
    assert service.get(f"trials/{name_of(service.trials()[0])}/log") == "$$ a$$$b $(V) pa$$word $5\n"


def test_an_empty_bound_is_no_bound_as_in_katib(service):
    space = [parameter("x", min="0", max="1", step=""), parameter("c", "categorical", list=["a"], min="", max="")]
    stored = service.create(external(parameters=space))["spec"]["parameters"]
    assert not any("" in entry["feasibleSpace"].values() for entry in stored)
