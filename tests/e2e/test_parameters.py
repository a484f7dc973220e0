"""Parameters reach a trial as they were meant: their types, conditional ones, and Katib's shell."""

import enum
import json
import sys
from pathlib import Path

import pytest

from harness import ROOT, algorithm, assignments, manifest, parameter
from trimpot import params

SHOW = "import json, sys, trimpot; print(json.dumps([sys.argv[1:], repr(trimpot.params())])); print('loss=1')"


def when(name, *values):
    return {"parameter": name, "in": list(values)}


def received(service, parameters, *words):
    """The arguments and the printed params() of each trial of a grid."""
    template = {
        "command": [sys.executable, "-S", "-c", SHOW, *words],
        "env": [{"name": "PYTHONPATH", "value": str(ROOT / "python")}],
    }
    document = manifest(algorithm=algorithm("grid"), parameters=parameters, trialTemplate=template, maxTrialCount=None)
    service.run(document)
    logs = (service.get(f"trials/{trial['metadata']['name']}/log") for trial in service.trials())
    return [json.loads(log.splitlines()[0]) for log in logs]


def job(command, arguments):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "command": command, "args": arguments}]}
    return {"trialSpec": {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}}}}


def test_a_whole_float_stays_a_float(service):
    space = [
        parameter("share", "discrete", list=[1.0, 2]),
        parameter("rate", min="3.0", max=3),
        parameter("depth", "int", min=4, max=4),
    ]
    words = ["${trialParameters.share}", "${trialParameters.rate}", "${trialParameters.depth}"]
    assert received(service, space, *words) == [
        [["1.0", "3.0", "4"], "{'share': 1.0, 'rate': 3.0, 'depth': 4}"],
        [["2", "3.0", "4"], "{'share': 2, 'rate': 3.0, 'depth': 4}"],
    ]


def test_a_range_of_whole_numbers_keeps_them_in_the_job_s_words(service):
    space = [parameter("epochs", min=3, max=3, step=1)]
    assert received(service, space, "${trialParameters.epochs}") == [[["3"], "{'epochs': 3.0}"]]


class Optimiser(enum.Enum):
    SGD = "sgd"
    ADAM = "adam"


@pytest.mark.parametrize(
    ("default", "given", "expected"),
    [
        (True, "false", False),
        (True, "False", False),
        (True, 0, False),
        (False, "yes", True),
        (3, "5", 5),
        (3, "None", None),
        (3, "auto", "auto"),
        (1, 0.25, 0.25),
        (1, 1.0, 1.0),
        (0.5, 1, 1.0),
        (0.5, "1e-3", 0.001),
        (None, "8", 8),
        (None, "balanced", "balanced"),
        ("l2", "none", "none"),
        ("a", "3", "3"),
        ((64,), "[32, 32]", (32, 32)),
        (Path("a"), "b/c", Path("b/c")),
        (Optimiser.SGD, "adam", Optimiser.ADAM),
    ],
)
def test_params_converts_to_the_type_of_the_default(monkeypatch, default, given, expected):
    monkeypatch.setenv("TRIMPOT_PARAMETERS", json.dumps({"x": given, "other": "7"}))
    assert repr(params(x=default)) == repr({"x": expected, "other": "7"})


def test_an_argument_is_left_out_unless_all_conditions_hold(service):
    space = [
        parameter("m", "discrete", list=[0.9]) | {"when": [when("optimiser", "sgd"), when("heavy", "yes")]},
        parameter("optimiser", "categorical", list=["sgd", "adam"]),
        parameter("heavy", "categorical", list=["yes", "no"]),
    ]
    seen = received(service, space, "optim.momentum=${trialParameters.m}", "--m", "${trialParameters.m}", "last")
    assert [arguments for arguments, _ in seen] == [["optim.momentum=0.9", "--m", "0.9", "last"], *[["last"]] * 3]
    assert assignments(service.trials()[0]) == {"m": "0.9", "optimiser": "sgd", "heavy": "yes"}


def test_words_after_a_script_reach_the_program_as_in_katib(service, trimpot):
    script = trimpot.write("a.sh", 'echo "loss=${1#--x=}"')
    service.run(manifest(trialTemplate=job(["sh", "-c"], [f"sh {script}", "--x=${trialParameters.x}"])))
    for trial in service.trials():
        assert trial["status"]["observation"]["metrics"][0]["latest"] == assignments(trial)["x"]


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        ({"script": "train --x=${trialparameters.x}"}, "did you mean ${trialParameters.x}?"),
        ({"trialTemplate": job(["train"], ["--data=$HOME/data"])}, "Katib's shell expanded the variable"),
        (
            {"parameters": [parameter("x", min=1e-5, max=0.1, step=10, distribution="logUniform")]},
            "feasibleSpace.step: leaves only the value 1e-05",
        ),
    ],
)
def test_validate_warns(trimpot, spec, warning):
    result = trimpot("validate", trimpot.write("experiment.yaml", manifest(**spec)))
    assert warning in result.stdout + result.stderr
