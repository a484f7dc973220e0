"""The local runner and its shim, with real processes."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import BINARY, assignments, condition, manifest, state, wait_until
from runner_conformance import (
    UNTIL_STOPPED,
    PlanConformance,
    RunnerConformance,
    X,
    grid,
    indexed_job,
    local_runner,
    outcomes,
    shim_of,
)
from workers import name_of

# Leaves processes in a new session, twice forked, and with no environment to know them by.
DETACH = "setsid sleep 600 & echo $! >>pids; (env -i setsid sleep 600 >/dev/null 2>&1 & echo $! >>pids)"


@pytest.fixture
def runner(service):
    return local_runner(service)


class TestLocal(RunnerConformance, PlanConformance):
    pass


def test_every_runner_is_put_through_the_conformance_suite(trimpot):
    refusal = trimpot("validate", trimpot.write("m.yaml", manifest(runner="?")), status=2).stderr
    for name in set(re.search("use one of: (.*)", refusal)[1].split(", ")) - {"external"}:
        tests = "".join(path.read_text() for path in Path(__file__).parent.rglob(f"test_{name.replace('-', '_')}*.py"))
        assert re.search(r"^class Test\w+\(RunnerConformance", tests, re.MULTILINE), name


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def survivors(folder):
    pids = (folder / "pids").read_text().split()
    assert pids
    return list(filter(is_alive, pids))


def job(containers, **pod):
    """A trialTemplate. `containers` maps names to scripts, the primary one first; so does `initContainers`."""

    def listed(scripts):
        return [{"name": name, "image": "none", "command": ["sh", "-c", script]} for name, script in scripts.items()]

    pod = {**pod, "containers": listed(containers), "initContainers": listed(pod.get("initContainers", {}))}
    spec = {"template": {"spec": {"restartPolicy": "Never", **pod}}}
    return {
        "primaryContainerName": next(iter(containers)),
        "trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": spec},
    }


def test_arguments_variables_and_working_folder(runner, tmp_path):
    (tmp_path / "my work/sub").mkdir(parents=True)
    template = {
        "command": ["sh", "-c", 'printf "[%s]" "$0" "$@" "$B" "$PWD" "`pwd`"; echo loss=1', "$(B)", "$(NONE)", "", "*"],
        "env": [{"name": "A", "value": "a b"}, {"name": "B", "value": "$(A)!"}],
        "workingDir": "sub",
    }
    trial = runner.run("", template, annotations={"trimpot/directory": str(tmp_path / "my work")})
    folder = tmp_path / "my work/sub"
    assert runner.log(trial) == f"[a b!][$(NONE)][][*][a b!][{folder}][{folder}]loss=1\n"


def test_init_containers_run_in_order_before_the_containers(runner):
    scripts = {"first": "sleep 0.05; echo loss=3 >order", "second": "echo loss=2 >>order"}
    trial = runner.run("", trialTemplate=job({"main": "cat order"}, initContainers=scripts))
    assert runner.values(trial) == [3, 2]


def test_a_failing_init_container_is_named_and_nothing_follows_it(runner, tmp_path):
    trial = runner.run("", trialTemplate=job({"main": "touch ran"}, initContainers={"fetch": "echo 404; exit 2"}))
    assert "the init container fetch exited with code 2; its log ends:\n404" in condition(trial)["message"]
    assert not (tmp_path / "ran").exists()


def test_metrics_of_a_failed_attempt_do_not_count(runner):
    script = 'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=5; else touch tried; echo loss=1; exit 1; fi'
    trial = runner.run(script, {"backoffLimit": 1})
    assert outcomes(trial) == ["Failed", "Succeeded"]
    assert runner.values(trial) == [5]


def test_a_trial_starts_with_default_signals_and_only_three_descriptors(runner):
    trial = runner.run("exec cat /proc/self/status")
    status = dict(line.split(":\t", 1) for line in runner.log(trial).splitlines() if ":\t" in line)
    assert int(status["SigBlk"], 16) == 0
    assert int(status["SigIgn"], 16) & 0x7FFFFFFF == 0  # glibc keeps the next two signals for itself
    runner.service.delete("experiments/demo")
    assert runner.log(runner.run("ls /proc/self/fd")).split() == ["0", "1", "2", "3"]  # the last is ls's own


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["python", "x.py"], "the program python was not found (did you mean python3?); PATH is {folder}/bin"),
        (["plain.sh"], "the program plain.sh was not found (did you mean ./plain.sh?)"),
        (["./plain.sh"], "cannot run ./plain.sh in {folder}: Permission denied"),
        (["./windows.sh"], "has the file Windows line ends?"),
        (["/bin/sh", "-c", "kill -SEGV $$"], "killed by signal 11 (Segmentation fault)"),
    ],
)
def test_a_failure_names_its_cause(runner, trimpot, command, message):
    trimpot.write("bin/python3", "#!/bin/sh\n").chmod(0o755)
    trimpot.write("plain.sh", "#!/bin/sh\n")
    trimpot.write("windows.sh", "#!/bin/sh\r\necho\r\n").chmod(0o755)
    trial = runner.run("", {"command": command}, annotations={"trimpot/path": f"{trimpot.folder}/bin"})
    assert state(trial) == "Failed"
    assert message.format(folder=trimpot.folder) in condition(trial)["message"]


def test_a_missing_working_folder_is_named(runner):
    runner.create("true", {"workingDir": "/no/such/folder"})
    runner.wait_for_message("cannot enter the working folder /no/such/folder")


def test_a_process_that_keeps_printing_does_not_hold_up_the_end(runner):
    trial = runner.run("echo loss=1; (trap '' TERM; while echo more; do sleep 0.01; done) &")
    assert state(trial) == "Succeeded"
    runner.assert_nothing_is_left()


def test_no_descendant_survives_a_finished_trial(runner, tmp_path):
    assert state(runner.run(f"{DETACH}; echo loss=1")) == "Succeeded"
    assert survivors(tmp_path) == []


def test_term_is_followed_by_kill_after_the_grace(runner, tmp_path):
    script = f"trap '' TERM; {DETACH}; trap 'echo got TERM' TERM; echo ready; while :; do sleep 1 & wait; done"
    runner.create("", trialTemplate=job({"main": script}, terminationGracePeriodSeconds=1))
    [trial] = runner.wait_until_ready()
    asked = time.monotonic()
    runner.service.post(f"trials/{name_of(trial)}/kill")
    assert state(runner.finished_trial()) == "Killed"
    assert time.monotonic() - asked >= 1
    assert runner.log(trial).count("got TERM") == 1
    assert survivors(tmp_path) == []


def test_the_deadline_holds_while_the_service_is_down(runner):
    runner.create(UNTIL_STOPPED, {"activeDeadlineSeconds": 1})
    # On a slow machine, the second may be over before the trial is seen running.
    wait_until(lambda: {"Running", "Failed"} & set(map(state, runner.service.trials())), "the trial to start")
    runner.service.kill()
    runner.assert_nothing_is_left()
    runner.service.start()
    assert "DeadlineExceeded" in str(condition(runner.finished_trial()))


def test_ctrl_c_at_the_services_terminal_does_not_reach_trials(runner, tmp_path):
    runner.create("echo ready; until [ -e go ]; do sleep 0.02; done; echo loss=1")
    runner.wait_until_ready()
    os.killpg(runner.service.process.pid, signal.SIGINT)
    runner.service.process.wait()
    (tmp_path / "go").touch()
    runner.service.start()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]


@pytest.mark.parametrize(
    ("how", "service_is_up"), [(signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGTERM, True)]
)
def test_a_killed_shim_leaves_nothing_and_costs_nothing(runner, tmp_path, how, service_is_up):
    second = "for pid in `cat pids`; do grep -sv ') Z' /proc/$pid/stat; done; echo loss=1"
    runner.create(f"if [ -e pids ]; then {second}; else {DETACH}; {UNTIL_STOPPED}; fi")
    runner.wait_until_ready()
    if not service_is_up:
        runner.service.kill()
    os.kill(shim_of(runner), how)
    if not service_is_up:
        runner.service.start()
    trial = runner.finished_trial()
    assert outcomes(trial) == ["Disrupted", "Succeeded"]
    assert runner.log(trial) == "loss=1\n"  # so they had gone before the next attempt began


@pytest.mark.parametrize("record", ["start 1\n", "start 1\nreplica -1\ncode 0\nend 2\nmessage \noutcome succ"])
def test_a_power_cut_disrupts_the_attempt_and_spares_other_processes(runner, record):
    runner.create("if [ -e tried ]; then echo loss=1; else touch tried; echo ready; exec sleep 600; fi")
    runner.wait_until_ready()
    runner.service.kill()
    os.kill(shim_of(runner), signal.SIGKILL)
    runner.assert_nothing_is_left()
    [path] = runner.service.data.rglob("record")
    path.write_text(record)
    # No pid is stored, so none can be mistaken. This has the record open, as a backup might.
    with path.open() as file, subprocess.Popen(["sleep", "600"], stdin=file) as bystander:
        runner.service.start()
        trial = runner.finished_trial()
        spared = bystander.poll() is None
        bystander.kill()
    assert outcomes(trial) == ["Disrupted", "Succeeded"]
    assert spared


def test_no_attempt_runs_twice_however_often_the_service_is_killed(runner, tmp_path):
    runner.create(f"echo {X} >>runs; echo loss={X}", **grid(120, parallel=6))
    pauses = random.Random(1)
    for _ in range(8):
        time.sleep(pauses.uniform(0, 0.02))  # chooses the moment; waits for nothing
        runner.service.restart(kill=True)
    runner.service.wait()
    assert sorted(map(int, (tmp_path / "runs").read_text().split())) == list(range(1, 121))
    for trial in runner.service.trials():
        assert outcomes(trial) == ["Succeeded"]
        assert runner.values(trial) == [int(assignments(trial)["x"])]


def test_secrets_reach_only_the_environment(start_service):
    runner = local_runner(start_service(env={"TRIMPOT_TOKEN": "token-of-the-owner"}))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"key": "open sesame"}}
    runner.service.create(secret)
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}}
    runner.create(f'echo "$KEY" | tr a-z A-Z; {UNTIL_STOPPED}', {"env": [variable]})
    [trial] = runner.wait_until_ready()
    assert "OPEN SESAME" in runner.log(trial)
    for pid, line in runner.leftovers().items():
        assert "sesame" not in line
        assert b"token-of-the-owner" not in Path(f"/proc/{pid}/environ").read_bytes()
    [record] = runner.service.data.rglob("record")
    assert [path for path in record.parent.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()] == []


def test_each_trial_sees_only_its_gpu(start_service, tmp_path):
    runner = local_runner(start_service(config={"gpus": [3, 5]}))
    runner.create(
        f"echo loss=$CUDA_VISIBLE_DEVICES; touch {X}; until [ -e 1 ] && [ -e 2 ]; do sleep 0.02; done",
        {"resources": {"limits": {"nvidia.com/gpu": 1}}},
        **grid(2, parallel=2),
    )
    runner.service.wait()
    assert sorted(map(runner.values, runner.service.trials())) == [[3], [5]]


def test_a_missing_shim_is_named(monkeypatch, start_service, tmp_path):
    monkeypatch.setattr("harness.BINARY", shutil.copy(BINARY, tmp_path))
    runner = local_runner(start_service())
    runner.create("echo loss=1")
    runner.wait_for_message(f"cannot run {tmp_path}/trimpot-shim")


@pytest.mark.parametrize("command", [["no-such-program"], ["sh", "/opt/no/train.sh"], ["sh", "-c", "no-such-program"]])
def test_a_program_that_may_be_in_the_jobs_image_points_to_the_setting(runner, command):
    runner.create("", {"command": command, "image": "team/model:1"})
    runner.wait_for_message("The job names the image team/model:1: to run in that, set spec.trialTemplate.container")


def test_a_service_in_a_slurm_job_does_not_pass_on_its_place_among_the_tasks(start_service):
    runner = local_runner(start_service(env={"SLURM_NTASKS": "1", "SLURM_PROCID": "0", "SLURM_JOB_ID": "7"}))
    assert runner.log(runner.run("echo $SLURM_NTASKS,$SLURM_PROCID,$SLURM_JOB_ID")) == ",,7\n"


def test_primary_pod_labels_choose_one_pod(runner):
    labels = {"primaryPodLabels": {"batch.kubernetes.io/job-completion-index": "1"}}
    assert runner.values(runner.run("", trialTemplate=indexed_job("echo loss=$JOB_COMPLETION_INDEX", 3) | labels)) == [
        1
    ]


@pytest.mark.parametrize("script", [UNTIL_STOPPED, "exec sleep 600"], ids=["printing", "silent"])
def test_a_pods_own_deadline_holds(runner, script):
    runner.create("", trialTemplate=job({"main": script}, activeDeadlineSeconds=1))
    assert "DeadlineExceeded" in str(condition(runner.finished_trial()))


NVIDIA_SMI = """#!/bin/sh
[ "$*" = -L ] || exit 2
echo 'GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d5ba0d6-d33d-2b2c-524d-9e3d8d2b8a77)
  MIG 3g.20gb     Device  0: (UUID: MIG-c6d4f1ef-42e4-5de3-91c7-45d71c87eb3f)
  MIG 3g.20gb     Device  1: (UUID: MIG-cba663e8-9bed-5b25-b243-5985ef7c9beb)
GPU 1: Quadro P400 (UUID: GPU-0a7f3c11-6b1e-47c2-8d55-2f0c9e4b7a10)'
"""


@pytest.mark.parametrize(
    ("config", "expected"), [(None, ["GPU-0a7f", "MIG-c6d4", "MIG-cba6"]), ({"gpus": [1, 7]}, ["7", "GPU-0a7f"])]
)
def test_gpus_are_handed_out_by_uuid(start_service, trimpot, config, expected):
    trimpot.write("bin/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    trimpot.env.pop("CUDA_VISIBLE_DEVICES", None)
    runner = local_runner(start_service(config=config, env={"PATH": f"{trimpot.folder}/bin:{os.environ['PATH']}"}))
    limits = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    runner.create(f"echo $CUDA_VISIBLE_DEVICES; {UNTIL_STOPPED}", limits, **grid(4, parallel=4))
    runner.wait_for_message(f"of the service's {len(expected)}")
    assert sorted(runner.log(trial).split()[0][:8] for trial in runner.wait_until_ready(len(expected))) == expected
