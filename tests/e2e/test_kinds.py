"""Every job kind on the local runner, with shell scripts for replicas. Real frameworks run in frameworks/."""

import json
from pathlib import Path

import pytest
import yaml

from harness import ROOT, assignments, condition, observed, state, wait_until
from jobs import OPERATORS, SHELL_JOB_TYPE, commit, experiment, kubeflow, pai_dlc, pod, racetrack, train_job

REPLICAS = {"Job": 2, "TrainJob": 2, "PAI-DLC": 2, "Racetrack": 1, "MPIJob v1alpha2": 3}
REPLICAS |= {kind: sum(roles.values()) for kind, (_, roles) in OPERATORS.items()}
every_kind = pytest.mark.parametrize("kind", REPLICAS)


@pytest.fixture
def service(start_service):
    return start_service(config=SHELL_JOB_TYPE)


@pytest.fixture
def of_kind(tmp_path):
    """of_kind(kind, script, backoffLimit=1) is an experiment with those limits, wherever the kind keeps them."""

    def build(kind, script, name="demo", spec=None, **limits):
        template = None
        if kind == "Job":
            pods = {"template": pod(script), "parallelism": 2, "completionMode": "Indexed"}
            job = {"apiVersion": "batch/v1", "kind": "Job", "spec": pods | limits}
        elif kind == "TrainJob":
            job = train_job(script, numNodes=2)
            job["spec"] |= limits
        elif kind == "PAI-DLC":
            job, template = pai_dlc(script), limits
        elif kind == "Racetrack":
            commit(tmp_path / name, {"README": "model"})
            job, template = racetrack(tmp_path / name, jobtype="shell:1", runtime_env={"SCRIPT": script}), limits
        elif kind == "MPIJob v1alpha2":
            job = kubeflow("MPIJob", script, **limits) | {"apiVersion": "kubeflow.org/v1alpha2"}
        else:
            job = kubeflow(kind, script, "OnFailure" if "backoffLimit" in limits else "Never", runPolicy=limits)
        return experiment(job, name, template, **(spec or {}))

    return build


def gather(kind):
    """A script's start: saves the environment, leaves a process behind, and waits for the other replicas."""
    return f"""cd "$TRIMPOT_TRIAL_DIR"; env -0 > "$(mktemp env.XXXXXX)"; (setsid sleep 777 &); mktemp here.XXXXXX
        until [ "$(ls here.* | wc -l)" -ge {REPLICAS[kind]} ]; do sleep 0.02; done; """


def folder_of(service, trial):
    [folder] = service.data.glob(f"trials/*/*/{trial['metadata']['name']}")
    return folder


def environments(service, trial):
    files = folder_of(service, trial).glob("env.*")
    return [dict(entry.split("=", 1) for entry in file.read_text().split("\0") if entry) for file in files]


def assert_nothing_is_left(service):
    assert [line for line in service.sandbox.processes().values() if "sleep" in line] == []


def replicas_of(service, document):
    """Runs the experiment. Returns its first trial's environments, by replica."""
    service.run(document)
    trial = service.trials()[0]
    assert state(trial) == "Succeeded", condition(trial)
    prefix = trial["metadata"]["name"] + "-"
    return {env["REPLICA"].removeprefix(prefix): env for env in environments(service, trial)}


@every_kind
def test_replicas_run_together_and_the_best_job_can_be_exported(service, of_kind, kind):
    spec = {"maxTrialCount": 2, "parallelTrialCount": 2}
    finished = service.run(of_kind(kind, gather(kind) + "echo loss=${trialParameters.x}", spec=spec))
    collected = REPLICAS[kind] if kind == "Job" else 1  # a Job has no primaryPodLabels, so all of its pods count
    for trial in service.trials():
        assert state(trial) == "Succeeded", condition(trial)
        assert observed(trial)["loss"]["latest"] == assignments(trial)["x"]
        assert len(service.get(f"trials/{trial['metadata']['name']}/metrics")["points"]) == collected
        assert len(environments(service, trial)) == REPLICAS[kind]
    assert_nothing_is_left(service)
    best = finished["status"]["currentOptimalTrial"]["parameterAssignments"][0]["value"]
    exported = yaml.safe_load(service.cli("export", "demo", "--best").stdout)
    assert f"echo loss={best}" in json.dumps(exported)
    assert {"PAI-DLC": "ROSTemplateFormatVersion", "Racetrack": "jobtype"}.get(kind, "apiVersion") in exported


FAILING = {  # the replica that fails: not the primary one, where the kind lets another fail the job
    "Job": '[ "$JOB_COMPLETION_INDEX" = 1 ]',
    "TrainJob": '[ "$PET_NODE_RANK" = 1 ]',
    "PAI-DLC": '[ "$RANK" = 1 ]',
    "Racetrack": "true",
    "MPIJob v1alpha2": '[ -n "$OMPI_MCA_plm_rsh_agent" ]',
}


def failing(kind):
    return FAILING.get(kind, '[ "$REPLICA" = "$TRIMPOT_TRIAL-worker-0" ]')


@every_kind
def test_a_failing_replica_fails_the_trial_and_ends_the_others(service, of_kind, kind):
    service.run(of_kind(kind, gather(kind) + f"if {failing(kind)}; then exit 7; fi; sleep 777"))
    [trial] = service.trials()
    assert state(trial) == "Failed"
    assert [attempt["exitCode"] for attempt in trial["status"]["attempts"]] == [7]
    assert_nothing_is_left(service)


@pytest.mark.parametrize("kind", [kind for kind in REPLICAS if kind != "TrainJob"])  # which has no field for retries
def test_a_retry_starts_the_whole_job_again(service, of_kind, kind):
    first_attempt = f"""{gather(kind)} echo loss=0; if {failing(kind)}; then touch failed; exit 7; fi; sleep 777"""
    script = f"""if [ -e "$TRIMPOT_TRIAL_DIR/failed" ]; then echo loss=2; else {first_attempt}; fi"""
    service.run(of_kind(kind, script, backoffLimit=1))
    [trial] = service.trials()
    assert [attempt["outcome"] for attempt in trial["status"]["attempts"]] == ["Failed", "Succeeded"]
    assert observed(trial)["loss"]["min"] == "2"
    assert_nothing_is_left(service)


def test_a_deadline_ends_a_job_of_any_kind(service, of_kind):
    names = {kind: f"demo-{number}" for number, kind in enumerate(REPLICAS)}
    for kind, name in names.items():
        service.create(of_kind(kind, "(setsid sleep 777 &); sleep 777", name, activeDeadlineSeconds=1))
    for kind, name in names.items():
        service.wait(name)
        [trial] = service.trials(name)
        assert state(trial) == "Failed" and "deadline" in condition(trial)["message"].lower(), kind
    assert_nothing_is_left(service)


def test_the_exit_code_policy_retries_only_after_a_signal(service):
    script = 'cd "$TRIMPOT_TRIAL_DIR"; [ -e killed ] && exit 1; touch killed; kill -9 $$$$'
    service.run(experiment(kubeflow("XGBoostJob", script, "ExitCode", {"Worker": "sleep 777"})))
    assert [attempt["exitCode"] for attempt in service.trials()[0]["status"]["attempts"]] == [137, 1]


def test_parallel_trials_have_their_own_ports(service, of_kind):
    service.create(of_kind("TFJob", gather("TFJob") + "sleep 777", spec={"maxTrialCount": 2, "parallelTrialCount": 2}))
    trials = service.wait_for_trials(2)
    wait_until(lambda: all(len(list(folder_of(service, trial).glob("here.*"))) == 3 for trial in trials))
    configs = [json.loads(env["TF_CONFIG"]) for trial in trials for env in environments(service, trial)]
    assert len({address for config in configs for group in config["cluster"].values() for address in group}) == 6
    assert sorted(config["task"]["type"] for config in configs[:3]) == ["chief", "ps", "worker"]


@pytest.mark.parametrize("kind", ["PyTorchJob", "XGBoostJob"])
def test_ranks_meet_at_the_master(service, of_kind, kind):
    replicas = replicas_of(service, of_kind(kind, gather(kind) + "echo loss=$RANK"))
    assert {name: env["RANK"] for name, env in replicas.items()} == {"master-0": "0", "worker-0": "1", "worker-1": "2"}
    [(address, port, size)] = {(env["MASTER_ADDR"], env["MASTER_PORT"], env["WORLD_SIZE"]) for env in replicas.values()}
    assert (address, size) == ("127.0.0.1", "3") and int(port) > 0
    name = service.trials()[0]["metadata"]["name"]
    assert "loss=0" in service.get(f"trials/{name}/log")
    assert "loss=2" in service.get(f"trials/{name}/log", replica="worker-1")


def test_mxnet_replicas_get_the_operators_variables(service, of_kind):
    replicas = replicas_of(service, of_kind("MXJob", gather("MXJob") + "echo loss=1"))
    assert sorted(replicas) == ["scheduler-0", "server-0", "worker-0", "worker-1"]
    for name, env in replicas.items():
        role, index = name.split("-")
        config = json.loads(env["MX_CONFIG"])
        [scheduler] = config["cluster"]["scheduler"]
        assert config["task"] == {"type": role, "index": int(index)}
        assert config["labels"] == {"scheduler": "", "server": "", "worker": ""}
        assert {key: value for key, value in env.items() if key.startswith("DMLC_")} == {
            "DMLC_PS_ROOT_URI": scheduler["url"],
            "DMLC_PS_ROOT_PORT": str(scheduler["port"]),
            "DMLC_NUM_SERVER": "1",
            "DMLC_NUM_WORKER": "2",
            "DMLC_ROLE": role,
            "DMLC_USE_KUBERNETES": "1",
            **({"DMLC_WORKER_ID": index} if role == "worker" else {}),
        }


def test_a_server_that_is_slower_than_the_job_gets_a_moment_to_finish(service):
    late = 'until [ -e "$TRIMPOT_TRIAL_DIR/done" ]; do sleep 0.02; done; sleep 0.2; echo served'
    job = kubeflow("TFJob", 'echo loss=1; touch "$TRIMPOT_TRIAL_DIR/done"', scripts={"PS": late})
    service.run(experiment(job))
    assert "served" in service.get(f"trials/{service.trials()[0]['metadata']['name']}/log?replica=ps-0")


def test_the_mpi_agent_runs_commands_as_the_workers(service):
    launcher = """while read -r host slots; do
            "$OMPI_MCA_plm_rsh_agent" "$host" "SLOTS=$slots env -0 >" '"$TRIMPOT_TRIAL_DIR/env.$REPLICA"' </dev/null
        done </etc/mpi/hostfile; echo loss=1"""
    job = kubeflow("MPIJob", launcher, scripts={"Worker": None}, slotsPerWorker=3)
    replicas = replicas_of(service, experiment(job, template={"primaryPodLabels": {"mpi-job-role": "launcher"}}))
    assert {name: env["SLOTS"] for name, env in replicas.items()} == {"worker-0": "slots=3", "worker-1": "slots=3"}


def test_pai_dlc_sources_come_from_the_configuration(start_service, trimpot, tmp_path):
    pinned = commit(tmp_path / "code", {"train.sh": 'echo loss=$(cat "$1/loss") size=$WORLD_SIZE$RANK$SUFFIX'})
    commit(tmp_path / "code", {"train.sh": "exit 1"})
    trimpot.write("my data/loss", "0.5")
    sources = {"codeSources": {"c": {"url": str(tmp_path / "code")}}}
    sources["dataSources"] = {"d": {"path": str(tmp_path / "my data"), "mountPath": "/mnt/digits"}}
    service = start_service(config={"paiDlc": sources})
    job = pai_dlc(
        "sh /workspace/train.sh /mnt/digits",
        CodeSource={"CodeSourceId": "c", "Commit": pinned, "MountPath": "/workspace"},
        DataSources=[{"DataSourceId": "d"}],
        Envs='{"SUFFIX": 7}',
    )
    service.run(experiment(job))
    assert "loss=0.5 size=207" in service.get(f"trials/{service.trials()[0]['metadata']['name']}/log")
    job["Properties"]["DataSources"] = [{"DataSourceId": "unknown"}]
    reply = service.request("POST", "experiments", experiment(job, "other"))
    assert reply.status == 422 and "paiDlc.dataSources" in reply.text


def test_pai_dlc_priority_orders_the_queue(start_service, tmp_path):
    service = start_service(config={"maxRunningTrials": 1})
    gate = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    service.create(experiment(pai_dlc(gate, {"Worker": 1}), "first"))
    service.wait_for_trials(1, name="first")
    for priority in (2, 9, 5):
        job = pai_dlc(f"echo {priority} >> {tmp_path}/order", {"Worker": 1}, Priority=priority)
        service.create(experiment(job, f"p{priority}"))
        service.wait_for_trials(1, "Created", f"p{priority}")
    (tmp_path / "go").touch()
    for priority in (2, 9, 5):
        service.wait(f"p{priority}")
    assert (tmp_path / "order").read_text().split() == ["9", "5", "2"]


def test_faults_in_a_ros_template_are_named_where_they_stand(trimpot):
    template = {"Resources": {"Train": pai_dlc("true", Priority=11)}, "Outputs": {"Other": {"Value": 1}}}
    path = trimpot.write("experiment.yaml", experiment(template))
    line = next(number for number, text in enumerate(path.read_text().splitlines(), 1) if "Priority" in text)
    errors = trimpot("validate", path, status=2).stderr
    assert f":{line}: spec.trialTemplate.trialSpec.Resources.Train.Properties.Priority: must be from 1 to 9" in errors
    assert "warning: spec.trialTemplate.trialSpec.Outputs.Other: is left out" in errors


ENTRY_POINT = """import os

class Model:
    def perform(self, x):
        print("working", end="")
        return %s
"""


def test_racetrack_trials_see_one_commit(service, tmp_path):
    commit(tmp_path / "code", {"model/main.py": ENTRY_POINT % "x + 10"}, branch="tuning")
    commit(tmp_path / "code", {"model/main.py": ENTRY_POINT % "x + 20"})
    job = racetrack(tmp_path / "code", jobtype_extra={"entrypoint_path": "main.py"})
    job["git"] |= {"branch": "tuning", "directory": "model"}
    service.run(experiment(job))
    commit(tmp_path / "code", {"model/main.py": ENTRY_POINT % "x + 30"}, branch="tuning")
    service.patch("experiments/demo", {"spec": {"maxTrialCount": 2}})
    for trial in service.wait_for_trials(2, "Succeeded"):
        assert float(observed(trial)["loss"]["latest"]) == float(assignments(trial)["x"]) + 10


def test_racetracks_default_branch_is_master(service, tmp_path):
    commit(tmp_path / "code", {"main.py": ENTRY_POINT % "1"}, branch="master")
    commit(tmp_path / "code", {"main.py": ENTRY_POINT % "2"}, branch="main")
    service.run(experiment(racetrack(tmp_path / "code", jobtype_extra={"entrypoint_path": "main.py"})))
    assert float(observed(service.trials()[0])["loss"]["latest"]) == 1


def test_racetrack_files_are_read_on_the_client_and_secrets_stay_hidden(service, trimpot, tmp_path):
    result = '{"loss": len(os.environ["TOKEN"] + os.environ["A"] + os.environ["B"]), "note": "text"}'
    commit(tmp_path / "code", {"main.py": ENTRY_POINT % result})
    base = racetrack(tmp_path / "code", runtime_env={"A": "a", "B": "b"}, jobtype_extra={"entrypoint_path": "main.py"})
    trimpot.write("job/base.yaml", base)
    Path(tmp_path / "job/.env").write_bytes('\ufeff# key\r\nTOKEN = "hunter2é"'.encode())
    job = {"extends": "base.yaml", "runtime_env": {"B": "bbb"}, "secret_runtime_env_file": ".env"}
    path = trimpot.write("job/experiment.yaml", experiment(job))
    commands = [("run", path), ("render", path), ("render", "--plan", path), ("export", "demo", "--best")]
    outputs = [service.cli(*command) for command in commands]
    [trial] = service.trials()
    assert float(observed(trial)["loss"]["latest"]) == len("hunter2é" + "a" + "bbb")
    exported = yaml.safe_load(outputs[-1].stdout)
    assert "extends" not in exported and "labels" not in exported
    assert json.loads(exported["runtime_env"]["TRIMPOT_PARAMETERS"]) == {"x": float(assignments(trial)["x"])}
    replies = [service.experiment(), trial, service.get("/api/v1/namespaces/default/secrets")]
    kept = [file.read_bytes() for file in service.data.glob("trials/**/*") if file.is_file()]
    assert "hunter2" not in str([outputs, replies, service.log, kept]) and "aHVudGVy" not in str(replies)


@pytest.mark.parametrize("ending", ["exit 1", "true"], ids=["failed", "without metrics"])
def test_a_status_that_quotes_the_log_hides_secrets(service, ending):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"KEY": "hunter2"}}
    service.post("/api/v1/namespaces/default/secrets", secret)
    job = kubeflow("TFJob", f'echo "loss: key $KEY"; {ending}')
    for replica in job["spec"]["tfReplicaSpecs"].values():
        replica["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]
    service.run(experiment(job))
    assert "key *******" in condition(service.trials()[0])["message"]
    assert "hunter2" not in str([service.trials(), service.experiment(), service.log])


def test_values_of_a_base_manifest_and_of_free_mappings_stay_as_written(trimpot):
    trimpot.write("base.yaml", "runtime_env: {RATE: 0.10}\ngit: {branch: 1.0}")
    extra = {"entrypoint_path": "main.py", "version": 2, "replicas": "3"}
    job = racetrack("https://example.com/model.git", extends="base.yaml", jobtype_extra=extra)
    rendered = yaml.safe_load(trimpot("render", trimpot.write("experiment.yaml", experiment(job))).stdout)
    assert (rendered["runtime_env"]["RATE"], rendered["git"]["branch"]) == ("0.10", "1.0")
    assert rendered["jobtype_extra"] == extra


@pytest.mark.parametrize(
    "files, cause",
    [
        ({}, "base.yaml"),
        ({"base.yaml": "extends: other.yaml"}, "cannot itself extend"),
        ({"base.yaml": "name: a", ".env": "A=1\nhunter2"}, "line 2 of the file is not NAME=VALUE"),
    ],
)
def test_a_faulty_racetrack_file_is_named(trimpot, files, cause):
    for name, text in files.items():
        trimpot.write(name, text)
    path = trimpot.write("experiment.yaml", experiment({"extends": "base.yaml", "secret_build_env_file": ".env"}))
    errors = trimpot("validate", path, status=2).stderr
    assert cause in errors and "hunter2" not in errors


def test_apply_places_a_warning_as_validate_does(service, trimpot):
    path = trimpot.write("experiment.yaml", experiment(pai_dlc("true", Options="a=1"), suspend=True))
    warning = next(line for line in trimpot("validate", path).stderr.splitlines() if "Properties.Options" in line)
    assert warning in service.cli("apply", "-f", path).stderr.splitlines()


PUSH = {"metricsCollectorSpec": {"collector": {"kind": "Push"}}}


def with_cpus(job):
    job["Properties"]["JobSpecs"][0]["ResourceConfig"] = {"CPU": 2}
    return job


@pytest.mark.parametrize(
    "document, warning",
    [
        (experiment(pai_dlc("true", Priority=5), runner="slurm"), "Priority: has no effect"),
        (experiment(with_cpus(pai_dlc("true"))), "ResourceConfig: the local runner"),
        (experiment(pai_dlc("true"), runner="slurm", **PUSH), "publicUrl"),
        (experiment(pai_dlc("true"), runner="kubernetes", **PUSH), "publicUrl"),
        (experiment(racetrack("https://example.com/a", jobtype_extra={"entrypoint_path": "a"}), **PUSH), "StdOut"),
    ],
)
def test_what_a_runner_cannot_honour_is_named(trimpot, document, warning):
    assert warning in trimpot("validate", trimpot.write("experiment.yaml", document)).stderr


@pytest.mark.parametrize(
    "key, value, status, message",
    [
        ("options", "--nice=1 -p normal", 2, '"-p" is not an option of the form --name'),
        ("options", "--arr=1-3", 2, "--array cannot be used"),
        ("options", "--wait-all-nodes=1", 0, "is valid"),
        ("partiton", "gpu", 0, 'did you mean "trimpot/slurm-partition"'),
    ],
)
def test_slurm_annotations_are_checked_at_submission(trimpot, key, value, status, message):
    document = experiment(pai_dlc("true"), runner="slurm")
    document["metadata"]["annotations"] = {f"trimpot/slurm-{key}": value}
    result = trimpot("validate", trimpot.write("experiment.yaml", document), status=status)
    assert message in result.stdout + result.stderr


def test_what_only_a_cluster_can_supply_is_a_warning_and_then_a_refusal(service, trimpot):
    document = experiment(kubeflow("TFJob", None))
    assert "warning" in trimpot("validate", trimpot.write("experiment.yaml", document)).stderr
    reply = service.request("POST", "experiments", document)
    assert reply.status == 422 and "entry point" in reply.text


@pytest.mark.parametrize("name", ["mpijob", "mxjob", "pytorchjob", "tfjob", "xgboostjob", "pai-dlc", "racetrack"])
def test_the_example_renders(trimpot, name):
    assert "replicas" in trimpot("render", "--plan", ROOT / "examples" / name / "experiment.yaml").stdout
