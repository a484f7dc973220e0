"""Advice and `confirm`. How often they are right is measured in tests/bench/analysis."""

import random

from harness import algorithm, assignments, condition, manifest, parameter
from workers import ask, edit, evaluate, external, name_of, tell

SPACE = [parameter("x", min=0, max=1), parameter("y", min=0, max=1)]
CONFIRMS = "trimpot/confirms"


def advice(service):
    return {piece["type"]: piece for piece in service.get("experiments/demo/advice")["advice"]}


def act(service, piece):
    headers = {"Content-Type": "application/json-patch+json"}
    return service.request("PATCH", "experiments/demo", piece["action"]["patch"], headers=headers)


def noisy(seed):
    rng = random.Random(seed)
    return lambda point: (float(point["x"]) - 0.4) ** 2 + rng.gauss(0, 0.05)


def test_one_click_widens_a_crowded_range(service):
    lr = parameter("lr", min=0.001, max=0.1, distribution="logUniform")
    service.create(external(algorithm=algorithm("auto"), parameters=[lr, SPACE[1]], maxTrialCount=16))
    assert advice(service) == {}
    evaluate(service, 16, lambda point: float(point["lr"]) ** 0.2)
    found = advice(service)
    assert (found["AtBound"]["parameter"], found["Irrelevant"]["parameter"]) == ("lr", "y")
    assert "Next: Widen lr to 0.0001 .. 0.1, and raise the budget to 26." in service.cli("advise", "demo").stdout
    assert act(service, found["AtBound"]).json["status"]["revision"] == 2
    assert act(service, found["AtBound"]).status >= 400
    assert min(float(assignments(trial)["lr"]) for trial in ask(service, 3)) < 0.001


def test_failures_share_a_region_and_an_error(service):
    service.create(external(parameters=SPACE, maxTrialCount=40, maxFailedTrialCount=40))
    for _ in range(40):
        (trial,) = ask(service)
        x = float(assignments(trial)["x"])
        tell(service, trial, failed=x > 0.7 and f"out of memory: tried {x * 1000:.0f} MB", loss=x)
    region, error = [piece for piece in service.get("experiments/demo/advice")["advice"] if piece["type"] == "Failing"]
    assert region["parameter"] == "x" and "x is at least 0.7" in region["message"]
    assert error["parameter"] is None and "out of memory" in error["message"]


def test_run_ends_with_the_advice(trimpot):
    script = "case ${trialParameters.x} in 0.[0-4]*) echo 'KeyError: 3' >&2; exit 1;; esac; echo loss=1"
    done = trimpot("run", trimpot.write("m.yaml", manifest(script=script, maxTrialCount=12, parallelTrialCount=2)))
    assert "same error: KeyError: 3" in done.stderr and "Failing" not in done.stdout


def test_progress_that_goes_on_or_has_stopped(service):
    service.create(external(maxTrialCount=20))

    def run_at(values):
        edit(service, initialTrials=[{"x": value} for value in values])
        evaluate(service, len(values))

    run_at([1 - step / 20 for step in range(20)])
    assert act(service, advice(service)["Improving"]).json["spec"]["maxTrialCount"] == 30
    edit(service, maxTrialCount=40)
    run_at([0.51 + step / 50 for step in range(20)])
    assert "Plateau" in advice(service) and "Improving" not in advice(service)


def test_noise_leads_to_confirm_and_an_estimate(service):
    loss = noisy(1)
    service.create(external(maxTrialCount=30))
    searched = {name_of(trial): trial for trial in evaluate(service, 30, loss)}
    assert "estimate" not in service.wait()["status"]
    act(service, advice(service)["Noisy"])
    repeats = evaluate(service, 4, loss)
    service.restart(kill=True)
    repeats += evaluate(service, 6, loss)
    for trial in repeats:
        assert assignments(trial) == assignments(searched[trial["metadata"]["labels"][CONFIRMS]])
    trials = service.trials()
    assert len({trial["spec"]["seed"] for trial in trials}) == 40
    status = service.wait()["status"]
    estimate, optimum = status["estimate"], status["currentOptimalTrial"]
    point = assignments({"spec": optimum})
    assert estimate["trials"] == sum(assignments(trial) == point for trial in trials) > 1
    assert abs(estimate["mean"] - (float(point["x"]) - 0.4) ** 2) < 3 * estimate["standardError"] < 0.1
    assert "Noisy" not in advice(service)
    assert "±" in service.cli("get", "demo").stdout

    for trial in trials:
        if assignments(trial) == point:
            service.post(f"trials/{name_of(trial)}/invalidate", {})
    assert assignments({"spec": service.experiment()["status"]["currentOptimalTrial"]}) != point
    edit(service, confirm=None)
    assert "estimate" not in service.experiment()["status"]


def test_repeats_wait_for_the_search_and_follow_any_ending(service):
    objective = {"type": "maximize", "objectiveMetricName": "loss"}
    grid = {"algorithm": algorithm("grid"), "parameters": [parameter("x", "int", min=1, max=3)]}
    service.create(external(**grid, objective=objective, confirm={"trialCount": 4}))
    trials = ask(service, 5)
    assert len(trials) == 3
    for trial in trials:
        tell(service, trial, loss=int(assignments(trial)["x"]))
    for trial in ask(service, 4):
        tell(service, trial, loss=int(assignments(trial)["x"]))
    experiment = service.wait()
    assert condition(experiment)["reason"] == "ExperimentSuggestionEndReached"
    assert experiment["status"]["trials"] == 7
    assert (experiment["status"]["estimate"]["mean"], experiment["status"]["estimate"]["standardError"]) == (3, 0)


def test_run_prints_the_estimate(trimpot):
    script = "echo loss=0.$((TRIMPOT_SEED % 1000)) ${trialParameters.x}"
    document = manifest(script=script, maxTrialCount=9, parallelTrialCount=3, confirm={"trialCount": 3})
    assert "Estimate: loss = " in trimpot("run", trimpot.write("m.yaml", document)).stdout
