"""Kubeflow's Python SDK, as published."""

import os
import shutil
from pathlib import Path

import pytest
from kubeflow.common.types import KubernetesBackendConfig
from kubeflow.optimizer import GridSearch, Objective, OptimizerClient, Search, TrialConfig
from kubeflow.trainer import CustomTrainer, TrainerClient, TrainJobTemplate

from harness import PATIENCE, wait_until


@pytest.fixture
def service(start_service, tmp_path):
    """Its trials find no torchrun, whatever this machine has."""
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in ("bash", "mkdir", "python3"):
        (programs / name).symlink_to(Path(shutil.which(name)).resolve())
    return start_service(env={"PATH": str(programs)})


@pytest.fixture
def connect(trimpot, caplog):
    def client_of(service, kind=OptimizerClient):
        path = trimpot.write("kubeconfig", trimpot("kubeconfig", "--data", service.data).stdout)
        return kind(KubernetesBackendConfig(config_file=str(path), namespace="default"))

    yield client_of
    assert not caplog.get_records("call")


def wait(client, name, status="Complete"):
    return client.wait_for_job_status(name, {status}, timeout=PATIENCE, polling_interval=0.2)


def train(layers, optimizer):
    bonus = {"sgd": 0, "adam": 10}[optimizer]
    print(f"score={bonus - (int(layers) - 2) ** 2}")


def test_optimize_finds_the_optimum_and_every_reader_works(service, connect, trimpot):
    own_source = trimpot.write(Path(__file__).name, "the user's own file")  # where the service runs
    client = connect(service)
    name = client.optimize(
        TrainJobTemplate(trainer=CustomTrainer(func=train, resources_per_node={"cpu": 1, "memory": "1Gi"})),
        search_space={"layers": Search.choice([1, 2, 3]), "optimizer": Search.choice(["sgd", "adam"])},
        objectives=[Objective("score", "maximize")],
        algorithm=GridSearch(),
        trial_config=TrialConfig(num_trials=6, parallel_trials=6),
    )
    job = wait(client, name)
    assert own_source.read_text() == "the user's own file"
    assert [trial.trainjob.status for trial in job.trials] == ["Complete"] * 6
    for trial in job.trials:
        bonus = {"sgd": 0, "adam": 10}[trial.parameters["optimizer"]]
        assert float(trial.metrics[0].latest) == bonus - (int(trial.parameters["layers"]) - 2) ** 2
    assert client.get_best_results(name).parameters == {"layers": "2", "optimizer": "adam"}
    for follow in [False, True]:
        assert list(client.get_job_logs(name, follow=follow)) == ["score=10"]
    assert [job.name for job in client.list_jobs()] == [name]
    assert client.get_job_events(name) == []
    client.delete_job(name)
    assert client.list_jobs() == []


def train_on_nodes(rate, gate):
    import os
    import time

    print(f"node {os.environ['RANK']} of {os.environ['WORLD_SIZE']}")
    while not os.path.exists(gate):
        time.sleep(0.02)
    raise SystemExit(3)


def test_a_job_of_two_nodes_is_seen_to_run_and_to_fail(service, connect, tmp_path):
    client, trainer = connect(service), connect(service, TrainerClient)
    function = CustomTrainer(func=train_on_nodes, func_args={"gate": str(tmp_path / "gate")}, num_nodes=2)
    name = client.optimize(
        TrainJobTemplate(trainer=function),
        search_space={"rate": Search.loguniform(0.001, 1)},
        trial_config=TrialConfig(num_trials=1, max_failed_trials=1),
    )
    [trial] = wait(client, name, "Running").trials
    assert sorted(step.name for step in trial.trainjob.steps) == ["node-0", "node-1"]
    wait_until(lambda: list(trainer.get_job_logs(trial.name, "node-1")) == ["node 1 of 2"], "the second node's log")
    assert [job.name for job in trainer.list_jobs()] == [trial.name]
    (tmp_path / "gate").touch()
    assert wait(client, name, "Failed").trials[0].trainjob.status == "Failed"


def test_runtimes_come_from_the_configuration_and_a_real_torchrun_is_preferred(start_service, connect, trimpot):
    torchrun = trimpot.write("bin/torchrun", '#!/bin/sh\necho "score=$PET_NNODES"')
    torchrun.chmod(0o755)
    runtimes = {"three": {"framework": "torch", "image": "torch", "numNodes": 3}}
    path = f"{torchrun.parent}:{os.environ['PATH']}"
    service = start_service(config={"trainer": {"runtimes": runtimes}}, env={"PATH": path})
    listed = {runtime.name: runtime.trainer.framework for runtime in connect(service, TrainerClient).list_runtimes()}
    assert (listed["three"], listed["jax-distributed"]) == ("torch", "jax")
    client = connect(service)
    options = {"search_space": {"layers": Search.uniform(1, 2)}, "objectives": [Objective("score")]}
    with pytest.raises(RuntimeError, match="Failed to get Runtime: four"):
        client.optimize(TrainJobTemplate(CustomTrainer(func=train), "four"), **options)
    name = client.optimize(TrainJobTemplate(CustomTrainer(func=train), "three"), trial_config=TrialConfig(1), **options)
    assert wait(client, name).trials[0].metrics[0].latest == "3"
