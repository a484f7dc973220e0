"""Manifests as people write them, mostly through `trimpot validate` and `trimpot render`."""

import json
import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import ROOT, manifest, parameter

CLEAN = """\
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: digits}
spec:
  objective: {type: maximize, objectiveMetricName: précision}
  parameters:
    - {name: C, parameterType: double, feasibleSpace: {min: 0.01, max: 100, distribution: logUniform}}
    - {name: kernel, parameterType: categorical, feasibleSpace: {list: [rbf, poly]}}
    - name: n
      parameterType: discrete
      feasibleSpace: {list: [2.0, 3.0]}
      when: {parameter: kernel, in: [poly]}
  trialTemplate:
    command: [python3, entraîner.py, "--C=${trialParameters.C}", "--degree=${trialParameters.n}", 0.10]
"""


def container(job):
    return job["spec"]["template"]["spec"]["containers"][0]


def rendered(trimpot, path, *flags):
    return json.loads(trimpot("render", path, "-o", "json", *flags).stdout)


def test_all_faults_come_at_once_with_line_field_and_cause(trimpot):
    text = CLEAN.replace("maximize", "maximise").replace("min: 0.01", "min: 0").replace("[poly]", "[ploy]")
    trimpot.write("bad.yaml", text.replace("trialParameters.C", "trialParameters.c") + "  maxTrails: 3\n")
    trimpot.write("good.yaml", CLEAN)
    result = trimpot("validate", "bad.yaml", "absent.yaml", "good.yaml", status=2)
    assert re.findall(r"^bad\.yaml:(\d+): (\S+):", result.stderr, re.M) == [
        ("5", "spec.objective.type"),
        ("7", "spec.parameters[0].feasibleSpace.min"),
        ("12", "spec.parameters[2].when.in[0]"),
        ("14", "spec.trialTemplate.command[2]"),
        ("15", "spec.maxTrails"),
    ]
    assert 'did you mean "maxTrialCount"' in result.stderr
    assert "absent.yaml" in result.stderr
    assert result.stdout == "good.yaml: Experiment digits is valid\n"


def test_render_takes_typical_values_unless_they_are_set(trimpot):
    path = trimpot.write("m.yaml", CLEAN)
    assert container(rendered(trimpot, path))["command"] == ["python3", "entraîner.py", "--C=1.0", "0.10"]
    job = rendered(trimpot, path, "--set", "kernel=poly", "--set", "n=3", "--set", "C=0.50")
    assert container(job)["command"][2:4] == ["--C=0.5", "--degree=3.0"]
    assert (job["apiVersion"], job["kind"]) == ("batch/v1", "Job")
    assert "--C=1" in trimpot("render", path, "--plan").stdout


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("C=1000", "outside the range"), ("kernal=rbf", 'mean "kernel"'), ("n=2", "inactive"), ("C", "NAME=VALUE")],
)
def test_render_refuses_values_outside_the_space(trimpot, setting, cause):
    assert cause in trimpot("render", trimpot.write("m.yaml", CLEAN), "--set", setting, status=2).stderr


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# a comment\n---\n{CLEAN.rstrip()}".encode(),
        json.dumps(yaml.safe_load(CLEAN), indent="\t").replace("0.1\n", "0.10\n").encode(),
    ],
    ids=["windows", "utf-16", "no-last-newline", "json-with-tabs"],
)
def test_a_file_as_people_save_it_renders_like_a_clean_one(trimpot, saved):
    (trimpot.folder / "saved").write_bytes(saved)
    assert rendered(trimpot, "saved") == rendered(trimpot, trimpot.write("m.yaml", CLEAN))


def test_a_file_in_a_legacy_encoding_is_refused_by_name(trimpot):
    (trimpot.folder / "m.yaml").write_bytes(CLEAN.encode("cp1252"))
    assert re.search(r"m\.yaml:5: .*UTF-8", trimpot("validate", "m.yaml", status=2).stderr)


def test_a_double_with_only_a_list_is_pointed_to_discrete(trimpot):
    path = trimpot.write("m.json", manifest(parameters=[parameter("x", list=["0.1", "0.2"])]))
    assert re.search(r"parameters\[0\]\.feasibleSpace\.list: .*discrete", trimpot("validate", path, status=2).stderr)


def test_the_trials_name_is_substituted_and_an_unknown_reference_refused(trimpot):
    def with_reference(reference):
        template = {
            "command": ["echo", "${trialParameters.who}"],
            "trialParameters": [{"name": "who", "reference": reference}],
        }
        return trimpot.write("m.json", manifest(trialTemplate=template))

    job = rendered(trimpot, with_reference("${trialSpec.Name}"))
    assert container(job)["command"] == ["echo", job["metadata"]["name"]]
    assert "trialParameters[0].reference" in trimpot("validate", with_reference("${trialSpec.Nom}"), status=2).stderr


def test_a_config_map_template_is_checked_when_it_is_in_the_file(trimpot):
    experiment = manifest(trialTemplate={"configMap": {"configMapName": "jobs", "templatePath": "job.yaml"}})
    alone = trimpot.write("alone.yaml", experiment)
    assert "warning: spec.trialTemplate.configMap" in trimpot("validate", alone).stderr
    assert "add the ConfigMap default/jobs" in trimpot("render", alone, status=2).stderr

    def with_argument(argument):
        pod = {"containers": [{"name": "main", "command": ["train", argument]}]}
        job = yaml.dump({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}}})
        config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jobs"}, "data": {"job.yaml": job}}
        return trimpot.write("both.yaml", experiment, config_map)

    assert container(rendered(trimpot, with_argument("${trialParameters.x}")))["command"] == ["train", "0.5"]
    assert "nope" in trimpot("validate", with_argument("${trialParameters.nope}"), status=2).stderr


def test_a_value_at_the_far_end_of_the_space_that_breaks_the_job_is_found(trimpot):
    template = {"command": ["train"], "resources": {"limits": {"memory": "${trialParameters.x}"}}}
    document = manifest(parameters=[parameter("x", "categorical", list=["1Gi", "lots"])], trialTemplate=template)
    assert "memory" in trimpot("validate", trimpot.write("m.json", document), status=2).stderr


def test_limits_come_from_the_configuration(trimpot):
    path = trimpot.write("m.yaml", CLEAN)
    config = trimpot.write("config.yaml", "limits: {parameters: 2}")
    assert "more than the limit of 2" in trimpot("validate", path, "--config", config, status=2).stderr
    trimpot("validate", path, "--config", ROOT / "conf/trimpot.yaml")


AWKWARD = st.sampled_from(["on", "No", "~", "1e3", "0o7", "1_0", "12:30", "2001-01-01", ".5", "-.inf", "=", "<<", "+1"])
TEXTS = AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\0$") | st.sampled_from("\n #:-"))


@settings(max_examples=10, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(TEXTS, min_size=30, max_size=30))
def test_yaml_output_reads_the_same_in_a_yaml_1_1_reader(trimpot, texts):
    path = trimpot.write("m.json", manifest(trialTemplate={"command": ["train", *texts]}))
    assert container(yaml.safe_load(trimpot("render", path).stdout))["command"] == ["train", *texts]


def test_spellings_reach_the_trial_and_applying_again_changes_nothing(trimpot, service):
    text = """
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: demo, labels: {version: 1.10}}
spec:
  objective: {type: minimize, objectiveMetricName: loss, goal: 0.0}
  algorithm: {algorithmName: grid}
  parameters: [{name: y, parameterType: categorical, feasibleSpace: {list: [0.10, True, no]}}]
  trialTemplate: {command: [sh, -c, 'echo "got $0 $1"; echo loss=1', "${trialParameters.y}", 1e-3]}
"""
    path = trimpot.write("m.yaml", text)
    service.cli("apply", path)
    before = service.wait("demo")
    logs = {service.request("GET", f"trials/{trial['metadata']['name']}/log").text for trial in service.trials("demo")}
    assert logs == {f"got {value} 1e-3\nloss=1\n" for value in ("0.10", "True", "no")}
    assert before["metadata"]["labels"] == {"version": "1.10"}
    service.cli("apply", path)
    assert service.get("experiments/demo") == before


def test_the_reference_names_every_field_of_the_spec(service):
    def names(schema):
        for name, member in schema.get("properties", {}).items():
            yield name
            yield from names(member.get("items", member))

    spec = service.get("/trimpot/v1/experiment.schema.json")["properties"]["spec"]
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/manifest.md").read_text()))
    assert "metricsFormat" in set(names(spec))
    assert set(names(spec)) - set(re.findall(r"\w+", code)) == set()
