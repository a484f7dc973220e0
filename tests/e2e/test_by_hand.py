"""A user's own points, and running a trial again in a shell."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import algorithm, assignments, manifest, parameter
from workers import ask, edit, evaluate, external, name_of

QUEUE = "experiments/demo/queue"


def waiting(service):
    return {item["id"]: item["parameterAssignments"][0]["value"] for item in service.get(QUEUE)["items"]}


def test_points_are_queued_once_each_and_outlast_a_crash(service):
    def add(position):
        return service.post(QUEUE, {"parameters": {"x": position / 8}}, headers={"Idempotency-Key": str(position)})

    service.create(external(suspend=True))
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(add, [1, 2, 3, 4] * 2))
    assert replies[:4] == replies[4:] and "once the experiment is resumed" in replies[0]["message"]
    service.restart(kill=True)
    assert add(1) == replies[0] and service.experiment()["status"]["pointsQueued"] == 4
    points = list(waiting(service).values())
    assert sorted(points) == ["0.125", "0.25", "0.375", "0.5"]
    edit(service, suspend=False)
    assert [assignments(trial)["x"] for trial in ask(service, 4)] == points and not waiting(service)


def test_a_removed_point_does_not_run_and_its_id_is_never_anothers(service):
    service.create(external(maxTrialCount=1))
    (trial,) = evaluate(service, 1)
    first = service.post(f"trials/{name_of(trial)}/retry")["details"]["id"]
    service.delete(f"{QUEUE}/{first}")
    assert "maxTrialCount is raised" in service.cli("queue", "demo", "--set", "x=0.5").stdout
    for id in (first, "first"):
        assert service.request("DELETE", f"{QUEUE}/{id}").status == 404
    service.cli("queue", "demo", "--set", "x=0.75")
    assert "x=0.5" in service.cli("queue", "demo").stdout
    service.cli("queue", "demo", "--remove", min(waiting(service)))
    edit(service, maxTrialCount=2)
    assert assignments(ask(service)[0]) == {"x": "0.75"}


def test_a_point_that_cannot_run_is_refused(service):
    service.create(external(maxTrialCount=1, resumePolicy="Never"))
    for body, field in [({"parameters": {"x": 2}}, "parameters.x"), ({}, "parameters"), (None, "parameters")]:
        assert service.request("POST", QUEUE, body).json["details"]["causes"][0]["field"] == field
    evaluate(service, 1)
    assert "resumePolicy is Never" in service.cli("queue", "demo", "--set", "x=0", status=1).stderr
    assert not waiting(service)


def run_again(service, name, **env):
    printed = service.cli("command", name)
    shell = subprocess.run(
        ["sh"],
        input=printed.stdout,
        text=True,
        capture_output=True,
        cwd="/",
        env={**os.environ, "TMPDIR": str(service.sandbox.folder), **env},
    )
    return shell, printed


def test_the_command_gives_what_the_trial_gave_and_leaves_its_files(service, tmp_path):
    (tmp_path / "my code/sub").mkdir(parents=True)
    core = {"apiVersion": "v1", "metadata": {"name": "own"}}
    service.create({**core, "kind": "ConfigMap", "data": {"MODE": "it's\tfast"}})
    service.create({**core, "kind": "Secret", "stringData": {"key": "hunter2"}})
    script = """echo ran >> "$TRIMPOT_TRIAL_DIR/runs"; cat "$TRIMPOT_TRIAL_DIR/runs"; echo loss=1 > "$3"
        printf '%s|' "$PWD" "$1" "$2" "$MODE" "$TRIMPOT_SEED" "$TRIMPOT_PARAMETERS" "${#KEY}" "${#4}" """
    env = [
        {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "own", "key": "MODE"}}},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "own", "key": "key"}}},
    ]
    words = ["${trialParameters.x}", "$(MODE) $$(MODE) $(TRIMPOT_TRIAL)", "/var/out/metrics.log", "-$(KEY)"]
    document = manifest(
        maxTrialCount=1,
        parameters=[parameter("x", "categorical", list=["it's $HOME; `x`"])],
        trialTemplate={"command": ["sh", "-c", script, "-", *words], "env": env, "workingDir": "sub"},
        metricsCollectorSpec={"collector": {"kind": "File"}, "source": {"fileSystemPath": {"path": words[2]}}},
    )
    document["metadata"]["annotations"] = {"trimpot/directory": str(tmp_path / "my code")}
    trial = service.run(document)["status"]["currentOptimalTrial"]["bestTrialName"]
    shell, printed = run_again(service, "demo", KEY="hunter3")
    assert (shell.stdout, shell.stderr) == (service.get(f"trials/{trial}/log"), "")
    assert "hunter2" not in printed.stdout and "KEY" in printed.stderr
    assert service.get(f"trials/{trial}/files/runs") == "ran\n"
    unset, _ = run_again(service, trial)
    assert unset.returncode and "KEY" in unset.stderr


def test_the_command_starts_from_the_parents_checkpoint(service):
    pbt = algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.4)
    script = "echo >> /checkpoints/age; echo loss=$(wc -l < /checkpoints/age)"
    service.run(manifest(script=script, algorithm=pbt, maxTrialCount=6, parallelTrialCount=5))
    assert run_again(service, name_of(service.trials()[-1]))[0].stdout == "loss=2\n"


def test_a_trial_with_no_job_has_no_command(service):
    service.create(external())
    assert "no best trial" in service.cli("command", "demo", status=1).stderr
    evaluate(service, 1)
    assert "no job" in service.cli("command", "demo", status=1).stderr
