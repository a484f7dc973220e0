"""Katib's Python SDK, as published."""

import os
import shutil

import pytest
from kubeflow import katib

from harness import PATIENCE, condition, manifest


@pytest.fixture
def connect(trimpot):
    def client_of(service):
        printed = trimpot("kubeconfig", "--data", service.data).stdout
        return katib.KatibClient(config_file=str(trimpot.write("kubeconfig", printed)))

    return client_of


def wait(client, name, **options):
    return client.wait_for_experiment_condition(name, timeout=PATIENCE, polling_interval=1, **options)


def objective(parameters):
    bonus = {"sgd": 0, "adam": 10}[parameters["optimizer"]]
    print(f"score={bonus - (int(parameters['layers']) - 2) ** 2}")


def tune(client, **options):
    space = {"optimizer": katib.search.categorical(["sgd", "adam"]), "layers": katib.search.int(min=1, max=3)}
    client.tune(name="tuned", objective=objective, parameters=space, objective_metric_name="score", **options)


def test_tune_finds_the_optimum_and_every_reader_works(service, connect):
    client = connect(service)
    tune(client, max_trial_count=2, parallel_trial_count=2, env_per_trial={"A": "b"}, resources_per_trial={"cpu": "1"})
    wait(client, "tuned")
    client.edit_experiment_budget("tuned", max_trial_count=6)
    assert wait(client, "tuned").status.trials_succeeded == 6
    assert client.is_experiment_succeeded("tuned")
    assert not client.is_experiment_running("tuned")

    best = client.get_optimal_hyperparameters("tuned")
    assert {entry.name: entry.value for entry in best.parameter_assignments} == {"optimizer": "adam", "layers": "2"}
    assert float(best.observation.metrics[0].max) == 10
    assert [experiment.metadata.name for experiment in client.list_experiments()] == ["tuned"]
    assert len(client.list_trials("tuned")) == len(client.get_success_trial_details("tuned")) == 6
    assert client.get_trial(best.best_trial_name).status.conditions[-1].type == "Succeeded"
    assert client.get_suggestion("tuned").status.suggestion_count == 6
    assert len(client.list_suggestions()) == 1
    for follow in [False, True]:
        assert list(client.get_job_logs("tuned", best.best_trial_name, follow)) == ["score=10"]

    client.delete_experiment("tuned")
    assert client.list_experiments() == client.list_trials() == []


def test_create_from_a_dictionary(service, connect):
    client = connect(service)
    client.create_experiment(manifest(script="exit 1", maxFailedTrialCount=1), namespace="team")
    wait(client, "demo", namespace="team", expected_condition="Failed")
    assert client.is_experiment_failed("demo", namespace="team")
    with pytest.raises(Exception, match="already exists"):
        client.create_experiment(manifest(), namespace="team")


def test_a_host_without_python_gets_a_hint(start_service, connect, tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ["bash", "mktemp", "python3"]:
        os.symlink(shutil.which(tool), tmp_path / "bin" / tool)
    service = start_service(env={"PATH": str(tmp_path / "bin")})
    tune(connect(service), max_trial_count=1, parallel_trial_count=1)
    service.wait("tuned")
    assert "python3" in condition(service.trials("tuned")[0])["message"]
