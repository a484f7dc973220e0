"""Trials in their images, with a real engine. scripts/test-containers runs this, and chooses the engine."""

import json
import os
import signal
import time
from pathlib import Path

import container_engines
import pytest

from harness import condition, manifest, parameter, state, unavailable, wait_until
from jobs import commit, pai_dlc
from runner_conformance import (
    UNTIL_STOPPED,
    PlanConformance,
    RunnerConformance,
    RunnerUnderTest,
    X,
    grid,
    local_runner,
    outcomes,
    shim_of,
)
from workers import name_of

ENGINE = os.environ.get("TRIMPOT_TEST_ENGINE")
not_on_apptainer = pytest.mark.skipif(ENGINE == "apptainer", reason="Apptainer has no users, limits or daemon")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    if not ENGINE:
        unavailable("run scripts/test-containers, which gives the engine namespaces of its own")
    with container_engines.Registry(tmp_path_factory.mktemp("registry")) as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def engine(tmp_path_factory, registry):
    with getattr(container_engines, ENGINE)(tmp_path_factory.mktemp("engine"), registry) as started:
        yield started


@pytest.fixture(scope="module")
def shell(registry):
    return registry.publish("shell")


@pytest.fixture
def start_runner(start_service, engine, shell, tmp_path):
    def start(config=None, env=None):
        settings = engine.settings("--mount=type=bind,source=/usr,destination=/usr,readonly", default=True)
        config = {"containers": settings, **(config or {})}
        service = start_service(config=config, env=engine.env | (env or {}), data=tmp_path / 'my "data", 1:2')
        processes = local_runner(service).leftovers
        return RunnerUnderTest(
            "local", service, lambda: processes() or dict.fromkeys(engine.leftovers(), ""), {"image": shell}
        )

    return start


@pytest.fixture
def runner(start_runner):
    return start_runner()


class TestContainers(RunnerConformance, PlanConformance):
    pass


def job(container, **pod):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", **container}], **pod}
    return {"trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": spec}}}}


def file_collector(path):
    return {"collector": {"kind": "File"}, "source": {"fileSystemPath": {"path": path, "kind": "File"}}}


def test_a_katib_manifest_whose_program_is_only_in_its_image_runs_unchanged(trimpot, engine, registry):
    train = 'echo "accuracy=${1#--lr=}" >>/var/log/katib/metrics.log'
    image = registry.publish("mnist", {"opt/mnist/train": train})
    template = job({"image": image, "command": ["/opt/mnist/train", "--lr=${trialParameters.learningRate}"]})
    template |= {"primaryContainerName": "main", "trialParameters": [{"name": "learningRate", "reference": "lr"}]}
    document = manifest(
        objective={"type": "maximize", "objectiveMetricName": "accuracy"},
        metricsCollectorSpec={"collector": {"kind": "File"}},
        trialTemplate=template,
        **grid(2, parallel=2) | {"parameters": [parameter("lr", "int", min=1, max=2)]},
    )
    config = trimpot.write("config.yaml", {"containers": engine.settings(default=True)})
    done = trimpot("run", "--config", config, trimpot.write("katib.yaml", document), env=engine.env)
    assert "one at a time" not in done.stderr
    assert "Best" in done.stdout and "accuracy" in done.stdout
    files = sorted(path.read_text() for path in trimpot.folder.rglob("metrics.log"))
    assert files == ["accuracy=1\n", "accuracy=2\n"]


@pytest.mark.parametrize(
    ("given", "words"),
    [({}, "[a b][own]"), ({"args": ["", "$HOME"]}, "[a b][][$HOME]"), ({"command": ["/show", "c"]}, "[c]")],
)
def test_the_entry_point_runs_as_on_kubernetes(runner, registry, given, words):
    show = {"show": 'printf "[%s]" "$@"; echo " loss=1"'}
    image = registry.publish("entry", show, Entrypoint=["/show", "a b"], Cmd=["own"])
    assert runner.log(runner.run("", trialTemplate=job({"image": image, **given}))) == f"{words} loss=1\n"


def test_variables_are_the_images_and_the_trials_and_secrets_stay_out_of_sight(start_runner, engine):
    runner = start_runner(env={"OF_THE_SERVICE": "leaked"})
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"key": "open\nsesame"}}
    runner.service.create(secret)
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}}
    script = f'echo "$KEY" | tr a-z A-Z; echo "$FROM_IMAGE,$OF_THE_SERVICE,$PWD"; {UNTIL_STOPPED}'
    runner.create(script, {"env": [variable], "workingDir": "/tmp/new"}, annotations={"trimpot/path": "/nowhere"})
    [trial] = runner.wait_until_ready()
    assert runner.log(trial) == "OPEN\nSESAME\nyes,,/tmp/new\nready\n"
    assert not any("sesame" in line for line in runner.leftovers().values())
    if ENGINE != "apptainer":
        assert "sesame" not in engine("inspect", *engine("ps", "--quiet").split())
    attempt = next(runner.service.data.rglob("logs")).parent
    assert [path for path in attempt.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()] == []
    runner.service.delete("experiments/demo")
    runner.assert_nothing_is_left()


def test_an_image_is_pulled_once_and_trials_say_that_they_wait(runner, registry):
    image = registry.publish("slow")
    registry.downloads.clear()
    registry.open.clear()
    try:
        runner.create("echo loss=1", {"image": image}, **grid(3, parallel=3))
        waiting = [f"Waiting for the image {image} to be pulled"] * 3
        wait_until(lambda: [condition(trial).get("message") for trial in runner.service.trials()] == waiting)
        wait_until(lambda: registry.downloads)
        assert "Running" not in map(state, runner.service.trials())
    finally:
        registry.open.set()
    assert runner.service.wait()["status"]["trialsSucceeded"] == 3
    assert len(registry.downloads) == 1


def test_a_trial_can_be_killed_while_its_image_is_pulled(runner, registry):
    registry.downloads.clear()
    registry.open.clear()
    try:
        runner.create("echo loss=1", {"image": registry.publish("endless")})
        wait_until(lambda: registry.downloads)
        runner.service.post(f"trials/{name_of(runner.service.trials()[0])}/kill")
        assert state(runner.finished_trial()) == "Killed"
        runner.assert_nothing_is_left()
    finally:
        registry.open.set()


@pytest.mark.parametrize(
    ("container", "message"),
    [
        ({"image": "{registry}/absent:1"}, "cannot get the image {registry}/absent:1: "),
        ({"command": ["python9"]}, "in the image {registry}/shell:1: the program python9 was not found"),
        ({"command": ["sh", "-c", "kill -SEGV $$"]}, "killed by signal 11 (Segmentation fault)"),
    ],
)
def test_a_failure_names_its_cause(runner, registry, container, message):
    runner.create("true", json.loads(json.dumps(container).replace("{registry}", registry.address)))
    runner.wait_for_message(message.format(registry=registry.address))
    runner.service.delete("experiments/demo")
    runner.assert_nothing_is_left()


def test_an_engine_that_refuses_is_quoted(start_runner, engine):
    runner = start_runner({"containers": engine.settings("--no-such-option", default=True)})
    runner.create("true")
    runner.wait_for_message("cannot start a container of")


def test_all_of_a_containers_processes_get_term_and_the_grace(runner, shell):
    child = "trap 'sleep 0.3; echo saved; exit' TERM; echo ready; sleep 600 & wait"
    script = f"(trap '' TERM; exec setsid sleep 600) & sh -c \"{child}\"; echo never"
    runner.create(
        "", trialTemplate=job({"image": shell, "command": ["sh", "-c", script]}, terminationGracePeriodSeconds=2)
    )
    [trial] = runner.wait_until_ready()
    asked = time.monotonic()
    runner.service.post(f"trials/{name_of(trial)}/kill")
    assert state(runner.finished_trial()) == "Killed"
    assert time.monotonic() - asked >= 2
    assert runner.log(trial) == "ready\nsaved\n"
    assert not runner.leftovers()


@pytest.mark.parametrize("service_is_up", [True, False])
def test_a_killed_shim_leaves_no_container(runner, service_is_up):
    runner.create(f'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=1; else touch tried; {UNTIL_STOPPED}; fi')
    runner.wait_until_ready()
    if not service_is_up:
        runner.service.kill()
    os.kill(shim_of(runner), signal.SIGKILL)
    if not service_is_up:
        runner.assert_nothing_is_left()
        runner.service.start()
    assert outcomes(runner.finished_trial()) == ["Disrupted", "Succeeded"]
    assert not runner.leftovers()


@not_on_apptainer
@pytest.mark.parametrize("verb", ["stop", "kill"])
def test_a_container_that_is_ended_from_outside_runs_again(runner, engine, verb):
    runner.create(f'cd "$TRIMPOT_TRIAL_DIR"; if [ -e tried ]; then echo loss=1; else touch tried; {UNTIL_STOPPED}; fi')
    runner.wait_until_ready()
    engine(verb, *engine("ps", "--quiet").split())
    assert outcomes(runner.finished_trial()) == ["Disrupted", "Succeeded"]


@not_on_apptainer
def test_the_images_own_user_writes_files_that_become_the_services(runner, registry):
    image = registry.publish("user", User="1234", WorkingDir="/tmp")
    script = 'id -u; pwd; umask 077; mkdir "$TRIMPOT_TRIAL_DIR/a"; echo >"$TRIMPOT_TRIAL_DIR/a/b"; echo loss=1 >/$F'
    trial = runner.run(f"F=m.log; {script}", {"image": image}, metricsCollectorSpec=file_collector("/m.log"))
    assert runner.log(trial) == "1234\n/tmp\n"
    assert runner.values(trial) == [1]
    [written] = runner.service.data.rglob("a/b")
    assert written.stat().st_uid == written.parent.stat().st_uid == os.geteuid()


@not_on_apptainer
def test_limits_hold(runner):
    quota = "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null"
    limits = {"resources": {"limits": {"cpu": "500m", "memory": "32Mi"}}}
    trial = runner.run(f"{quota}; exec dd if=/dev/zero of=/dev/null bs=200M count=1", limits)
    assert runner.log(trial).split()[0] == "50000"
    assert state(trial) == "Failed" and "most likely out of memory" in condition(trial)["message"]


def test_volumes_are_mounted(runner, shell, tmp_path):
    (tmp_path / "set/part").mkdir(parents=True)
    (tmp_path / "set/part/rows").write_text("loss=3\n")
    mounts = [{"name": "set", "mountPath": "/data", "subPath": "part", "readOnly": True}]
    mounts += [{"name": "scratch", "mountPath": "/scratch"}]

    def container(script):
        return {"image": shell, "command": ["sh", "-c", script], "volumeMounts": mounts}

    template = job(
        container("cat /scratch/rows; touch /data/new || echo loss=2"),
        initContainers=[{"name": "fetch", **container("cp /data/rows /scratch")}],
        volumes=[{"name": "set", "hostPath": {"path": str(tmp_path / "set")}}, {"name": "scratch", "emptyDir": {}}],
    )
    assert runner.values(runner.run("", trialTemplate=template)) == [3, 2]
    assert not list(runner.service.data.rglob("rows"))


def test_a_pai_dlc_job_finds_its_code_at_its_mount_path(start_runner, shell, tmp_path):
    commit(tmp_path / "code", {"rows": "loss=4\n"})
    runner = start_runner({"paiDlc": {"codeSources": {"c": {"url": str(tmp_path / "code"), "mountPath": "/code"}}}})
    document = pai_dlc("cat /c?de/rows rows", {"Worker": 1}, CodeSource={"CodeSourceId": "c"})
    document["Properties"]["JobSpecs"][0]["Image"] = shell
    assert runner.values(runner.run("", trialTemplate={"trialSpec": document})) == [4, 4]


@pytest.mark.skipif(ENGINE != "podman", reason="the others need NVIDIA's driver")
def test_a_container_gets_only_its_gpu(start_runner):
    """Devices are described as `nvidia-ctk cdi generate` does, but stand for no hardware."""
    devices = [{"name": name, "containerEdits": {"env": [f"HAS_{name[-1]}=1"]}} for name in ("GPU-3", "GPU-5")]
    Path("/run/cdi").mkdir(exist_ok=True)
    Path("/run/cdi/gpu.json").write_text(
        json.dumps({"cdiVersion": "0.3.0", "kind": "nvidia.com/gpu", "devices": devices})
    )
    runner = start_runner({"gpus": ["GPU-3", "GPU-5"]})
    script = f"env | grep -E '^(HAS|CUDA)' | sort; echo loss={X}; {UNTIL_STOPPED}"
    runner.create(script, {"resources": {"limits": {"nvidia.com/gpu": 1}}}, **grid(2, parallel=2))
    seen = sorted(runner.log(trial).partition("loss")[0] for trial in runner.wait_until_ready(2))
    assert seen == ["CUDA_VISIBLE_DEVICES=0\nHAS_3=1\n", "CUDA_VISIBLE_DEVICES=0\nHAS_5=1\n"]
    runner.service.delete("experiments/demo")
    runner.assert_nothing_is_left()


def test_a_worker_runs_a_trial_in_its_image(service, engine, registry):
    image = registry.publish("for-a-worker", {"opt/train": 'echo weights >"$TRIMPOT_TRIAL_DIR/model"; echo loss=1'})
    template = {"command": ["/opt/train"], "image": image, "container": True}
    service.create(manifest(runner="external", trialTemplate=template, maxTrialCount=1))
    config = service.sandbox.write("worker.yaml", {"containers": engine.settings()})
    service.cli("worker", "demo", "--config", config, env=engine.env)
    [trial] = service.trials()
    assert state(trial) == "Succeeded"
    assert service.get(f"trials/{name_of(trial)}/files/model") == "weights\n"
    assert not engine.leftovers()
