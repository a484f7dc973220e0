"""A data folder that is restored, copied, moved or removed, and a service that is stopped or short of descriptors."""

import ctypes
import errno
import os
import resource
import shutil
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import state, wait_until
from workers import ask, external, name_of, points, tell

CHECKPOINT = 'touch "$TRIMPOT_TRIAL_DIR/checkpoint"; echo loss=2\n'


def start_trial(service, gate, **spec):
    """Returns its name, once it runs and has reported."""
    document = gate.manifest("echo loss=1", **{"maxTrialCount": 1, **spec})
    document["spec"]["trialTemplate"]["command"][2] = CHECKPOINT + document["spec"]["trialTemplate"]["command"][2]
    service.create(document)
    (trial,) = service.wait_for_trials(1, name=name_of(document))
    wait_until(lambda: points(service, trial) and name_of(trial) in str(gate.starts()))
    return name_of(trial)


def shims(trimpot):
    return {pid for pid, command in trimpot.processes().items() if "trimpot-shim --attempt" in command}


def bring_back(trimpot, how, backup, data):
    if how == "restore":
        return trimpot("restore", backup, "--data", data)
    data.mkdir()
    return shutil.copy(backup, data / "trimpot.db")


@pytest.mark.parametrize("how", ["restore", "cp"])
def test_a_restored_copy_leaves_the_trials_of_the_original_alone(start_service, trimpot, gate, tmp_path, how):
    live = start_service(config={"trialsFolder": str(tmp_path / "trials")})
    name, before = start_trial(live, gate), shims(trimpot)
    live.cli("backup", tmp_path / "backup.db")
    bring_back(trimpot, how, tmp_path / "backup.db", tmp_path / "copy")
    same_config = ["--data", tmp_path / "copy", "--config", trimpot.write("same.yaml", live.config)]
    assert f"belongs to the data folder {live.data}" in trimpot("serve", *same_config, status=None).stderr

    copy = start_service(data=tmp_path / "copy")
    gate.wait(2)
    copy.delete("experiments/demo")
    wait_until(lambda: shims(trimpot) == before)
    gate.open()
    assert live.wait()["status"]["trialsSucceeded"] == 1
    assert len(live.get(f"trials/{name}")["status"]["attempts"]) == 1
    assert live.request("GET", f"trials/{name}/files/checkpoint").status == 200


def test_a_trials_folder_passes_to_the_copy_once_the_original_is_gone(start_service, trimpot, gate, tmp_path):
    config = {"trialsFolder": str(tmp_path / "trials")}
    lost = start_service(config=config)
    name = start_trial(lost, gate)
    lost.cli("backup", tmp_path / "backup.db")
    lost.kill()
    shutil.rmtree(lost.data)
    trimpot("restore", tmp_path / "backup.db", "--data", "new", "--config", trimpot.write("same.yaml", config))
    service = start_service(config=config, data=tmp_path / "new")
    gate.open()
    service.wait()
    assert [point["value"] for point in points(service, {"metadata": {"name": name}})] == [2, 1]
    assert len(gate.starts()) == 1


@pytest.mark.parametrize("how", ["restore", "cp"])
def test_restoring_to_the_same_path_runs_no_trial_twice_at_once(service, trimpot, gate, tmp_path, how):
    start_trial(service, gate)
    service.cli("backup", tmp_path / "backup.db")
    if how == "restore":
        start_trial(service, gate, name="later")
    before, started = shims(trimpot), len(gate.starts())
    service.stop()
    service.data.rename(tmp_path / "aside")
    bring_back(trimpot, how, tmp_path / "backup.db", service.data)
    service.start()
    gate.wait(started + 1)
    assert not before & shims(trimpot)
    gate.open()
    service.wait()
    assert [point["value"] for point in points(service, service.trials()[0])] == [2, 1]
    wait_until(lambda: list(trimpot.processes()) == [service.process.pid], trimpot.processes)


def withdraw_pidfd_open(cause):
    """A seccomp filter that makes this process see an old kernel, or an old container engine."""
    load_number, if_equal, give, pidfd_open, fail, allow = 0x20, 0x15, 0x06, 434, 0x50000, 0x7FFF0000
    rules = [(load_number, 0, 0, 0), (if_equal, 0, 1, pidfd_open), (give, 0, 0, fail | cause), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    prctl, no_new_privileges, seccomp, by_filter = ctypes.CDLL(None).prctl, 38, 22, 2
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(seccomp, ctypes.c_ulong(by_filter), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0


@pytest.mark.parametrize("cause", [errno.ENOSYS, errno.EPERM])
def test_restore_stops_later_trials_without_pidfd(service, trimpot, gate, cause):
    service.cli("backup", "backup.db")
    start_trial(service, gate)
    service.stop()
    restore = ["restore", "backup.db", "--data", service.data, "--replace"]
    assert "Stopped 1 running trial" in trimpot(*restore, preexec_fn=lambda: withdraw_pidfd_open(cause)).stderr
    assert not shims(trimpot)


def test_restore_refuses_what_would_lose_data(service, trimpot, tmp_path):
    service.create(external(name="old"))
    trimpot("backup", "backup.db", "--data", service.data)
    service.create(external(name="new"))

    def refusal(file, *flags):
        return trimpot("restore", file, "--data", service.data, *flags, status=1).stderr

    assert "another service" in refusal("backup.db", "--replace")
    service.stop()
    assert "--replace" in refusal("backup.db")
    assert "not a database" in refusal(trimpot.write("text.db", "text " * 500), "--replace")
    assert "missing.db" in refusal("missing.db", "--replace")
    assert trimpot(
        "restore", trimpot.write("empty.db", ""), "--data", service.data, "--replace", status=None
    ).returncode
    assert "new" in trimpot("get", "experiments", "--data", service.data).stdout
    trimpot("restore", "backup.db", "--data", service.data, "--replace")
    assert [name_of(experiment) for experiment in service.start().get("experiments")["items"]] == ["old"]
    (former,) = service.data.glob("replaced-*")
    assert "new" in trimpot("get", "experiments", "--data", former).stdout


def test_a_moved_folder_is_noticed_and_no_trial_is_blamed(service, trimpot, gate, tmp_path):
    start_trial(service, gate, maxTrialCount=3)
    service.data.rename(tmp_path / "moved")
    assert service.request("GET", "/healthz", token=None).status == 503
    gate.open()
    wait_until(lambda: "has been moved" in service.log and not shims(trimpot))
    refusal = service.request("POST", "experiments", external(name="other"))
    assert refusal.status == 503 and "moved, removed or replaced" in refusal.text
    assert not service.data.exists()
    (tmp_path / "moved").rename(service.data)
    assert service.wait()["status"]["trialsSucceeded"] == len(gate.starts()) == 3
    assert service.get("/healthz") == "ok\n"


def test_nothing_is_acknowledged_once_the_folder_is_removed(service):
    service.create(external())
    (trial,) = ask(service)
    shutil.rmtree(service.data)
    assert service.request("POST", f"trials/{name_of(trial)}/tell", {"metrics": {"loss": 1}}).status == 503
    assert service.request("POST", "experiments", external(name="other")).status == 503
    assert service.request("GET", "/healthz", token=None).status == 503


def test_a_command_says_so_if_the_folders_service_is_stopped(service, trimpot):
    pid = service.process.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
        assert f"kill -CONT {pid}" in trimpot("get", "experiments", "--data", service.data, status=1).stderr
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_api_answers_again_after_descriptors_have_run_out(service):
    service.create(external())
    pid = service.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    wait_until(lambda: service.figure("trimpot_http_connections") == 1)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with socket.create_connection(("127.0.0.1", service.port)):
        wait_until(lambda: "cannot accept connections" in service.log)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert state(tell(service, ask(service)[0], loss=1)) == "Succeeded"


def test_trials_wait_for_descriptors(start_service, trimpot, gate, monkeypatch):
    spawn = trimpot.spawn
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (144, 144))}
    monkeypatch.setattr(trimpot, "spawn", lambda *arguments, **options: spawn(*arguments, **options, **few))
    service = start_service()
    service.create(gate.manifest(maxTrialCount=30, parallelTrialCount=30))
    wait_until(lambda: "ulimit -n" in str(service.trials()))
    gate.open()
    assert service.wait()["status"]["trialsSucceeded"] == 30
