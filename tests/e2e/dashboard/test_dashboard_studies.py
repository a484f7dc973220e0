"""A study as it goes on: its settings in the form, its cost, edits, advice, invalidation and who may do what."""

from browsing import containing
from playwright.sync_api import expect
from studies import given, report

from harness import algorithm, manifest, parameter
from workers import ask, evaluate, external, name_of, tell

X = parameter("x", min=0, max=1)


def test_the_form_sets_costs_conditions_collectors_and_webhooks(ui, service):
    service.config = {"notify": {"hosts": ["127.0.0.1"]}}
    ui.expect_refusals(422, "net::ERR_", 503)
    service.restart()
    ui.visit("new")
    for number, name in ((2, "kind"), (3, "mode")):
        ui.button("Add a parameter").click()
        added = ui.page.get_by_role("group", name=f"Parameter {number}")
        added.get_by_label("Name").fill(name)
        added.get_by_label("Type").select_option("categorical")
        added.get_by_label("Values").fill("a, b")
    first = ui.page.get_by_role("group", name="Parameter 1")
    for position in range(2):
        first.get_by_role("button", name="Add a condition").click()
        first.get_by_label("Is one of").nth(position).fill("a")
    first.get_by_label("And while").select_option("mode")
    first.get_by_label("Default").fill("0.01")
    ui.button("Add a webhook").click()
    typed = {
        "Other metrics": "accuracy",
        "Step metric": "epoch",
        "Only points where": "kind == 'a' || mode == 'a'",
        "Cost metric": "seconds",
        "Cost in all": "500",
        "Trials with no new best": "9",
        "Trials that confirm the best": "4",
        "URL": f"{service.url}/healthz",
        "Events": "NewBest",
    }
    for label, text in typed.items():
        ui.field(label).fill(text)
    chosen = {
        "Report of accuracy that counts": "atBest",
        "Style of lines": "colon",
        "Early stopping": "auto",
        "Runner": "external",
        "Run in the image": "false",
    }
    for label, value in chosen.items():
        ui.field(label).select_option(value)
    ui.field("Lease in seconds").fill("600")
    ui.field("Collector").select_option("PrometheusMetric")
    expect(ui.card("Reading metrics").locator("label")).to_have_text(["Collector", "Port", "Path of the URL"])
    ui.field("Collector").select_option("StdOut")
    assert not ui.accessibility_faults()
    ui.button("Create experiment").click()
    expect(ui.page.locator(".stats")).to_contain_text("0 of 500")
    ui.link("Manifest").click()
    expect(ui.card("Set-up")).to_contain_text("StdOut · colon styleCounts steps byepochEnds after9 trials")
    spec = service.experiment("my-experiment")["spec"]
    assert spec["parameters"][0]["when"] == [{"parameter": name, "in": ["a"]} for name in ("kind", "mode")]
    assert (spec["parameters"][0]["default"], spec["where"]) == ("0.01", [typed["Only points where"]])
    assert spec["objective"]["stepMetricName"] == "epoch"
    assert {"name": "accuracy", "value": "atBest"} in spec["objective"]["metricStrategies"]
    assert (spec["cost"], spec["patience"], spec["confirm"]) == (
        {"metricName": "seconds", "max": 500},
        9,
        {"trialCount": 4},
    )
    assert spec["metricsCollectorSpec"]["source"]["filter"] == {"style": "colon"}
    assert spec["earlyStopping"]["algorithmName"] == "auto" and spec["trialTemplate"]["container"] is False
    assert spec["leaseSeconds"] == 600
    assert spec["notify"] == [{"url": typed["URL"], "events": ["NewBest"]}]


def test_the_best_result_is_drawn_against_cost_and_other_metrics_are_those_at_the_best(ui, service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["accuracy"]}
    service.create(external(objective=objective, cost={"metricName": "seconds", "max": 100}))
    for loss, seconds in [(3, 10), (5, 20), (1, 5)]:
        (trial,) = ask(service)
        report(service, trial, [0.1], "accuracy")
        service.post(f"trials/{name_of(trial)}/metrics", {"step": 1, "metrics": {"loss": loss, "accuracy": 0.865}})
        tell(service, trial, seconds=seconds)
    ui.show()
    expect(ui.page.locator(".stats")).to_contain_text("35 of 100")
    assert ui.plot("History")["series"]["best so far"] == [[10, 3], [35, 1]]
    expect(ui.card("Best trial")).to_contain_text("accuracy (at best)0.865")


def test_an_edit_says_what_it_changes_and_keeps_earlier_trials_in_view(ui, service):
    kind = parameter("kind", "categorical", list=["old", "kept"])
    service.create(external(parameters=[X, kind], maxTrialCount=8))
    evaluate(service, 8)
    ui.expect_refusals(422)
    ui.show()
    ui.link("Edit").click()
    ui.field("Max").fill("5")
    ui.field("Values").fill("kept, new")
    ui.field("Trials in all").fill("9")
    expect(ui.card("Preview")).to_contain_text("new")
    expect(ui.card("Preview")).to_contain_text("x is widened")
    ui.button("Save changes").click()
    expect(ui.state).to_have_text("Waiting")
    assert service.experiment()["spec"]["parameters"][0]["feasibleSpace"]["max"] == "5"
    ui.link("Trials").click()
    expect(ui.card("Trials")).to_contain_text("old")
    assert set(ui.plot("Parallel coordinates") and ui.parallel_labels(1)) == {"old", "kept", "new"}
    ui.link("Manifest").click()
    ui.button("Invalidate them").click()
    ui.confirm("Invalidate")
    expect(ui.toast).to_contain_text("8 trials invalidated")
    expect(ui.button("Count them again")).to_be_visible()
    assert not ui.accessibility_faults()


def test_an_invalidated_trial_leaves_the_optimum_and_the_plots_until_it_is_undone(ui, service):
    bogus, _ = given(service, [X], [({"x": 0}, {"loss": 0}), ({"x": 1}, {"loss": 2})])
    ui.show(f"/trials/{name_of(bogus)}")
    ui.button("Invalidate").click()
    ui.field("Reason").fill("a leak in the data")
    ui.confirm("Invalidate")
    expect(ui.page.locator(".notice")).to_contain_text("a leak in the data")
    ui.link("demo").click()
    expect(ui.page.locator(".figure").first).to_have_text("2")
    assert ui.plot("History")["series"]["succeeded"] == [[1, 2]]
    expect(ui.card("History")).to_contain_text("1 result not shown: invalidated")
    ui.page.go_back()
    ui.button("Count it again").click()
    expect(ui.page.locator(".stats")).to_contain_text("the best so far")


def test_advice_widens_a_range_with_one_click(ui, service):
    space = [parameter("x", min=1, max=2), parameter("y", min=0, max=1)]
    service.create(external(parameters=space, algorithm=algorithm("auto"), maxTrialCount=30))
    evaluate(service, 30, lambda point: (float(point["x"]) - 3) ** 2 + (float(point["y"]) - 0.5) ** 2)
    ui.show()
    ui.card("Advice").get_by_role("button", name="Widen x").dblclick()
    expect(ui.state).to_have_text("Waiting")
    assert float(service.experiment()["spec"]["parameters"][0]["feasibleSpace"]["max"]) > 2


def test_where_results_came_from(ui, service):
    service.create(external(maxTrialCount=12, confirm={"trialCount": 4}, parallelTrialCount=1))
    past = {"trials": [{"parameters": {"x": 1}, "metrics": {"loss": 9}}], "adopt": True}
    service.post("experiments/demo/import", past)
    origin = {"worker": "gpu-1", "host": "lab", "git": {"commit": "abcdef" * 6 + "0123", "dirty": True}}
    (trial,) = service.post("experiments/demo/ask", origin)["items"]
    report(service, trial, [7, 6])
    service.post(f"trials/{name_of(trial)}/tell", {"metrics": {"loss": 5}, "attributes": {"note": "first"}})
    noise = iter(range(11))
    evaluate(service, 11, lambda point: float(point["x"]) + next(noise) % 3 / 10)
    ui.show("/trials")
    expect(ui.page.locator(".stats")).to_contain_text("±")
    expect(ui.rows.locator(".tag", has_text="imported")).to_have_count(1)
    expect(ui.rows.locator(".tag", has_text="repeat")).to_have_count(4)
    assert ui.rows.get_by_role("link").evaluate_all("links => links.every((a) => a.scrollWidth <= a.clientWidth)")
    ui.link("Overview").click()
    expect(ui.card("Best trial")).to_contain_text("nearest to its mean")
    assert len(ui.plot("Learning curves")["series"]) == 12, "the imported result is no curve"
    ui.page.go_back()
    ui.link(name_of(trial)).click()
    expect(ui.card("Attempts")).to_contain_text("gpu-1 on lababcdefabcd, with changes")
    expect(ui.card("Details")).to_contain_text(f"Seed{trial['spec']['seed']}Revision1notefirst")


def test_each_role_is_offered_what_it_may_do(visitor, service):
    def token(role):
        return service.post("/trimpot/v1/tokens", {"name": f"ana-{role}", "role": role})["token"]

    service.create(manifest(suspend=True))
    actions = visitor.page.locator(".page-head :is(button, .button)")
    visitor.sign_in(token("editor"))
    expect(visitor.page.locator(".top-bar")).to_contain_text("ana-editor · editor")
    visitor.show()
    expect(actions).to_have_text(["Resume", "Budget", "Queue a point", "Clone", "Delete"])
    visitor.visit("new")
    visitor.expect_refusals(403)
    expect(visitor.field("Runner").locator("option")).to_have_text([containing("default"), "external"])
    visitor.sign_in(token("worker"))
    visitor.show("/manifest")
    expect(visitor.card("Set-up")).to_contain_text(" by ")
    expect(actions).to_have_count(0)
