"""The right trial wins: stoppers and the optimum follow one rule, steps mean progress, and other metrics are true."""

import csv
import io

import pytest

from harness import algorithm, condition, manifest, parameter, state
from learning_curves import learning_rate_importance
from workers import ask, edit, external, name_of, points, tell

each_stopper = pytest.mark.parametrize(
    "stopper",
    [
        {"algorithmName": "asha"},
        {
            "algorithmName": "medianstop",
            "algorithmSettings": [{"name": "min_trials_required", "value": "1"}, {"name": "start_step", "value": "1"}],
        },
    ],
    ids=lambda stopper: stopper["algorithmName"],
)
ASHA = {"algorithmName": "asha"}


def objective(kind="minimize", name="loss", **fields):
    return {"type": kind, "objectiveMetricName": name, **fields}


def strategy(name, value):
    return [{"name": name, "value": value}]


def play(service, reports):
    """Reports until the trial is told to stop. Returns it finished."""
    [trial] = ask(service)
    for metrics in reports:
        if service.post(f"trials/{name_of(trial)}/metrics", {"metrics": metrics})["stop"]:
            break
    return tell(service, trial)


def best(service):
    return service.experiment()["status"]["currentOptimalTrial"]["bestTrialName"]


def run_grid(service, script, values, **spec):
    """A trial for each value of x, in turn."""
    space = [parameter("x", "categorical", list=values)]
    script = f"set -- ${{trialParameters.x}}; {script}"
    service.run(manifest(script=script, algorithm=algorithm("grid"), parameters=space, maxTrialCount=None, **spec))
    return service.trials()


@each_stopper
def test_under_latest_an_early_value_of_a_stopped_trial_does_not_win(service, stopper):
    service.create(external(objective=objective(metricStrategies=strategy("loss", "latest")), earlyStopping=stopper))
    first = play(service, ({"loss": loss} for loss in (0.1, 0.3, 0.5, 0.6)))
    for _ in range(2):
        last = play(service, ({"loss": loss} for loss in (0.2, 0.5, 0.8, 0.9)))
    assert state(last) == "EarlyStopped" and last["status"]["values"]["loss"] < 0.6
    assert best(service) == name_of(first)


@each_stopper
def test_under_latest_a_lucky_start_neither_stops_others_nor_saves_a_trial(service, stopper):
    service.create(external(objective=objective(metricStrategies=strategy("loss", "latest")), earlyStopping=stopper))
    for _ in range(3):
        play(service, ({"loss": loss} for loss in [0.1] + [0.9] * 9))
    steady = play(service, ({"loss": loss} for loss in [0.05] + [0.5] * 9))
    diverging = play(service, ({"loss": loss} for loss in [0.01] + [5] * 9))
    assert (state(steady), state(diverging)) == ("Succeeded", "EarlyStopped")
    assert best(service) == name_of(steady)


@each_stopper
def test_an_infeasible_trial_stops_nobody(service, stopper):
    service.create(external(objective=objective(constraints=[{"name": "mb", "max": 100}]), earlyStopping=stopper))
    play(service, [{"loss": 0.1, "mb": 900}] * 9)
    trials = [play(service, [{"loss": loss, "mb": 50}] * 9) for loss in (0.6, 0.5)]
    assert [state(trial) for trial in trials] == ["Succeeded"] * 2
    assert best(service) == name_of(trials[1])


@each_stopper
def test_a_trial_that_leads_on_a_second_objective_goes_on(service, stopper):
    both = objective(additionalObjectives=[{"name": "ms", "type": "minimize"}])
    service.create(external(objective=both, earlyStopping=stopper))
    for loss in (0.3, 0.2, 0.1):
        play(service, [{"loss": loss, "ms": 90}] * 9)
    assert state(play(service, [{"loss": 0.9, "ms": 10}] * 9)) == "Succeeded"
    assert state(play(service, [{"loss": 1, "ms": 99}] * 9)) == "EarlyStopped"


def test_the_optimum_of_several_objectives_is_not_dominated(service):
    both = objective("maximize", "acc", additionalObjectives=[{"name": "ms", "type": "minimize"}])
    service.create(external(objective=both))
    trials = [play(service, [{"acc": 1, "ms": ms}]) for ms in (90, 10, 50)]
    assert best(service) == name_of(trials[1])


def test_redraws_are_no_steps_so_the_best_trial_survives(service):
    script = """for epoch in 1 2 3 4; do
        for draw in $(seq $1); do printf '\\r%d/%d val_loss=%s' $draw $1 $(($2 / epoch)); done; echo
    done"""
    trials = run_grid(
        service, script, ["2 96", "2 84", "2 72", "20 60"], objective=objective(name="val_loss"), earlyStopping=ASHA
    )
    assert [(point["step"], point["value"]) for point in points(service, trials[-1])] == [
        (epoch, 60 // epoch) for epoch in (1, 2, 3, 4)
    ]
    assert state(trials[-1]) == "Succeeded" and best(service) == name_of(trials[-1])


def epochs(batches, level):
    """The loss falls through each epoch to level / epoch, with a report for each batch."""
    return [
        {"loss": level / epoch + 1 - batch / batches, "epoch": epoch}
        for epoch in (1, 2, 3, 4)
        for batch in range(1, batches + 1)
    ]


@each_stopper
@pytest.mark.parametrize("batches", [1, 2])
def test_a_step_metric_compares_trials_with_different_batches_by_epoch(service, stopper, batches):
    service.create(external(objective=objective(stepMetricName="epoch"), earlyStopping=stopper))
    for level in (0.9, 0.8, 0.7):
        play(service, epochs(batches, level))
    small, poor = (play(service, epochs(20, level)) for level in (0.6, 9))
    assert state(small) == "Succeeded" and best(service) == name_of(small)
    assert state(poor) == "EarlyStopped" and "at step 1:" in condition(poor)["message"]


def test_a_printed_step_metric_holds_for_its_whole_line_and_those_after(service):
    script = "echo loss=4 epoch=1; echo loss=3; echo epoch=2/9; echo loss=2; echo loss=1 epoch=2.5"
    [trial] = run_grid(service, script, ["1"], objective=objective(stepMetricName="epoch"))
    assert [point["step"] for point in points(service, trial) if point["name"] == "loss"] == [1, 1, 2, 3]


def test_a_step_metric_holds_for_later_pushed_reports_that_have_no_step(service):
    service.create(external(objective=objective(stepMetricName="epoch")))
    [trial] = ask(service)
    reports = [{"metrics": {"loss": 3, "epoch": 4}}, {"metrics": {"loss": 2}}, {"metrics": {"loss": 1}, "step": 70}]
    service.post(f"trials/{name_of(trial)}/metrics", {"points": reports})
    assert [point["step"] for point in points(service, trial) if point["name"] == "loss"] == [4, 4, 70]


def test_very_different_report_rates_get_a_warning(service, trimpot):
    space = [parameter("x", "categorical", list=["2", "20"])]
    script = "seq -f loss=%g ${trialParameters.x} -1 1"
    document = manifest(script=script, algorithm=algorithm("grid"), parameters=space, earlyStopping=ASHA)
    assert "set objective.stepMetricName" in service.cli("run", trimpot.write("experiment.yaml", document)).stderr
    assert "set objective.stepMetricName" in service.cli("get", "demo").stderr


@pytest.mark.parametrize(
    ("chosen", "shown", "stored"), [(None, 0.865, "min"), ("atBest", 0.865, "atBest"), ("min", 0.1, "min")]
)
def test_another_metric_is_shown_where_the_objective_is_best(service, chosen, shown, stored):
    script = "echo accuracy=0.1 loss=2; echo loss=0.5; echo accuracy=0.865; echo loss=0.7 accuracy=0.9"
    fields = {"metricStrategies": strategy("accuracy", chosen)} if chosen else {}
    document = manifest(
        script=script, objective=objective(additionalMetricNames=["accuracy"], **fields), maxTrialCount=1
    )
    experiment = service.run(document)
    assert strategy("accuracy", stored)[0] in experiment["spec"]["objective"]["metricStrategies"]
    service.call("PUT", "experiments/demo", service.experiment())
    service.restart()
    assert service.trials()[0]["status"]["values"] == {"loss": 0.5, "accuracy": shown}
    assert f" {shown} " in service.cli("get", "demo").stdout
    assert f"accuracy = {shown}\n" in service.cli("run", service.sandbox.write("again.yaml", document)).stdout
    [row] = csv.DictReader(io.StringIO(service.cli("export", "demo").stdout))
    assert (row["atBest.accuracy"], row["number"]) == ("0.865", str(service.trials()[0]["status"]["number"]))


def test_a_filter_reads_a_printed_dict_and_text_never_wins(service):
    spec = {"source": {"filter": {"metricsFormat": [r"'(\w+)': (\S+)"]}}}
    script = """echo "{'eval_loss': $1, 'epoch': 1.0}" """
    text, number = run_grid(
        service, script, ["None", "0.31"], objective=objective(name="eval_loss"), metricsCollectorSpec=spec
    )
    assert state(text) == "MetricsUnavailable" and '"None,"' in condition(text)["message"]
    assert number["status"]["values"] == {"eval_loss": 0.31} and best(service) == name_of(number)


def test_the_source_line_of_a_real_warning_and_traceback_is_no_metric(service, trimpot):
    program = """import traceback, warnings
def gap():
    warnings.warn("gap is deprecated", DeprecationWarning, stacklevel=2)
    return 4
loss = 0.25 * gap()
try:
    loss = 0.125 * gap(1)
except TypeError:
    traceback.print_exc()
print(f"loss={loss}")
"""
    [trial] = run_grid(service, f"python3 {trimpot.write('train.py', program)}", ["1"])
    log = service.get(f"trials/{name_of(trial)}/log")
    assert "loss = 0.25" in log and "loss = 0.125" in log
    assert [point["value"] for point in points(service, trial)] == [1]
    assert "could not be read" not in condition(trial)["message"]


def test_a_value_that_was_not_taken_is_told_though_the_trials_succeed(service, trimpot):
    script = "echo loss=0.9; echo 'loss=tensor([0.1, 0.2])'; echo 'loss: 0.3'"
    told = service.cli("run", trimpot.write("experiment.yaml", manifest(script=script))).stderr
    assert told.count("tensor([0.1, 0.2])") == told.count("style: colon") == 1
    for trial in service.trials():
        assert state(trial) == "Succeeded" and "tensor([0.1, 0.2])" in condition(trial)["message"]


def test_a_trial_whose_only_line_is_too_long_is_told_so(start_service):
    service = start_service(config={"limits": {"logLineBytes": 100000}})
    [trial] = run_grid(service, "printf '%200000s\\n' loss=1", ["1"])
    assert "longer than the limit" in condition(trial)["message"] and "nothing" not in condition(trial)["message"]


@pytest.mark.parametrize("stopper", [None, ASHA])
def test_importance_finds_the_learning_rate(service, stopper):
    found = learning_rate_importance(service, "demo", seed=1, stopper=stopper)
    assert found["importance"]["lr"] > 0.8


def warnings_of(service):
    return service.experiment()["status"].get("warnings", [])


@pytest.mark.parametrize(
    "printed, doubt",
    [
        (["900ms", "1.2s"], "loss in s, but trial {first} printed it in ms"),
        (["900 µs", "1.2 seconds"], "loss in s, but trial {first} printed it in us"),
        (["95%", "0.9"], "loss without a unit, but trial {first} printed it in %"),
        (["2s", r"900ms\nloss=1.2s"], "loss both in ms and in s"),
        (["1 second", "2s"], None),
        (["1 after 3 tries", "2 min=1"], None),
        (["1Restoring weights", "2 s: 4"], None),
    ],
)
def test_units_that_differ_are_warned_of(service, printed, doubt):
    first, second = run_grid(service, "printf 'loss=%b\\n' \"$*\"", [f"'{each}'" for each in printed])
    if doubt:
        doubt = doubt.format(first=name_of(first))
        (warning,) = warnings_of(service)
        assert doubt in warning and doubt in condition(second)["message"]
    else:
        assert not warnings_of(service) and state(second) == "Succeeded"


def test_units_are_compared_after_a_restart_and_behind_a_filter(service):
    collector = {"source": {"filter": {"metricsFormat": [r"(\w+) is ([\d.]+)"]}}}
    service.run(manifest(script="echo loss is 900ms", maxTrialCount=1, metricsCollectorSpec=collector))
    service.restart()
    edit(service, maxTrialCount=2, trialTemplate=manifest(script="echo loss is 1.2s")["spec"]["trialTemplate"])
    service.wait()
    assert "printed it in ms" in warnings_of(service)[0]


def test_a_duration_in_parts_is_refused(service):
    for trial in run_grid(service, 'echo "loss=$*"', ["1m30.5s", "1h 5m"]):
        assert state(trial) == "MetricsUnavailable" and "could be misread" in condition(trial)["message"]


@pytest.mark.parametrize(
    "output, counts, warns",
    [
        (r"loss=0.1\rloss=0.8\rloss=0.9\n", "min", True),
        (r"\rloss=0.1\rloss=0.1\rloss=0.8\n\rloss=0.7\n", "min", True),
        (r"loss=0.1\rloss=0.8\rloss=0.9\n", "latest", False),
        (r"loss=0.3\rloss=0.8\rloss=0.2\n", "min", False),
        (r"\rloss=0.5\rloss=0.1\n\rloss=0.8\r\nloss=0.9\r\n", "min", False),
        (r"\rloss=0.1" * 5 + r"\rloss=0.8" * 5, "min", False),  # one bar for all epochs
    ],
)
def test_a_best_value_that_a_bar_drew_over_is_warned_of(service, output, counts, warns):
    chosen = objective(metricStrategies=strategy("loss", counts))
    (trial,) = run_grid(service, f"printf '{output}'", ["1"], objective=chosen)
    assert ("running mean" in condition(trial)["message"]) == warns
    assert ["running mean" in warning for warning in warnings_of(service)] == [True] * warns
