"""Measures, through the real service, what early stopping, PBT and ENAS gain over doing without."""

import argparse
import contextlib
import json
import math
import random
import tempfile
import time
import uuid
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from statistics import fmean, median

import lightgbm
import optuna
import sklearn
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from harness import Sandbox, Service, algorithm, assignments, parameter
from workers import ask, external, name_of, tell

MAXIMISE = {"type": "maximize", "objectiveMetricName": "score"}
LOG_RANGES = {"lr": (1e-5, 1.0), "alpha": (1e-6, 10.0), "width": (8, 128), "batch": (32, 256)}
ACTIVATIONS = ["relu", "tanh", "logistic"]
BOOSTING_RANGES = {
    "learning_rate": (0.003, 1.0),
    "num_leaves": (2, 128),
    "min_data_in_leaf": (2, 200),
    "feature_fraction": (0.03, 1.0),
    "lambda_l2": (1e-4, 100.0),
    "min_sum_hessian_in_leaf": (1e-4, 10.0),
}

images, labels = load_digits(return_X_y=True)
DIGITS = train_test_split((images / 16).astype("float32"), labels, test_size=0.4, random_state=0, stratify=labels)


def start(service, **spec):
    """Returns a function that asks the new experiment for a trial, and gives None once it has ended."""
    name = f"bench-{uuid.uuid4().hex[:12]}"
    service.create(external(name=name, objective=MAXIMISE, maxTrialCount=None, **spec))
    return lambda: next(iter(ask(service, name=name)), None)


def train(point, seed, epochs):
    """Yields the epoch and its validation accuracy."""
    train_images, test_images, train_labels, test_labels = DIGITS
    network = MLPClassifier(
        [int(point["width"])],
        point["activation"],
        alpha=float(point["alpha"]),
        batch_size=int(point["batch"]),
        learning_rate_init=float(point["lr"]),
        random_state=seed,
    )
    for epoch in range(1, epochs + 1):
        network.partial_fit(train_images, train_labels, classes=range(10) if epoch == 1 else None)
        yield epoch, float((network.predict_proba(test_images).argmax(axis=1) == test_labels).mean())


def boost(point):
    """Yields the round and minus its validation log loss, at every fifth of 100 rounds."""
    train_images, test_images, train_labels, test_labels = DIGITS
    settings = {"objective": "multiclass", "num_class": 10, "num_threads": 1, "verbose": -1, **point}
    data = lightgbm.Dataset(train_images, train_labels, params=settings)
    booster = lightgbm.Booster(settings, data)
    booster.add_valid(data.create_valid(test_images, test_labels), "validation")
    for done in range(1, 101):
        booster.update()
        if done % 5 == 0:
            yield done, -booster.eval_valid()[0][2]


def trimpot_scores(service, seed, training, ranges, lists, **spec):
    """Yields the score of each report of a search."""
    parameters = [
        parameter(name, "int" if isinstance(low, int) else "double", min=low, max=high, distribution="logUniform")
        for name, (low, high) in ranges.items()
    ] + [parameter(name, "categorical", list=values) for name, values in lists.items()]
    next_trial = start(service, algorithm=algorithm("auto", random_state=seed), parameters=parameters, **spec)
    while trial := next_trial():
        for step, score in training(assignments(trial)):
            yield score
            if service.post(f"trials/{name_of(trial)}/metrics", {"metrics": {"score": score}, "step": step})["stop"]:
                break
        tell(service, trial)


def optuna_scores(seed, training, ranges, lists, first_step=1):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=first_step, reduction_factor=3),
    )
    while True:
        trial, best = study.ask(), -math.inf
        for name, (low, high) in ranges.items():
            (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(name, low, high, log=True)
        for name, values in lists.items():
            trial.suggest_categorical(name, values)
        for step, score in training(trial.params):
            yield score
            best = max(best, score)
            trial.report(score, step)
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, best)


def stopping(service, seeds, options):
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    budget = options.trials * options.epochs
    marks = [budget // 6, budget // 3, budget]

    def accuracies(stopper, seed):
        task = (partial(train, seed=seed, epochs=options.epochs), LOG_RANGES, {"activation": ACTIVATIONS})
        if stopper == "optuna":
            return optuna_scores(seed, *task)
        return trimpot_scores(service, seed, *task, earlyStopping=stopper and {"algorithmName": stopper})

    def search(stopper):
        runs = [list(accumulate(islice(accuracies(stopper, seed), budget), max)) for seed in seeds]
        curve = [median(bests) for bests in zip(*runs)]
        figures = ", ".join(f"{curve[n - 1]:.4f} at {n}" for n in marks)
        print(f"{stopper or 'no stopper'}: median best accuracy {figures}", flush=True)
        return curve

    unstopped = search(None)
    for stopper in options.stoppers:
        curve = search(stopper)
        needs = (
            next((str(n) for n, best in enumerate(curve, 1) if best >= unstopped[mark - 1]), f"over {budget}")
            for mark in marks
        )
        print(f"{stopper}: epochs to match those without a stopper:", ", ".join(needs), flush=True)


def boosting(service, seeds, options):
    """Timed by the clock, so each tuner pays for its own thinking, and Trimpot for its requests too."""
    marks = [options.seconds * n / 40 for n in range(1, 41)]

    def losses(scores):
        began, seen = time.monotonic(), []
        for score in scores:
            if (elapsed := time.monotonic() - began) > options.seconds:
                break
            seen.append((elapsed, -score))
        return [min((loss for elapsed, loss in seen if elapsed <= mark), default=math.inf) for mark in marks]

    frugal = {"earlyStopping": {"algorithmName": "auto"}, "cost": {"max": options.seconds}}
    ours, theirs = [], []
    for seed in seeds:
        ours.append(losses(trimpot_scores(service, seed, boost, BOOSTING_RANGES, {}, **frugal)))
        theirs.append(losses(optuna_scores(seed, boost, BOOSTING_RANGES, {}, first_step=5)))
    curve, optunas = ([median(column) for column in zip(*runs)] for runs in (ours, theirs))
    for name, bests in (("auto", curve), (f"Optuna {optuna.__version__}", optunas)):
        print(f"{name}: median best log loss", ", ".join(f"{bests[n]:.4f} at {marks[n]:g} s" for n in (9, 19, 39)))
    needed = next((f"{mark:g}" for mark, loss in zip(marks, curve) if loss <= optunas[-1]), f"over {options.seconds:g}")
    wins = fmean(own[-1] < other[-1] for own in ours for other in theirs)
    print(f"auto matches Optuna's last result in {needed} s, and ends ahead in {wins:.0%} of pairs", flush=True)


def population(service, seeds, options):
    members, generations = 10, 15

    def progress(rate, generation):
        """Training gains most at a rate that falls by 15% each generation."""
        return math.exp(-(math.log(rate / (0.2 * 0.85**generation)) ** 2))

    def final_score(seed):
        next_trial = start(
            service,
            algorithm=algorithm(
                "pbt", random_state=seed, suggestion_trial_dir="/unused", n_population=members, truncation_threshold=0.2
            ),
            parameters=[parameter("lr", min=0.001, max=0.5, distribution="logUniform")],
        )
        scores = {None: 0.0}
        for number in range(members * generations):
            trial = next_trial()
            inherited = scores[trial["metadata"]["labels"].get("pbt.suggestion.katib.kubeflow.org/parent")]
            scores[name_of(trial)] = inherited + progress(float(assignments(trial)["lr"]), number // members)
            tell(service, trial, score=scores[name_of(trial)])
        return max(scores.values())

    fixed = max(sum(progress(0.001 * 500 ** (i / 1000), g) for g in range(generations)) for i in range(1001))
    scores = [final_score(seed) for seed in seeds]
    print(
        f"pbt: median {median(scores):.2f} of {generations}; the best fixed rate gets {fixed:.2f},"
        f" and is beaten in {sum(score > fixed for score in scores)} of {len(scores)} runs",
        flush=True,
    )


def architectures(service, seeds, options):
    layers, operations, trials = 5, 8, 100
    sizes = parameter("size", "int", min=1, max=operations, step=1)
    space = {
        "graphConfig": {"numLayers": layers, "inputSizes": [8], "outputSizes": [2]},
        "operations": [{"operationType": "dense", "parameters": [sizes]}],
    }

    def draw(rng):
        return [[rng.randrange(operations), *(rng.randrange(2) for _ in range(layer))] for layer in range(layers)]

    def reward(architecture, best):
        return fmean(ours == theirs for pair in zip(architecture, best) for ours, theirs in zip(*pair))

    learned, drawn = [], []
    for seed in seeds:
        rng = random.Random(seed)
        best = draw(rng)
        drawn.append(max(reward(draw(rng), best) for _ in range(trials)))
        next_trial = start(service, algorithm=algorithm("enas", random_state=seed), parameters=None, nasConfig=space)
        rewards = []
        for _ in range(trials):
            trial = next_trial()
            rewards.append(reward(json.loads(assignments(trial)["architecture"]), best))
            tell(service, trial, score=rewards[-1])
        learned.append(max(rewards))
    print(f"enas: the best of {trials} has {fmean(learned):.0%} of its choices right; at random, {fmean(drawn):.0%}")


if __name__ == "__main__":
    benchmarks = {"stopping": stopping, "boosting": boosting, "pbt": population, "enas": architectures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--trials", type=int, default=40, help="of the search without a stopper")
    parser.add_argument("--epochs", type=int, default=30, help="of a trial that is not stopped")
    parser.add_argument("--stoppers", nargs="+", default=["auto", "asha", "optuna"], help="to compare with none")
    parser.add_argument("--seconds", type=float, default=20, help="of each LightGBM search")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(
            contextlib.closing(Sandbox(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        )
        running = Service(sandbox).start()
        stack.callback(running.stop)
        for chosen in [options.only] if options.only else benchmarks:
            benchmarks[chosen](running, range(options.seeds), options)
