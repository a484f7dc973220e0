"""trimpot.local and trimpot.tune as whole programs: the service's life, interruptions, deaths and worker processes."""

import os
import signal

import pytest

from harness import wait_until
from programs import finish, read_until, run, start

SPACE = '{"x": trimpot.double(-1, 1)}'

# The third call in each process waits, if the file `hold` exists.
HELD = f"""
    def objective(trial):
        if trial.number >= 2 and os.path.exists("hold"):
            (trial.dir / "checkpoint").touch()
            os.write(1, b"holding\\n")
            time.sleep(600)
        return trial.params["x"] ** 2

    experiment = trimpot.tune(objective, {SPACE}, trials=6, workers=int(sys.argv[1]))
    print([trial.state for trial in experiment.trials()], experiment.trials()[2].files)
"""


def services(sandbox):
    return [pid for pid, command in sandbox.processes().items() if "serve-local" in command]


def test_tune_needs_no_service_and_leaves_none(trimpot):
    program = f'print(trimpot.tune(lambda trial: trial.params["x"] ** 2, {SPACE}, trials=5).best.value)'
    output = run(trimpot, program)
    assert "Dashboard: http://127.0.0.1:" in output and "5/5 trials, best value" in output
    assert trimpot.processes() == {}
    assert "no trial ran" in run(trimpot, program)
    assert "Starting" in run(trimpot, program.replace("** 2", "** 4"))
    assert trimpot("get", "experiments").stdout.count("Succeeded") == 2


def test_two_programs_share_a_service_that_outlasts_its_starter_and_a_crash(trimpot):
    program = f"""
        client = trimpot.local()
        experiment = client.create("shared", {SPACE})
        print("ready")
        for line in sys.stdin:
            experiment.optimize(lambda trial: 1, trials=1)
            print("trials", len(experiment.trials()))
    """
    first, second = start(trimpot, program), start(trimpot, program)
    for process in (first, second):
        read_until(process, "ready")
    (service,) = services(trimpot)
    finish(first)
    for count in (1, 2):
        second.stdin.write("\n")
        second.stdin.flush()
        assert read_until(second, "trials") == f"trials {count}\n"
        if count == 1:
            assert services(trimpot) == [service]
            os.kill(service, signal.SIGKILL)
    finish(second)
    wait_until(lambda: not trimpot.processes(), trimpot.processes)


def test_local_uses_a_service_that_runs_and_leaves_it_running(trimpot, service):
    run(trimpot, f"trimpot.tune(lambda trial: 1, {SPACE}, trials=1, name='demo', data=sys.argv[1])", service.data)
    assert len(service.trials()) == 1


def test_removing_the_folder_starts_afresh(trimpot):
    program = f"""
        import shutil
        for value in (1, 2):
            print("best", trimpot.tune(lambda trial: value, {SPACE}, trials=1, name="demo").best.value)
            shutil.rmtree(".trimpot")
    """
    assert "best 2.0" in run(trimpot, program)
    assert trimpot.processes() == {}


def test_a_folder_that_cannot_be_served_says_why(trimpot):
    trimpot.write(".trimpot/trimpot.db", "no database" * 100)
    assert "not a database" in run(trimpot, "trimpot.local()", status=1)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_same_call_continues_at_no_cost(trimpot, workers, ending):
    hold = trimpot.write("hold", "")
    process = start(trimpot, HELD, workers)
    for _ in range(workers):
        read_until(process, "holding")
    (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
    assert ("the same call continues" in finish(process, -ending)) == (ending == signal.SIGINT)
    wait_until(lambda: not trimpot.processes(), trimpot.processes)
    assert "Running" not in trimpot("get", "trials").stdout
    hold.unlink()
    assert f"{['Succeeded'] * 6} ['checkpoint']" in run(trimpot, HELD, workers)


def test_workers_are_processes_and_a_point_that_kills_them_fails(trimpot):
    program = """
        def objective(trial):
            if trial.params["n"] == 2:
                os.kill(os.getpid(), 9)
            return {"value": trial.params["n"], "pid": os.getpid(), f"only-{trial.params['n']}": 1}

        experiment = trimpot.tune(objective, {"n": trimpot.integer(1, 4)}, workers=2, algorithm="grid")
        print([trial.state for trial in experiment.trials()])
        assert "died 3 times" in str(experiment.trials()[1].resource["status"])
        assert experiment.best.metrics.keys() == {"value", "pid", "only-1"}
        assert experiment.best.metrics["pid"] != os.getpid()
    """
    assert "['Succeeded', 'Failed', 'Succeeded', 'Succeeded']" in run(trimpot, program)


def test_a_worker_s_exception_reaches_the_caller(trimpot):
    output = run(trimpot, f"trimpot.tune(lambda trial: 1 / 0, {SPACE}, trials=50, workers=2)", status=1)
    assert "1 / 0" in output and output.endswith("ZeroDivisionError: division by zero\n")
    assert trimpot.processes() == {}


def test_a_function_that_holds_the_interpreter_outlives_its_lease(trimpot):
    # A PyDLL call keeps Python's lock, so no thread of that process could send a heartbeat.
    program = f"""
        import ctypes
        experiment = trimpot.local().create("slow", {SPACE}, trials=1, leaseSeconds=2)
        print(experiment.optimize(lambda trial: ctypes.PyDLL(None).sleep(4)).state)
    """
    assert run(trimpot, program) == "Succeeded\n"
