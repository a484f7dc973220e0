"""The OpenAPI document is true: schemathesis generates requests from it and checks every reply against it.

Every generated experiment is for outside workers, so it starts no command.
"""

import os

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from harness import manifest, parameter
from jobs import experiment, train_job

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SHARES = 2
EXAMPLES = int(os.environ.get("TRIMPOT_EXAMPLES", "15"))  # of each operation, valid and invalid


def load(service):
    document = service.get("/trimpot/v1/openapi.json")
    for path in document["paths"].values():
        for operation in path.values():  # a stream would never end
            operation["parameters"] = [p for p in operation["parameters"] if p["name"] not in ("watch", "follow")]
    schema = schemathesis.openapi.from_dict(document)
    schema.validate()
    return [result.ok() for result in schema.get_all_operations()]


def send(service, case):
    if isinstance(case.body, dict) and isinstance(case.body.get("spec"), dict):
        case.body["spec"]["runner"] = "external"
    response = case.call(base_url=service.url, headers={"Authorization": f"Bearer {service.token}"})
    case.validate_response(response, checks=CHECKS)
    return response


def populate(service):
    """Makes one of everything, and returns a running trial's name."""
    space = [parameter("x", min=0, max=1), parameter("c", "categorical", list=["a", "b"])]
    service.create(manifest(runner="external", parameters=space, maxTrialCount=99, parallelTrialCount=9))
    trials = [trial["metadata"]["name"] for trial in service.post("experiments/demo/ask", {"count": 3})["items"]]
    service.post(f"trials/{trials[0]}/metrics", {"points": [{"metrics": {"loss": value}} for value in (1, "NaN")]})
    service.post(f"trials/{trials[1]}/tell", {"metrics": {"loss": 0.5}})
    service.post(f"trials/{trials[2]}/tell", {"failed": "no"})
    for kind in ["ConfigMap", "Secret"]:
        service.create({"apiVersion": "v1", "kind": kind, "metadata": {"name": "demo"}, "data": {"a": "YQ=="}})
    return trials[0]


def existing(operation, trial):
    names = {"trials": trial, "pods": trial, "trainjobs": trial, "clustertrainingruntimes": "torch-distributed"}
    name = names.get(operation.path.partition("/{name}")[0].rpartition("/")[2], "demo")
    values = {"namespace": "default", "name": name, "path": "file"}
    return {key: value for key, value in values.items() if f"{{{key}}}" in operation.path}


def exercise(service, operation, mode, real):
    @given(operation.as_strategy(generation_mode=mode), strategies.booleans())
    @settings(
        max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    def check(case, invent_names):
        if not invent_names:
            case.path_parameters = real
        send(service, case)

    check()


@pytest.mark.timeout(900)
@pytest.mark.parametrize("share", range(SHARES))
def test_generated_requests_get_documented_replies(start_service, share):
    service = start_service(config={"runner": "external"})
    trial = populate(service)
    for operation in sorted(load(service)[share::SHARES], key=lambda operation: operation.method.upper() == "DELETE"):
        real = existing(operation, trial)
        exercise(service, operation, GenerationMode.POSITIVE, real)
        if operation.body or operation.query:
            exercise(service, operation, GenerationMode.NEGATIVE, real)


def test_real_experiments_match_the_document_and_the_schema_for_editors(service):
    document = experiment(train_job('echo loss=1; echo > "$TRIMPOT_TRIAL_DIR/file"'))
    editor = jsonschema_rs.validator_for(service.get("/trimpot/v1/experiment.schema.json"))
    assert editor.is_valid(document)
    assert not editor.is_valid(manifest(maxTrialCuont=1))
    populate(service)
    service.delete("experiments/demo")
    assert editor.is_valid(service.run(document))
    trial = service.trials()[0]["metadata"]["name"]
    for operation in load(service):
        if operation.method.upper() == "GET":
            assert send(service, operation.Case(path_parameters=existing(operation, trial))).status_code == 200
