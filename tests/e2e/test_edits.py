"""Edits of a live or finished experiment."""

import json

import pytest

from harness import algorithm, assignments, condition, manifest, parameter, state, wait_until
from workers import ask, edit, evaluate, external, name_of, points, tell

X = parameter("x", min=0, max=1)


def best(service):
    return service.experiment()["status"].get("currentOptimalTrial", {}).get("bestTrialName")


def revision(trial):
    return trial["metadata"]["labels"]["trimpot/revision"]


def test_a_widened_range_goes_on_from_what_is_known(service):
    def loss(point):
        return (float(point["x"]) - 1.6) ** 2

    service.create(external(algorithm=algorithm("auto"), maxTrialCount=8))
    evaluate(service, 8, loss)
    service.wait()
    wider = {"spec": {"parameters": [parameter("x", min=0, max=3)], "maxTrialCount": 13}}
    preview = service.patch("experiments/demo", wider, dryRun="All")["status"]
    assert service.experiment()["status"]["revision"] == 1
    reply = service.request("PATCH", "experiments/demo", wider)
    status = reply.json["status"]
    assert status["revision"] == preview["revision"] == 2
    assert status["lastEdit"]["changes"] == preview["lastEdit"]["changes"]
    assert status["revisions"][0]["changes"][0] == "x is widened from 0 .. 1 to 0 .. 3."
    assert "All earlier trials still count" in reply.headers["Warning"]
    assert min(map(loss, map(assignments, evaluate(service, 5, loss)))) < 0.01
    assert [revision(trial) for trial in service.trials()] == ["1"] * 8 + ["2"] * 5


def test_trials_outside_the_new_space_keep_what_they_had(service):
    kind = parameter("kind", "categorical", list=["a", "b"])
    service.create(
        external(
            parameters=[X, kind, parameter("n", "int", min=1, max=3)],
            initialTrials=[
                {"x": "0.1", "kind": "a", "n": "2"},
                {"x": "0.2", "kind": "a", "n": "3"},
                {"x": "0.3", "kind": "a", "n": "1"},
            ],
        )
    )
    (first,) = evaluate(service, 1)
    (running,) = ask(service)
    kind["feasibleSpace"]["list"] = ["c", "b"]
    added = {**parameter("y", min=0, max=1), "default": "0"}
    edit(service, parameters=[kind, parameter("x", min=0.5, max=1), added], initialTrials=None)
    assert assignments(tell(service, running, loss=0.2)) == {"x": "0.2", "kind": "a", "n": "3"}
    for point in map(assignments, evaluate(service, 4)):
        assert set(point) == {"x", "kind", "y"} and float(point["x"]) >= 0.5 and point["kind"] != "a"
    assert best(service) == name_of(first)
    row = service.get("experiments/demo/export", format="json")[0]
    assert (row["param.x"], row["param.kind"], str(row["param.n"]), row["param.y"]) == (0.1, "a", "2", 0)
    assert service.get("experiments/demo/importance")["importance"].keys() <= {"x", "kind", "y"}
    refusal = service.request("POST", f"trials/{name_of(first)}/retry", {})
    assert refusal.status == 409 and "outside the space" in refusal.text


def test_a_grid_that_was_exhausted_runs_only_the_new_points(service):
    service.create(external(algorithm=algorithm("grid"), parameters=[parameter("x", "int", min=1, max=3)]))
    evaluate(service, 3)
    assert condition(service.wait())["reason"] == "ExperimentSuggestionEndReached"
    edit(service, parameters=[parameter("x", "int", min=2, max=5)])
    assert [assignments(trial)["x"] for trial in evaluate(service, 2)] == ["4", "5"]
    assert service.wait()["status"]["trials"] == 5


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"parameters": [X, parameter("y", min=0, max=1)]}, "spec.parameters[1].default"),
        ({"parameters": [parameter("x", "int", min=0, max=1)]}, "spec.parameters[0].parameterType"),
        ({"objective": {"type": "maximize"}}, "spec.objective.type"),
        ({"runner": "local", "trialTemplate": {"command": ["true"]}}, "spec.runner"),
    ],
)
def test_a_refused_edit_changes_nothing(service, change, field):
    service.create(external())
    evaluate(service, 1)
    before = service.experiment()
    reply = service.request("PATCH", "experiments/demo", {"spec": {"maxTrialCount": 99, **change}})
    assert reply.status == 422 and field in [cause["field"] for cause in reply.json["details"]["causes"]]
    assert service.experiment() == before


def test_a_new_constraint_or_strategy_ranks_earlier_trials_again(service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["mb"]}
    service.create(external(objective=objective))
    heavy, fading, steady = ask(service, 3)
    tell(service, heavy, loss=0.1, mb=900)
    service.post(f"trials/{name_of(fading)}/metrics", {"metrics": {"loss": 0.2}})
    tell(service, fading, loss=0.9, mb=50)
    tell(service, steady, loss=0.3, mb=50)
    assert best(service) == name_of(heavy)
    edit(service, objective={"constraints": [{"name": "mb", "max": 100}]})
    assert best(service) == name_of(fading)
    edit(service, objective={"metricStrategies": [{"name": "loss", "value": "latest"}]})
    assert best(service) == name_of(steady)
    assert service.experiment()["status"]["revision"] == 1
    evaluate(service, 1)


@pytest.mark.parametrize(("chosen", "feasible"), [([], False), ([{"name": "mb", "value": "min"}], True)])
def test_a_metric_that_a_patch_constrains_gets_the_default_of_a_constraint(service, chosen, feasible):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["mb"]}
    service.create(external(objective={**objective, "metricStrategies": chosen}))
    (growing,) = ask(service)
    service.post(f"trials/{name_of(growing)}/metrics", {"metrics": {"loss": 0.2, "mb": 50}})
    tell(service, growing, loss=0.1, mb=900)
    edit(service, objective={"constraints": [{"name": "mb", "max": 100}]})
    assert (best(service) == name_of(growing)) == feasible


def test_metrics_goal_and_stopper_can_change_under_a_running_trial(service):
    service.create(external())
    (trial,) = ask(service)
    service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"loss": 0.4}})
    edit(
        service,
        objective={"additionalMetricNames": ["a", "b"], "goal": 0.5},
        earlyStopping={"algorithmName": "medianstop"},
        algorithm=algorithm("tpe"),
    )
    assert tell(service, trial, loss=0.6, b=2)["status"]["values"] == {"loss": 0.4, "b": 2}
    assert condition(service.wait())["reason"] == "ExperimentGoalReached"
    edit(service, objective={"goal": 0.1})
    assert len(ask(service)) == 1


def test_a_running_job_keeps_its_template_and_collector(service, gate):
    service.create(gate.manifest("echo loss=1", maxTrialCount=2))
    gate.wait(1)
    changed = manifest(script="echo 'loss: 2'")["spec"]["trialTemplate"]
    edit(service, trialTemplate=changed, metricsCollectorSpec={"source": {"filter": {"style": "colon"}}})
    service.restart()
    gate.open()
    service.wait()
    assert [(revision(trial), trial["status"]["values"]["loss"]) for trial in service.trials()] == [("1", 1), ("2", 2)]


def test_a_corrected_collector_reads_the_kept_logs(trimpot):
    script = "echo 'loss: 0.9'; echo 'loss: ${trialParameters.x}'"
    assert "colon" in trimpot("run", trimpot.write("m.yaml", manifest(script=script)), status=1).stderr
    corrected = manifest(script=script, metricsCollectorSpec={"source": {"filter": {"style": "colon"}}})
    status = json.loads(trimpot("run", trimpot.write("m.yaml", corrected), "-o", "json").stdout)["status"]
    assert status["trials"] == status["trialsSucceeded"] == 3
    rows = json.loads(trimpot("export", "demo", "-o", "json").stdout)
    assert [row["metric.loss"] for row in rows] == [min(row["param.x"], 0.9) for row in rows]
    assert status["bestValues"]["loss"] == min(row["metric.loss"] for row in rows)


def test_logs_that_still_give_nothing_leave_their_trials_as_they_were(service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["ms"]}
    service.run(manifest(script="echo ms=1; echo 'loss is 2'", objective=objective, maxTrialCount=2))
    for pattern, outcome in [(r"(\w+)=(\S+)", "MetricsUnavailable"), (r"(\w+)(?:=| is )(\S+)", "Succeeded")]:
        edit(service, metricsCollectorSpec={"source": {"filter": {"metricsFormat": [pattern]}}})
        service.wait()
        assert [state(trial) for trial in service.trials()] == [outcome] * 2
    assert [point["value"] for point in points(service, service.trials()[0])] == [1, 2]


def test_run_never_prints_an_old_result_as_the_new_manifests(trimpot):
    trimpot("run", trimpot.write("m.yaml", manifest(script="echo loss=0 ${trialParameters.x}")))
    changed = {"script": "echo loss=1 ${trialParameters.x}"}
    refusal = trimpot("run", trimpot.write("m.yaml", manifest(**changed)), status=2)
    assert not refusal.stdout
    for part in ("loss=0", "loss=1", "maxTrialCount", "--replace"):
        assert part in refusal.stderr
    assert json.loads(trimpot("get", "experiment/demo", "-o", "json").stdout)["status"]["revision"] == 1
    notes = trimpot("run", trimpot.write("m.yaml", manifest(**changed, maxTrialCount=4))).stderr
    assert notes.count("trimpot invalidate demo --revision 1") == 1
    assert "ran under revision 1" in notes
    assert trimpot("invalidate", "demo", "--revision", 1).stdout == "experiment/demo: 3 trials invalidated\n"
    assert "loss = 1" in trimpot("run", "m.yaml").stdout


def test_apply_prints_what_changed(service, trimpot):
    service.cli("apply", trimpot.write("m.yaml", external()))
    evaluate(service, 1)
    path = trimpot.write("m.yaml", external(parameters=[parameter("x", min=0, max=0.5)]))
    for flags in (["--dry-run"], []):
        applied = service.cli("apply", path, *flags)
        assert applied.stdout.startswith("experiment/demo configured")
        assert "x is narrowed from 0 .. 1 to 0 .. 0.5." in applied.stderr and applied.stderr.count("still inform") == 1
    assert not service.cli("apply", path).stderr


def test_patience_ends_a_search_that_finds_nothing_better(service):
    service.create(external(patience=3, maxTrialCount=20))
    losses = iter([5, 6, 7, 4, 4, 8, 9, 3])
    evaluate(service, 7, lambda _: next(losses))
    assert condition(service.wait())["reason"] == "ExperimentPlateauReached"
    edit(service, patience=4)
    evaluate(service, 1, lambda _: next(losses))
    evaluate(service, 4, lambda _: 9)
    service.wait()
    edit(service, parameters=[parameter("x", min=0, max=2)])  # a new space deserves new patience
    wait_until(lambda: state(service.experiment()) == "Running")


def test_a_spoilt_config_map_stands_only_against_edits_of_the_job(service):
    def config_map(value):
        container = {"name": "main", "command": ["echo", f"loss={value}"]}
        job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": {"containers": [container]}}}}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jobs"}, "data": {"job": json.dumps(job)}}

    service.create(config_map("${trialParameters.x}"))
    service.run(manifest(trialTemplate={"configMap": {"configMapName": "jobs", "templatePath": "job"}}))
    service.call("PUT", "/api/v1/namespaces/default/configmaps/jobs", config_map("${trialParameters.typo}"))
    assert edit(service, maxTrialCount=4, suspend=True)["status"]["revision"] == 1
    wider = {"spec": {"parameters": [parameter("x", min=0, max=2)]}}
    assert "typo" in service.request("PATCH", "experiments/demo", wider).json["message"]


def test_a_larger_cost_budget_restarts_it(service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["hours"]}
    service.create(external(objective=objective, cost={"metricName": "hours", "max": 5}))
    tell(service, ask(service)[0], loss=1, hours=6)
    assert condition(service.wait())["reason"] == "ExperimentCostReached"
    edit(service, cost={"max": 50})
    assert ask(service)


def test_pending_trials_take_the_new_revision_or_are_withdrawn(start_service, gate):
    service = start_service(config={"maxRunningTrials": 1})
    service.create(
        gate.manifest("echo loss=1", parallelTrialCount=3, initialTrials=[{"x": x} for x in (0.1, 0.2, 0.9)])
    )
    gate.wait(1)
    _, outside, inside = service.trials()
    template = manifest(script="echo loss=2")["spec"]["trialTemplate"]
    edit(service, parameters=[parameter("x", min=0.5, max=1)], initialTrials=None, trialTemplate=template)
    gate.open()
    assert service.wait()["status"]["trialsSucceeded"] == 3
    trials = service.trials()
    assert [(revision(trial), trial["status"]["values"]["loss"]) for trial in trials] == [("1", 1), ("2", 2), ("2", 2)]
    assert name_of(trials[1]) == name_of(inside) and name_of(outside) not in map(name_of, trials)
