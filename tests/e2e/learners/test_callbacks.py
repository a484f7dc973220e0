"""trimpot.callbacks, each with its library. A training takes a rate, and returns how many steps it ran."""

import sys

import numpy as np
import pytest

import trimpot as package
from harness import ROOT, algorithm, manifest, parameter, state
from trimpot import callbacks

STEPS = 6
X = np.random.default_rng(0).normal(size=(64, 2)).astype("float32")
Y = X @ np.array([2, -1], dtype="float32")
RATES = [0.2, 0.19, 0.0001]
STOPPING = {"algorithmName": "asha", "algorithmSettings": [{"name": "min_resource", "value": "2"}]}


def with_lightgbm(rate, **options):
    import lightgbm

    data = lightgbm.Dataset(X, Y)
    settings = {"learning_rate": rate, "verbose": -1, "min_data_in_leaf": 2, "metric": options.pop("metrics", "l2")}
    sets = [data, lightgbm.Dataset(X[:32], Y[:32])]
    return lightgbm.train(settings, data, STEPS, sets, callbacks=[callbacks.lightgbm(**options)]).current_iteration()


def with_xgboost(rate):
    import xgboost

    data = xgboost.DMatrix(X, Y)
    sets = [(data, "valid"), (data, "train")]
    model = xgboost.train({"eta": rate}, data, STEPS, evals=sets, verbose_eval=False, callbacks=[callbacks.xgboost()])
    return model.num_boosted_rounds()


def with_keras(rate):
    import keras

    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(rate), "mse")
    return len(model.fit(X, Y, 64, STEPS, 0, [callbacks.keras()], validation_data=(X, Y)).epoch)


def line_loss(weights, x, y):
    return ((x @ weights - y) ** 2).mean()


def with_lightning(rate):
    import lightning
    import torch

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weights = torch.nn.Parameter(torch.zeros(2))

        def training_step(self, batch):
            return line_loss(self.weights, *batch)

        def validation_step(self, batch):
            self.log("val_loss", line_loss(self.weights, *batch))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), rate)

    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    trainer = lightning.Trainer(max_epochs=STEPS, callbacks=[callbacks.lightning()], accelerator="cpu", **quiet)
    loader, model = torch.utils.data.DataLoader(list(zip(X, Y)), 64), Model()
    trainer.fit(model, loader, loader)
    trainer.validate(model, loader, verbose=False)
    return trainer.global_step


def with_transformers(rate):
    import torch
    import transformers

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = torch.nn.Parameter(torch.zeros(2))

        def forward(self, x, labels):
            return {"loss": line_loss(self.weights, x, labels)}

    settings = {"eval_strategy": "epoch", "save_strategy": "no", "report_to": [], "disable_tqdm": True, "use_cpu": True}
    arguments = transformers.TrainingArguments(
        "output", learning_rate=rate, num_train_epochs=STEPS, per_device_train_batch_size=32, optim="sgd", **settings
    )
    rows = [{"x": x, "labels": float(y)} for x, y in zip(X, Y)]
    trainer = transformers.Trainer(
        Model(), arguments, train_dataset=rows, eval_dataset=rows, callbacks=[callbacks.transformers()]
    )
    trainer.train()
    trainer.evaluate()
    return round(trainer.state.epoch)


@pytest.fixture
def client(service, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in service.client_env.items():
        monkeypatch.setenv(name, value)
    return package.Client()


def tune(function, **options):
    return package.tune(function, {"rate": package.categorical(RATES)}, name="demo", algorithm="grid", **options)


def assert_only_the_first_ran_to_its_end(experiment):
    first, _, last = experiment.trials()
    steps, values = zip(*first.curve())
    assert steps == tuple(range(1, STEPS + 1)) and values[-1] < values[0]
    assert (first.state, last.state, len(last.curve())) == ("Succeeded", "EarlyStopped", 2)


# One test for each library, so that only one of pytest's processes imports it.
@pytest.mark.parametrize("train", [with_lightgbm, with_xgboost, with_keras, with_lightning, with_transformers])
def test_a_callback_reports_and_stops(train, client, monkeypatch):
    assert train(RATES[-1]) == STEPS  # outside a trial

    ran = []
    assert_only_the_first_ran_to_its_end(
        tune(lambda trial: ran.append(train(trial.params["rate"])), earlyStopping=STOPPING)
    )
    assert ran == [STEPS, 2, 2]

    # With a trial's variables, as in a script.
    space = {"rate": package.categorical(RATES)}
    experiment = client.create("script", space, metric="error", algorithm="grid", earlyStopping=STOPPING)
    monkeypatch.setenv("TRIMPOT_OBJECTIVE", "error")
    while trial := experiment.ask():
        monkeypatch.setenv("TRIMPOT_TRIAL", trial.name)
        assert train(trial.params["rate"]) == ran[trial.number]
        trial.tell()
    assert_only_the_first_ran_to_its_end(experiment)


def test_a_script_that_the_service_runs(service, client):
    program = """import trimpot, test_callbacks
test_callbacks.with_lightgbm(**trimpot.params(rate=1.0), metric="l1", metrics=["l1", "l2"])"""
    path = f"{ROOT}/python:{ROOT}/tests/e2e:{ROOT}/tests/e2e/learners"
    document = manifest(
        trialTemplate={"command": [sys.executable, "-c", program], "env": [{"name": "PYTHONPATH", "value": path}]},
        objective={"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["training-l2"]},
        parameters=[parameter("rate", "categorical", list=RATES)],
        algorithm=algorithm("grid"),
        earlyStopping=STOPPING,
    )
    assert state(service.run(document)) == "Succeeded"
    assert_only_the_first_ran_to_its_end(client.experiment("demo"))
    assert client.experiment("demo").best.metrics.keys() == {"loss", "training-l2"}


def test_tune_keeps_the_other_metrics_and_every_thins_them(client):
    best = tune(lambda trial: with_lightgbm(0.1, metric="l1", metrics=["l1", "l2"], every=4) and None, trials=1).best
    assert best.metrics.keys() == {"value", "training-l1", "training-l2", "valid_1-l1", "valid_1-l2"}
    assert [step for step, _ in best.curve()] == [4, STEPS]


@pytest.mark.parametrize(
    ("options", "direction", "message"),
    [({"metrics": ["l1", "l2"]}, "minimize", "one of: .*valid_1-l1"), ({}, "maximize", "improves the other way")],
)
def test_a_callback_does_not_guess(client, options, direction, message):
    with pytest.raises(ValueError, match=message):
        tune(lambda trial: with_lightgbm(0.1, **options), direction=direction)
