"""A trial's attempts: hand-outs, reports that name them, and starts that fail through no fault of the point."""

import shutil
import sqlite3
import time

import pytest

from harness import assignments, condition, manifest, parameter, state, wait_until
from jobs import SHELL_JOB_TYPE, commit, racetrack
from workers import ask, edit, external, name_of, points, tell

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def send(service, trial, route, **body):
    return service.request("POST", f"trials/{name_of(trial)}/{route}", body)


def fresh(service, trial):
    return service.get(f"trials/{name_of(trial)}")


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def hand_out_again(service):
    edit(service, suspend=False)
    return service.post("experiments/demo/ask", {"worker": "second"})["items"][0]


@pytest.mark.parametrize("restart", [False, True])
def test_reports_for_an_attempt_that_is_over_change_nothing(service, restart):
    service.create(external())
    (first,) = service.post("experiments/demo/ask", {"worker": "first"})["items"]
    service.post("experiments/demo/interrupt")
    second = hand_out_again(service)
    assert (name_of(second), first["status"]["attempt"], second["status"]["attempt"]) == (name_of(first), 1, 2)
    if restart:
        service.restart(kill=True)
    assert send(service, first, "metrics", metrics={"loss": 9}, attempt=1).json == {"stop": True}
    for late in ({"metrics": {"loss": 9}}, {"failed": "x"}, {"lost": "x"}):
        assert send(service, first, "tell", attempt=1, **late).status == 409
    assert "no attempt 3" in send(service, first, "tell", attempt=3, failed="x").text
    assert fresh(service, second) == second
    assert send(service, second, "metrics", metrics={"loss": 2}, attempt=2).json == {"stop": False}
    status = send(service, second, "tell", metrics={"loss": 1}, attempt=2).json["status"]
    assert status["values"] == {"loss": 1}
    assert [(a["worker"], a["outcome"]) for a in status["attempts"]] == [("first", "Stopped"), ("second", "Succeeded")]
    assert send(service, first, "metrics", metrics={"loss": 0}, attempt=1).json == {"stop": True}
    assert send(service, first, "tell", metrics={"loss": 1}, attempt=1).status == 409


@pytest.mark.parametrize("late", [{"loss": 9}, {}, None])
def test_a_stopped_worker_that_names_no_attempt_does_not_give_the_result(service, late):
    service.create(external())
    (trial,) = ask(service)
    service.post("experiments/demo/interrupt")
    assert send(service, trial, "metrics", metrics={"loss": 9}).json == {"stop": True}
    hand_out_again(service)
    if late is not None:
        assert state(tell(service, trial, **late)) == "Running"
    assert tell(service, trial, loss=1)["status"]["values"] == {"loss": 1}


def test_a_hand_out_with_its_own_lease_comes_back_at_no_cost(service):
    service.create(external(maxTrialCount=1, maxFailedTrialCount=1))
    (silent,) = service.post("experiments/demo/ask", {"worker": "w", "leaseSeconds": 1})["items"]
    (given_back,) = wait_until(lambda: ask(service))
    assert state(send(service, given_back, "tell", lost="Ctrl-C", attempt=2).json) == "Created"
    assert send(service, given_back, "tell", metrics={"loss": 0}, attempt=2).status == 409
    (last,) = ask(service)
    attempts = tell(service, last, loss=1)["status"]["attempts"]
    assert name_of(silent) == name_of(last) and silent["spec"]["seed"] == last["spec"]["seed"]
    assert [attempt["outcome"] for attempt in attempts] == ["Disrupted", "Disrupted", "Succeeded"]
    assert "worker w was silent" in attempts[0]["message"] and attempts[1]["message"] == "Ctrl-C"
    assert state(service.experiment()) == "Succeeded"


def test_a_tell_ends_the_curve_and_keeps_its_attributes(service):
    service.create(external())
    (trial,) = ask(service)
    send(service, trial, "metrics", metrics={"loss": 2}, step=100)
    assert "attributes" in send(service, trial, "tell", metrics={}, attributes={"a": "x" * 70_000}).text
    attributes = {"fold": [1, None], "note": "=1+1"}
    send(service, trial, "tell", metrics={"loss": 1}, attributes=attributes)
    assert [point["step"] for point in points(service, trial)] == [100, 100]
    assert fresh(service, trial)["status"]["attributes"] == attributes
    assert service.get("experiments/demo/export", format="json")[0]["attributes"] == attributes


def test_each_trial_has_a_seed_of_its_own(service):
    script = 'echo "$TRIMPOT_SEED ${trialSpec.Seed} $TRIMPOT_ATTEMPT"; echo loss=1'
    service.run(manifest(script=script, maxTrialCount=4, parallelTrialCount=4))
    seeds = {name_of(trial): trial["spec"]["seed"] for trial in service.trials()}
    assert len(set(seeds.values())) == 4 and all(0 <= seed < 2**31 for seed in seeds.values())
    for name, seed in seeds.items():
        assert service.get(f"trials/{name}/log").startswith(f"{seed} {seed} 1\n")


def wait_for_obstacle(service, text):
    wait_until(lambda: text in condition(service.experiment())["message"], lambda: condition(service.experiment()))


def assert_nothing_was_lost(service, count):
    status = service.wait()["status"]
    assert (status["trials"], status["trialsSucceeded"]) == (count, count)
    assert {len(trial["status"]["attempts"]) for trial in service.trials()} == {1}


JOB = """
apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none, command: [sh, -c, "echo loss=${trialParameters.x}"]}]
"""


@pytest.mark.parametrize(
    ("right", "typo", "cause"),
    [
        ("trialParameters.x", "trialParameters.y", "cannot be rendered"),
        ("]}]", "]}", "cannot be rendered"),
        ("kind: Job", "kind: Jbo", "cannot run it"),
        ("[sh,", "[shh,", "shh was not found"),
    ],
)
def test_a_typo_in_a_template_makes_the_experiment_wait_until_it_is_mended(service, right, typo, cause):
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "t"}, "data": {"job": JOB}}
    service.create(config_map)
    template = {"configMap": {"configMapName": "t", "templatePath": "job"}, "primaryContainerName": "main"}
    service.create(manifest(trialTemplate=template, maxTrialCount=6, parallelTrialCount=2, suspend=True))
    service.delete(f"{CONFIG_MAPS}/t")
    edit(service, suspend=False)
    service.create(config_map | {"data": {"job": JOB.replace(right, typo)}})
    wait_for_obstacle(service, cause)
    service.restart(kill=True)
    wait_for_obstacle(service, cause)
    service.patch(f"{CONFIG_MAPS}/t", {"data": {"job": JOB}})
    assert_nothing_was_lost(service, 6)


@pytest.mark.parametrize("missing", ["folder", "program"])
def test_an_experiment_waits_while_its_folder_or_program_is_gone(service, trimpot, missing):
    def install():
        trimpot.write("work/train", "#!/bin/sh\necho loss=1\n").chmod(0o755)

    install()
    folder = trimpot.folder / "work"
    service.run(manifest(trialTemplate={"command": ["./train"], "workingDir": str(folder)}, maxTrialCount=1))
    shutil.rmtree(folder) if missing == "folder" else (folder / "train").unlink()
    edit(service, maxTrialCount=5, parallelTrialCount=2)
    wait_for_obstacle(service, str(folder))
    install()
    assert_nothing_was_lost(service, 5)


def test_a_point_that_breaks_the_job_fails_alone(service):
    programs = parameter("program", "categorical", list=["echo", "no-such-program", "printf"])
    template = {"command": ["${trialParameters.program}", "loss=1"]}
    status = service.run(manifest(parameters=[programs], trialTemplate=template))["status"]
    assert (status["trialsSucceeded"], status["trialsFailed"]) == (2, 1)


def test_a_run_of_instant_failures_is_slowed_down_until_a_trial_succeeds(service, trimpot):
    mended = trimpot.folder / "mended"
    script = f"test -e {mended} && echo loss=1"
    service.create(manifest(script=script, maxTrialCount=None, maxFailedTrialCount=1000))
    wait_for_obstacle(service, "all failed at once")
    mended.touch()
    service.wait_for_trials(10, "Succeeded")
    assert service.experiment()["status"]["trialsFailed"] < 40


@pytest.mark.parametrize("ending", ["by itself", "killed"])
def test_a_job_is_adopted_though_the_configuration_can_no_longer_run_it(start_service, gate, tmp_path, ending):
    service = start_service(config=SHELL_JOB_TYPE)
    commit(tmp_path / "code", {"README": ""})
    job = racetrack(tmp_path / "code", jobtype="shell:1", runtime_env={"SCRIPT": f"{gate.script}echo loss=1"})
    service.create(manifest(trialTemplate={"trialSpec": job}, maxTrialCount=1))
    (name,) = gate.wait(1)
    service.config = None
    service.restart(kill=True)
    gate.open() if ending == "by itself" else service.post(f"trials/{name}/kill")
    service.wait()
    assert state(service.trials()[0]) == ("Succeeded" if ending == "by itself" else "Killed")
    wait_until(lambda: list(service.sandbox.processes()) == [service.process.pid], service.sandbox.processes)


def test_a_trial_that_ends_while_the_service_is_down_keeps_its_end(service, gate):
    service.create(gate.manifest(maxTrialCount=1))
    gate.wait(1)
    service.kill()
    gate.open()
    wait_until(lambda: not service.sandbox.processes())
    ended = now()
    wait_until(lambda: now() > ended)
    service.start().wait()
    status = service.trials()[0]["status"]
    assert status["completionTime"] == status["attempts"][0]["completionTime"] <= ended


def test_expired_receipts_go_when_the_service_starts(service):
    service.create(external())
    old, new = ({"headers": {"Idempotency-Key": key}} for key in ("old", "new"))
    asked = [assignments(ask(service, **key)[0]) for key in (old, new)]
    service.stop()
    with sqlite3.connect(service.data / "trimpot.db") as database:
        database.execute("UPDATE receipts SET time = 1 WHERE key LIKE '%old'")
    database.close()
    service.start()
    wait_until(lambda: assignments(ask(service, **old)[0]) != asked[0])
    assert assignments(ask(service, **new)[0]) == asked[1]
