"""Each plot shows the experiment's real results."""

import itertools
import math

import pytest
from browsing import containing
from playwright.sync_api import expect
from studies import SPACE, report, study

from harness import algorithm, assignments, manifest, observed, parameter, state
from workers import ask, external, name_of, tell


def values(curve):
    return [(point["value"] if isinstance(point, dict) else point)[1] for point in curve]


def test_history_and_timeline_lead_to_a_trial(ui, service):
    results = study(service)
    best = min(results, key=lambda result: result["loss"])
    ui.show("?scale=linear")
    assert len(ui.plot("Timeline")["series"]["trials"]) == len(results)
    history = ui.plot("History")["series"]
    assert history["succeeded"] == [[result["number"], result["loss"]] for result in results]
    assert set(values(history["best so far"])) == set(itertools.accumulate(values(history["succeeded"]), min))
    assert history["best"] == [[best["number"], best["loss"]]]
    ui.field("Log scale").check()
    ui.page.wait_for_function("() => document.querySelector('.chart').chart.getOption().yAxis[0].type === 'log'")
    expect(ui.point_at("History", history["best"][0])).to_contain_text(f"optimizer{best['optimizer']}")
    ui.page.mouse.down()
    ui.page.mouse.up()
    expect(ui.page.locator("h1")).to_have_text(best["name"])


def test_hiding_outliers_keeps_the_best(ui, service):
    service.create(external())
    losses = [-500, 1, 2, 3, 4, 5, 6, 7, 900]
    for trial, loss in zip(ask(service, 9), losses):
        tell(service, trial, loss=loss)
    ui.show()
    ui.field("Hide outliers").check()
    ui.plot("History", until=lambda series: values(series["succeeded"]) == losses[:-1])
    expect(ui.card("History")).to_contain_text("1 result not shown")


def test_slices_contour_and_importance(ui, service):
    results = study(service, 40)
    ui.show("/parameters?scale=linear")
    slices = [ui.plot("Slices", position) for position in range(3)]
    assert [one["axes"][0] for one in slices] == ["log", "value", "category"]
    assert slices[0]["series"]["succeeded"] == [[float(result["lr"]), result["loss"]] for result in results]
    assert ui.plot("Contour")["axes"] == ["log", "value"]

    def darkness(lr):
        return ui.chart("Contour").evaluate(
            """({ chart }, lr) => {
                const [x, y] = chart.convertToPixel({ seriesIndex: 1 }, [lr, 4.5]);
                return 255 - chart.getDom().querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data[0];
            }""",
            lr,
        )

    assert darkness(0.01) > max(darkness(0.00015), darkness(0.7)), "the valley at lr = 0.01 is the darkest"
    ui.field("Up").select_option("optimizer")
    ui.plot("Contour", until=lambda series: set(values(series["trials"])) == {0, 1})
    expect(ui.card("Importance").locator("dt").first).to_have_text("lr")


def test_brushing_filters_the_table_and_can_be_shared(ui, service):
    results = study(service, 14)
    ui.show("/trials")
    plot = ui.plot("Parallel coordinates")
    assert plot["axes"][:3] == ["log", "value", "category"] and len(plot["series"]["trials"]) == 14
    ui.brush(0, 0.001, 0.1)
    inside = [result["name"] for result in reversed(results) if 0.001 < float(result["lr"]) < 0.1]
    assert 0 < len(inside) < 14
    expect(ui.rows.get_by_role("link")).to_have_text(inside)
    ui.page.reload()
    expect(ui.rows.get_by_role("link")).to_have_text(inside)
    ui.page.get_by_title("Remove this filter").click()
    expect(ui.rows).to_have_count(14)


def test_learning_curves_are_thinned_and_mark_stopped_trials(ui, service):
    settings = [{"name": "min_trials_required", "value": "1"}, {"name": "start_step", "value": "2"}]
    service.create(external(earlyStopping={"algorithmName": "medianstop", "algorithmSettings": settings}))
    good, bad = ask(service, 2)
    report(service, good, [0.01 if step == 1234 else 1 for step in range(5000)])
    tell(service, good, loss=1)
    assert report(service, bad, [9, 8, 7])["stop"]
    assert state(tell(service, bad, loss=7)) == "EarlyStopped"
    ui.show()
    curves = ui.plot("Learning curves")["series"]
    assert len(curves[name_of(good)]) < 200 and min(values(curves[name_of(good)])) == 0.01
    assert curves[name_of(bad)][-1]["symbol"] == "triangle"
    assert ui.plot("History")["series"]["stopped"] == [[1, 7]]


def test_the_pareto_front_leaves_out_dominated_and_infeasible_trials(ui, service):
    objective = {
        "type": "minimize",
        "objectiveMetricName": "loss",
        "additionalObjectives": [{"name": "speed", "type": "maximize"}],
        "constraints": [{"name": "size", "max": 5}],
    }
    service.create(external(objective=objective))
    for trial, (loss, speed, size) in zip(ask(service, 4), [(1, 1, 1), (2, 5, 1), (3, 2, 1), (0.5, 9, 6)]):
        tell(service, trial, loss=loss, speed=speed, size=size)
    ui.show()
    series = ui.plot("Pareto front")["series"]
    assert (series["front"], series["others"]) == ([[1, 1], [2, 5]], [[3, 2], [0.5, 9]])
    assert ui.plot("History")["series"]["infeasible"] == [[3, 0.5]]
    ui.card("Pareto front").get_by_role("link").click()
    expect(ui.rows).to_have_count(2)


def test_lineage_joins_children_to_parents(ui, service):
    pbt = algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.4)
    service.run(manifest(algorithm=pbt, maxTrialCount=15, parallelTrialCount=5))
    trials = {name_of(trial): trial for trial in service.trials()}

    def label(trial, name):
        return trial["metadata"]["labels"].get(f"pbt.suggestion.katib.kubeflow.org/{name}")

    def place(trial):
        return [int(label(trial, "generation")), float(observed(trial)["loss"]["min"])]

    children = [trial for trial in trials.values() if label(trial, "parent")]
    edges = [[place(trials[label(child, "parent")]), place(child), [None, None]] for child in children]
    ui.show()
    assert edges and ui.plot("Lineage")["series"]["descent"] == list(itertools.chain(*edges))


def nas(name, script, **spec):
    sizes = parameter("filter_size", "categorical", list=["3"])
    graph = {"numLayers": 3, "inputSizes": [32, 32, 3], "outputSizes": [10]}
    config = {"graphConfig": graph, "operations": [{"operationType": "convolution", "parameters": [sizes]}]}
    return manifest(
        script=script, algorithm=algorithm(name), parameters=None, nasConfig=config, maxTrialCount=1, **spec
    )


def test_the_enas_network_is_drawn(ui, service):
    service.run(nas("enas", "echo loss=1"))
    skips = assignments(service.trials()[0])["architecture"].count("1")
    ui.show()
    boxes = ui.card("Architecture").locator("g")
    expect(boxes).to_contain_text(["32 × 32 × 3", *["convolutionfilter_size 3"] * 3, "output"])
    expect(ui.card("Architecture").locator("path")).to_have_count(4 + skips)


def test_the_darts_cells_are_drawn(ui, service):
    cell = "[[('conv_3x3',0),('skip',1)],[('pool',2),('conv_3x3',0)]]"
    genotype = f"Genotype(normal={cell},normal_concat=range(2,4),reduce={cell},reduce_concat=range(2,4))"
    objective = {"type": "maximize", "objectiveMetricName": "Best-Genotype"}
    collector = {"collector": {"kind": "StdOut"}, "source": {"filter": {"metricsFormat": [r"([\w-]+)=(Genotype.*)"]}}}
    service.run(nas("darts", f'echo "Best-Genotype={genotype}"', objective=objective, metricsCollectorSpec=collector))
    ui.show()
    expect(ui.card("Architecture").locator("figure")).to_contain_text(["conv_3x3 + skip", "pool + conv_3x3"])
    expect(ui.card("Architecture").locator("path")).to_have_count(8)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_infinite_and_missing_values_leave_the_rest_plotted(ui, service, scale):
    service.create(external(parameters=SPACE))
    *told, silent, failed = ask(service, 9)
    report(service, told[0], [3, "NaN", "Inf", 2])
    for trial, loss in zip(told, [1, 2, "Inf", "-Inf", "NaN", 1.7e308, 0]):
        tell(service, trial, loss=loss)
    tell(service, failed, failed="no values")
    # With a zero among them, a log scale is drawn as decades from the least other value.
    place = {"linear": lambda value: value, "log": lambda value: value and 1 + math.log10(value)}[scale]
    plotted = pytest.approx(list(map(place, [1, 2, 0])))

    ui.show(f"?scale={scale}")
    assert values(ui.plot("History")["series"]["succeeded"]) == plotted
    expect(ui.card("History")).to_contain_text("not shown")
    assert values(ui.plot("Learning curves")["series"][name_of(told[0])]) == pytest.approx(
        list(map(place, [3, None, None, 2, 1]))
    )
    assert len(ui.plot("Timeline")["series"]["trials"]) == 9
    ui.link("Parameters").click()
    assert values(ui.plot("Slices")["series"]["succeeded"]) == plotted
    assert len(ui.plot("Contour")["series"]["trials"]) == 3
    ui.link("Trials").click()
    assert len(ui.plot("Parallel coordinates")["series"]["trials"]) == 3
    ui.button("loss").click()
    expect(ui.rows.locator("td:nth-child(5)")).to_have_text(["-Inf", "0", "1", "2", "1.7e308", "Inf", "NaN", "–", "–"])
    ui.link(name_of(silent)).click()
    expect(ui.card("Curves")).to_contain_text(containing("No finite value"))
