"""What helps to write a manifest: the preview's checks, a copy without defaults, and warnings about templates."""

import json

import pytest
import yaml

from harness import manifest, parameter
from workers import external

PREVIEW = "/trimpot/v1/namespaces/default/preview"
MAPS = "/api/v1/namespaces/default/configmaps"
FROM_MAP = {"configMap": {"configMapName": "jobs", "templatePath": "job"}}


def config_map(placeholder="x"):
    container = {"name": "main", "command": ["echo", f"loss=${{trialParameters.{placeholder}}}"]}
    pod = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    job = json.dumps({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": pod}})
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jobs"}, "data": {"job": job}}


def preview(service, *documents):
    return service.request("POST", PREVIEW, yaml.dump_all(documents), headers={"Content-Type": "application/yaml"})


def faulty_fields(reply):
    assert reply.status == 422, reply.text
    assert all(cause["line"] for cause in reply.json["details"]["causes"])
    return {cause["field"] for cause in reply.json["details"]["causes"]}


def test_the_preview_finds_what_would_stop_the_experiment(service):
    service.create(external())
    objective = {"type": "minimize", "objectiveMetricName": "loss ", "additionalMetricNames": ["a", " b"]}
    document = manifest(objective=objective, warmStart={"experiments": ["gone"]})
    document["metadata"]["annotations"] = {"trimpot/directory": str(service.data / "missing")}
    assert faulty_fields(preview(service, document)) == {
        "metadata.name",
        "metadata.annotations.trimpot/directory",
        "spec.objective.objectiveMetricName",
        "spec.objective.additionalMetricNames[1]",
        "spec.warmStart.experiments[0]",
    }
    elsewhere = manifest("other", trialTemplate={"command": ["true"], "workingDir": "missing"})
    assert faulty_fields(preview(service, elsewhere)) == {"spec.trialTemplate.workingDir"}
    assert faulty_fields(preview(service, manifest(maxTrialCount="many"))) == {"metadata.name", "spec.maxTrialCount"}


def test_the_preview_takes_config_maps_beside_the_experiment(service):
    document = manifest(trialTemplate=FROM_MAP)
    assert "loss=0" in json.dumps(preview(service, config_map(), document).json["job"])
    assert not service.get(MAPS)["items"]
    service.create(config_map("y"))
    warnings = preview(service, document, config_map()).json["warnings"]
    assert any("replaces the key" in warning["message"] for warning in warnings)
    assert "ConfigMap.datum" in faulty_fields(preview(service, document, {**config_map(), "datum": 1}))
    for documents in ([], [config_map()], [document, document]):
        assert preview(service, *documents).status == 400


def test_a_template_that_breaks_its_experiments_gets_a_warning(service):
    def warning(data):
        return service.request("PATCH", f"{MAPS}/jobs", {"data": data}, dryRun="All").headers["Warning"]

    service.create(config_map())
    service.create(manifest(trialTemplate=FROM_MAP, suspend=True))
    assert "default/demo" in warning(config_map("typo")["data"]) and "typo" in warning(config_map("typo")["data"])
    assert "default/demo" in warning({"job": None})
    assert not warning({"job": config_map()["data"]["job"].replace("loss=", "loss=1"), "other": "{"})


@pytest.mark.parametrize(
    "spec",
    [
        {"algorithm": None, "parallelTrialCount": None},
        {"objective": {"type": "maximize", "objectiveMetricName": "loss", "additionalMetricNames": ["a", "b"]}},
        {
            "objective": {
                "type": "minimize",
                "objectiveMetricName": "loss",
                "additionalMetricNames": ["a", "b"],
                "metricStrategies": [{"name": "b", "value": "min"}],
            }
        },
        {"metricsCollectorSpec": {"collector": {"kind": "File"}}, "resumePolicy": "Never", "runner": "external"},
        {"trialTemplate": FROM_MAP},
    ],
)
def test_the_manifest_is_given_back_as_it_was_written(service, spec):
    service.create(config_map())
    written = manifest(suspend=True, parameters=[parameter("x", min="0", max="1")], **spec)
    service.create(written)
    assert service.get("experiments/demo/manifest") == {**written, "metadata": {"name": "demo", "namespace": "default"}}
