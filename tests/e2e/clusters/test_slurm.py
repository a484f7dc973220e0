"""The Slurm runner against a real Slurm. Run it with scripts/test-slurm."""

import contextlib
import os
import shutil
import signal
import tempfile
import time

import pytest
from container_engines import Registry, apptainer
from slurm_cluster import SlurmCluster

from harness import condition, manifest, parameter, state, wait_until
from runner_conformance import (
    UNTIL_STOPPED,
    PlanConformance,
    RunnerConformance,
    RunnerUnderTest,
    X,
    grid,
    indexed_job,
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

    def start(wrappers=None, env=None, **settings):
        for program, script in (wrappers or {}).items():
            trimpot.write(f"bin/{program}", f"#!/bin/sh\nreal={shutil.which(program)}\n{script}\n").chmod(0o755)
        env = {**slurm.env, **(env or {}), "PATH": f"{trimpot.folder}/bin:{os.environ['PATH']}"}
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
    runner.create("echo loss=1", annotations={"trimpot/slurm-partition": "none; true"})
    runner.wait_for_message("invalid partition specified: none; true")


def test_a_point_that_asks_for_more_than_a_node_has_fails(runner):
    limits = {"resources": {"limits": {"memory": X}}}
    trial = runner.run("echo loss=1", limits, parameters=[parameter("x", "categorical", list=["64Gi"])])
    assert state(trial) == "Failed" and "Memory specification" in condition(trial)["message"]


def test_a_drained_partition_holds_up_only_its_own_trials(runner, slurm):
    slurm("scontrol", "update", "PartitionName=urgent", "State=DRAIN")
    try:
        runner.create("echo loss=1", annotations={"trimpot/slurm-partition": "urgent"}, **grid(3, parallel=3))
        runner.wait_for_message("inactive or drain")
        assert state(runner.service.run(manifest("other", runner="slurm", maxTrialCount=1))) == "Succeeded"
    finally:
        slurm("scontrol", "update", "PartitionName=urgent", "State=UP")
    runner.service.wait()
    assert list(map(outcomes, runner.service.trials())) == [["Succeeded"]] * 3


def test_refusals_that_pass_are_waited_out(start_runner, trimpot):
    """These take an accounting database, a newer Slurm or minutes to provoke, so a wrapper says them in turn."""
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    refusals = [f"AssocGrpSubmitJobsLimit: {policy}", f"QOSGrpSubmitJobsLimit: {policy}"]
    refusals += ["Unable to create job record, try again", "Rate limit exceeded, please retry momentarily"]
    refusals += ["Communication connection failure", "Unexpected missing socket error"]
    left = trimpot.write("refusals", "".join(f"sbatch: error: {line}\n" for line in refusals))
    runner = start_runner(
        {"sbatch": '[ -s refusals ] || exec "$real" "$@"; head -1 refusals; sed -i 1d refusals; exit 1'}
    )
    assert outcomes(runner.run("echo loss=1")) == ["Succeeded"]
    assert left.read_text() == ""


def test_one_replica_is_not_taken_for_a_task_of_srun(runner):
    trial = runner.run("echo $SLURM_NTASKS,$SLURM_PROCID,$SLURM_CPUS_PER_TASK", {"resources": {"limits": {"cpu": 2}}})
    assert runner.log(trial) == ",,2\n"


@pytest.mark.parametrize("variable", ["SLURM_CLUSTERS", "SBATCH_CLUSTERS"])
def test_all_commands_go_to_the_cluster_that_the_environment_names(start_runner, tmp_path, variable):
    """Naming a cluster takes an accounting database, so the wrappers note the name and pass the command on."""
    note = 'echo "${0##*/} $SLURM_CLUSTERS$SBATCH_CLUSTERS" >>asked; unset SLURM_CLUSTERS; exec "$real" "$@"'
    runner = start_runner(dict.fromkeys(["sbatch", "squeue", "scancel"], note), env={variable: "far,near"})
    runner.create("echo loss=1", annotations=HOLD)
    runner.wait_for_message("JobHeldUser")
    runner.service.delete("experiments/demo")
    runner.assert_nothing_is_left()
    asked = (tmp_path / "asked").read_text().splitlines()
    assert set(asked) == {"sbatch far", "squeue far", "scancel far"} and asked.count("sbatch far") == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"options": ["--mem-per-cpu=20M"]}, "MinMemoryCPU=20M"),
        ({"env": {"SBATCH_MEM_PER_CPU": "20M"}}, "MinMemoryNode=100M"),
        ({"options": ["--gpus=2"]}, "TresPerJob=gres:gpu:2"),
    ],
)
def test_a_sites_way_of_asking_does_not_clash_with_ours(start_runner, slurm, settings, expected):
    runner = start_runner(**settings)
    runner.create("true", {"resources": {"limits": {"memory": "100Mi", "nvidia.com/gpu": 1}}}, annotations=HOLD)
    runner.wait_for_message("JobHeldUser")
    assert expected in slurm("scontrol", "show", "job", *slurm.jobs()).split()


@pytest.mark.parametrize(
    ("site", "own", "expected"),
    [
        ("--gres=gpu:1,scratch:5", "--gpus=2", ["--gpus=2", "--gres=scratch:5"]),
        ("--gres=scratch:5", "--gres=gpu:a:1,gpu:b:1", ["--gres=scratch:5,gpu:a:1,gpu:b:1"]),
        ("--gres=scratch:5,gpumem:9", "--gres=scratch:7", ["--gres=gpu:1,gpumem:9,scratch:7"]),
        ("--gres=scratch:5", "--gres=none", ["--gres=none"]),
        ("--gres=none", "--gres=gpu:2", ["--gres=gpu:2"]),
    ],
)
def test_each_generic_resource_is_replaced_only_by_its_own_kind(start_runner, tmp_path, site, own, expected):
    """This cluster has no resource but GPUs, so the wrapper notes the options and refuses."""
    runner = start_runner(
        {"sbatch": 'printf "%s\\n" "$@" >asked; echo "sbatch: error: Invalid" >&2; exit 1'}, options=[site]
    )
    runner.create("true", {"resources": {"limits": {"nvidia.com/gpu": 1}}}, annotations={"trimpot/slurm-options": own})
    asked = tmp_path / "asked"
    wait_until(lambda: asked.exists() and "--parsable" in asked.read_text(), "a submission")
    assert [option for option in asked.read_text().split() if option.startswith("--g")] == expected


def test_a_forgotten_job_that_ran_out_of_memory_is_known_by_its_output(start_runner, slurm, tmp_path):
    """This cluster has no cgroups, so the test kills the shim and writes what slurmstepd would."""
    runner = start_runner({"squeue": '[ -e forgotten ] || exec "$real" "$@"'})
    runner.create(UNTIL_STOPPED)
    runner.wait_until_ready()
    runner.service.kill()
    slurm("scancel", "--batch", "--signal=KILL", *slurm.jobs())
    runner.assert_nothing_is_left()
    [output], [record] = tmp_path.rglob("slurm.out"), tmp_path.rglob("record")
    output.write_text("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n")
    record.write_text("start 1\n")
    (tmp_path / "forgotten").touch()
    runner.service.start()
    assert "ran out of memory" in condition(runner.finished_trial())["message"]


def test_replicas_run_in_an_image_that_apptainer_pulls_once(start_runner, tmp_path):
    with Registry(tmp_path) as registry, apptainer(tmp_path, registry) as engine:
        image = registry.publish("model", {"opt/train": "echo loss=$WORLD_SIZE $FROM_IMAGE"})
        runner = start_runner(env=engine.env, containers=engine.settings())
        template = replicated("PyTorchJob", {"Master": (1, "/opt/train"), "Worker": (1, "/opt/train")}, image)
        runner.create("", trialTemplate={**template, "container": True}, **grid(2, parallel=2))
        runner.service.wait()
        assert [runner.log(trial) for trial in runner.service.trials()] == ["loss=2 yes\n"] * 2
        assert len(registry.downloads) == 1
        registry.shutdown()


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


def test_a_limit_on_running_time_leaves_out_the_queue(runner, slurm):
    """A pod's own deadline is lowered as PAI-DLC's JobMaxRunningTimeMinutes is, and can be shorter than a minute."""
    template = indexed_job("echo loss=1", 1)
    template["trialSpec"]["spec"]["template"]["spec"]["activeDeadlineSeconds"] = 2
    runner.create("", trialTemplate=template, annotations={"trimpot/slurm-options": "--begin=now+3"})
    assert state(runner.finished_trial()) == "Succeeded"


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
    runner.create("echo loss=1")
    runner.wait_for_message("the nodes must see it, and trialsFolder")
    runner.wait_for_message("/unseen/trimpot-shim")
