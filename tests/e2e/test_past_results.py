"""Imports with ids and adoption, warm starts across spaces, and where attempts came from."""

import json
import socket
import subprocess

from harness import algorithm, condition, manifest, parameter, require, state, wait_until
from workers import ask, edit, evaluate, external, name_of, points, tell

X = parameter("x", min=0, max=1)
Y = parameter("y", min=0, max=1)


def past(x, **rest):
    return {"parameters": {"x": x}, "metrics": {"loss": x}, **rest}


def send(service, *trials, **options):
    return service.post("experiments/demo/import", {"trials": list(trials), **options})


def test_a_repeated_id_is_skipped(service):
    service.create(external())
    assert send(service, past(0.1, id="a"), past(0.2, id=7), past(0.3, id="a"), past(0.4)) == {
        "imported": 3,
        "skipped": 1,
    }
    service.restart()
    assert send(service, past(0.1, id="a"), past(0.2, id="7"), past(0.4)) == {"imported": 1, "skipped": 2}
    assert service.experiment()["status"]["trialsImported"] == 4 and service.trials() == []


def test_adopted_trials_are_listed_and_optimal_but_outside_the_budget(service):
    service.create(external(maxTrialCount=2, maxFailedTrialCount=1, parameters=[X, {**Y, "default": "0.5"}]))
    curve = [{"metrics": {"loss": 0.9}, "step": 1}, {"metrics": {"loss": 0.5}, "step": 2}]
    times = {"startTime": "2026-01-01T10:00:00Z", "completionTime": "2026-01-01T11:00:00Z"}
    crashed = {"parameters": {"x": 0.9}, "state": "Failed"}
    send(service, past(0.001, id="old", points=curve, attributes={"note": 1}, **times), crashed, adopt=True)
    evaluate(service, 2)
    status = service.wait()["status"]
    adopted, failed = service.trials()[:2]
    assert (status["trials"], status["trialsImported"]) == (2, 2) and state(failed) == "Failed"
    assert status["currentOptimalTrial"]["bestTrialName"] == name_of(adopted)
    assert adopted["metadata"]["labels"]["trimpot/imported"] == "true"
    assert adopted["status"].items() >= {"importId": "old", "attributes": {"note": 1}, **times}.items()
    assert [point["value"] for point in points(service, adopted)] == [0.9, 0.5, 0.001]
    rows = service.get("experiments/demo/export", format="json")
    assert len(rows) == 4 and (rows[0]["param.x"], rows[0]["param.y"]) == (0.001, 0.5)
    assert name_of(adopted) in service.cli("get", "demo").stdout
    service.cli("invalidate", name_of(adopted))
    assert service.experiment()["status"]["currentOptimalTrial"]["bestTrialName"] != name_of(adopted)
    service.cli("delete", "demo")


def test_an_adopted_trial_can_reach_the_goal(service):
    service.create(external(objective={"type": "minimize", "objectiveMetricName": "loss", "goal": 0.2}))
    send(service, past(0.1), adopt=True)
    assert condition(service.wait())["reason"] == "ExperimentGoalReached"


def test_a_warm_start_says_what_it_used(service, trimpot):
    service.create(external(name="old", initialTrials=[{"x": x} for x in (0.1, 0.2, 0.9, 0.3)]))
    trials = evaluate(service, 4, name="old")
    service.post(f"trials/{name_of(trials[3])}/invalidate", {})
    ask(service, name="old")

    def start(name, *parameters):
        document = external(name=name, parameters=list(parameters), warmStart={"experiments": ["old"]})
        notes = service.cli("apply", trimpot.write("m.yaml", document)).stderr
        (report,) = service.experiment(name)["status"]["warmStart"]
        return notes, report["used"], {entry["reason"]: entry["trials"] for entry in report["unused"]}

    notes, used, unused = start("lacking", X, Y)
    assert used == 0 and sum(unused.values()) == 5
    assert "0 of 5 trials" in notes and "y, which has no default" in notes
    notes, used, unused = start("defaulted", parameter("x", min=0, max=0.5), {**Y, "default": "0"})
    assert used == 2 and unused["their x is outside this space"] == 1 and "2 of 5 trials" in notes


def test_a_warm_start_can_be_added_and_removed(service):
    service.create(external(name="old"))
    evaluate(service, 3, name="old")
    service.create(external(algorithm=algorithm("auto")))
    assert service.request("PATCH", "experiments/demo", {"spec": {"warmStart": {"experiments": ["no"]}}}).status == 422
    edit(service, warmStart={"experiments": ["old"]})
    wait_until(lambda: service.experiment()["status"].get("trialsImported") == 3)
    evaluate(service, 1)
    edit(service, warmStart=None)
    assert not {"trialsImported", "warmStart"} & service.experiment()["status"].keys()
    evaluate(service, 1)


def test_an_attempt_records_its_host_and_commit(trimpot):
    def git(*arguments):
        command = [require("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, cwd=work, check=True, capture_output=True, text=True).stdout.strip()

    def run(budget):
        document = manifest(script="echo loss=${trialParameters.x}", maxTrialCount=budget)
        trimpot("run", trimpot.write("work/sub/m.yaml", document))

    work = trimpot.write("work/train.sh", "true").parent
    run(1)
    git("init")
    git("add", "train.sh")
    git("commit", "-m", "first")
    run(2)
    trimpot.write("work/train.sh", "false")
    run(3)
    commit, host = git("rev-parse", "HEAD"), socket.gethostname()
    rows = json.loads(trimpot("export", "demo", "-o", "json").stdout)
    expected = [(host, None, None), (host, commit, False), (host, commit, True)]
    assert [(row["host"], row["commit"], row["dirty"]) for row in rows] == expected
    table = trimpot("get", "trials", "demo", "-o", "wide").stdout
    assert host in table and f"{commit[:12]}-dirty" in table


def test_a_running_attempt_and_an_outside_worker_show_theirs(service, gate):
    service.create(gate.manifest(name="local"))
    (trial,) = service.wait_for_trials(1, name="local")
    wait_until(lambda: service.get(f"trials/{name_of(trial)}")["status"]["attempts"][0].get("host"))
    service.create(external())
    source = {"host": "gpu-7", "git": {"commit": "a" * 40, "dirty": True}}
    (trial,) = service.post("experiments/demo/ask", source)["items"]
    assert tell(service, trial, loss=1)["status"]["attempts"][0].items() >= source.items()
