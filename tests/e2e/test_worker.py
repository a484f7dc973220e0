"""`trimpot worker`, with real processes."""

import re
import signal

import pytest

from harness import PATIENCE, algorithm, condition, manifest, parameter, state, wait_until
from runner_conformance import UNTIL_STOPPED, PlanConformance, RunnerConformance, RunnerUnderTest, X, grid, outcomes
from workers import ask, edit, external, name_of, tell


class Worker:
    """A worker for `demo`, in a folder of its own and with a worker's token."""

    def __init__(self, service, name="one", *arguments):
        self.service, self.name, self.arguments = service, name, arguments
        self.folder = service.sandbox.folder / name
        self.folder.mkdir()
        self.token = service.post("/trimpot/v1/tokens", {"name": name, "role": "worker", "namespaces": ["default"]})[
            "token"
        ]

    def start(self):
        with (self.folder / "output").open("a") as log:
            arguments = ["worker", "demo", "--name", self.name, *self.arguments]
            env = {"TRIMPOT_URL": self.service.url, "TRIMPOT_TOKEN": self.token}
            self.process = self.service.sandbox.spawn(*arguments, env=env, cwd=self.folder, stdout=log, stderr=log)
        return self

    @property
    def log(self):
        return (self.folder / "output").read_text()

    def wait(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.log

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log, lambda: f"{text} in {self.log}")

    def kept(self):
        home = self.folder / ".trimpot/workers" / self.name
        return sorted(path.name for path in home.rglob("*") if path.is_file() and path.name != "lock")


class ThroughAWorker(RunnerUnderTest):
    worker = None
    arguments = ("--slots", 5)

    def create(self, *arguments, **options):
        super().create(*arguments, **options)
        self.worker = Worker(self.service, "one", *self.arguments).start()


def through_a_worker(service):
    def leftovers():
        return {
            pid: line for pid, line in service.sandbox.processes().items() if not re.match(r"\S+ (serve|worker) ", line)
        }

    return ThroughAWorker("external", service, leftovers)


@pytest.fixture
def runner(service):
    runner = through_a_worker(service)
    yield runner
    print(runner.worker and runner.worker.log)


class TestWorker(RunnerConformance, PlanConformance):
    pass


def names_of_workers(trial):
    return [attempt["worker"] for attempt in trial["status"]["attempts"]]


def templated(script, template=None, **spec):
    template = {"command": ["sh", "-c", script], **(template or {})}
    return manifest(**{"runner": "external", "trialTemplate": template, "maxTrialCount": 1, **spec})


def test_an_experiment_says_how_to_start_a_worker_which_runs_the_code_in_its_folder(service):
    service.create(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "keys"},
            "stringData": {"a": "open sesame", "b": "unused"},
        }
    )
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}
    document = templated(". ./train.sh", {"env": [variable]}, metricsCollectorSpec={"collector": {"kind": "Push"}})
    document["metadata"]["annotations"] = {"trimpot/directory": "/nowhere", "trimpot/path": "/nowhere"}
    service.create(document)
    assert "`trimpot worker demo`" in condition(service.experiment())["message"]

    worker = Worker(service)
    (worker.folder / "train.sh").write_text(
        'cd "$TRIMPOT_TRIAL_DIR"; mkdir "a b"; echo "$KEY" > "a b/é?#.txt"; : > empty; yes | head -c 2500000 > model\n'
        'echo "seed $TRIMPOT_SEED"; trimpot report loss=3'
    )
    worker.start().wait()
    [trial] = service.trials()
    assert (state(trial), names_of_workers(trial)) == ("Succeeded", ["one"])
    assert trial["status"]["values"] == {"loss": 3}
    path = f"trials/{name_of(trial)}"
    assert service.get(f"{path}/log") == f"seed {trial['spec']['seed']}\n"
    assert [file["path"] for file in service.get(f"{path}/files")["files"]] == ["a b/é?#.txt", "empty", "model"]
    assert service.get(f"{path}/files/a%20b/%C3%A9%3F%23.txt") == "open sesame\n"
    assert service.get(f"{path}/files/model") == "y\n" * 1250000
    assert worker.kept() == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_worker_that_is_started_again_goes_on_with_its_trial(runner, gate, how):
    runner.create(f"echo loss=3; echo ready\n{gate.script}echo loss=2; echo loss=1")
    [trial] = runner.wait_until_ready()
    runner.worker.process.send_signal(how)
    runner.worker.wait(0 if how == signal.SIGTERM else -how)
    gate.open()
    runner.worker.start().wait()
    assert outcomes(runner.finished_trial()) == ["Succeeded"]
    assert runner.values(trial) == [3, 2, 1]
    assert runner.log(trial) == "loss=3\nready\nloss=2\nloss=1\n"
    assert len(gate.starts()) == 1


def test_a_lost_workers_trial_runs_elsewhere_and_its_late_reports_change_nothing(runner, gate):
    script = f'here=${{PWD##*/}}; echo ready; echo $here > "$TRIMPOT_TRIAL_DIR/$here"\n{gate.script}'
    script += "if [ $here = one ]; then trimpot report loss=0; echo loss=0; touch reported; "
    script += "else until [ -e finish ]; do sleep 0.02; done; echo loss=5; fi"
    runner.create(script, leaseSeconds=2, maxFailedTrialCount=1)
    [trial] = runner.wait_until_ready()
    lost = runner.worker
    lost.process.send_signal(signal.SIGSTOP)
    runner.service.wait_for_trials(1, "Created")
    other = Worker(runner.service, "two").start()
    gate.wait(2)
    gate.open()
    wait_until((lost.folder / "reported").exists)
    lost.process.send_signal(signal.SIGCONT)
    lost.wait_for_log("They are kept on the worker one")
    (other.folder / "finish").touch()
    other.wait()
    lost.wait()
    trial = runner.finished_trial()
    assert (outcomes(trial), names_of_workers(trial)) == (["Disrupted", "Succeeded"], ["one", "two"])
    assert (runner.values(trial), runner.log(trial, attempt=1)) == ([5], "ready\n")
    assert runner.service.get(f"trials/{name_of(trial)}/metrics", attempt=1)["points"] == []
    assert [file["path"] for file in runner.service.get(f"trials/{name_of(trial)}/files")["files"]] == ["two"]


def test_a_second_ctrl_c_gives_the_trial_back_with_its_checkpoint(runner):
    resume = 'cd "$TRIMPOT_TRIAL_DIR"; if [ -e saved ]; then cat saved; exit; fi\n'
    runner.create(resume + "trap 'echo loss=4 > saved; exit 1' TERM; echo ready; sleep 600 & wait")
    runner.wait_until_ready()
    runner.worker.process.send_signal(signal.SIGINT)
    runner.worker.wait_for_log("no more trials")
    runner.worker.process.send_signal(signal.SIGINT)
    runner.worker.wait()
    Worker(runner.service, "two").start().wait()
    trial = runner.finished_trial()
    assert (outcomes(trial), runner.values(trial)) == (["Disrupted", "Succeeded"], [4])


def test_trials_share_the_workers_gpus_and_it_takes_none_that_would_wait(runner, gate):
    runner.arguments = ("--slots", 9, "--gpus", "4,7")
    resources = {"limits": {"nvidia.com/gpu": 0.5}}
    runner.create(f"{gate.script}echo loss=1", {"resources": resources}, **grid(6, parallel=6))
    gate.wait(4)
    assert sorted(gpu for _, gpu in gate.starts()) == ["4", "4", "7", "7"]
    assert len(runner.service.trials()) == 4
    gate.open()
    runner.worker.wait()
    assert runner.service.experiment()["status"]["trialsSucceeded"] == 6


def test_a_worker_that_cannot_run_a_trial_leaves_it_to_others(runner):
    runner.arguments = ("--gpus", "0")
    runner.create("echo loss=1", {"resources": {"limits": {"nvidia.com/gpu": 2}}}, maxFailedTrialCount=1)
    runner.worker.wait_for_log("asks for 2 nvidia.com/gpu, but the worker has 1")
    runner.wait_for_message("but the worker has 1")
    Worker(runner.service, "two", "--gpus", "0,1").start().wait()
    trial = runner.finished_trial()
    assert (state(trial), names_of_workers(trial)[-1]) == ("Succeeded", "two")


def test_files_past_the_limit_stay_on_the_worker(start_service):
    runner = through_a_worker(start_service(config={"limits": {"uploadBytes": 1000}}))
    collector = {
        "collector": {"kind": "File"},
        "source": {"fileSystemPath": {"path": "/out/metrics.txt", "kind": "File"}},
    }
    script = 'echo loss=7 > /out/metrics.txt; head -c 1000 /dev/zero > "$TRIMPOT_TRIAL_DIR/a-model"'
    trial = runner.run(script, metricsCollectorSpec=collector)
    assert (state(trial), runner.values(trial)) == ("Succeeded", [7])
    assert re.search("a-model.*limits.uploadBytes.*on the worker one", trial["status"]["attempts"][0]["message"])
    assert [file["path"] for file in runner.service.get(f"trials/{name_of(trial)}/files")["files"]] == [
        "out/metrics.txt"
    ]
    runner.worker.wait()
    assert "a-model" in runner.worker.kept()


def test_pbt_members_get_their_parents_checkpoint_from_the_service(runner):
    script = f"echo $TRIMPOT_TRIAL >> /checkpoints/lineage; echo loss=$(wc -l < /checkpoints/lineage) {X}"
    settings = algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.2)
    runner.create(
        script, algorithm=settings, parameters=[parameter("x", min=1, max=9)], maxTrialCount=10, parallelTrialCount=5
    )
    runner.worker.wait()
    assert [runner.values(trial) for trial in runner.service.trials()] == [[1]] * 5 + [[2]] * 5


def test_revoking_its_token_ends_a_worker_and_its_trials(runner):
    runner.create(UNTIL_STOPPED)
    runner.wait_until_ready()
    runner.service.delete("/trimpot/v1/tokens/one")
    runner.worker.wait(1)
    assert "revoked" in runner.worker.log
    runner.assert_nothing_is_left()


def test_what_a_worker_cannot_serve(service):
    service.create(external(name="by-hand"))
    service.create(manifest("local", suspend=True))
    for name, cause in [("absent", "not found"), ("by-hand", "no trialTemplate"), ("local", "runner: external")]:
        assert cause in service.cli("worker", name, status=1).stderr
    for flags in [("--slots", "0"), ("--gpus", "0,0"), ("--directory", "absent"), ("--name", "a/b")]:
        assert flags[0] in service.cli("worker", "by-hand", *flags, status=2).stderr
    assert service.trials("by-hand") == []


def test_any_outside_worker_can_upload_while_its_attempt_lasts(service):
    service.create(external())
    [trial] = ask(service)
    path = f"trials/{name_of(trial)}"

    def put(name, body, **query):
        return service.request("PUT", f"{path}/files/{name}", body, **query)

    service.post(f"{path}/log", "one\n")
    for _ in range(2):
        assert service.post(f"{path}/log", "two\n", offset=4, attempt=1) == {"size": 8}
    assert put("a/b", "abc", size=6).json == {"size": 3}
    assert service.get(f"{path}/files")["files"] == []
    assert put("a/b", "f", size=6, offset=5).json == {"size": 3}
    assert put("a/b", "def", size=6, offset=3).json == {"size": 6}
    for name, query, status in [
        ("../x", {}, 400),
        ("a//x", {}, 400),
        ("a", {}, 422),
        ("a/b/c", {}, 422),
        ("x", {"offset": 1}, 400),
        ("x", {"size": 2**31}, 413),
        ("x", {"attempt": 2}, 404),
    ]:
        assert put(name, "x", **query).status == status, name
    assert service.request("POST", f"{path}/log", "x", replica="../x").status == 400
    tell(service, trial, loss=1)
    assert put("a/b", "late").status == service.request("POST", f"{path}/log", "late").status == 409
    assert (service.get(f"{path}/log"), service.get(f"{path}/files/a/b")) == ("one\ntwo\n", "abcdef")


def test_a_worker_that_was_told_to_stop_can_save_its_work_until_another_has_the_trial(service):
    service.create(external())
    [trial] = ask(service)
    path = f"trials/{name_of(trial)}/files/model"
    service.post("experiments/demo/interrupt")
    assert service.request("PUT", path, "saved", attempt=1).status == 200
    edit(service, suspend=False)
    ask(service)
    assert service.request("PUT", path, "late", attempt=1).status == 409
    assert service.get(path) == "saved"


def test_an_ask_that_is_repeated_late_does_not_share_another_workers_attempt(service):
    service.create(templated("true"))
    body, key = {"worker": "one", "launch": True}, {"Idempotency-Key": "k"}
    first, again = (service.post("experiments/demo/ask", body, headers=key)["launches"] for _ in range(2))
    assert [launch["attempt"] for launch in first + again] == [1, 1]
    path = f"trials/{first[0]['trial']}"
    reports = [{"metrics": {"loss": loss}} for loss in (3, 2, 1)]
    for offset, count in [(0, 2), (0, 1), (1, 2), (0, 3)]:
        service.post(f"{path}/metrics", {"attempt": 1, "offset": offset, "points": reports[offset : offset + count]})
    assert [point["value"] for point in service.get(f"{path}/metrics")["points"]] == [3, 2, 1]
    service.post(f"{path}/tell", {"attempt": 1, "ended": {"state": "Disrupted"}})
    assert service.post("experiments/demo/ask", body)["launches"][0]["attempt"] == 2
    assert service.post("experiments/demo/ask", body, headers=key) == {"items": [], "launches": [], "done": False}
    assert service.request("POST", f"{path}/tell", {"attempt": 1, "ended": {"state": "Ended"}}).status == 409


def test_a_worker_passes_on_how_values_were_printed(service):
    service.create(templated(r"printf 'loss=1s\rloss=900ms\n'"))
    Worker(service).start().wait()
    units, redraws = service.experiment()["status"]["warnings"]
    assert "both in s and in ms" in units and "running mean" in redraws
