"""Results that are easy to misread."""

import re

import pytest
from browsing import in_both_browsers
from playwright.sync_api import expect
from studies import SPACE, given, report, study

from harness import manifest, parameter
from workers import ask, evaluate, external, name_of, tell

PARALLEL = "Parallel coordinates"
X = parameter("x", min=0, max=1)
STOPPER = {
    "algorithmName": "medianstop",
    "algorithmSettings": [{"name": "min_trials_required", "value": "1"}, {"name": "start_step", "value": "2"}],
}
TWO_OBJECTIVES = {
    "type": "minimize",
    "objectiveMetricName": "loss",
    "additionalObjectives": [{"name": "speed", "type": "maximize"}],
}
# A chart's points by their symbol.
MARKS = """({chart}) => Object.fromEntries(chart.getOption().series
    .filter(({type, data}) => type === "scatter" && data.length).map(({symbol = "circle", data}) => [symbol, data]))"""


def labels(ui, title, kind, position=0):
    """The texts at an axis's ticks."""
    return ui.chart(title).evaluate(
        """({chart}, [kind, position]) =>
            chart.getModel().getComponent(kind, position).axis.getViewLabels().map((label) => label.formattedLabel)""",
        [kind, position],
    )


def colours(lines):
    return [line["lineStyle"]["color"] for line in lines]


@in_both_browsers
def test_a_brush_to_the_end_of_a_log_axis_keeps_the_trials_there(ui, service):
    sizes = parameter("size", "int", min=8, max=128, distribution="logUniform")
    given(service, [sizes], [({"size": size}, {"loss": 1 / size}) for size in (8, 16, 128, 128)])
    ui.show("/trials")
    ui.brush(0, 64, 200)
    expect(ui.card("Trials")).to_contain_text("2 of 4 trials")


def test_an_inactive_parameter_has_a_place_of_its_own(ui, service):
    momentum = {**parameter("momentum", min=0, max=1), "when": {"parameter": "optimizer", "in": ["sgd"]}}
    points = [{"optimizer": "adam"}, {"optimizer": "sgd", "momentum": 0}, {"optimizer": "sgd", "momentum": 1}]
    given(service, [SPACE[2], momentum], [(point, {"loss": loss}) for loss, point in enumerate(points)])
    ui.show("/trials")
    foot = ui.plot(PARALLEL)["series"]["trials"][-1]["value"][1]
    assert foot is not None and foot < 0
    assert ui.parallel_labels(1)[0] == "inactive"
    ui.brush(1, foot / 1.5, foot * 1.2)
    expect(ui.card("Trials")).to_contain_text("1 of 3 trials")
    expect(ui.page.get_by_title("Remove this filter")).to_contain_text("momentum: inactive")


def test_ties_share_a_colour_and_a_plain_metric_has_no_best_end(ui, service):
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["accuracy"]}
    results = [({"x": at / 8, "y": at * 3 % 8 / 8}, {"loss": 1, "accuracy": at}) for at in range(8)]
    given(service, [X, parameter("y", min=0, max=1)], results, objective=objective)
    ui.show("/trials")
    assert len(set(colours(ui.plot(PARALLEL)["series"]["trials"]))) == 1
    ui.link("Parameters").click()
    ui.plot("Contour")
    shades = ui.chart("Contour").evaluate(
        """({chart}) => {
            const {image} = chart.getZr().storage.getDisplayList().find(({type}) => type === "image").style;
            return new Set(new Uint32Array(image.getContext("2d").getImageData(0, 0, 360, 360).data.buffer)).size;
        }"""
    )
    assert shades == 1
    ui.link("Trials").click()
    ui.field("Metric").select_option("accuracy")
    lines = ui.plot(PARALLEL, until=lambda series: len(set(colours(series["trials"]))) > 1)["series"]["trials"]
    assert min(lines, key=lambda line: line["lineStyle"]["color"])["value"][-1] == 7, "the greatest is the darkest"


def test_close_numbers_and_long_names_read_differently(ui, service):
    models = [f"microsoft/deberta-v3-{size}" for size in ("base", "large")]
    space = [
        parameter("model", "categorical", list=models),
        parameter("lr", "discrete", list=["1e-5", "1e-4", "0.001", "0.01", "0.1"]),
    ]
    objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["r2"]}
    losses = [-76.4321, -76.4319, -76.4317]
    results = [
        ({"model": models[at % 2], "lr": "0.1"}, {"loss": loss, "r2": 0.9999987}) for at, loss in enumerate(losses)
    ]
    given(service, space, results, objective=objective)
    ui.show("/trials?sort=number")
    expect(ui.rows.locator("td:nth-child(5)")).to_have_text(list(map(str, losses)))
    expect(ui.rows.first).to_contain_text("0.9999987")
    assert ui.rows.locator("td").evaluate_all("cells => cells.every((cell) => cell.scrollWidth <= cell.clientWidth)")
    assert ui.plot(PARALLEL)["axes"][1] == "log"
    for ticks in (ui.parallel_labels(0), ui.parallel_labels(2)):
        assert len(set(ticks)) == len(ticks) > 1


def test_trials_that_were_cut_short_do_not_look_finished(ui, service):
    service.create(external(earlyStopping=STOPPER, objective=TWO_OBJECTIVES))
    good, stopped, failed, killed = ask(service, 4)
    report(service, good, [3, 2])
    report(service, good, [5, 5], "speed")
    tell(service, good, loss=2)
    report(service, stopped, [1], "speed")
    assert report(service, stopped, [9, 8, 7])["stop"]
    tell(service, stopped, loss=7)
    for trial in (failed, killed):
        report(service, trial, [1, 0.5])
        report(service, trial, [9], "speed")
    tell(service, failed, failed="out of memory")
    service.post(f"trials/{name_of(killed)}/kill")
    ui.show("/compare?picked=0,2,3")
    expect(ui.card("Side by side").locator("strong")).to_have_text(["2", "5"])
    ui.show()
    curves = ui.plot("Learning curves")["series"]
    assert len({curves[name_of(trial)][-1]["symbol"] for trial in (stopped, failed, killed)}) == 3
    marks = ui.plot("Pareto front") and ui.chart("Pareto front").evaluate(MARKS)
    assert marks == {"circle": [[2, 5]], "triangle": [[7, 1]]}
    ui.link("Trials").click()
    assert [line["lineStyle"]["type"] == "solid" for line in ui.plot(PARALLEL)["series"]["trials"]] == [False, True]


def test_an_experiment_whose_trials_all_failed_is_no_success(ui, service):
    service.run(manifest(script="exit 1", maxTrialCount=2))
    expect(ui.rows.locator(".badge")).to_have_text("No result")
    ui.field("State").select_option("Failed")
    expect(ui.rows.locator(".badge.bad")).to_be_visible()
    ui.link("demo").click()
    expect(ui.card("History")).to_contain_text("No trial gave a result")
    expect(ui.page.locator("main")).not_to_contain_text(re.compile(" yet|has succeeded"))


def test_a_log_scale_keeps_zero_and_negative_values(ui, service):
    given(service, [X], [({"x": 0}, {"loss": loss}) for loss in (-5, 0, 0.01, 100)])
    ui.show("?scale=log")
    series = ui.plot("History")["series"]
    heights = [height for _, height in series["succeeded"]]
    assert len(heights) == 4 and heights == sorted(heights) and series["best"] == series["succeeded"][:1]
    assert heights[3] - heights[2] == pytest.approx(4 * (heights[2] - heights[1]))
    assert {"0", "1"} & set(labels(ui, "History", "yAxis"))


def test_the_switches_reach_the_pareto_plot_and_cut_no_curve(ui, service):
    service.create(external(objective=TWO_OBJECTIVES))
    trials = ask(service, 8)
    for trial, loss in zip(trials, [1, 2, 3, 4, 5, 6, 7, 900]):
        report(service, trial, [1000])
        tell(service, trial, loss=loss, speed=10)
    ui.show("?scale=log&outliers=hide")
    pareto = ui.plot("Pareto front")
    assert pareto["axes"] == ["log", "log"] and len(pareto["series"]["others"]) == 6
    curves = ui.plot("Learning curves")["series"]
    assert curves[name_of(trials[0])][0] == [0, 1000] and name_of(trials[-1]) not in curves


def test_the_timeline_has_a_lane_for_each_worker(ui, service):
    service.run(manifest(maxTrialCount=40, parallelTrialCount=3))
    ui.show()
    bars = ui.plot("Timeline")["series"]["trials"]
    assert len(bars) == 40 and max(lane for _, _, lane in bars) < 3


def test_the_filter_reads_what_people_type_or_says_why_not(ui, service):
    results = study(service, 12)
    ui.show("/trials")
    shown = ui.rows.last.locator("td:nth-child(6)").inner_text()
    searches = {
        "optimizer==adam": lambda result: result["optimizer"] == "adam",
        "Loss<1": lambda result: result["loss"] < 1,
        "0.001<lr<0.1": lambda result: 0.001 < float(result["lr"]) < 0.1,
        "#11": lambda result: result["number"] == 11,
        f"lr={shown}": lambda result: result["number"] == 0,
    }
    for search, passes in searches.items():
        ui.field("Filter trials").fill(search)
        expect(ui.rows.get_by_role("link")).to_have_text([one["name"] for one in reversed(results) if passes(one)])
    ui.retype("Filter trials", "los<1")
    expect(ui.card("Trials")).to_contain_text("“los” is not a name")


def test_filters_and_ticks_go_along_and_can_be_cleared(ui, service):
    service.create({**external(), "metadata": {"name": "other", "namespace": "team"}})
    service.create(external(maxTrialCount=60))
    evaluate(service, 60)
    ui.field("Filter experiments").fill("default")
    expect(ui.rows).to_contain_text(["demo"])
    expect(ui.rows).to_have_count(1)
    ui.link("demo").click()
    ui.link("Trials").click()
    ui.field("Pick trial 59").check()
    ui.field("Filter trials").fill("number<50")
    ui.brush(0, 0.05, 0.95)
    brushed = ui.page.get_by_title("Remove this filter").filter(has_text="x: ")
    expect(brushed).to_be_visible()
    ui.page.locator(".virtual").evaluate("box => box.scrollTo(0, 900)")
    ui.button("loss").click()
    ui.page.wait_for_function("() => document.querySelector('.virtual').scrollTop === 0")
    ui.rows.get_by_role("link").first.click()
    ui.link("demo").click()
    ui.link("Trials").click()
    expect(ui.field("Filter trials")).to_have_value("number<50")
    expect(brushed).to_be_visible()
    ui.button("Ticked: #59 ×").click()
    expect(ui.button("Compare")).to_be_disabled()
    ui.page.get_by_label("Breadcrumb").get_by_role("link", name="Experiments").click()
    expect(ui.field("Filter experiments")).to_have_value("default")
