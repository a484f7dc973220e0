"""What real training libraries print and log is read as the recipes say.

An import takes many seconds, so each library runs once, and other ways of reading it get a copy of its output.
"""

import csv
import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from harness import ROOT, condition, manifest, observed, state
from workers import name_of, points

COLON = {"source": {"filter": {"style": "colon"}}}

KERAS = """
import json, keras, numpy
keras.utils.set_random_seed(0)
x = numpy.random.rand(64, 2)
y = 1.0 * (x.sum(1) > 1)
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
log = keras.callbacks.CSVLogger("log.csv")
history = model.fit(x, y, epochs=4, batch_size=4, validation_data=(x, y), validation_freq=2, callbacks=[log]).history
json.dump(history, open("history.json", "w"))
"""

BOOSTERS = """
import json, lightgbm, numpy, xgboost
x = numpy.random.default_rng(0).random((200, 2))
y = 1.0 * (x.sum(1) > 1)
first, second = {}, {}
train, held = xgboost.DMatrix(x[:150], y[:150]), xgboost.DMatrix(x[150:], y[150:])
xgboost.train({"objective": "binary:logistic"}, train, 5, evals=[(train, "train"), (held, "held")], evals_result=first)
train, held = lightgbm.Dataset(x[:150], y[:150]), lightgbm.Dataset(x[150:], y[150:])
callbacks = [lightgbm.log_evaluation(), lightgbm.record_evaluation(second)]
lightgbm.train({"objective": "binary"}, train, 5, valid_sets=[train, held], callbacks=callbacks)
json.dump([first["held"]["logloss"], second["valid_1"]["binary_logloss"]], open("history.json", "w"))
"""


def run_example(service, name, *initial):
    folder = ROOT / "examples" / name
    document = yaml.safe_load((folder / "experiment.yaml").read_text())
    document["metadata"]["annotations"] = {"trimpot/directory": str(folder), "trimpot/path": os.environ["PATH"]}
    document["spec"] |= {"maxTrialCount": len(initial), "initialTrials": list(initial)}
    service.run(document, timeout=170)
    trials = service.trials(name)
    assert [state(trial) for trial in trials] == ["Succeeded"] * len(initial), list(map(condition, trials))
    assert not any("could not be read" in condition(trial)["message"] for trial in trials), condition(trials[0])
    return trials


def curve(service, trial, metric):
    found = [point for point in points(service, trial) if point["name"] == metric]
    return [point["step"] for point in found], [float(point["value"]) for point in found]


def reread(service, name, path, metric, collector):
    """A trial that prints the file, or copies it to the collector's path."""
    target = collector.get("source", {}).get("fileSystemPath", {}).get("path")
    script = f"cp {path} {target}" if target else f"cat {path}"
    objective = {"type": "minimize", "objectiveMetricName": metric}
    service.run(manifest(name, script, objective=objective, metricsCollectorSpec=collector, maxTrialCount=1))
    return service.trials(name)[0]


def run_script(folder, script):
    """Leaves the output in `folder`/output, and returns the history that the script saved."""
    with (folder / "output").open("wb") as output:
        subprocess.run([sys.executable, "-uc", script], cwd=folder, stdout=output, stderr=output, check=True)
    return json.loads((folder / "history.json").read_text())


def test_lightnings_csv_logger_and_bar(service):
    [trial] = run_example(service, "lightning", {"lr": 0.01, "batch": 16})
    [table] = service.data.glob("**/metrics.csv")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    validation, training = ([float(row[name]) for row in rows if row[name]] for name in ("val_loss", "train_loss"))
    assert curve(service, trial, "val_loss") == (list(range(9)), validation)
    best = validation.index(min(validation))
    assert trial["status"]["values"] == {"val_loss": validation[best], "train_loss": training[best], "epoch": best}

    [log] = service.data.glob("**/logs/*.log")
    assert log.read_bytes().count(b"val_loss=") > 50
    steps, values = curve(service, reread(service, "bar", log, "val_loss", {}), "val_loss")
    assert steps == list(range(1, 10)) and values == pytest.approx(validation, rel=0.01)


def test_hugging_faces_trainer(service):
    [trial] = run_example(service, "huggingface", {"lr": 0.01})
    [log] = service.data.glob("**/logs/*.log")
    for metric in ("eval_loss", "eval_accuracy"):
        printed = re.findall(rf"'{metric}': '?([-+.e\d]+)", log.read_text())
        assert curve(service, trial, metric) == (list(range(1, 10)), list(map(float, printed)))
    assert "style: colon" in condition(reread(service, "plain", log, "eval_loss", {}))["message"]


def test_hydra_keeps_its_default_for_an_inactive_parameter(service):
    heavy, plain = run_example(
        service, "hydra", {"optimiser": "sgd", "lr": 1, "momentum": 0.5}, {"optimiser": "sign", "lr": 0.1}
    )
    assert "'lr': 1.0, 'momentum': 0.5" in service.get(f"trials/{name_of(heavy)}/log")
    assert "'lr': 0.1, 'momentum': 0.0" in service.get(f"trials/{name_of(plain)}/log")
    assert float(observed(plain)["loss"]["latest"]) == pytest.approx(1)


def test_keras_bar_and_csv_logger(service, tmp_path):
    history = run_script(tmp_path, KERAS)
    trial = reread(service, "bar", tmp_path / "output", "val_loss", COLON)
    assert curve(service, trial, "val_loss") == ([1, 2], pytest.approx(history["val_loss"], abs=1e-4))
    table = {"collector": {"kind": "File"}, "source": {"fileSystemPath": {"path": "/out/a.csv", "format": "CSV"}}}
    trial = reread(service, "table", tmp_path / "log.csv", "val_loss", table)
    assert curve(service, trial, "val_loss") == ([1, 2], history["val_loss"])


def test_xgboost_and_lightgbm(service, tmp_path):
    histories = run_script(tmp_path, BOOSTERS)
    for name, metric, history in zip("ab", ["held-logloss", "valid_1's binary_logloss"], histories):
        trial = reread(service, name, tmp_path / "output", metric, COLON)
        assert curve(service, trial, metric) == ([1, 2, 3, 4, 5], pytest.approx(history, abs=1e-5))
    assert "name it in full" in condition(reread(service, "c", tmp_path / "output", "binary_logloss", COLON))["message"]


def test_the_recipes_quote_the_examples():
    page = (ROOT / "docs/recipes.md").read_text()
    quotes = re.findall(r"part of (\S+) -->\n```\w+\n(.*?)```", page, re.S)
    assert len(quotes) == 4
    for path, quote in quotes:
        example = "".join((ROOT / path).read_text().split())
        assert [line for line in quote.splitlines() if "".join(line.split()) not in example] == []
