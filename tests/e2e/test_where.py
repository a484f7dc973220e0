"""spec.where, for points from the sampler and from outside."""

import pytest

from harness import algorithm, assignments, condition, manifest, parameter
from workers import ask, external

SPACE = [parameter("width", "int", min="1", max="6"), parameter("num-heads", "discrete", list=["2", "3"])]
WHERE = ['width % params["num-heads"] == 0', "width > 2"]


def refusal(service, **spec):
    reply = service.request("POST", "experiments", manifest(script="echo loss=1", parameters=SPACE, **spec))
    assert reply.status == 422
    return reply.json["message"]


@pytest.mark.parametrize("name", ["auto", "grid"])
def test_a_search_runs_each_allowed_point_and_ends(service, name):
    document = manifest(script="echo loss=1", parameters=SPACE, where=WHERE, algorithm=algorithm(name), maxTrialCount=9)
    assert condition(service.run(document))["type"] == "Succeeded"
    tried = sorted((assignments(trial)["width"], assignments(trial)["num-heads"]) for trial in service.trials())
    assert tried == [("3", "3"), ("4", "2"), ("6", "2"), ("6", "3")]


def test_faulty_and_impossible_conditions_are_refused(service):
    assert "spec.where[1]" in (message := refusal(service, where=["true", "width > num-heads"]))
    assert "at column 9" in message
    assert "no point of the space meets" in refusal(service, where=["width > 4", "width < 5"])


def test_points_from_outside_must_be_allowed(service):
    point = {"width": 4, "num-heads": 3}
    assert "breaks a condition of spec.where: width %" in refusal(service, where=WHERE, initialTrials=[point])
    service.create(external(parameters=SPACE, where=WHERE))
    trials = [{"parameters": point, "metrics": {"loss": 1}}]
    assert "spec.where" in service.request("POST", "experiments/demo/import", {"trials": trials}).text
    queued = service.request(
        "PATCH",
        "experiments/demo",
        {"spec": {"initialTrials": [point]}},
        headers={"Content-Type": "application/merge-patch+json"},
    )
    assert queued.status == 422 and "spec.where" in queued.text
    assert assignments(ask(service)[0]) != {"width": "4", "num-heads": "3"}
