"""Writing experiments and templates: what is typed is what is stored, and no work is lost."""

import json

import yaml
from browsing import containing, in_both_browsers
from playwright.sync_api import expect
from studies import report

from harness import algorithm, manifest, parameter, wait_until
from workers import ask, external, name_of, tell

MAPS = "/api/v1/namespaces/default/configmaps"
FROM_MAP = {"configMap": {"configMapName": "jobs", "templatePath": "a"}}


def job(placeholder="x"):
    container = {"name": "main", "command": ["echo", f"loss=${{trialParameters.{placeholder}}}"]}
    pod = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return json.dumps({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": pod}})


def jobs(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jobs"}, "data": data}


@in_both_browsers
def test_lists_survive_being_typed_key_by_key(ui, service):
    service.create(manifest(suspend=True, parameters=[parameter("x", "categorical", list=["64,64", "128,128"])]))
    ui.expect_refusals(422)
    ui.show()
    ui.link("Clone").click()
    ui.retype("Command", "sh -c 'echo loss=1' '' null ~")
    expect(ui.field("Command")).to_have_value("sh -c 'echo loss=1' '' null ~")
    ui.field("Values").press("End")
    ui.field("Values").press_sequentially(", null, '1,2'")
    ui.button("Create experiment").dblclick()
    expect(ui.state).to_have_text("Succeeded")
    spec = service.experiment("demo-copy")["spec"]
    assert spec["trialTemplate"]["command"] == ["sh", "-c", "echo loss=1", "", "null", "~"]
    assert spec["parameters"][0]["feasibleSpace"]["list"] == ["64,64", "128,128", "null", "1,2"]


def test_a_clone_that_is_turned_round_ranks_by_its_best_report(ui, service):
    service.create(external())
    ui.show()
    ui.link("Clone").click()
    ui.field("Direction").select_option("maximize")
    ui.link("YAML").click()
    expect(ui.field("YAML")).not_to_have_value(containing("metricStrategies"))
    ui.button("Create experiment").click()
    expect(ui.page.locator("h1")).to_have_text("demo-copy")
    (trial,) = ask(service, name="demo-copy")
    report(service, trial, [1, 9])
    tell(service, trial, loss=5)
    expect(ui.page.locator(".figure").first).to_have_text("9")


@in_both_browsers
def test_a_draft_outlasts_leaving_reloading_and_signing_in_again(ui, service):
    ui.expect_refusals(401)
    ui.visit("new")
    ui.retype("Goal", "0.25")
    ui.link("Templates").click()
    ui.page.go_back()
    expect(ui.field("Goal")).to_have_value("0.25")
    ui.page.reload()
    expect(ui.field("Goal")).to_have_value("0.25")
    ui.button("Sign out").click()
    ui.field("Token").fill(service.token)
    ui.button("Sign in").click()
    expect(ui.field("Goal")).to_have_value("0.25")
    ui.button("Discard").click()
    ui.confirm("Discard")
    expect(ui.field("Goal")).to_have_value("")


def test_switching_a_choice_and_back_keeps_what_it_held(ui, service):
    service.create(jobs(a=job()))
    original = service.create(manifest(suspend=True, algorithm=algorithm("tpe", n_startup_trials=4)))["spec"]
    ui.expect_refusals(422)
    ui.show()
    ui.link("Clone").click()
    for label, other in {
        "Template": "default/jobs/a",
        "Runner": "external",
        "Algorithm": "sobol",
        "Type": "discrete",
    }.items():
        first = ui.field(label).input_value()
        ui.field(label).select_option(other)
        ui.field(label).select_option(first)
    ui.button("Create experiment").click()
    expect(ui.page.locator("h1")).to_have_text("demo-copy")
    assert {**service.experiment("demo-copy")["spec"], "suspend": True} == original


def test_edits_of_templates_are_kept_checked_and_stored_only_on_request(ui, service):
    def stored():
        return service.get(f"{MAPS}/jobs")["data"]

    service.create(jobs(a=job(), b=job()))
    service.create(manifest(trialTemplate=FROM_MAP, suspend=True))
    ui.visit("templates")
    ui.field("Template").fill(job("typo"))
    ui.page.get_by_role("link", name="b default").click()
    expect(ui.field("Template")).to_have_value(job())
    ui.page.get_by_role("link", name="a default").click()
    expect(ui.field("Template")).to_have_value(job("typo"))
    ui.button("Save").click()
    expect(ui.page.get_by_role("dialog")).to_contain_text("default/demo")
    assert stored()["a"] == job()
    ui.confirm("Save anyway")
    wait_until(lambda: stored()["a"] == job("typo"))


def test_a_new_template_stores_nothing_and_no_other_one_opens_in_its_place(ui, service):
    service.create(jobs(a=job()))
    ui.visit("templates")
    ui.button("New template").click()
    ui.field("ConfigMap").fill("jobs")
    ui.field("Key").fill("a")
    ui.button("Add").click()
    expect(ui.field("Key")).to_have_accessible_description(containing("already has"))
    ui.field("Key").fill("b")
    ui.confirm("Add")
    expect(ui.field("Template")).to_have_value(containing("train.py"))
    assert list(service.get(f"{MAPS}/jobs")["data"]) == ["a"]
    ui.visit("templates?template=default/jobs/gone")
    expect(ui.page.get_by_text("There is no template default/jobs/gone")).to_be_visible()


def test_every_fault_is_marked_and_create_stays_in_view(ui, service):
    service.create(external(name="taken"))
    document = manifest("taken", objective={"type": "minimize", "objectiveMetricName": "loss "})
    document["metadata"]["annotations"] = {"trimpot/directory": str(service.data / "missing")}
    ui.expect_refusals(422)
    ui.visit("new?as=yaml")
    ui.field("YAML").fill(yaml.dump(document))
    ui.link("Form").click()
    for field in (ui.field("Name").first, ui.field("Metric"), ui.field("Working folder")):
        expect(field).to_have_attribute("aria-invalid", "true")
    ui.link("YAML").click()
    ui.field("YAML").fill(yaml.dump(manifest(resumePolicy="Often")))
    ui.link("Form").click()
    ui.field("Time limit in seconds").focus()
    expect(ui.button("Create experiment")).to_be_in_viewport()
    ui.button("Create experiment").click()
    expect(ui.page.get_by_text("1 fault outside these fields")).to_be_in_viewport()
    ui.link("Show in YAML").click()
    expect(ui.page.locator(".gutter .faulty")).to_have_count(1)


def test_config_maps_and_secrets_are_created_with_their_experiment(ui, service):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"k": "hunter2"}}
    ui.visit("new?as=yaml")
    ui.field("YAML").fill(yaml.dump_all([jobs(a=job()), manifest(trialTemplate=FROM_MAP), secret]))
    ui.link("Form").click()
    ui.field("Trials in all").fill("1")
    assert "hunter2" not in ui.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    ui.button("Create experiment").click()
    expect(ui.state).to_have_text("Succeeded")
    assert service.experiment()["status"]["trialsSucceeded"] == 1
    assert list(map(name_of, service.get("/api/v1/secrets")["items"])) == ["keys"]
