"""What goes in pieces once it is large: replies, warm starts, deletions and pruning; and the stored Pareto front."""

import csv
import io
import random
from concurrent.futures import ThreadPoolExecutor

from harness import manifest, parameter, wait_until
from workers import ask, external, name_of, points, tell

TWO = {"type": "minimize", "objectiveMetricName": "a", "additionalObjectives": [{"name": "b", "type": "minimize"}]}


def test_long_lists_of_measurements_and_exports_arrive_whole(service):
    space = [parameter(f"a-rather-long-name-{n}", min=0, max=1) for n in range(40)]
    service.create(external(parameters=space, maxTrialCount=400, parallelTrialCount=400))
    trials = ask(service, 400)
    values = [n % 97 for n in range(12_000)]
    service.post(f"trials/{name_of(trials[0])}/metrics", {"points": [{"metrics": {"loss": v}} for v in values]})
    assert [point["value"] for point in points(service, trials[0])] == values
    steps = [point["step"] for point in points(service, trials[0], maxPoints=9000)]
    assert steps == sorted(set(steps)) and (steps[0], steps[-1]) == (1, 12_000) and 6000 < len(steps) <= 9002
    names = [name_of(trial) for trial in trials]
    assert [row["name"] for row in service.get("experiments/demo/export", format="json")] == names
    assert [row["name"] for row in csv.DictReader(io.StringIO(service.get("experiments/demo/export")))] == names
    service.delete("experiments/demo")


def test_a_warm_start_takes_the_newest_trials_that_fit_across_a_crash(service):
    service.create(external(name="earlier", parameters=[parameter("x", min=-1, max=1)]))
    past = [{"parameters": {"x": -0.5 if n % 50 == 0 else n / 20_000}, "metrics": {"loss": n}} for n in range(10_400)]
    service.post("experiments/earlier/import", {"trials": past})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(service.create, external(warmStart={"experiments": ["earlier"]}))
        wait_until(lambda: service.request("GET", "experiments/demo").status == 200)
        service.kill()
    service.start().delete("experiments/earlier")
    assert ask(service)
    assert service.experiment()["status"]["trialsImported"] == 10_000


def test_the_stored_front_is_the_true_one(service):
    rng, results = random.Random(1), {}
    service.create(external(objective=TWO, maxTrialCount=60, parallelTrialCount=60))
    trials = ask(service, 60)
    for n, trial in enumerate(rng.sample(trials, 60)):
        a = rng.randrange(12)
        b = 12 - a + rng.randrange(4)
        results[name_of(trial)] = a, b
        tell(service, trial, a=a, b=b)
        if n == 30:
            service.restart(kill=True)
    beaten = {name for name, r in results.items() for s in results.values() if s != r and s[0] <= r[0] and s[1] <= r[1]}
    status = service.patch("experiments/demo", {"metadata": {"labels": {"a": "b"}}})["status"]
    assert status["paretoTrialList"] == [name_of(trial) for trial in trials if name_of(trial) not in beaten]
    best = min(service.trials(), key=lambda trial: (trial["status"]["rankKey"], trial["status"]["number"]))
    assert status["currentOptimalTrial"]["bestTrialName"] == name_of(best) and name_of(best) not in beaten


def test_a_trial_that_leaves_the_front_loses_its_files(start_service):
    service = start_service(config={"keepBestTrials": 1})
    results = ["1 9", "5 5", "9 1", "4 4"]
    script = 'touch "$TRIMPOT_TRIAL_DIR/model"; set -- ${trialParameters.r}; echo a=$1 b=$2'
    space = [parameter("r", "categorical", list=results)]
    initial = [{"r": result} for result in results]
    service.run(manifest(script=script, objective=TWO, parameters=space, initialTrials=initial, maxTrialCount=4))
    kept = {name_of(trial) for n, trial in enumerate(service.trials()) if n != 1}
    wait_until(lambda: {path.parent.name for path in service.data.glob("trials/*/*/*/model")} == kept)


def test_a_killed_trial_does_not_wait_for_its_unread_output(service):
    service.create(manifest(script="yes loss=1 | head -n 3000000; echo printed; sleep 600", maxTrialCount=1))
    (trial,) = service.wait_for_trials(1)
    path = f"trials/{name_of(trial)}"
    wait_until(lambda: "printed" in service.get(f"{path}/log", tailLines=1))
    service.post(f"{path}/kill")
    service.wait()
    assert service.figure("trimpot_metric_points_total") < 3_000_000
    assert "before all of its output had been read" in service.get(path)["status"]["attempts"][0]["message"]
