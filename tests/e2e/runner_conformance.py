"""What every runner must do. A runner's test file subclasses RunnerConformance and gives it a `runner` fixture.

Trials need nothing but a POSIX shell, and are observed only through the API, so they may run anywhere.
"""

import os
import re
from dataclasses import dataclass, field
from typing import Callable

from harness import (
    PATIENCE,
    Service,
    algorithm,
    assignments,
    condition,
    manifest,
    observed,
    parameter,
    state,
    wait_until,
)
from jobs import train_job
from workers import name_of

X = "${trialParameters.x}"
# `wait` lets the trap run at once; a shell that is a container's first process would otherwise ignore TERM.
UNTIL_STOPPED = "trap 'echo stopping; exit 1' TERM; echo ready; sleep 600 & wait"


@dataclass
class RunnerUnderTest:
    name: str  # spec.runner
    service: Service
    leftovers: Callable[[], object]  # the processes, jobs or pods of trials that are still alive
    template: dict = field(default_factory=dict)  # added to each trialTemplate, such as an image

    def create(self, script, template=None, annotations=None, **spec):
        """Creates the experiment `demo`, of one trial unless `spec` says otherwise."""
        template = {"command": ["sh", "-c", script], **self.template, **(template or {})}
        document = manifest(**{"runner": self.name, "trialTemplate": template, "maxTrialCount": 1, **spec})
        document["metadata"]["annotations"] = annotations or {}
        self.service.create(document)

    def run(self, script, template=None, **options):
        """Returns the one trial, finished."""
        self.create(script, template, **options)
        return self.finished_trial()

    def finished_trial(self):
        self.service.wait()
        [trial] = self.service.trials()
        return trial

    def log(self, trial, **query):
        return self.service.get(f"trials/{name_of(trial)}/log", **query)

    def values(self, trial):
        return [float(point["value"]) for point in self.service.get(f"trials/{name_of(trial)}/metrics")["points"]]

    def wait_for_message(self, text):
        def messages():
            return [condition(trial).get("message", "") for trial in self.service.trials()]

        wait_until(lambda: text in " ".join(messages()), lambda: f"{text} in {messages()}")

    def wait_for_output(self, trial, text, **query):
        path = f"trials/{name_of(trial)}/log"
        wait_until(lambda: text in self.service.request("GET", path, **query).text, f"{text} in {path} {query}")

    def wait_until_ready(self, count=1):
        """Returns the running trials, once each has printed `ready`."""
        trials = self.service.wait_for_trials(count)
        for trial in trials:
            self.wait_for_output(trial, "ready")
        return trials

    def assert_nothing_is_left(self):
        wait_until(lambda: not self.leftovers(), lambda: f"these to end: {self.leftovers()}")


def local_runner(service):
    def leftovers():
        return {pid: line for pid, line in service.sandbox.processes().items() if " serve " not in line}

    return RunnerUnderTest("local", service, leftovers)


def shim_of(runner):
    """The pid of a local runner's one shim. A step's helper is its fork, in the session that it leads."""
    [pid] = {os.getsid(pid) for pid, line in runner.leftovers().items() if "trimpot-shim --attempt" in line}
    return pid


def outcomes(trial):
    return [attempt["outcome"] for attempt in trial["status"]["attempts"]]


def grid(count, parallel):
    """Fields of a spec in which x is 1, 2, ... count."""
    return {
        "algorithm": algorithm("grid"),
        "parameters": [parameter("x", "int", min=1, max=count)],
        "maxTrialCount": count,
        "parallelTrialCount": parallel,
    }


def replicated(kind, replicas, image="none", **spec):
    """A trialTemplate of a Kubeflow kind. `replicas` maps each role to (count, script)."""
    key, container = {"PyTorchJob": ("pytorchReplicaSpecs", "pytorch"), "MPIJob": ("mpiReplicaSpecs", "mpi")}[kind]

    def replica(role, count, script):
        variables = [{"name": "ROLE", "value": role}]
        process = {"name": container, "image": image, "command": ["sh", "-c", script], "env": variables}
        return {"replicas": count, "restartPolicy": "Never", "template": {"spec": {"containers": [process]}}}

    specs = {role: replica(role, *wanted) for role, wanted in replicas.items()}
    return {"trialSpec": {"apiVersion": "kubeflow.org/v1", "kind": kind, "spec": {key: specs, **spec}}}


class RunnerConformance:
    def test_success(self, runner):
        trial = runner.run('echo "trial $TRIMPOT_TRIAL"; echo to stderr >&2; echo loss=2; echo loss=1')
        assert state(trial) == "Succeeded"
        assert outcomes(trial) == ["Succeeded"]
        assert runner.values(trial) == [2, 1]
        assert f"trial {name_of(trial)}\n" in runner.log(trial)
        assert "to stderr\n" in runner.log(trial)
        runner.assert_nothing_is_left()

    def test_output_survives_being_opened_anew(self, runner):
        script = """echo loss=1; echo loss=2 >/dev/stderr; echo loss=3 >/dev/stdout
            echo loss=4 | tee /dev/stderr >/dev/null; echo loss=5"""
        trial = runner.run(script)
        assert sorted(runner.values(trial)) == [1, 2, 3, 4, 5]  # a cluster keeps no order between stdout and stderr

    def test_a_last_line_needs_no_newline(self, runner):
        assert runner.values(runner.run("echo loss=2; printf loss=1")) == [2, 1]

    def test_values_stay_text(self, runner):
        value = 'it\'s "a" `b` $HOME; c\\n \\ %j é Ł\r\n#SBATCH --hold\nend \n'
        command = ["sh", "-c", 'printf %s "$0" "$V" | od -An -v -tx1; echo loss=1', X]
        template = {"command": command, "env": [{"name": "V", "value": X}]}
        trial = runner.run("", template, parameters=[parameter("x", "categorical", list=[value])])
        assert bytes.fromhex(runner.log(trial).partition("loss")[0]).decode() == value * 2

    def test_failure(self, runner):
        trial = runner.run("echo loss=1; echo the cause; exit 3", {"backoffLimit": 0})
        assert state(trial) == "Failed"
        assert trial["status"]["attempts"][-1]["exitCode"] == 3
        assert "the cause" in condition(trial)["message"]
        runner.assert_nothing_is_left()

    def test_retry(self, runner):
        trial = runner.run("echo the cause; exit 1", {"backoffLimit": 2})
        assert state(trial) == "Failed"
        assert "the cause" in condition(trial)["message"]
        assert outcomes(trial) == ["Failed"] * 3

    def test_deadline(self, runner):
        trial = runner.run(UNTIL_STOPPED, {"activeDeadlineSeconds": 1, "backoffLimit": 3})
        assert state(trial) == "Failed"
        assert "DeadlineExceeded" in condition(trial)["reason"] + condition(trial)["message"]
        assert len(outcomes(trial)) == 1
        runner.assert_nothing_is_left()

    def test_early_stop(self, runner):
        script = f"trap 'exit 1' TERM; echo loss={X}; echo loss={X}; if [ {X} = 9 ]; then sleep 600 & wait; fi"
        settings = [{"name": "min_trials_required", "value": "2"}, {"name": "start_step", "value": "1"}]
        runner.create(
            script,
            earlyStopping={"algorithmName": "medianstop", "algorithmSettings": settings},
            parameters=[parameter("x", "int", min=1, max=9)],
            initialTrials=[{"x": 2}, {"x": 1}, {"x": 9}],
            maxTrialCount=3,
        )
        runner.service.wait()
        trials = runner.service.trials()
        assert list(map(state, trials)) == ["Succeeded", "Succeeded", "EarlyStopped"]
        assert observed(trials[2])["loss"]["latest"] == "9"
        runner.assert_nothing_is_left()

    def test_kill(self, runner):
        runner.create(UNTIL_STOPPED)
        [trial] = runner.wait_until_ready()
        runner.service.post(f"trials/{name_of(trial)}/kill")
        assert state(runner.finished_trial()) == "Killed"
        assert "stopping" in runner.log(trial)
        runner.assert_nothing_is_left()

    def test_suspend(self, runner):
        runner.create(UNTIL_STOPPED)
        [trial] = runner.wait_until_ready()
        runner.service.post("experiments/demo/interrupt")
        runner.service.wait_for_trials(1, "Created")
        runner.assert_nothing_is_left()
        runner.service.patch("experiments/demo", {"spec": {"suspend": False}})
        [again] = runner.wait_until_ready()
        assert name_of(again) == name_of(trial)
        assert outcomes(again) == ["Stopped", "Running"]
        runner.service.delete("experiments/demo")
        runner.assert_nothing_is_left()

    def test_delete(self, runner):
        runner.create(UNTIL_STOPPED, **grid(2, parallel=2))
        runner.wait_until_ready(2)
        assert runner.leftovers()
        runner.service.delete("experiments/demo")
        runner.assert_nothing_is_left()
        assert runner.service.trials() == []

    def test_a_running_trial_is_adopted_after_a_restart(self, runner):
        runner.create(f"echo loss=2; {UNTIL_STOPPED}")
        [trial] = runner.wait_until_ready()
        runner.service.restart(kill=True)
        runner.service.post(f"trials/{name_of(trial)}/kill")
        assert outcomes(runner.finished_trial()) == ["Stopped"]
        assert runner.log(trial) == "loss=2\nready\nstopping\n"
        assert runner.values(trial) == [2]
        runner.assert_nothing_is_left()

    def test_a_trial_that_ends_while_the_service_is_down_keeps_its_result(self, runner):
        runner.create("echo loss=2; echo ready; sleep 1; echo loss=1")
        wait_until(lambda: [t for t in runner.service.trials() if "loss" in observed(t)], "a first metric")
        runner.service.kill()
        runner.assert_nothing_is_left()
        runner.service.start()
        trial = runner.finished_trial()
        assert outcomes(trial) == ["Succeeded"]
        assert runner.values(trial) == [2, 1]

    def test_twenty_trials_find_the_optimum_although_the_service_is_killed(self, runner):
        runner.create(f"sleep 0.1; echo loss=`expr \\( {X} - 7 \\) \\* \\( {X} - 7 \\) + 1`", **grid(20, parallel=5))
        runner.service.wait_for_trials(3, "Succeeded")
        runner.service.restart(kill=True)
        status = runner.service.wait(timeout=2.5 * PATIENCE)["status"]
        assert status["currentOptimalTrial"]["parameterAssignments"] == [{"name": "x", "value": "7"}]
        trials = runner.service.trials()
        assert sorted(int(assignments(trial)["x"]) for trial in trials) == list(range(1, 21))
        for trial in trials:
            assert outcomes(trial) == ["Succeeded"]
            assert runner.values(trial) == [(int(assignments(trial)["x"]) - 7) ** 2 + 1]


def indexed_job(script, count, image="none"):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image, "command": ["sh", "-c", script]}]}
    spec = {"completions": count, "parallelism": count, "completionMode": "Indexed", "template": {"spec": pod}}
    return {"trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}}


class AllPodsConformance:
    """What the runners of batch Jobs must also do."""

    def test_without_primary_pod_labels_metrics_come_from_all_pods_once(self, runner):
        script = "[ $JOB_COMPLETION_INDEX = 0 ] || echo loss=$JOB_COMPLETION_INDEX; sleep 2; printf loss=9"
        runner.create("", trialTemplate=indexed_job(script, 3, runner.template.get("image", "none")))
        wait_until(lambda: any("loss" in observed(trial) for trial in runner.service.trials()), "a first metric")
        runner.service.restart(kill=True)
        assert sorted(runner.values(runner.finished_trial())) == [1, 2, 9, 9, 9]


class PlanConformance(AllPodsConformance):
    """What the runners that run a plan under the shim must also do."""

    def start(self, runner, kind, replicas, **spec):
        runner.create("", trialTemplate=replicated(kind, replicas, runner.template.get("image", "none")), **spec)

    def test_more_output_than_a_pipe_holds_is_kept_to_its_end(self, runner):
        trial = runner.run("seq 30000 >/dev/stdout; printf loss=5")
        assert runner.log(trial).split() == [*map(str, range(1, 30001)), "loss=5"]

    def test_replicas_reach_each_other_on_ports_of_their_own(self, runner):
        master = """python3 -c 'if 1:
            import os, socket
            server = socket.create_server(("", int(os.environ["MASTER_PORT"])))
            print(server.accept()[0].makefile().read(), "port", os.environ["MASTER_PORT"])'"""
        worker = f"""python3 -c 'if 1:
            import os, socket, time
            while (peer := socket.socket()).connect_ex((os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))):
                time.sleep(0.02)
            peer.sendall(b"loss={X}")'"""
        self.start(runner, "PyTorchJob", {"Master": (1, master), "Worker": (1, worker)}, **grid(2, parallel=2))
        runner.service.wait()
        trials = runner.service.trials()
        assert [runner.values(trial) for trial in trials] == [[int(assignments(trial)["x"])] for trial in trials]
        assert len({runner.log(trial).split()[-1] for trial in trials}) == 2

    def test_the_nodes_of_a_train_job_know_their_places(self, runner):
        script = 'echo "$PET_NODE_RANK of $PET_NNODES at $PET_MASTER_ADDR:$PET_MASTER_PORT"; echo loss=1'
        job = train_job(script, numNodes=2, image=runner.template.get("image", "none"))
        trial = runner.run("", trialTemplate={"trialSpec": job})
        assert runner.values(trial) == [1]
        assert re.fullmatch(r"0 of 2 at \S+:\d+\nloss=1\n", runner.log(trial))
        assert runner.log(trial, replica="node-1") == "1" + runner.log(trial)[1:]

    def test_a_failing_replica_ends_the_others_and_is_named(self, runner):
        self.start(runner, "PyTorchJob", {"Master": (1, UNTIL_STOPPED), "Worker": (1, "echo no data; exit 4")})
        trial = runner.finished_trial()
        assert state(trial) == "Failed"
        assert "worker-0 exited with code 4; its log ends:\nno data" in condition(trial)["message"]
        runner.assert_nothing_is_left()

    def test_every_replica_gets_its_grace_when_stopped(self, runner):
        slow = "trap 'sleep 0.2; echo saved; exit' TERM; echo ready; sleep 600 & wait"
        self.start(runner, "PyTorchJob", {"Master": (1, slow), "Worker": (1, slow)})
        [trial] = runner.wait_until_ready()
        runner.wait_for_output(trial, "ready", replica="worker-0")
        runner.service.post(f"trials/{name_of(trial)}/kill")
        assert state(runner.finished_trial()) == "Killed"
        assert runner.log(trial) == runner.log(trial, replica="worker-0") == "ready\nsaved\n"
        runner.assert_nothing_is_left()

    def test_the_mpi_agent_runs_commands_as_the_worker(self, runner):
        padding = "x" * 3000  # longer than a line that srun keeps whole
        launcher = f"""
            read -r host slots <"$OMPI_MCA_orte_default_hostfile"
            "$OMPI_MCA_plm_rsh_agent" "$host" echo '$ROLE' {padding} ';' exit 7
            echo loss=$?
            "$OMPI_MCA_plm_rsh_agent" elsewhere true
            echo loss=$?"""
        self.start(runner, "MPIJob", {"Launcher": (1, launcher), "Worker": (1, "sleep 600")})
        trial = runner.finished_trial()
        assert runner.values(trial) == [7, 255]
        assert "the job has no replica called elsewhere" in runner.log(trial)
        assert runner.log(trial, replica="worker-0") == f"Worker {padding}\n"
        runner.assert_nothing_is_left()
