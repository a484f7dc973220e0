"""`trimpot run`."""

import json
import re
import signal
import stat

import pytest

from harness import algorithm, assignments, condition, manifest, parameter, state, wait_until
from terminal import Terminal

# A trial that notes its start, and ends once the test lets it.
GATED = """echo $TRIMPOT_TRIAL >> starts; until [ -e open ]; do sleep 0.02; done
echo $TRIMPOT_TRIAL >> ends; echo loss=${trialParameters.x}"""


def noted(trimpot, name):
    path = trimpot.folder / name
    return path.read_text().split() if path.exists() else []


def wait_for_starts(trimpot, count):
    wait_until(lambda: len(noted(trimpot, "starts")) >= count, f"{count} trials to start")


def open_gate(trimpot):
    (trimpot.folder / "open").touch()


def stored(trimpot, *what):
    return json.loads(trimpot("get", *what, "-o", "json").stdout)


@pytest.fixture
def gated(trimpot):
    return trimpot.write("gated.yaml", manifest(script=GATED, maxTrialCount=4, parallelTrialCount=2))


def test_the_best_trial_goes_to_stdout_and_plain_progress_to_stderr(trimpot):
    done = trimpot("run", trimpot.write("m.yaml", manifest()))
    best = stored(trimpot, "demo")["status"]["currentOptimalTrial"]
    x = best["parameterAssignments"][0]["value"]
    assert done.stdout == f"Best trial: {best['bestTrialName']}\n  loss = {x}\nParameters:\n  x = {x}\n"
    assert re.findall(r"^\[(\d)/3\] demo-\S+ +loss=", done.stderr, re.M) == ["1", "2", "3"]
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    assert "\x1b" not in done.stderr
    assert stat.S_IMODE((trimpot.folder / ".trimpot").stat().st_mode) == 0o700
    assert trimpot.processes() == {}


def test_json_output_is_the_final_experiment(trimpot):
    result = json.loads(trimpot("run", "-", "-o", "json", input=json.dumps(manifest())).stdout)
    assert state(result) == "Succeeded"
    assert len(result["status"]["succeededTrialList"]) == 3


def test_trials_run_in_the_manifests_folder_with_the_callers_path(trimpot, service):
    trimpot.write("tools/score", "#!/bin/sh\necho loss=$(cat value)\n").chmod(0o755)
    trimpot.write("pröject one/value", "0.25")
    path = trimpot.write("pröject one/m.yaml", manifest(maxTrialCount=1, trialTemplate={"command": ["score"]}))
    done = service.cli("run", path, env={"PATH": f"{trimpot.folder}/tools:{trimpot.env['PATH']}"})
    assert "loss = 0.25" in done.stdout
    assert not (trimpot.folder / ".trimpot").exists()


def test_bare_values_keep_their_spelling(trimpot):
    text = json.dumps(
        manifest(
            script="echo loss=1", algorithm=algorithm("grid"), parameters=[parameter("c", "categorical", list="LIST")]
        )
    )
    trimpot("run", trimpot.write("m.yaml", "---\n" + text.replace('"LIST"', '[0.10, True, "a\\x7f\\x85 é😀"]')))
    values = {trial["spec"]["parameterAssignments"][0]["value"] for trial in stored(trimpot, "trials")["items"]}
    assert values == {"0.10", "True", "a\x7f\x85 é😀"}


@pytest.mark.parametrize(
    ("script", "why"), [("echo out of cheese; exit 3", "out of cheese"), ("echo loss=nan", "no best trial")]
)
def test_an_experiment_without_a_result_exits_1(trimpot, script, why):
    done = trimpot("run", trimpot.write("m.yaml", manifest(script=script, maxTrialCount=1)), status=1)
    assert done.stdout == ""
    assert why in done.stderr


def test_a_bad_manifest_exits_2_with_lines_and_leaves_nothing(trimpot):
    path = trimpot.write("m.yaml", manifest(maxTrialCont=3, parallelTrialCount=-1))
    line = 1 + [("maxTrialCont" in text) for text in path.read_text().splitlines()].index(True)
    faults = trimpot("run", "m.yaml", status=2).stderr
    assert f"m.yaml:{line}: spec.maxTrialCont: " in faults
    assert "spec.parallelTrialCount" in faults
    assert not (trimpot.folder / ".trimpot").exists()


def test_an_unused_image_is_mentioned_once(trimpot):
    template = {"command": ["echo", "loss=1"], "image": "python:3"}
    done = trimpot("run", trimpot.write("m.yaml", manifest(trialTemplate=template)))
    assert len([line for line in done.stderr.splitlines() if "image" in line]) == 1


def test_running_again_prints_continues_refuses_or_replaces(trimpot):
    open_gate(trimpot)
    first = trimpot("run", trimpot.write("m.yaml", manifest(script=GATED)))
    moved = trimpot.write("elsewhere/m.yaml", manifest(script=GATED))
    again = trimpot("run", moved, env={"PATH": f"/opt/other:{trimpot.env['PATH']}"})
    assert again.stdout == first.stdout
    assert "[3/3]" not in again.stderr

    raised = trimpot("run", trimpot.write("m.yaml", manifest(script=GATED, maxTrialCount=5)))
    assert re.findall(r"^\[(\d)/5\]", raised.stderr, re.M) == ["4", "5"]
    assert len(noted(trimpot, "starts")) == 5

    wider = manifest(script=GATED, parameters=[parameter("x", min=0, max=77)])
    refusal = trimpot("run", trimpot.write("m.yaml", wider), status=2).stderr
    assert re.search(r"m.yaml:\d+: spec.parameters\[0\].feasibleSpace.max: .*77", refusal)
    assert "--replace" in refusal
    assert stored(trimpot, "demo")["status"]["trials"] == 5

    trimpot("run", "m.yaml", "--replace")
    assert stored(trimpot, "demo")["status"]["trials"] == 3


def test_replace_keeps_the_experiment_if_the_new_manifest_is_bad(trimpot, service):
    service.run(manifest(maxTrialCount=1))
    service.cli(
        "run", trimpot.write("m.yaml", manifest(parameters=[parameter("x", min=2, max=1)])), "--replace", status=2
    )
    assert service.experiment()["status"]["trials"] == 1


def test_a_files_experiments_run_in_turn_after_its_config_maps(trimpot):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"loss": "0.5"}}
    loss = {"name": "LOSS", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "loss"}}}
    template = {"command": ["sh", "-c", "echo loss=$LOSS"], "env": [loss]}
    documents = [manifest(name, maxTrialCount=1, trialTemplate=template) for name in "ab"]
    done = trimpot("run", trimpot.write("m.yaml", *documents, settings))
    assert re.findall(r"Best trial: (\w)-\S+\n  loss = 0.5", done.stdout) == ["a", "b"]


def test_one_ctrl_c_lets_running_trials_finish(trimpot, gated):
    with Terminal(trimpot, "run", gated) as terminal:
        wait_for_starts(trimpot, 2)
        terminal.expect(r"0/4 trials.*\n +running .*\n +running ")
        terminal.press_ctrl_c()
        terminal.expect("Ctrl-C again")
        wait_until(lambda: stored(trimpot, "demo")["spec"].get("suspend"))
        open_gate(trimpot)
        assert terminal.finish() == 1
        assert re.search(r"\[2/4\] [^\n]*\nBest trial: (?s:.*)same command", terminal.screen)
        assert "/4 trials" not in terminal.screen  # the panel is gone
    assert sorted(noted(trimpot, "ends")) == sorted(noted(trimpot, "starts"))
    assert len(noted(trimpot, "ends")) == 2
    assert trimpot.processes() == {}

    trimpot("run", gated)
    assert stored(trimpot, "demo")["status"]["trialsSucceeded"] == 4
    assert len(set(noted(trimpot, "starts"))) == len(noted(trimpot, "starts")) == 4


@pytest.mark.parametrize("how", ["ctrl-c twice", "SIGTERM"])
def test_stopped_trials_run_again_at_no_cost(trimpot, gated, how):
    with Terminal(trimpot, "run", gated) as terminal:
        wait_for_starts(trimpot, 2)
        if how == "SIGTERM":
            terminal.process.terminate()
        else:
            terminal.press_ctrl_c()
            terminal.expect("Ctrl-C again")
            terminal.press_ctrl_c()
        assert terminal.finish() == 1
    stopped = noted(trimpot, "starts")
    wait_until(lambda: not trimpot.processes(), trimpot.processes)
    assert condition(stored(trimpot, "demo"))["reason"] == "ExperimentSuspended"

    open_gate(trimpot)
    with Terminal(trimpot, "run", gated) as terminal:
        assert terminal.finish() == 0
    status = stored(trimpot, "demo")["status"]
    assert status["trials"] == status["trialsSucceeded"] == 4
    assert sorted(noted(trimpot, "ends")) == sorted(status["succeededTrialList"])
    assert set(stopped) < set(status["succeededTrialList"])


def test_trials_outlive_a_closed_terminal_and_are_adopted(trimpot, gated):
    with Terminal(trimpot, "run", gated) as terminal:
        wait_for_starts(trimpot, 2)
        terminal.hang_up()
        assert terminal.finish() < 0
    open_gate(trimpot)
    trimpot("run", gated)
    assert len(noted(trimpot, "starts")) == len(noted(trimpot, "ends")) == 4


@pytest.mark.parametrize(("end", "by_url"), [("stop", False), ("kill", True)])
def test_run_goes_on_by_itself_when_the_service_exits(trimpot, service, gated, end, by_url):
    run = trimpot.spawn("run", gated, "--data", service.data, env=service.client_env if by_url else {})
    wait_for_starts(trimpot, 2)
    assert state(service.experiment()) == "Running"
    getattr(service, end)()
    open_gate(trimpot)
    _, progress = run.communicate()
    assert run.returncode == 0, progress
    assert "built-in service" in progress
    assert re.findall(r"^\[(\d)/4\]", progress, re.M) == ["1", "2", "3", "4"]
    assert len(noted(trimpot, "starts")) == 4


def test_run_waits_for_a_service_elsewhere_to_come_back(trimpot, service, gated):
    run = trimpot.spawn("run", gated, env=service.client_env)
    wait_for_starts(trimpot, 2)
    service.restart(kill=True)
    open_gate(trimpot)
    _, progress = run.communicate()
    assert run.returncode == 0, progress
    assert service.experiment()["status"]["trialsSucceeded"] == 4


def test_run_ends_when_its_experiment_is_deleted(trimpot, gated):
    run = trimpot.spawn("run", gated)
    wait_for_starts(trimpot, 2)
    trimpot("delete", "demo")
    assert "was deleted" in run.communicate()[1]
    assert run.returncode == 1
    wait_until(lambda: not trimpot.processes(), trimpot.processes)


def test_a_built_in_service_leaves_other_experiments_alone(trimpot, service):
    service.create(manifest("other", script=f"cd {trimpot.folder}; {GATED}"))
    wait_for_starts(trimpot, 1)
    service.stop()
    open_gate(trimpot)
    trimpot("run", trimpot.write("m.yaml", manifest()), "--data", service.data)
    assert len(noted(trimpot, "starts")) == 1


def test_a_trial_left_behind_can_be_killed_and_retried_with_no_service(trimpot):
    path = trimpot.write("m.yaml", manifest(script=GATED))
    run = trimpot.spawn("run", path)
    wait_for_starts(trimpot, 1)
    run.kill()
    run.wait()
    trimpot("kill", *noted(trimpot, "starts"))
    trimpot("retry", *noted(trimpot, "starts"))
    assert [state(trial) for trial in stored(trimpot, "trials")["items"] if state(trial) != "Created"] == ["Killed"]
    open_gate(trimpot)
    trimpot("run", path)
    first, second, third = map(assignments, stored(trimpot, "trials")["items"])
    assert first in (second, third)


def test_run_says_what_it_waits_for(trimpot):
    run = trimpot.spawn("run", trimpot.write("m.yaml", manifest(runner="external")))
    waiting = next(line for line in run.stderr if line.startswith("demo: "))
    assert waiting == f"demo: {condition(stored(trimpot, 'demo'))['message']}\n"
    run.send_signal(signal.SIGINT)
    assert run.wait() == 1


def test_run_names_the_limit_that_left_it_without_a_result(trimpot):
    path = trimpot.write("slow.yaml", manifest(script="sleep 777", activeDeadlineSeconds=1))
    assert "has ended: activeDeadlineSeconds (1) is reached" in trimpot("run", path, status=1).stderr
