"""The service is killed and started again in the middle of its work."""

import fcntl
import http.client
import socket
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import algorithm, assignments, manifest, parameter, state, wait_until
from workers import ask, evaluate, external, name_of, points, tell


def test_the_trial_in_progress_is_adopted_and_no_point_repeats(service, gate):
    space = [parameter("x", "int", min=1, max=5)]
    service.create(gate.manifest(algorithm=algorithm("grid"), parameters=space, maxTrialCount=5))
    for done in range(2):
        gate.open(gate.wait(done + 1)[done])
    gate.wait(3)
    service.restart(kill=True)
    gate.open()
    assert service.wait()["status"]["succeededTrialList"] == gate.wait(5)
    assert sorted(assignments(trial)["x"] for trial in service.trials()) == list("12345")


def test_a_trial_that_ends_while_the_service_is_down_keeps_its_result(service, trimpot, gate):
    service.create(gate.manifest(maxTrialCount=1))
    gate.wait(1)
    service.kill()
    gate.open()
    wait_until(lambda: not trimpot.processes())
    assert service.start().wait()["status"]["trialsSucceeded"] == len(gate.starts()) == 1


def test_repeated_kills_lose_and_double_nothing(service, gate):
    gate.open()
    then = "for i in $(seq 20); do echo loss=$i; sleep 0.005; done"
    service.create(gate.manifest(then, maxTrialCount=30, parallelTrialCount=4))
    for started in range(1, 30, 3):
        gate.wait(started)
        service.restart(kill=True)
    status = service.wait()["status"]
    assert status["trials"] == 30 and sorted(status["succeededTrialList"]) == sorted(gate.wait(30))
    for trial in service.trials():
        assert [(p["step"], p["value"]) for p in points(service, trial)] == [(n, n) for n in range(1, 21)]


def test_a_start_waits_for_what_a_killed_service_left_holding_its_folder_and_port(service):
    service.kill()
    with ThreadPoolExecutor() as pool:
        # As a child would hold them that the service was starting when it died.
        with (service.data / "lock").open("w") as lock, socket.create_server(("127.0.0.1", service.port)):
            fcntl.lockf(lock, fcntl.LOCK_EX, 1)
            started = pool.submit(service.start)
            wait_until(lambda: "waiting for the service" in service.log or started.done())
        assert started.result().get("/healthz") == "ok\n"


def insist(service, path, body):
    """Repeats the request, with one key, until it is answered."""
    headers = {"Idempotency-Key": uuid.uuid4().hex}

    def answer():
        try:
            reply = service.request("POST", path, body, headers=headers)
        except (OSError, http.client.HTTPException):
            return None
        assert reply.status in (200, 503), reply.text
        return reply.status == 200 and reply.json

    return wait_until(answer, path)


def test_32_workers_share_an_experiment_through_kills(service):
    budget, told = 400, []
    service.create(external(maxTrialCount=budget, parallelTrialCount=32))

    def work():
        while not (reply := insist(service, "experiments/demo/ask", {"count": 1}))["done"]:
            for name in map(name_of, reply["items"]):
                insist(service, f"trials/{name}/metrics", {"metrics": {"loss": 2}})
                insist(service, f"trials/{name}/tell", {"metrics": {"loss": 1}})
                told.append(name)

    with ThreadPoolExecutor(32) as pool:
        workers = [pool.submit(work) for _ in range(32)]
        for reached in range(20, budget - 100, 50):
            wait_until(lambda reached=reached: len(told) >= reached)
            service.restart(kill=True)
        for worker in workers:
            worker.result()
    status = service.experiment()["status"]
    assert status["trials"] == len(told) == budget and sorted(status["succeededTrialList"]) == sorted(told)
    assert all([point["value"] for point in points(service, trial)] == [2, 1] for trial in service.trials())


@pytest.mark.parametrize("name", ["random", "sobol", "multivariate-tpe", "cmaes", "nsga2", "auto"])
def test_a_restart_does_not_change_the_points(service, name):
    def sequence(experiment, restarts):
        space = [parameter("x", min=0, max=1), parameter("n", "int", min=1, max=40)]
        service.create(external(name=experiment, algorithm=algorithm(name), parameters=space, maxTrialCount=24))
        running = ask(service, 3, experiment)
        for step in range(21):
            trial = running.pop(step % 3)
            tell(service, trial, loss=(float(assignments(trial)["x"]) - 0.3) ** 2 + int(assignments(trial)["n"]) / 99)
            if step in restarts:
                service.restart(kill=True)
            running += ask(service, 1, experiment)
        return list(map(assignments, service.trials(experiment)))

    assert sequence("steady", ()) == sequence("shaken", (4, 15))


def test_a_deletion_is_finished_after_a_crash(service, trimpot, gate):
    service.create(manifest(script=f"trap '' TERM\n{gate.script}"))
    gate.wait(1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(service.request, "DELETE", "experiments/demo")
        wait_until(lambda: service.request("GET", "experiments/demo").status == 404)
        service.restart(kill=True)
    wait_until(lambda: list(trimpot.processes()) == [service.process.pid])
    wait_until(lambda: not list((service.data / "trials/default").iterdir()))


def test_a_data_folder_can_be_moved(start_service, trimpot):
    first = start_service()
    first.run(manifest())
    first.stop()
    second = start_service(data=first.data.rename(trimpot.folder / "moved"))
    assert all("loss=" in second.get(f"trials/{name_of(trial)}/log") for trial in second.trials())


@pytest.mark.parametrize(
    ("damage", "cause"), [("newer", "newer Trimpot"), ("foreign", "not a Trimpot"), ("garbage", "left as it is")]
)
def test_a_database_that_is_not_ours_to_read_is_refused_untouched(service, trimpot, damage, cause):
    service.create(external())
    assert state(evaluate(service, 1)[0]) == "Succeeded"
    service.stop()
    path = service.data / "trimpot.db"
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99" if damage == "newer" else "PRAGMA application_id = 1")
    database.close()
    if damage == "garbage":
        path.write_bytes(b"not a database" * 999)
    before = path.read_bytes()
    assert cause in trimpot("serve", "--data", service.data, "--listen", f"127.0.0.1:{service.port}", status=1).stderr
    assert path.read_bytes() == before


def test_a_data_folder_that_others_can_read_shows_them_no_file(start_service, tmp_path):
    data = tmp_path / "open"
    data.mkdir(0o755)
    start_service(data=data).run(manifest())
    assert (data / "trimpot.db-wal").exists()
    assert [path.name for path in data.iterdir() if path.stat().st_mode & 0o077] == []
