"""The Slurm runner against a real Slurm. Run it with scripts/test-slurm."""

import contextlib
import os
import shutil
import signal
import tempfile
import time

import pytest
from slurm_cluster import SlurmCluster

from harness import condition, state, wait_until
from runner_conformance import (
    UNTIL_STOPPED,
    PlanConformance,
    RunnerConformance,
    RunnerUnderTest,
    grid,
    outcomes,
    replicated,
)
from workers import name_of

POLL_SECONDS = 0.2
SECOND_TIME_LUCKY = f'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=1; else touch tried; {UNTIL_STOPPED}; fi'
HOLD = {"trimpot/slurm-options": "--hold"}


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(SlurmCluster(folder)) as slurm:
        yield slurm.start()


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster.clear()


@pytest.fixture
def start_runner(slurm, start_service, trimpot):
    """start_runner(wrappers={program: script}, **configuration). In a wrapper, $real is Slurm's own program."""

    def start(wrappers=None, **settings):
        for program, script in (wrappers or {}).items():
            trimpot.write(f"bin/{program}", f"#!/bin/sh\nreal={shutil.which(program)}\n{script}\n").chmod(0o755)
        env = {**slurm.env, "PATH": f"{trimpot.folder}/bin:{os.environ['PATH']}"}
        config = {"trialsFolder": "shared 100%j", "slurm": {"pollSeconds": POLL_SECONDS, **settings}}
        return RunnerUnderTest("slurm", start_service(config=config, env=env), slurm.jobs)

    return start


@pytest.fixture
def runner(start_runner):
    return start_runner()


class TestSlurm(RunnerConformance, PlanConformance):
    pass


def wait_until_forgotten(slurm, job):
    def forgotten():
        slurm("scontrol", "reconfigure")  # which purges old jobs, as Slurm otherwise does once a minute
        return job not in slurm.jobs("--states=all")

    wait_until(forgotten, f"Slurm to forget job {job}", timeout=90)


def test_two_replicas_span_two_nodes_in_one_job(runner, slurm):
    script = "echo $SLURMD_NODENAME $SLURM_JOB_ID $MASTER_ADDR; echo ready; sleep 600"
    runner.create("", trialTemplate=replicated("PyTorchJob", {"Master": (1, script), "Worker": (1, script)}))
    [trial] = runner.wait_until_ready()
    [job] = slurm.jobs()
    runner.wait_for_output(trial, "ready", replica="worker-0")
    assert runner.log(trial).split()[:3] == ["node1", job, "127.0.0.2"]
    assert runner.log(trial, replica="worker-0").split()[:3] == ["node2", job, "127.0.0.2"]


def test_more_replicas_than_nodes(runner):
    replicas = {"Master": (1, "echo loss=$WORLD_SIZE"), "Worker": (4, "true")}
    assert runner.values(runner.run("", trialTemplate=replicated("PyTorchJob", replicas))) == [5]


def test_replicas_on_one_node_get_gpus_of_their_own(runner):
    script = "echo gpu $CUDA_VISIBLE_DEVICES; echo loss=1"
    done = '"$TRIMPOT_TRIAL_DIR/done"'
    master, worker = f"{script}; until [ -e {done} ]; do sleep 0.05; done", f"{script}; touch {done}"
    template = replicated("PyTorchJob", {"Master": (1, master), "Worker": (1, worker)})
    for replica in template["trialSpec"]["spec"]["pytorchReplicaSpecs"].values():
        limits = {"nvidia.com/gpu": 1, "cpu": 2, "memory": "100Mi"}
        replica["template"]["spec"]["containers"][0]["resources"] = {"limits": limits}
    trial = runner.run("", trialTemplate=template, annotations={"trimpot/slurm-options": "--nodes=1"})
    assert {runner.log(trial, replica=name).splitlines()[0] for name in ("master-0", "worker-0")} == {"gpu 0", "gpu 1"}


def test_resources_and_settings_become_options(start_runner, slurm):
    runner = start_runner(partition="normal", account="lab", time="20", options=["--comment=a b", "--nice=5"])
    runner.create(
        f"echo gpus $CUDA_VISIBLE_DEVICES; {UNTIL_STOPPED}",
        {"resources": {"limits": {"cpu": "1500m", "memory": "1Gi", "nvidia.com/gpu": 2}}},
        annotations={"trimpot/slurm-partition": "urgent", "trimpot/slurm-options": "--nice=7  --nodelist=node2"},
    )
    [trial] = runner.wait_until_ready()
    job = slurm("scontrol", "--oneliner", "show", "job", *slurm.jobs())
    for expected in ["Partition=urgent", "Account=lab", "TimeLimit=00:20:00", "Comment=a b", "Nice=7", "Requeue=0"]:
        assert f" {expected} " in job
    for expected in ["NodeList=node2", "CPUs/Task=2", "MinMemoryNode=1G"]:
        assert f" {expected} " in job
    assert "gpus 0,1\n" in runner.log(trial)


def test_a_refused_submission_says_why(runner):
    trial = runner.run("echo loss=1", annotations={"trimpot/slurm-partition": "none; true"})
    assert state(trial) == "Failed"
    assert "invalid partition specified: none; true" in condition(trial)["message"]


def test_a_pending_job_says_why_and_can_be_killed(runner):
    runner.create("echo loss=1", annotations=HOLD)
    runner.wait_for_message("is pending: JobHeldUser")
    [trial] = runner.service.trials()
    runner.service.post(f"trials/{name_of(trial)}/kill")
    assert state(runner.finished_trial()) == "Killed"
    runner.assert_nothing_is_left()


def test_the_deadline_ends_a_pending_job(runner):
    trial = runner.run("echo loss=1", {"activeDeadlineSeconds": 1}, annotations=HOLD)
    assert "DeadlineExceeded" in str(condition(trial))
    runner.assert_nothing_is_left()


def test_one_query_per_interval_serves_all_trials(start_runner, tmp_path):
    runner = start_runner({"squeue": 'echo >>queries; exec "$real" "$@"'})
    began = time.monotonic()
    runner.create("echo loss=1", annotations=HOLD, **grid(30, parallel=30))
    wait_until(lambda: str(runner.service.trials()).count("JobHeldUser") >= 30, "30 held jobs")
    assert 1 <= len((tmp_path / "queries").read_text()) <= (time.monotonic() - began) / POLL_SECONDS + 1


@pytest.mark.parametrize("sbatch_dies_too", [False, True])
def test_a_crash_during_sbatch_submits_no_second_job(start_runner, slurm, tmp_path, sbatch_dies_too):
    pause = "echo $$ >>calls; until [ -e go ]; do sleep 0.05; done"
    wrapper = f'"$real" "$@" >/dev/null; {pause}' if sbatch_dies_too else f'{pause}; exec "$real" "$@"'
    runner = start_runner({"sbatch": wrapper, "squeue": '"$real" "$@"; echo >>queries'})
    runner.create("echo loss=1")
    calls, queries = tmp_path / "calls", tmp_path / "queries"
    wait_until(lambda: calls.exists() and calls.read_text(), "sbatch to be called")
    runner.service.kill()
    if sbatch_dies_too:
        os.kill(int(calls.read_text()), signal.SIGKILL)
    runner.service.start()
    if not sbatch_dies_too:
        wait_until(lambda: queries.exists() and len(queries.read_text()) >= 3, "polls that find no job")
    (tmp_path / "go").touch()
    trial = runner.finished_trial()
    runner.assert_nothing_is_left()
    assert outcomes(trial) == ["Succeeded"]
    assert len(calls.read_text().split()) == 1
    assert sum(name.startswith(name_of(trial)) for name in slurm.completed()) == 1


def test_jobs_that_slurm_has_forgotten_get_their_right_results(runner, slurm, tmp_path):
    script = "echo ready; until [ -e go ]; do sleep 0.05; done; echo loss=1; exit `expr ${trialParameters.x} - 1`"
    runner.create(script, **grid(4, parallel=4))
    trials = runner.wait_until_ready(4)
    runner.service.kill()
    jobs = {name.partition(".")[0]: job for job, name in map(str.split, slurm("squeue", "-ho", "%i %j").splitlines())}
    by_x = sorted(trials, key=lambda trial: trial["spec"]["parameterAssignments"][0]["value"])
    cancelled, timed_out = (jobs[name_of(trial)] for trial in by_x[2:])
    slurm("scancel", cancelled)
    slurm("scontrol", "update", f"JobId={timed_out}", "EndTime=now+2")
    wait_until(lambda: len(slurm.jobs()) == 2, "the time limit")
    (tmp_path / "go").touch()
    for job in jobs.values():
        wait_until_forgotten(slurm, job)
    runner.service.start()
    runner.service.wait()
    ends = [condition(runner.service.get(f"trials/{name_of(trial)}")) for trial in by_x]
    assert [end["type"] for end in ends] == ["Succeeded", "Failed", "Failed", "Failed"]
    assert "exited with code 1" in ends[1]["message"]
    assert "cancelled outside Trimpot" in ends[2]["message"]
    assert "reached its Slurm time limit" in ends[3]["message"]


def test_a_job_cancelled_by_hand_fails_even_if_its_program_exits_cleanly(runner, slurm):
    runner.create("trap 'exit 0' TERM; echo loss=1; echo ready; sleep 600 & wait")
    runner.wait_until_ready()
    slurm("scancel", *slurm.jobs())
    assert "cancelled outside Trimpot" in condition(runner.finished_trial())["message"]


def test_an_exit_that_the_shim_saw_before_slurms_signal_is_no_result(runner, slurm, tmp_path):
    runner.create(f"echo loss=1; {UNTIL_STOPPED}")
    runner.wait_until_ready()
    runner.service.kill()
    slurm("scancel", *slurm.jobs())
    runner.assert_nothing_is_left()
    # Which of the two comes first is up to the kernel, so the record is given the order that misleads.
    [record] = tmp_path.rglob("record")
    record.write_text("start 1\nreplica -1\ncode 0\nend 2\nmessage \noutcome succeeded\n")
    runner.service.start()
    assert "cancelled outside Trimpot" in condition(runner.finished_trial())["message"]


@pytest.mark.parametrize("spread", [False, True])
def test_preemption_retries_the_point(runner, slurm, spread):
    replicas = {"Master": (1, SECOND_TIME_LUCKY), "Worker": (int(spread), "sleep 600")}
    runner.create(SECOND_TIME_LUCKY, **({"trialTemplate": replicated("PyTorchJob", replicas)} if spread else {}))
    runner.wait_until_ready()
    slurm("sbatch", "--partition=urgent", "--nodes=2", "--ntasks=8", "--output=/dev/null", "--wrap=true")
    trial = runner.finished_trial()
    assert outcomes(trial) == ["Disrupted", "Succeeded"]
    assert "preempted" in trial["status"]["attempts"][0]["message"]


def test_node_failure_retries_the_point(runner, slurm):
    runner.create(SECOND_TIME_LUCKY)
    runner.wait_until_ready()
    node = slurm("squeue", "--noheader", "--format=%N").strip()
    slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    try:
        trial = runner.finished_trial()
    finally:
        slurm("scontrol", "update", f"NodeName={node}", "State=RESUME")
        slurm.wait_until_idle()
    assert outcomes(trial) == ["Disrupted", "Succeeded"]
    assert "node of the Slurm job failed" in trial["status"]["attempts"][0]["message"]


def test_trials_wait_for_a_controller_that_is_down(runner, slurm):
    slurm.stop_daemon("slurmctld")
    try:
        runner.create("echo loss=1")
        runner.wait_for_message("Unable to contact slurm controller")
    finally:
        slurm.start_controller()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]


def test_a_job_that_cannot_start_the_shim_says_what_must_be_shared(start_runner):
    runner = start_runner({"sbatch": """sed 's|/trimpot-shim|/unseen/trimpot-shim|' | "$real" "$@" """})
    message = condition(runner.run("echo loss=1"))["message"]
    assert "the nodes must see it, and trialsFolder" in message
    assert "/unseen/trimpot-shim" in message
