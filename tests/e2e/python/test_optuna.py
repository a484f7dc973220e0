"""trimpot.optuna, with Optuna's own suite for samplers."""

import math
import pickle
import statistics

import optuna
import pytest
from optuna.testing import pytest_samplers as suite
from optuna.trial import TrialState

import trimpot as package
from trimpot.optuna import Pruner, Sampler, import_study

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


class TestOptunasSuite(suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase):
    @pytest.fixture
    def sampler(self):
        return lambda: Sampler(seed=1)


def search(objective, trials, sampler=None, n_jobs=1, **options):
    study = optuna.create_study(sampler=sampler or Sampler(seed=1), **options)
    study.optimize(objective, n_trials=trials, n_jobs=n_jobs, catch=(ArithmeticError,))
    return study


def bowl(trial):
    return sum((trial.suggest_float(name, -5, 5) - 1.3) ** 2 for name in "xyz")


def branching(trial):
    if trial.suggest_categorical("model", ["linear", None, "net"]) != "net":
        return 1 + abs(math.log10(trial.suggest_float("alpha", 1e-4, 1, log=True)) + 2)
    sizes = [trial.suggest_float(f"size{layer}", 0, 1) for layer in range(trial.suggest_int("layers", 1, 3))]
    return abs(len(sizes) - 2) / 2 + sum((size - 0.7) ** 2 for size in sizes)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_it_beats_chance_by_far(n_jobs):
    assert search(bowl, 40, n_jobs=n_jobs).best_value < 0.05  # a random search gets there in 1 run of 500


def test_a_seed_repeats_and_a_copy_goes_on():
    first, second = search(bowl, 12), search(bowl, 12)
    assert [trial.params for trial in first.trials] == [trial.params for trial in second.trials]
    copy = pickle.loads(pickle.dumps(first))
    copy.optimize(bowl, n_trials=25)
    assert copy.best_value < 0.05


def test_conditions_are_found():
    study = search(branching, 60)
    assert study.best_value < 0.01
    conditions = study.sampler._mirror(study)._layout.conditions
    assert conditions["alpha"] == ("model", {2}) and conditions["size1"] == ("layers", {1})


def test_a_range_that_depends_on_another_parameter():
    def objective(trial):
        x = trial.suggest_float("x", 0, 10)
        return (x - 7) ** 2 + (trial.suggest_float("y", 0, x) - 2) ** 2

    assert search(objective, 40).best_value < 0.01


def test_a_space_that_is_edited():
    study = search(lambda trial: (trial.suggest_float("x", 0, 1) - 3) ** 2, 10)
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 9) - 3) ** 2 + trial.suggest_int("n", 0, 20) / 10, 25)
    assert study.best_value < 0.01


def test_enqueued_failed_and_rejected_trials_inform_it():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if x < 0.3:
            raise optuna.TrialPruned if x < 0.15 else ArithmeticError
        return abs(x - 0.62)

    study = search(objective, 3)
    study.enqueue_trial({"x": 0.9})
    study.optimize(objective, n_trials=25, catch=(ArithmeticError,))
    assert study.trials[3].params == {"x": 0.9} and study.best_value < 0.005
    assert sum(trial.state != TrialState.COMPLETE for trial in study.trials[10:]) <= 4


def test_a_space_that_runs_out_repeats_points():
    study = search(lambda trial: trial.suggest_int("n", 1, 4), 8)
    assert sorted(trial.value for trial in study.trials[:4]) == [1, 2, 3, 4] and len(study.trials) == 8


def test_several_objectives():
    def objective(trial):
        x, off = trial.suggest_float("x", 0, 1), abs(trial.suggest_float("y", -5, 5) - 2)
        return x + off, x - off

    study = search(objective, 40, directions=["minimize", "maximize"])
    assert statistics.median(abs(trial.params["y"] - 2) for trial in study.trials[20:]) < 0.3


def test_constraints():
    study = search(
        lambda trial: trial.suggest_float("x", 0, 1),
        25,
        Sampler(1, constraints_func=lambda trial: [0.6 - trial.params["x"]]),
    )
    assert 0.6 <= study.best_value < 0.62


def training(trial):
    floor = (trial.suggest_float("x", -3, 3) - 1) ** 2 + trial.suggest_float("y", 0, 1)
    trial.set_user_attr("floor", floor)
    for step in range(20):
        trial.report(floor + 1 / (step + 1), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return floor + 1 / 20


@pytest.mark.parametrize("sampler", [Sampler, optuna.samplers.RandomSampler])
def test_the_pruner_saves_steps_and_spares_the_best(sampler):
    study = search(training, 30, sampler(seed=1), pruner=Pruner())
    if sampler is not Sampler:
        assert sum(len(trial.intermediate_values) for trial in study.trials) < 30 * 20 * 0.7
    floors = [trial.user_attrs["floor"] for trial in study.trials]
    # A sampler that learns soon proposes only points near the best, which deserve their steps.
    hopeless = [trial for trial in study.trials[3:] if floors[trial.number] > min(floors[: trial.number]) + 0.25]
    assert statistics.mean(len(trial.intermediate_values) for trial in hopeless) < 5
    assert study.best_trial.user_attrs["floor"] < min(floors) + 0.05


@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner, optuna.pruners.HyperbandPruner])
def test_the_sampler_works_with_optunas_pruners(pruner):
    study = search(training, 40, pruner=pruner(), study_name="fixed")
    assert study.best_value < 0.15 and any(trial.state == TrialState.PRUNED for trial in study.trials)


def test_a_stored_study_is_imported_with_all_that_it_has_and_only_once(service, tmp_path):
    client = package.Client(service.url, service.token)
    options = {"storage": f"sqlite:///{tmp_path}/db", "study_name": "My_Study"}
    study = search(training, 12, optuna.samplers.RandomSampler(1), pruner=optuna.pruners.MedianPruner(), **options)
    study.set_user_attr("data", "v2")
    import_study(study, client).edit(maxTrialCount=1)
    study.optimize(lambda trial: trial.suggest_float("x", -9, 9) ** 2 + trial.suggest_float("y", 0, 1) + 5, 2)
    experiment = import_study(optuna.load_study(**options), client=client)
    trials = experiment.trials()
    assert [trial.params for trial in trials] == [trial.params for trial in study.trials]
    for ours, theirs in zip(trials, study.trials):
        assert (ours.value, ours.attributes) == (theirs.value, theirs.user_attrs)
        assert ours.state == ("Succeeded" if theirs.state == TrialState.COMPLETE else "EarlyStopped")
        assert ours.curve()[: len(theirs.intermediate_values)] == sorted(theirs.intermediate_values.items())
    assert "EarlyStopped" in [trial.state for trial in trials] and experiment.best.params == study.best_params
    assert "v2" in str(experiment.get()["metadata"]["annotations"])
    experiment.optimize(lambda trial: -1)
    assert len(experiment.trials()) == 15
    with pytest.raises(ValueError, match="not from this study"):
        import_study(search(bowl, 1), client, name=experiment.name)


def test_a_study_with_conditions_failures_and_objectives_is_imported(service):
    def objective(trial):
        value = branching(trial)
        if trial.number > 20:
            trial.suggest_categorical("late", [True, False])
        return value / (trial.number != 3), -value

    study = search(objective, 30, optuna.samplers.RandomSampler(1), directions=["minimize", "maximize"])
    study.set_metric_names(["loss", "gain"])
    experiment = import_study(study, package.Client(service.url, service.token))
    for ours, theirs in zip(experiment.trials(), study.trials, strict=True):
        assert ours.params == {"late": False, **theirs.params}
        assert list(ours.metrics.values()) == (theirs.values or [])
    assert [trial.params for trial in experiment.front] == [
        {"late": False, **each.params} for each in study.best_trials
    ]
