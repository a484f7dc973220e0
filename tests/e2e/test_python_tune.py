"""What tune and optimize make of a function, and the results that they give."""

import argparse
import concurrent.futures
import functools
import math
import os
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trimpot as package
from harness import wait_until
from trimpot._fingerprint import fingerprint
from trimpot._space import Decoder, entries_of, note_literals, objects_of

SPACE = {"x": package.double(-1, 1)}


@pytest.fixture
def client(service, monkeypatch):
    for name, value in service.client_env.items():
        monkeypatch.setenv(name, value)
    return package.Client(patience=30)


def tune(function, space=SPACE, **options):
    return package.tune(function, space, **{"name": "demo", "algorithm": "random", "seed": 1, "trials": 2, **options})


def test_what_the_function_returns_is_its_value_and_all_of_it_is_kept(client):
    def objective(trial):
        trial.report(0.1, step=100, size=9)
        package.report(value=0.2, size=3, step=200)
        trial.attributes["odd"] = {1: float("nan")}
        return {"value": 0.5, "accuracy": 0.9, "model": "small"}

    tune(objective)
    best = tune(objective, trials=3).best
    assert best.metrics == {"value": 0.5, "size": 3, "accuracy": 0.9}
    assert best.attributes == {"odd": {"1": "nan"}, "model": "small"}
    assert [value for _, value in best.curve()] == [0.1, 0.2, 0.5] and best.curve()[-1][0] >= 200
    assert best.curve("size") == [(100, 9), (200, 3)]


@pytest.mark.parametrize(("result", "message"), [({"loss": 1}, "gave loss"), (None, "no number"), ("1", "a number")])
def test_a_result_without_the_objective_is_refused(client, result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tune(lambda trial: result)


def test_a_changed_function_under_one_name_is_pointed_out(client, caplog):
    tune(lambda trial: 1)
    tune(lambda trial: 1, trials=3)
    assert "function has changed" not in caplog.text
    tune(lambda trial: 2, trials=4)
    assert "its 3 earlier trials still count" in caplog.text


def test_a_fingerprint_follows_code_and_constants_but_not_state():
    def make(scale, calls=0):
        def helper(x):
            return scale * x

        def objective(trial):
            nonlocal calls
            calls += 1
            return helper(trial)

        return objective

    assert fingerprint(make(1)) == fingerprint(make(1, calls=5)) != fingerprint(make(2))
    assert fingerprint(functools.partial(make, 1)) != fingerprint(functools.partial(make, 2))


def model_with(width):
    class Model:
        def size(self):
            return width

    return Model


@pytest.mark.parametrize(
    "setting",
    [
        lambda n: {"epochs": [n]},
        lambda n: {f"layer{n}"},
        lambda n: Path(f"data{n}"),
        lambda n: argparse.Namespace(epochs=n),
        lambda n: [int, float][n],
        lambda n: [min, max][n],
        lambda n: [os.path.dirname, os.path.basename][n],
        lambda n: [threading.Event, threading.Semaphore][n](),
        lambda n: list(range(1000 + n)),
        lambda n: functools.cache(lambda: n),
        re.RegexFlag,
        model_with,
        lambda n: model_with(n)(),
        lambda n: model_with(n)().size,
    ],
)
def test_a_fingerprint_follows_settings_of_any_kind(setting):
    def closure(value):
        return lambda trial: value

    def partial(value):
        return functools.partial(lambda trial, value: value, value=value)

    for make in (closure, partial):
        assert fingerprint(make(setting(0))) == fingerprint(make(setting(0))) != fingerprint(make(setting(1)))


def test_the_default_name_follows_settings_but_not_what_the_function_changes(client):
    settings, history = {"offset": 1}, []

    def objective(trial):
        history.append(trial.params)
        return settings["offset"]

    first = tune(objective, name=None)
    assert tune(objective, name=None, trials=3).name == first.name and len(history) == 3
    settings["offset"] = 2
    assert tune(objective, name=None).best.value == 2


def test_a_stopped_trial_keeps_what_it_returns(client):
    def objective(trial):
        return next((-1 for step in range(1, 9) if trial.report(trial.number, step=step)), trial.number)

    experiment = tune(objective, trials=6, earlyStopping="asha")
    last = experiment.trials()[-1]
    assert (last.state, last.value, last.attributes) == ("EarlyStopped", 5, {"returned": {"value": -1}})
    assert experiment.best.number == 0


@pytest.mark.parametrize("shared_disk", [True, False])
def test_each_trial_has_a_folder_of_its_own(service, client, monkeypatch, shared_disk):
    if not shared_disk:
        monkeypatch.setattr(os, "access", lambda *arguments: False)
    content = bytes(range(256)) * 9000

    def objective(trial):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            assert pool.submit(package.trial_dir).result() == package.trial_dir() == trial.dir
        (trial.dir / "a b").mkdir()
        (trial.dir / "a b/é#?.bin").write_bytes(content)
        (trial.dir / "empty").touch()
        (trial.dir / "model.txt").write_text(str(package.params(x=5)["x"]))
        return 1

    experiment = client.create("demo", SPACE, trials=2)
    experiment.optimize(objective)
    for trial in experiment.trials():
        assert trial.files == ["a b/é#?.bin", "empty", "model.txt"]
        assert (trial.dir / "model.txt").read_text() == str(trial.params["x"])
        assert (trial.dir / "a b/é#?.bin").read_bytes() == content
        assert (service.data in trial.dir.parents) == shared_disk
    assert str(package.trial_dir()) == "."


def test_optimize_says_what_it_drops_and_why_it_ran_nothing(client, caplog):
    experiment = client.create("demo", SPACE, trials=1)
    with pytest.warns(UserWarning, match="size is ignored"):
        experiment.optimize(lambda trial: {"value": 1, "size": 2})
    assert not caplog.text
    experiment.optimize(lambda trial: 1, trials=5)
    assert "ran 0 of 5 trials" in caplog.text


def test_a_worker_says_what_it_waits_for(client, caplog):
    experiment = client.create("demo", SPACE, trials=1)
    held = experiment.ask()
    waiter = threading.Thread(target=experiment.optimize, args=(lambda trial: 1,))
    waiter.start()
    wait_until(lambda: f"waits for {held.name} on " in caplog.text)
    held.tell(1)
    waiter.join()


def test_a_late_result_does_not_count_for_the_next_worker(service, client):
    experiment = client.create("demo", SPACE, trials=1)
    first = experiment.ask()
    service.post("experiments/demo/interrupt")
    experiment.edit(suspend=False)
    second = experiment.ask()
    assert (second.name, second.seed) == (first.name, experiment.trials()[0].seed)
    assert first.report(1)
    with pytest.raises(package.Error):
        first.tell(1)
    second.tell(2)
    assert experiment.best.value == 2


def test_all_of_several_conditions_must_hold(client):
    switch = package.categorical([False, True])
    space = {
        "a": switch,
        "b": switch,
        "c": package.integer(1, 1).when("a", True).when("b", True, False).when("b", False),
    }
    trials = tune(lambda trial: 1, space, algorithm="grid", trials=None).trials()
    assert [trial.params for trial in trials if "c" in trial.params] == [{"a": True, "b": False, "c": 1}]


LITERAL = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.tuples(inner, inner) | st.lists(inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(LITERAL | st.sampled_from(["None", "3", "True", float("inf")]), min_size=1, max_size=4, unique_by=str))
def test_another_process_gets_the_choices_back(values):
    space = {"c": package.categorical(values)}
    annotations = note_literals(objects_of(space), None)
    decode = Decoder({"metadata": {"annotations": annotations}, "spec": {"parameters": entries_of(space)}}, {})
    for text, value in space["c"].choices.items():
        assert repr(decode([{"name": "c", "value": text}])["c"]) == repr(value)


def test_choices_that_read_alike_are_refused():
    with pytest.raises(ValueError, match="both written 1"):
        package.categorical([1, "1"])


def test_an_experiment_is_widened_extended_and_corrected(client, caplog):
    def objective(trial):
        return 0 if trial.number == 1 else 3 - trial.params["x"]

    tune(objective, trials=3)
    experiment = tune(objective, {"x": package.double(-1, 2)}, trials=4)
    assert "feasibleSpace.max" in caplog.text or "2" in caplog.text
    stale = client.experiment("demo")
    experiment.edit({"bias": package.categorical([True, None], default=None)}, maxTrialCount=5)
    assert stale.ask().params["bias"] in (True, None)
    assert experiment.best.params["bias"] is None and experiment.best.value == 0
    experiment.best.invalidate("a bug")
    assert experiment.best.value > 0
    assert [row["invalidated"] for row in experiment.results()] == [False, True, False, False, False]
    assert experiment.invalidate(revision=1) == 2 and experiment.best.number == 3
    assert experiment.invalidate(revision=1, undo=True) == 3


def test_a_point_of_one_s_own_runs_next(client):
    experiment = client.create("demo", SPACE)
    for x in (0.5, 0.25):
        experiment.enqueue({"x": x})
    assert list(experiment.queue().values()) == [{"x": 0.5}, {"x": 0.25}]
    experiment.dequeue(next(iter(experiment.queue())))
    assert experiment.ask().params == {"x": 0.25}


def test_past_results_are_adopted_once(client):
    experiment = client.create("demo", SPACE)
    counts = [experiment.add_results([({"x": 0.5}, 0.1)], ids=["a"], adopt=True) for _ in range(2)]
    assert counts == [1, 0] and experiment.best.params == {"x": 0.5}


def test_cost_where_confirm_and_advice(client):
    def objective(trial):
        return {"value": -trial.params["x"], "hours": 2}

    options = {"algorithm": "auto", "where": "x >= 0.0", "cost": {"metricName": "hours", "max": 1000}, "confirm": 3}
    experiment = tune(objective, trials=25, **options)
    assert experiment.cost == 50 and all(trial.params["x"] >= 0 for trial in experiment.trials())
    assert experiment.estimate["mean"] == pytest.approx(-1, abs=0.05)
    assert ("AtBound", "x") in [(each["type"], each["parameter"]) for each in experiment.advice()]
    assert "cost 50/1000" in str(experiment) and experiment.importance() == {"x": pytest.approx(1)}


def test_the_summary_shows_text_as_text(client):
    experiment = tune(lambda trial: 1, {"<i>": package.categorical(["<script>"])})
    assert "&lt;script&gt;" in experiment._repr_html_() and "<i>" not in experiment._repr_html_()
    assert experiment.url.endswith("/#/experiments/default/demo")


def test_a_worker_s_token_is_enough_to_optimize(service, client):
    client.create("demo", SPACE, trials=1)
    worker = package.Client(service.url, client.create_token("gpu", "worker", namespaces="default", expires="1d"))
    assert worker.experiment("demo").optimize(lambda trial: trial.dir.is_dir()).value == 1
    assert [token["name"] for token in client.tokens()] == ["gpu"]
    client.revoke_token("gpu")
    with pytest.raises(package.Error) as refusal:
        worker.experiments()
    assert refusal.value.status == 401


def test_optimize_warns_once_if_what_is_returned_does_not_count(client, caplog):
    def objective(trial):
        trial.report(0.1)
        return 0.9

    experiment = client.create("plain", SPACE, algorithm="random", trials=9)
    experiment.optimize(lambda trial: 0.5, trials=1)
    tune(lambda trial: -0.0, name="zero")
    tune(objective)
    assert "returned" not in caplog.text
    assert experiment.optimize(objective, trials=2).value == 0.1
    assert caplog.text.count("returned 0.9, but its value is 0.1") == 1
    experiment.edit(objective={"metricStrategies": [{"name": "value", "value": "latest"}]})
    assert experiment.best.value == 0.5


def test_an_edit_tells_each_change_once(client, caplog):
    tune(lambda trial: 1).edit({"x": package.double(-1, 2), "y": package.integer(1, 3, default=1)}, maxTrialCount=5)
    changes = client.experiment("demo").get()["status"]["lastEdit"]["changes"]
    assert [caplog.text.count(change["message"]) for change in changes] == [1, 1, 1]


def test_auto_does_not_repeat_a_bound_up_to_rounding(client):
    points = []

    def objective(trial):
        points.append((f"{trial.params['lr']:.12g}", trial.params["n"]))
        return (math.log10(trial.params["lr"]) + 3.3) ** 2 + 0.05 * abs(trial.params["n"] - 2)

    tune(objective, {"lr": package.double(1e-3, 1, log=True), "n": package.integer(1, 6)}, algorithm="auto", trials=25)
    assert len(set(points)) == 25
