"""Steering a running experiment, and sharing one machine between several."""

import json

import pytest

from harness import assignments, condition, manifest, observed, state, wait_until
from workers import ask, edit, evaluate, external, name_of, tell


def waiting_messages(service, count, about, name="demo"):
    def found():
        messages = [condition(trial)["message"] for trial in service.trials(name) if state(trial) == "Created"]
        return len([message for message in messages if about in message]) == count

    wait_until(found, lambda: list(map(condition, service.trials(name))))


def test_suspending_lets_trials_finish_and_starts_none(service, gate):
    service.create(gate.manifest())
    gate.wait(1)
    assert condition(edit(service, suspend=True))["reason"] == "ExperimentSuspended"
    gate.open()
    service.wait_for_trials(1, "Succeeded")
    assert service.restart().experiment()["status"]["trials"] == 1
    edit(service, suspend=False)
    assert service.wait()["status"]["trialsSucceeded"] == 3


def test_interrupted_trials_run_again_in_the_same_folder_at_no_cost(service, gate):
    script = f'echo x >> "$TRIMPOT_TRIAL_DIR/runs"\n{gate.script}echo loss=$(wc -l < "$TRIMPOT_TRIAL_DIR/runs")'
    service.create(manifest(script=script, maxTrialCount=2, parallelTrialCount=2, maxFailedTrialCount=1))
    names = gate.wait(2)
    assert service.post("experiments/demo/interrupt")["spec"]["suspend"] is True
    waiting_messages(service, 2, "Interrupted")
    gate.open()
    service.restart(kill=True)
    edit(service, suspend=False)
    assert sorted(service.wait()["status"]["succeededTrialList"]) == sorted(names)
    for trial in service.trials():
        assert observed(trial)["loss"]["latest"] == "2"
        assert [attempt["outcome"] for attempt in trial["status"]["attempts"]] == ["Stopped", "Succeeded"]


def test_a_trial_that_is_still_being_interrupted_when_the_experiment_ends_is_not_left_pending(service, gate):
    script = f"trap 'touch {gate.folder}/term-$TRIMPOT_TRIAL' TERM\n{gate.script}"
    service.create(manifest(script=script, parallelTrialCount=2))
    stubborn, killed = gate.wait(2)
    service.post("experiments/demo/interrupt")
    wait_until(lambda: len(list(gate.folder.glob("term-*"))) == 2)
    gate.open(killed)
    wait_until(lambda: state(service.get(f"trials/{killed}")) != "Running")
    service.post(f"trials/{killed}/kill")
    assert state(edit(service, maxTrialCount=1)) == "Succeeded"
    gate.open(stubborn)
    assert service.wait()["status"]["trialsKilled"] == 2


def test_a_killed_trial_counts_and_can_be_retried(service, gate):
    service.create(gate.manifest(maxTrialCount=1))
    (name,) = gate.wait(1)
    service.post(f"trials/{name}/kill")
    assert service.wait()["status"]["killedTrialList"] == [name]
    assert "maxTrialCount" in service.post(f"trials/{name}/retry")["message"]
    gate.open()
    edit(service, maxTrialCount=2)
    service.wait()
    killed, retried = service.trials()
    assert (state(killed), state(retried), assignments(retried)) == ("Killed", "Succeeded", assignments(killed))


def test_a_retry_with_a_key_takes_effect_once(service):
    service.create(external())
    (trial,) = evaluate(service, 1)
    for _ in range(2):
        service.post(f"trials/{name_of(trial)}/retry", headers={"Idempotency-Key": "once"})
    assert [assignments(new) == assignments(trial) for new in ask(service, 2)] == [True, False]


def test_initial_trials_run_first_also_when_added_later(service):
    service.create(external(initialTrials=[{"x": 0.25}, {"x": "0.5"}]))
    first = [assignments(trial)["x"] for trial in evaluate(service, 3)]
    edit(service, initialTrials=[{"x": 0.25}, {"x": "0.5"}, {"x": 0.75}])
    service.restart()
    later = [assignments(trial)["x"] for trial in evaluate(service, 2)]
    assert (first[:2], later[0], len({*first, *later})) == (["0.25", "0.5"], "0.75", 5)


def test_the_deadline_ends_the_experiment_and_raising_it_restarts(service, gate):
    experiment = service.run(gate.manifest(activeDeadlineSeconds=1))
    assert (state(experiment), condition(experiment)["reason"]) == ("Succeeded", "ExperimentDeadlineReached")
    gate.open()
    edit(service, activeDeadlineSeconds=3600)
    assert condition(service.wait())["reason"] == "ExperimentMaxTrialsReached"


def test_the_deadline_also_stops_trials_that_outlast_another_ending(service):
    service.create(external(maxFailedTrialCount=1))
    tell(service, ask(service, 2)[0], failed="broken")
    edit(service, activeDeadlineSeconds=1)
    experiment = service.wait()
    assert (state(experiment), experiment["status"]["trialsKilled"]) == ("Failed", 1)


def test_an_edit_keeps_the_ending_while_its_reason_holds(service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "goal": 0}
    service.create(external(maxFailedTrialCount=1, objective=objective))
    first, second = ask(service, 2)
    tell(service, first, failed="broken")
    tell(service, second, loss=0)
    assert state(service.patch("experiments/demo", {"metadata": {"labels": {"seen": "yes"}}})) == "Failed"
    assert condition(edit(service, maxFailedTrialCount=2))["reason"] == "ExperimentGoalReached"


def test_lowering_the_counts_deletes_nothing(service):
    service.create(external(parallelTrialCount=4))
    trials = ask(service, 4)
    edit(service, parallelTrialCount=1)
    tell(service, trials[0], loss=3)
    assert ask(service) == []
    assert state(edit(service, maxTrialCount=1)) == "Succeeded"
    for trial in trials[1:]:
        tell(service, trial, loss=1)
    assert service.experiment()["status"]["trialsSucceeded"] == 4


def test_pending_trials_beyond_a_lowered_budget_do_not_start(service, gate):
    service.create(gate.manifest(parallelTrialCount=3))
    service.create(external(name="outside"))
    gate.wait(3)
    ask(service, 3, "outside")
    for name in ("demo", "outside"):
        service.post(f"experiments/{name}/interrupt")
        service.wait_for_trials(3, "Created", name)
        edit(service, name, suspend=False, maxTrialCount=1)
    assert len(ask(service, 3, "outside")) == 1
    waiting_messages(service, 2, "maxTrialCount")
    gate.open()
    status = service.wait()["status"]
    assert (status["trialsSucceeded"], status["trialsKilled"], len(gate.starts())) == (1, 2, 4)


def test_raising_the_parallelism_starts_trials(service, gate):
    service.create(gate.manifest())
    gate.wait(1)
    edit(service, parallelTrialCount=3)
    assert len(service.wait_for_trials(3)) == 3


def test_a_pending_trial_says_when_it_waits_for_a_resume(start_service, gate):
    service = start_service(config={"maxRunningTrials": 1})
    service.create(gate.manifest(parallelTrialCount=3))
    for suspend, about in [(False, "maxRunningTrials"), (True, "resumed"), (False, "maxRunningTrials")]:
        edit(service, suspend=suspend)
        waiting_messages(service, 2, about)


def test_the_machine_is_shared_fairly(start_service, gate):
    service = start_service(config={"maxRunningTrials": 4})
    service.create(gate.manifest(name="early", maxTrialCount=50, parallelTrialCount=8))
    early = gate.wait(4)
    service.create(gate.manifest(name="late", maxTrialCount=50, parallelTrialCount=8))
    waiting_messages(service, 8, "maxRunningTrials", "late")
    assert "maxRunningTrials" in condition(service.experiment("late"))["message"]
    for started, name in enumerate(early, start=5):
        gate.open(name)
        gate.wait(started)
    assert sorted(name.split("-")[0] for name in gate.wait(8)[4:]) == ["early", "early", "late", "late"]


def on_gpus(gate, amount, before="", **spec):
    command = ["sh", "-c", f"{before}\n{gate.script}echo loss=1"]
    return manifest(trialTemplate={"command": command, "resources": {"limits": {"nvidia.com/gpu": amount}}}, **spec)


def test_no_gpu_is_held_twice_even_across_restarts(start_service, gate):
    service = start_service(config={"gpus": ["3", "GPU-b"]})
    # Every process of the trial holds the lock, so a second holder of the id fails.
    lock = f"exec 9> {gate.folder}/lock-$CUDA_VISIBLE_DEVICES; flock -n 9 || exit 1; (setsid sleep 600 &)"
    service.create(on_gpus(gate, 1, lock, maxTrialCount=6, parallelTrialCount=6))
    for finished in range(5):
        names = gate.wait(finished + 2)
        service.restart(kill=True)
        waiting_messages(service, 4 - finished, "free GPU")
        gate.open(names[finished])
    gate.open()
    assert service.wait()["status"]["trialsSucceeded"] == len(gate.starts()) == 6
    assert {gpu for _, gpu in gate.starts()} == {"3", "GPU-b"}


def test_fractions_share_a_gpu_and_a_large_request_is_not_starved(start_service, gate):
    service = start_service(env={"CUDA_VISIBLE_DEVICES": "4,5"})
    service.create(on_gpus(gate, "0.5", name="half", maxTrialCount=20, parallelTrialCount=4))
    halves = gate.wait(4)
    assert sorted(gpu for _, gpu in gate.starts()) == ["4", "4", "5", "5"]
    service.create(on_gpus(gate, 2, name="both", maxTrialCount=1))
    waiting_messages(service, 1, "free GPU", "both")
    for name in halves:
        gate.open(name)
    assert gate.wait(5)[4].startswith("both") and gate.starts()[4][1] == "4,5"


def test_gpus_come_from_nvidia_smi_and_too_large_a_request_fails_at_once(start_service, trimpot, gate):
    trimpot.write("bin/nvidia-smi", "#!/bin/sh\nprintf 'GPU %s: T4 (UUID: GPU-%s)\\n' 0 a 1 b 2 c").chmod(0o755)
    trimpot.env.pop("CUDA_VISIBLE_DEVICES", None)
    service = start_service(env={"PATH": f"{trimpot.folder}/bin:{trimpot.env['PATH']}"})
    service.run(on_gpus(gate, 4, maxTrialCount=1))
    (trial,) = service.trials()
    assert (
        state(trial) == "Failed" and "asks for 4 nvidia.com/gpu, but the service has 3" in condition(trial)["message"]
    )


@pytest.mark.parametrize(("kept", "expected"), [(None, ["0.1", "0.2", "0.3", "0.4"]), (2, ["0.1", "0.2"])])
def test_only_the_best_trials_keep_their_files(start_service, kept, expected):
    service = start_service(config={"keepBestTrials": kept} if kept else None)
    script = 'printf ${trialParameters.x} > "$TRIMPOT_TRIAL_DIR/model"; echo loss=${trialParameters.x}'
    service.run(manifest(script=script, maxTrialCount=4, initialTrials=[{"x": x} for x in (0.3, 0.1, 0.4, 0.2)]))
    service.restart()  # stopping waits for removals
    assert sorted(path.read_text() for path in service.data.glob("trials/**/model")) == expected
    assert all("loss=" in service.get(f"trials/{name_of(trial)}/log") for trial in service.trials())


def test_a_trial_waits_for_its_secret_which_is_never_shown(service):
    reference = {"secretKeyRef": {"name": "keys", "key": "api"}}
    command = ["sh", "-c", 'printf %s "$KEY" > "$TRIMPOT_TRIAL_DIR/seen"; echo loss=1']
    service.create(manifest(trialTemplate={"command": command, "env": [{"name": "KEY", "valueFrom": reference}]}))
    waiting_messages(service, 1, "keys")
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"api": "hunter2 é"}}
    shown = [
        service.create(secret),
        service.wait(),
        service.trials(),
        service.get("/api/v1/namespaces/default/secrets"),
    ]
    assert {path.read_text() for path in service.data.glob("trials/**/seen")} == {"hunter2 é"}
    assert not any(form in json.dumps(shown) + service.log for form in ("hunter2", "aHVudGVy"))


@pytest.mark.parametrize("next_attempt", ["resumed", "retried", "retried after a restart without it"])
def test_an_attempt_gets_the_secret_as_it_is_when_it_starts(service, gate, next_attempt):
    path = "/api/v1/namespaces/default/secrets/keys"
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    service.create(secret | {"stringData": {"KEY": "old"}})
    command = ["sh", "-c", gate.script + '[ "$KEY" = new ] && echo loss=1']
    env = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "KEY"}}}]
    service.create(manifest(maxTrialCount=1, trialTemplate={"command": command, "env": env, "backoffLimit": 1}))
    gate.wait(1)
    service.delete(path)
    if "restart" in next_attempt:
        service.restart()
        gate.open()
        waiting_messages(service, 1, "keys")
    service.create(secret | {"stringData": {"KEY": "new"}})
    if next_attempt == "resumed":
        service.post("experiments/demo/interrupt")
        service.wait_for_trials(1, "Created")
        edit(service, suspend=False)
    gate.open()
    assert service.wait()["status"].get("trialsSucceeded") == 1
    assert len(gate.starts()) == 2
