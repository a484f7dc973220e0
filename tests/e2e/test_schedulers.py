"""Hyperband, PBT, ENAS and DARTS, as a trial and a user see them."""

import json

import pytest

from harness import algorithm, assignments, condition, manifest, observed, parameter, state
from workers import ask, external, name_of, tell

GENERATION = "pbt.suggestion.katib.kubeflow.org/generation"
PARENT = "pbt.suggestion.katib.kubeflow.org/parent"
X = parameter("x", min=1, max=100)
EPOCHS = parameter("epochs", "int", min=1, max=1)  # Hyperband ignores the bounds


def hyperband(resource=EPOCHS):
    settings = algorithm("hyperband", resource_name="epochs", r_l=4, eta=2)
    return {"algorithm": settings, "parameters": [X, resource], "maxTrialCount": None}


def labels(trial):
    return trial["metadata"]["labels"]


def log(service, trial):
    return service.get(f"trials/{name_of(trial)}/log")


@pytest.mark.parametrize(("parallel", "resource"), [(1, EPOCHS), (9, parameter("epochs", "discrete", list=[1, 4]))])
def test_hyperband_runs_its_brackets_and_hands_on_the_parents_folder(service, parallel, resource):
    script = (
        '[ -z "$TRIMPOT_PARENT_DIR" ] || cat "$TRIMPOT_PARENT_DIR/checkpoint"\n'
        'echo "from $TRIMPOT_TRIAL" > "$TRIMPOT_TRIAL_DIR/checkpoint"\n'
        "echo loss=${trialParameters.x}"
    )
    experiment = service.run(manifest(script=script, parallelTrialCount=parallel, **hyperband(resource)))
    assert condition(experiment)["reason"] == "ExperimentSuggestionEndReached"
    trials = service.trials()
    assert "".join(assignments(trial)["epochs"] for trial in trials) == "1111224" + "2224" + "444"
    best = min(trials[:4], key=lambda trial: float(assignments(trial)["x"]))
    for parent, child in ((best, trials[4]), (trials[4], trials[6])):
        assert assignments(child)["x"] == assignments(best)["x"]
        assert labels(child)["trimpot/parent"] == name_of(parent)
        assert f"from {name_of(parent)}" in log(service, child)


def test_hyperband_survives_a_failed_trial_and_kill_9(service):
    service.create(external(**hyperband()))
    first = ask(service, 10)
    assert len(first) == 4
    tell(service, first[0], failed="out of memory")
    tell(service, first[1], loss=3)
    service.restart(kill=True)
    assert ask(service) == []
    tell(service, first[2], loss=1)
    tell(service, first[3], loss=2)
    (promoted,) = ask(service)
    service.restart(kill=True)
    second = [promoted, *ask(service, 10)]
    assert [labels(trial)["trimpot/parent"] for trial in second] == [name_of(first[2]), name_of(first[3])]
    batch, sizes = second, []
    while batch:
        for trial in batch:
            tell(service, trial, loss=1)
        sizes.append(len(batch := ask(service, 10)))
    assert sizes == [1, 3, 1, 3, 0]
    assert state(service.wait()) == "Succeeded"


def test_pbt_members_start_from_a_copy_of_their_parents_checkpoint(service):
    script = "echo $TRIMPOT_TRIAL >> /checkpoints/lineage; cat /checkpoints/lineage; echo loss=${trialParameters.x}"
    settings = algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.2)
    service.run(manifest(script=script, algorithm=settings, parameters=[X], maxTrialCount=15, parallelTrialCount=4))
    trials = service.trials()
    assert "".join(labels(trial)[GENERATION] for trial in trials) == "000001111122222"
    lineage = {None: []}
    for trial in trials:
        lineage[name_of(trial)] = [*lineage[labels(trial).get(PARENT)], name_of(trial)]
        assert log(service, trial).split()[:-1] == lineage[name_of(trial)]
        assert 1 <= float(assignments(trial)["x"]) <= 100
    ranked = [name_of(trial) for trial in sorted(trials[:5], key=lambda trial: float(assignments(trial)["x"]))]
    assert [labels(trial)[PARENT] for trial in trials[5:10]] == [*ranked[:4], ranked[0]]


def architecture_search(name, references, then, **spec):
    """Its trials print their assignments, a line each."""
    convolution = {"operationType": "convolution", "parameters": [parameter("size", "categorical", list=["3", "5"])]}
    arguments = [f"${{trialParameters.p{i}}}" for i in range(len(references))]
    return manifest(
        algorithm={"algorithmName": name},
        parameters=None,
        nasConfig={
            "graphConfig": {"numLayers": 2, "inputSizes": [8, 8], "outputSizes": [2]},
            "operations": [convolution, {"operationType": "skip_connection"}],
        },
        trialTemplate={
            "trialParameters": [{"name": f"p{i}", "reference": reference} for i, reference in enumerate(references)],
            "command": ["sh", "-c", f'printf "%s\\n" "$@"; {then}', "sh", *arguments],
        },
        **spec,
    )


def printed(service, trial):
    return [json.loads(line.replace("'", '"')) for line in log(service, trial).splitlines()[:-1]]


def test_enas_hands_each_architecture_to_one_trial(service):
    document = architecture_search("enas", ["architecture", "nn_config"], "echo loss=$(echo $1 | tr -cd 0-9)")
    document["spec"] |= {"maxTrialCount": 100, "parallelTrialCount": 4}
    assert condition(service.run(document))["reason"] == "ExperimentSuggestionEndReached"
    seen = []
    for trial in service.trials():
        architecture, config = printed(service, trial)
        seen.append(architecture)
        assert (config["num_layers"], config["input_sizes"], config["output_sizes"]) == (2, [8, 8], [2])
        assert set(config["embedding"]) == {str(layer[0]) for layer in architecture}
        if "1" in config["embedding"]:
            assert config["embedding"]["1"] == {"opt_id": 1, "opt_type": "convolution", "opt_params": {"size": "5"}}
    assert sorted(seen) == [[[a], [b, skip]] for a in range(3) for b in range(3) for skip in range(2)]


def test_darts_runs_one_trial_with_a_text_objective(service):
    document = architecture_search(
        "darts",
        ["algorithm-settings", "search-space", "num-layers"],
        "echo 'Best-Genotype=Genotype(normal=[1, 2])'",
        objective={"type": "maximize", "objectiveMetricName": "Best-Genotype"},
        metricsCollectorSpec={"source": {"filter": {"metricsFormat": [r"([\w-]+)=(Genotype.*)"]}}},
        parallelTrialCount=3,
    )
    document["spec"]["algorithm"]["algorithmSettings"] = [{"name": "num_epochs", "value": "3"}]
    experiment = service.run(document)
    (trial,) = service.trials()
    assert state(experiment) == state(trial) == "Succeeded"
    assert experiment["status"]["currentOptimalTrial"]["bestTrialName"] == name_of(trial)
    assert observed(trial)["Best-Genotype"]["latest"] == "Genotype(normal=[1, 2])"
    settings, operations, layers = printed(service, trial)
    assert (settings["num_epochs"], settings["w_lr"], layers) == ("3", 0.025, 2)
    assert operations == ["convolution_3x3", "convolution_5x5", "skip_connection"]
