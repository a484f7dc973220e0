"""Measures, through the real service, what early stopping, PBT and ENAS gain over doing without."""

import argparse
import contextlib
import json
import math
import random
import tempfile
import uuid
from itertools import accumulate, islice
from pathlib import Path
from statistics import fmean, median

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

images, labels = load_digits(return_X_y=True)
DIGITS = train_test_split((images / 16).astype("float32"), labels, test_size=0.4, random_state=0, stratify=labels)


def start(service, **spec):
    """Returns a function that asks the new experiment for a trial."""
    name = f"bench-{uuid.uuid4().hex[:12]}"
    service.create(external(name=name, objective=MAXIMISE, maxTrialCount=None, **spec))
    return lambda: ask(service, name=name)[0]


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


def trimpot_accuracies(service, seed, epochs, stopper):
    """Yields the accuracy of each epoch of an endless search."""
    ranges = [
        parameter(name, "int" if isinstance(low, int) else "double", min=low, max=high, distribution="logUniform")
        for name, (low, high) in LOG_RANGES.items()
    ]
    next_trial = start(
        service,
        algorithm=algorithm("auto", random_state=seed),
        earlyStopping=stopper and {"algorithmName": stopper},
        parameters=[*ranges, parameter("activation", "categorical", list=ACTIVATIONS)],
    )
    while True:
        trial = next_trial()
        for epoch, accuracy in train(assignments(trial), seed, epochs):
            yield accuracy
            report = {"metrics": {"score": accuracy}, "step": epoch}
            if service.post(f"trials/{name_of(trial)}/metrics", report)["stop"]:
                break
        tell(service, trial)


def optuna_accuracies(seed, epochs):
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    )
    while True:
        trial, best = study.ask(), 0
        for name, (low, high) in LOG_RANGES.items():
            (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(name, low, high, log=True)
        trial.suggest_categorical("activation", ACTIVATIONS)
        for epoch, accuracy in train(trial.params, seed, epochs):
            yield accuracy
            best = max(best, accuracy)
            trial.report(accuracy, epoch)
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, best)


def stopping(service, seeds, options):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    epochs, budget = options.epochs, options.trials * options.epochs
    marks = [budget // 6, budget // 3, budget]

    def search(name, accuracies):
        runs = [list(accumulate(islice(accuracies(seed), budget), max)) for seed in seeds]
        curve = [median(bests) for bests in zip(*runs)]
        print(f"{name}: median best accuracy", ", ".join(f"{curve[n - 1]:.4f} at {n}" for n in marks), flush=True)
        return curve

    unpruned = search("auto", lambda seed: trimpot_accuracies(service, seed, epochs, None))
    pruned = search("auto with asha", lambda seed: trimpot_accuracies(service, seed, epochs, "asha"))
    theirs = search(f"Optuna {optuna.__version__}, pruned TPE", lambda seed: optuna_accuracies(seed, epochs))
    for mark in marks:
        ours, optunas = (
            next((n for n, best in enumerate(curve, 1) if best >= unpruned[mark - 1]), f"over {budget}")
            for curve in (pruned, theirs)
        )
        print(f"epochs to match the unpruned search at {mark}: auto with asha {ours}, Optuna {optunas}")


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
    benchmarks = {"stopping": stopping, "pbt": population, "enas": architectures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=benchmarks)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--trials", type=int, default=40, help="of the search without a stopper")
    parser.add_argument("--epochs", type=int, default=30, help="of a trial that is not stopped")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(
            contextlib.closing(Sandbox(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        )
        running = Service(sandbox).start()
        stack.callback(running.stop)
        for chosen in [options.only] if options.only else benchmarks:
            benchmarks[chosen](running, range(options.seeds), options)
