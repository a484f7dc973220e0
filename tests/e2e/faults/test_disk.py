"""A disk that fails or fills up, and then recovers."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from ledger import Ledger, check_integrity

from harness import BINARY, manifest, unavailable, wait_until
from runner_conformance import local_runner
from workers import external, points


def refused_write(service):
    reply = service.request("POST", "experiments", external(name=f"probe-{os.urandom(4).hex()}"))
    return reply if reply.status != 201 else None


@pytest.mark.parametrize(("fault", "status"), [("full", 507), ("fail-write", 500), ("fail-sync", 500)])
def test_failed_writes_are_refused_and_work_resumes(start_service, gate, fault, status):
    service = start_service(env={"LD_PRELOAD": str(BINARY.with_name("faulty_disk.so"))})
    ledger, switch = Ledger(service, 1, status), service.data / f"trimpot.db.{fault}"
    service.create(gate.manifest("echo loss=2; echo loss=1", maxTrialCount=6, parallelTrialCount=2))
    gate.wait(2)
    with ledger.working():
        wait_until(lambda: len(ledger.entries) > 10)
        switch.touch()
        gate.open()
        assert refused_write(service).status == status
        assert service.experiment()["status"]["trialsRunning"] <= 2
        switch.unlink()
        before = len(ledger.entries)
        wait_until(lambda: len(ledger.entries) > before + 10)
    ledger.check()
    assert service.wait()["status"]["trialsSucceeded"] == len(gate.starts()) == 6
    assert all([point["value"] for point in points(service, trial)] == [2, 1] for trial in service.trials())
    service.stop()
    check_integrity(service)


def test_the_sidecar_waits_for_room(trimpot, start_service):
    service = start_service(env={"LD_PRELOAD": str(BINARY.with_name("faulty_disk.so"))})
    service.create(external())
    (trial,) = service.post("experiments/demo/ask", {"count": 1})["items"]
    source = {"fileSystemPath": {"path": str(trimpot.write("metrics.log", "loss=1\n")), "kind": "File"}}
    collector = json.dumps({"collector": {"kind": "File"}, "source": source})
    env = service.client_env | {"TRIMPOT_NAMESPACE": "default", "TRIMPOT_TRIAL": trial["metadata"]["name"]}
    switch = service.data / "trimpot.db.full"
    switch.touch()
    sidecar = trimpot.spawn("sidecar", "--metric", "loss", "--collector", collector, env=env)
    assert "full" in sidecar.stderr.readline()
    switch.unlink()
    sidecar.terminate()
    assert sidecar.wait() == 0
    assert [point["value"] for point in points(service, trial)] == [1]


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 8 MiB."""
    folder, root = tmp_path / "disk", [] if os.geteuid() == 0 else ["sudo", "-n"]
    folder.mkdir()
    mount = [*root, "mount", "-t", "tmpfs", "-o", f"size=8m,uid={os.geteuid()}", "tmpfs", folder]
    try:
        subprocess.run(mount, check=True)
    except (OSError, subprocess.CalledProcessError):
        unavailable("mounting a small file system takes root or sudo")
    yield folder
    subprocess.run([*root, "umount", "--lazy", folder], check=True)


def fill(disk):
    ballast = Path(disk / "ballast")
    with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    return ballast


def test_a_full_disk_costs_no_trial(small_disk, start_service, gate):
    service = start_service(data=small_disk / "data")
    service.create(gate.manifest("echo loss=1", maxTrialCount=6, parallelTrialCount=2))
    gate.wait(2)
    ballast = fill(small_disk)
    refusal = wait_until(lambda: refused_write(service))
    assert refusal.status == 507 and "full" in refusal.json["message"]
    gate.open()
    local_runner(service).assert_nothing_is_left()  # a shim looks at the disk after its trial has ended
    assert len(service.trials()) == 2
    ballast.unlink()
    assert service.wait()["status"].get("trialsSucceeded") == 6, service.trials()
    # The two that had no room for their output ran again.
    assert [len(trial["status"]["attempts"]) for trial in service.trials()] == [2, 2, 1, 1, 1, 1]
    service.stop()
    check_integrity(service)


def test_a_full_disk_for_trial_folders_makes_trials_wait(small_disk, start_service):
    service = start_service(config={"trialsFolder": str(small_disk / "trials")})
    ballast = fill(small_disk)
    service.create(manifest())
    wait_until(lambda: "space" in str(service.experiment()["status"]["conditions"]), service.trials)
    ballast.unlink()
    assert service.wait()["status"].get("trialsSucceeded") == 3, service.trials()


def test_an_experiment_whose_checkpoints_fill_the_disk_can_be_deleted(small_disk, start_service, gate, tmp_path):
    service = start_service(data=small_disk / "data", env={"TMPDIR": str(tmp_path)})
    service.create(gate.manifest('cat /dev/zero > "$TRIMPOT_TRIAL_DIR/checkpoint"; sleep 600', maxTrialCount=1))
    gate.wait(1)
    gate.open()
    wait_until(lambda: not os.statvfs(small_disk).f_bavail and refused_write(service))
    service.cli("backup", tmp_path / "remote.db")
    service.sandbox("backup", tmp_path / "local.db", "--data", service.data)
    for name in ("remote", "local"):
        service.sandbox("restore", tmp_path / f"{name}.db", "--data", name)
        assert "demo" in service.sandbox("get", "experiments", "--data", name).stdout
    service.delete("experiments/demo")
    assert service.run(manifest("next"))["status"]["trialsSucceeded"] == 3
    assert (service.data / "reserve").exists()
