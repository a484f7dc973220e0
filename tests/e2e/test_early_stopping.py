"""The stoppers, with each way that a trial can report."""

import pytest

from harness import algorithm, assignments, condition, manifest, observed, parameter, state
from workers import ask, external, name_of, points, tell

each_stopper = pytest.mark.parametrize("stopper", ["medianstop", "asha"])

PUSH = (
    'curl -sS -H "Authorization: Bearer $TRIMPOT_TOKEN" -H "Content-Type: application/json"'
    ' -d "{\\"metrics\\": {\\"loss\\": $1}}"'
    ' "$TRIMPOT_URL/apis/kubeflow.org/v1beta1/namespaces/$TRIMPOT_NAMESPACE/trials/$TRIMPOT_TRIAL/metrics"'
    " | grep -q true && echo obeyed && exit 0"
)
COLLECTORS = {
    "StdOut": ("echo loss=$1", None),
    "File": ("echo loss=$1 >> /metrics/out.log", {"fileSystemPath": {"path": "/metrics/out.log", "kind": "File"}}),
    "Push": (PUSH, None),
}


def report(service, trial, losses):
    """Returns the step at which the trial was told to stop, if it was."""
    for step, loss in enumerate(losses, 1):
        if service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"loss": loss}})["stop"]:
            return step
    return None


def play(service, losses):
    (trial,) = ask(service)
    stopped_at = report(service, trial, losses)
    return stopped_at, tell(service, trial)


@each_stopper
@pytest.mark.parametrize("collector", COLLECTORS)
def test_a_poor_process_is_stopped_though_all_start_alike(service, stopper, collector):
    emit, source = COLLECTORS[collector]
    script = (
        f"emit() {{ {emit}; }}\n"
        "for loss in 1000 ${trialParameters.x} ${trialParameters.x} ${trialParameters.x}; do emit $loss; done\n"
        "[ ${trialParameters.x} != 50 ] || exec sleep 600"
    )
    experiment = service.run(
        manifest(
            script=script,
            algorithm=algorithm("grid"),
            parameters=[parameter("x", "categorical", list=["3", "2", "1", "50"])],
            maxTrialCount=4,
            earlyStopping={"algorithmName": stopper},
            metricsCollectorSpec={"collector": {"kind": collector}, "source": source},
        )
    )
    trials = service.trials()
    assert [state(trial) for trial in trials] == ["Succeeded"] * 3 + ["EarlyStopped"]
    assert experiment["status"]["earlyStoppedTrialList"] == [name_of(trials[3])]
    assert assignments(trials[3]) == {"x": "50"} and observed(trials[3])["loss"]["min"] == "50"
    threshold = {"medianstop": 2, "asha": 1}[stopper]
    assert f"loss 50 is worse than the threshold {threshold}," in condition(trials[3])["message"]
    assert trials[3]["status"]["completionTime"]
    if collector == "Push":
        assert "obeyed" in service.get(f"trials/{name_of(trials[3])}/log")


@each_stopper
def test_a_worker_is_told_to_stop_and_peers_survive_a_restart(service, stopper):
    service.create(external(earlyStopping={"algorithmName": stopper}))
    for loss in (3, 2, 1):
        assert play(service, [1000] + [loss] * 5)[0] is None
    service.restart(kill=True)
    (trial,) = ask(service)
    stopped_at = report(service, trial, [1000] + [50] * 5)
    assert stopped_at == {"medianstop": 4, "asha": 3}[stopper]
    assert len(points(service, trial)) == stopped_at
    assert report(service, trial, [50]) == 1
    assert state(tell(service, trial, loss=50)) == "EarlyStopped"


@each_stopper
def test_the_leader_survives_a_peer_that_reports_nan(service, stopper):
    objective = {"type": "maximize", "objectiveMetricName": "loss"}
    service.create(external(objective=objective, earlyStopping={"algorithmName": stopper}))
    for value in (0.1, 0.2, 0.3, "NaN"):
        play(service, [value] * 5)
    stopped_at, leader = play(service, [0.9] * 5)
    assert stopped_at is None and state(leader) == "Succeeded"
    _, poor = play(service, [0.05] * 5)
    assert state(poor) == "EarlyStopped" and "0.05 is worse than the threshold 0." in condition(poor)["message"]


def test_an_imported_final_value_is_no_curve_to_be_judged_against(service):
    service.create(external(earlyStopping={"algorithmName": "auto"}))
    past = [{"parameters": {"x": x}, "metrics": {"loss": x}} for x in (0.5, 0.6, 0.7)]
    service.post("experiments/demo/import", {"trials": past, "adopt": True})
    assert play(service, [4 / step for step in range(1, 13)])[0] is None


def train_within_budget(service, name):
    """One worker, whose epochs cost x each. Returns each trial's x, epochs and last condition."""
    spec = {"earlyStopping": {"algorithmName": "auto"}, "cost": {"metricName": "tokens", "max": 80}}
    space = [parameter("x", min=0.2, max=2)]
    service.create(
        external(name=name, maxTrialCount=None, parameters=space, algorithm=algorithm("auto", random_state=1), **spec)
    )
    played = []
    while trials := ask(service, name=name):
        x = float(assignments(trials[0])["x"])
        for epoch in range(1, 13):
            metrics = {"loss": abs(x - 0.7) + 1 / epoch, "tokens": x * epoch}
            if service.post(f"trials/{name_of(trials[0])}/metrics", {"metrics": metrics})["stop"]:
                break
        played.append((x, epoch, condition(tell(service, trials[0]))))
    return played


def test_auto_spends_a_budget_the_same_way_each_time_and_says_why_it_stops(service):
    first, second = (train_within_budget(service, name) for name in ("demo", "again"))
    assert [trial[:2] for trial in first] == [trial[:2] for trial in second]
    assert condition(service.experiment())["reason"] == "ExperimentCostReached"
    assert min(abs(x - 0.7) for x, epochs, _ in first if epochs == 12) < 0.05
    reasons = [last["message"] for _, _, last in first if last["type"] == "EarlyStopped"]
    assert any("is heading for about" in reason and "better use of the compute" in reason for reason in reasons)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "spec",
    [
        {"parameters": [parameter("x", "int", min=1, max=6)]},
        {"parameters": [parameter("x", min=1, max=6)], "patience": 8},
    ],
)
def test_a_search_that_may_end_soon_stops_no_leader(service, spec, seed):
    frugal = {"earlyStopping": {"algorithmName": "auto"}, "cost": {"metricName": "tokens", "max": 3000}}
    service.create(external(maxTrialCount=None, algorithm=algorithm("auto", random_state=seed), **frugal, **spec))
    while trials := ask(service):
        floor = abs(float(assignments(trials[0])["x"]) - 5) / 10
        for epoch in range(1, 11):
            metrics = {"loss": floor + 1 / epoch, "tokens": epoch}
            if service.post(f"trials/{name_of(trials[0])}/metrics", {"metrics": metrics})["stop"]:
                break
        tell(service, trials[0])
    assert service.experiment()["status"]["bestValues"]["loss"] < 0.13


@pytest.mark.parametrize("stopper", ["auto", "medianstop", "asha"])
@pytest.mark.parametrize(
    "rule",
    [{"constraints": [{"name": "mb", "max": 100}]}, {"additionalObjectives": [{"name": "mb", "type": "minimize"}]}],
)
def test_a_large_leader_stops_no_small_trial(service, stopper, rule):
    objective = {"type": "minimize", "objectiveMetricName": "loss", **rule}
    service.create(external(objective=objective, earlyStopping={"algorithmName": stopper}))
    for loss, mb in [(0.3, 900), (0.2, 900), (0.1, 900), (0.9, 50), (0.8, 50)]:
        (trial,) = ask(service)
        for _ in range(9):
            assert not service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"loss": loss, "mb": mb}})["stop"]
        assert state(tell(service, trial)) == "Succeeded"


def test_under_latest_a_stopped_trial_does_not_win_with_its_early_value(service):
    objective = {
        "type": "minimize",
        "objectiveMetricName": "loss",
        "metricStrategies": [{"name": "loss", "value": "latest"}],
    }
    service.create(external(objective=objective, earlyStopping={"algorithmName": "asha"}))
    _, first = play(service, [0.1, 0.3, 0.5, 0.6])
    assert play(service, [0.2, 0.5, 0.8, 0.9])[0] == 1
    assert service.experiment()["status"]["currentOptimalTrial"]["bestTrialName"] == name_of(first)


def test_run_and_get_show_what_is_spent(trimpot):
    cost = {"metricName": "tokens", "max": 1000}
    document = manifest(script="echo loss=1 tokens=400", cost=cost, maxTrialCount=None, parallelTrialCount=1)
    trimpot.write("frugal.yaml", document)
    ran = trimpot("run", "frugal.yaml")
    assert "Spent: 1200 of 1000 tokens" in ran.stdout and "of 1000 tokens] " in ran.stderr
    shown = trimpot("get", "demo").stdout.splitlines()
    assert "Spent: 1200 of 1000 tokens" in shown
    assert shown[-4].split()[-2] == "COST" and [line.split()[-2] for line in shown[-3:]] == ["400"] * 3
