"""Preparation steps under the shim. The step is a checkout, by a `git` that the test can hold up or fail."""

import os
import signal

import pytest

from harness import condition, state, wait_until
from runner_conformance import grid, local_runner, outcomes, shim_of
from workers import name_of

GIT = """#!/bin/sh
case " $* " in *" clone "*) ;; *) exit ;; esac
for folder; do :; done
echo >>clones
echo "loss=`ls "$folder" | wc -l`" >"$folder/found"
echo ready
until [ -e verdict ]; do sleep 0.02; done
exit `cat verdict`
"""
JOB = {
    "Type": "ALIYUN::PAIDLC::Job",
    "Properties": {
        "DisplayName": "steps",
        "WorkspaceId": "1",
        "JobType": "PyTorchJob",
        "UserCommand": "cat found",  # how many files the checkout found in its folder
        "CodeSource": {"CodeSourceId": "code"},
        "JobSpecs": [{"Type": "Worker", "PodCount": 1, "Image": "none", "EcsSpec": "any", "UseSpotInstance": False}],
    },
}


@pytest.fixture
def runner(start_service, trimpot):
    trimpot.write("bin/git", GIT).chmod(0o755)
    config = {"paiDlc": {"codeSources": {"code": {"url": "/repository"}}}}
    return local_runner(start_service(config=config, env={"PATH": f"{trimpot.folder}/bin:{os.environ['PATH']}"}))


def conclude(folder, exit_code):
    (folder / "verdict.new").write_text(str(exit_code))
    (folder / "verdict.new").rename(folder / "verdict")


def clones(folder):
    return len((folder / "clones").read_text())


def wait_for_one_to_wait(runner):
    """Returns the two running trials: the one that does the step, and the one that waits for it."""
    trials = runner.service.wait_for_trials(2)

    def log(trial):
        return runner.service.request("GET", f"trials/{name_of(trial)}/log").text

    expected = ["ready\n", "trimpot: waiting for another trial to finish the step checkout\n"]
    wait_until(lambda: sorted(map(log, trials)) == expected, lambda: list(map(log, trials)))
    return sorted(trials, key=log)


def test_parallel_and_later_trials_share_one_run_of_a_step(runner, tmp_path):
    runner.create("", trialTemplate={"trialSpec": JOB}, **grid(3, parallel=2))
    wait_for_one_to_wait(runner)
    conclude(tmp_path, 0)
    runner.service.wait()
    assert list(map(runner.values, runner.service.trials())) == [[0]] * 3
    assert clones(tmp_path) == 1


@pytest.mark.parametrize(("victim", "runs"), [(0, 2), (1, 1)], ids=["worker", "waiter"])
def test_a_trial_can_be_killed_during_a_step_and_the_other_goes_on(runner, tmp_path, victim, runs):
    runner.create("", trialTemplate={"trialSpec": JOB}, **grid(2, parallel=2))
    trials = wait_for_one_to_wait(runner)
    runner.service.post(f"trials/{name_of(trials.pop(victim))}/kill")
    runner.service.wait_for_trials(1, "Killed")
    conclude(tmp_path, 0)
    runner.service.wait()
    assert runner.values(trials[0]) == [0]
    assert clones(tmp_path) == runs


def test_a_step_that_a_crash_cut_short_starts_again_from_nothing(runner, tmp_path):
    runner.create("", trialTemplate={"trialSpec": JOB})
    runner.wait_until_ready()
    os.kill(shim_of(runner), signal.SIGKILL)
    wait_until(lambda: clones(tmp_path) == 2, "a second checkout")
    conclude(tmp_path, 0)
    trial = runner.finished_trial()
    assert outcomes(trial) == ["Disrupted", "Succeeded"]
    assert runner.values(trial) == [0]


def test_a_failed_step_fails_the_trial_and_is_not_cached(runner, tmp_path):
    conclude(tmp_path, 5)
    runner.create("", trialTemplate={"trialSpec": JOB}, **grid(2, parallel=1))
    runner.service.wait()
    for trial in runner.service.trials():
        assert state(trial) == "Failed"
        assert "the preparation step checkout exited with code 5" in condition(trial)["message"]
    assert clones(tmp_path) == 2
