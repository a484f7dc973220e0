"""Everything that the dashboard can change, checked in the service."""

import json

from browsing import containing
from playwright.sync_api import expect
from studies import SPACE

from harness import assignments, manifest, parameter, state
from workers import ask, evaluate, external, name_of


def test_an_experiment_from_the_form_runs_to_its_end(ui, service, gate):
    ui.expect_refusals(422)  # previews of the half-filled form
    ui.link("New experiment").click()
    ui.card("Experiment").get_by_label("Name", exact=True).fill("demo")
    ui.button("Add a parameter").click()
    added = ui.page.get_by_role("group", name="Parameter 2")
    added.get_by_label("Name").fill("size")
    added.get_by_label("Type").select_option("categorical")
    added.get_by_label("Values").press_sequentially("0.10, a b")
    ui.field("Command").fill(f"sh -c '{gate.script} echo loss=${{trialParameters.lr}} ${{trialParameters.size}}'")
    ui.field("Trials in all").fill("4")
    ui.field("Algorithm").select_option("random")
    expect(ui.card("Preview")).to_contain_text("echo loss=0.0001 0.10")
    ui.button("Create experiment").click()

    expect(ui.state).to_have_text("Running")
    expect(ui.page.locator(".stats")).to_contain_text("3 running")
    gate.open(gate.wait(1)[0])
    expect(ui.page.locator(".stats")).to_contain_text(containing(" left"))
    gate.open()
    expect(ui.state).to_have_text("Succeeded")
    ui.plot("History", until=lambda series: len(series["succeeded"]) == 4)
    created = service.experiment()
    assert created["spec"]["parameters"][1]["feasibleSpace"]["list"] == ["0.10", "a b"]
    expect(ui.card("Best trial")).to_contain_text(created["status"]["currentOptimalTrial"]["bestTrialName"])


def test_the_services_faults_appear_at_their_fields(ui, service):
    service.create(external(name="my-experiment"))
    ui.expect_refusals(422, 409)
    ui.visit("new")
    ui.field("Min").fill("0")
    ui.field("Trials in all").fill("many")
    for label in ("Min", "Trials in all"):
        expect(ui.field(label)).to_have_attribute("aria-invalid", "true")
    expect(ui.field("Max")).to_have_attribute("aria-invalid", "false")
    assert not ui.accessibility_faults()
    ui.field("Min").fill("0.01")
    ui.field("Trials in all").fill("1")
    ui.button("Create experiment").click()
    name = ui.card("Experiment").get_by_label("Name", exact=True)
    expect(name).to_have_accessible_description(containing("already exists"))


def test_yaml_marks_faulty_lines_and_survives_the_form(ui, service):
    text = """apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: demo, namespace: team} # kept
spec:
  maxTrials: 2
  runner: external
  objective: {type: minimize, objectiveMetricName: loss}
  parameters:
    - {name: v, parameterType: categorical, feasibleSpace: {list: [007, 1.50, True]}}
"""
    ui.expect_refusals(422)
    ui.visit("new?as=yaml")
    ui.field("YAML").fill(text)
    expect(ui.page.locator(".gutter .faulty")).to_have_text("5")
    expect(ui.card("Preview")).to_contain_text("maxTrialCount")
    ui.field("YAML").fill("a: &shared 1\nb: *shared")
    ui.link("Form").click()
    expect(ui.page.get_by_text("Go on in YAML")).to_be_visible()
    ui.page.go_back()
    ui.field("YAML").fill(text.replace("maxTrials", "maxTrialCount"))
    ui.link("Form").click()
    ui.field("Trials in all").fill("7")
    ui.link("YAML").click()
    expect(ui.field("YAML")).to_have_value(text.replace("maxTrials: 2", "maxTrialCount: 7"))
    ui.button("Create experiment").click()
    expect(ui.state).to_have_text("Waiting")
    spec = service.get("/apis/kubeflow.org/v1beta1/namespaces/team/experiments/demo")["spec"]
    assert spec["parameters"][0]["feasibleSpace"]["list"] == ["007", "1.50", "True"]


def test_a_clone_has_the_same_spec(ui, service):
    original = service.run(manifest(maxTrialCount=1, parameters=[*SPACE, parameter("x", "discrete", list=["1.0"])]))
    ui.show()
    ui.link("Clone").click()
    ui.button("Create experiment").click()
    expect(ui.page.locator("h1")).to_have_text("demo-copy")
    assert service.experiment("demo-copy")["spec"] == original["spec"]


def test_a_larger_budget_restarts_a_finished_experiment(ui, service):
    service.run(manifest(maxTrialCount=1, maxFailedTrialCount=1))
    ui.expect_refusals(422)
    ui.show()
    ui.button("Budget").click()
    ui.field("Trials in all").fill("-3")
    ui.button("Save").click()
    expect(ui.field("Trials in all")).to_have_attribute("aria-invalid", "true")
    assert not ui.accessibility_faults()
    ui.field("Trials in all").fill("3")
    ui.field("Failures allowed").fill("")
    ui.confirm("Save")
    expect(ui.page.locator(".stats")).to_contain_text("3 of 3")
    assert "maxFailedTrialCount" not in service.experiment()["spec"]


def test_suspend_and_resume(ui, service):
    service.create(external())
    ui.show()
    ui.button("Suspend").click()
    expect(ui.state).to_have_text("Suspended")
    assert not ask(service)
    ui.button("Resume").click()
    expect(ui.state).to_have_text("Waiting")
    assert ask(service)


def test_killing_a_trial_and_running_it_again(ui, service, gate):
    service.create(gate.manifest(maxTrialCount=4))
    (name,) = gate.wait(1)
    ui.show(f"/trials/{name}")
    ui.button("Kill").click()
    ui.confirm("Kill")
    expect(ui.state).to_have_text("Killed")
    ui.button("Run again").click()
    expect(ui.page.locator(".toast")).to_contain_text("queued")
    gate.open()
    service.wait()
    killed, *others = service.trials()
    assert state(killed) == "Killed" and assignments(killed) in map(assignments, others)


def test_a_queued_point_runs_next(ui, service):
    momentum = {**parameter("momentum", min=0, max=1), "when": {"parameter": "optimizer", "in": ["sgd"]}}
    service.create(external(parameters=[*SPACE, momentum]))
    ui.expect_refusals(422)
    ui.show()
    ui.button("Queue a point").click()
    expect(ui.field("momentum")).to_have_count(0)
    ui.field("optimizer").select_option("sgd")
    ui.field("momentum").fill("0.9")
    ui.field("lr").fill("5")
    ui.button("Queue").click()
    expect(ui.field("lr")).to_have_attribute("aria-invalid", "true")
    ui.field("lr").fill("0.5")
    ui.confirm("Queue")
    assert assignments(ask(service)[0]) == {"lr": "0.5", "layers": "1", "optimizer": "sgd", "momentum": "0.9"}


def test_deleting_asks_first(ui, service):
    service.create(external())
    evaluate(service, 2)
    ui.show()
    ui.button("Delete").click()
    expect(ui.page.get_by_role("dialog")).to_contain_text("2 trials")
    ui.page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(ui.button("Delete")).to_be_focused()
    assert name_of(service.experiment())
    ui.button("Delete").click()
    ui.expect_refusals(404)  # of what the page was fetching just then
    ui.confirm("Delete")
    expect(ui.page.get_by_text("No experiments yet")).to_be_visible()
    assert service.request("GET", "experiments/demo").status == 404


def test_a_template_is_added_edited_used_and_deleted(ui, service):
    def stored():
        return service.get("/api/v1/namespaces/default/configmaps/trial-templates").get("data", {})

    container = {"name": "main", "command": ["echo", "loss=${trialParameters.lr}"]}
    pod = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    job = json.dumps({"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": pod}})
    ui.link("Templates").click()
    ui.button("New template").click()
    ui.field("Key").fill("echo.yaml")
    ui.confirm("Add")
    ui.field("Template").fill(job)
    ui.button("Save").click()
    expect(ui.toast).to_contain_text("saved")
    assert stored() == {"echo.yaml": job}

    ui.visit("new")
    ui.field("Trials in all").fill("1")
    ui.field("Template").select_option("default/trial-templates/echo.yaml")
    ui.button("Create experiment").click()
    expect(ui.state).to_have_text("Succeeded")
    assert service.experiment("my-experiment")["status"]["trialsSucceeded"] == 1

    ui.link("Templates").click()
    expect(ui.field("Template")).to_have_value(job)
    ui.button("Delete").click()
    ui.confirm("Delete")
    assert not stored()
