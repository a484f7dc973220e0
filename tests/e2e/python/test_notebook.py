"""The example notebook in a real kernel, and the plots and tables that it shows."""

import math

import matplotlib
import nbclient
import nbformat
import pytest

import trimpot as package
from harness import ROOT, wait_until
from programs import run

matplotlib.use("agg")


def test_the_example_notebook_runs_and_leaves_nothing_running(trimpot):
    notebook = nbformat.read(ROOT / "examples/notebook/tuning.ipynb", as_version=4)
    environment = {**trimpot.env, "PYTHONPATH": str(ROOT / "python")}
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": trimpot.folder}}).execute(env=environment)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    pages = [each["text/html"] for each in shown if "text/html" in each]
    assert '<progress value="1.000">' in pages[0] and "#token=" in pages[0]
    assert sum("<table" in page for page in pages) >= 2
    assert sum("image/png" in each for each in shown) == 1
    wait_until(lambda: not trimpot.processes(), trimpot.processes)


def test_workers_do_not_hang_after_the_parent_has_used_openmp(trimpot):
    program = """
        import lightgbm, numpy
        x = numpy.random.default_rng(0).random((2000, 4))
        def objective(trial):
            lightgbm.train({"num_threads": 2, "verbose": -1}, lightgbm.Dataset(x, x[:, 0]), 1)
            return 1
        objective(None)
        trimpot.tune(objective, {"x": trimpot.double(0, 1)}, trials=2, workers=2)
    """
    assert "2/2 trials" in run(trimpot, program)


def test_plots_and_the_dataframe_hold_the_results(service):
    space = {"$x$": package.double(1e-3, 1, log=True), "kind": package.categorical([None, "$\\bad$"])}
    experiment = package.Client(service.url, service.token).create("demo", space, trials=25, algorithm="random", seed=1)
    assert experiment.dataframe().empty and len(experiment.plot().axes) == 1

    def objective(trial):
        value = math.nan if trial.number == 3 else trial.params["$x$"]
        trial.report(value + 1, step=1)
        return value

    best = experiment.optimize(objective)
    figure = experiment.plot()
    figure.canvas.draw()
    history, importance, curves, by_x, by_kind = figure.axes
    leading = list(history.lines[0].get_ydata())
    assert leading == sorted(leading, reverse=True) and leading[-1] == best.value
    assert [bar.get_width() for bar in importance.patches][-1] > 90 and len(curves.lines) == 25
    assert by_x.get_xscale() == "log" and by_kind.get_xticklabels()[0].get_text() == "None"
    assert len(experiment.plot("slices").axes) == 2
    with pytest.raises(ValueError, match="history, importance"):
        experiment.plot("contour")

    frame = experiment.dataframe()
    assert frame.sort_values("rank").iloc[0]["name"] == best.name
    assert (frame["completionTime"] >= frame["startTime"]).all() and frame["param.$x$"].dtype == float
