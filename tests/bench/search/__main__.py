"""Compares Trimpot's search with Optuna's and Rustuna's, side by side. Exits with 1 if a target is missed."""

import argparse
import math
import random
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, geometric_mean, median

import problems
from matplotlib.figure import Figure
from measures import chance_to_win, hypervolume, median_curve, progress, run, trials_to_reach
from tuners import PEERS, make

from harness import BINARY, Sandbox, Service
from learning_curves import learning_rate_importance

BUDGET = 100
missed = []


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def verdict(met, what):
    if not met:
        missed.append(what)
    return "met" if met else "MISSED"


def curves(service, name, problem, seeds, trials=BUDGET, **options):
    return [
        progress(run(make(service, name, problem, seed, **options), problem, trials, seed)) for seed in range(seeds)
    ]


def plot(runs, path):
    figure = Figure(figsize=(10, 8), layout="constrained")
    for axes, (title, tuners) in zip(figure.subplots(3, 3, sharex=True).flat, runs.items()):
        for name, found in tuners.items():
            style = {"linestyle": "--" if name in PEERS else "-", "linewidth": 2.4 if name == "auto" else 1.2}
            axes.plot(range(1, BUDGET + 1), median_curve(found), label=name, **style)
        axes.set(title=title, yscale="log")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("Trials")
    figure.supylabel("Best loss so far, median run (lower is better)")
    figure.savefig(path, dpi=90)


def quality(service, options):
    pairs = [
        ("auto", "optuna-tpe"),
        ("auto", "optuna-gp"),
        ("auto", "rustuna-tpe"),
        ("multivariate-tpe", "optuna-tpe"),
        ("cmaes", "optuna-cmaes"),
    ]
    pairs = [pair for pair in pairs if options.gp_seeds or "optuna-gp" not in pair]
    heading("Chance to win at 100 trials, and trials to match", "Problem", *map(" against ".join, pairs))
    runs, scores = {}, []
    for problem in problems.QUALITY:
        found = runs[problem.name] = {
            name: curves(service, name, problem, options.gp_seeds if name == "optuna-gp" else options.seeds)
            for name in sorted({name for pair in pairs for name in pair}, key=lambda name: (name in PEERS, name))
        }
        scores.append(
            [
                (chance_to_win(found[a], found[b]), trials_to_reach(found[a], median_curve(found[b])[-1]))
                for a, b in pairs
            ]
        )
        row(problem.name, *(f"{chance:.2f}, {trials}" for chance, trials in scores[-1]))
    row(
        "All",
        *(f"{fmean(s[0] for s in column):.2f}, {geometric_mean(s[1] for s in column):.0f}" for column in zip(*scores)),
    )
    if options.plot:
        plot(runs, options.plot)


def milliseconds(service, name, history, rounds, **options):
    """The mean time to ask and tell, after `history` random trials."""
    problem, rng = problems.LONG_RUN[0], random.Random(0)
    points = [{parameter["name"]: rng.random() for parameter in problem.parameters} for _ in range(history)]
    tuner = make(service, name, problem, 0, **options)
    tuner.add([(point, problem.losses(point)) for point in points])
    run(tuner, problem, 1, 0)  # loads libraries and fills caches
    began = time.perf_counter()
    run(tuner, problem, rounds, 0)
    return (time.perf_counter() - began) * 1000 / rounds


def speed(service, options):
    heading("Milliseconds to ask and tell, 10 doubles", "Trials", "Ours", "ms", "Theirs", "ms", "Ratio", "Target", "")

    def compare(trials, name, ours, peer, theirs, target):
        met = verdict(theirs / ours >= target, f"speed of {name} at {trials}")
        row(trials, name, ours, peer, theirs, theirs / ours, target, met)

    def both(trials, name, peer, target, label="", **options):
        theirs = milliseconds(service, peer, trials, 30, **options)
        compare(trials, name, milliseconds(service, name, trials, 100), peer + label, theirs, target)

    both(1000, "multivariate-tpe", "optuna-tpe", 12, " on SQLite", storage=f"sqlite:///{service.data}-optuna.db")
    both(10000, "multivariate-tpe", "rustuna-tpe", 6)
    alone = float(subprocess.check_output([BINARY.with_name("sampler_speed"), "multivariate-tpe", "1000"]))
    compare(
        1000,
        "multivariate-tpe, sampler alone",
        alone,
        "rustuna-tpe",
        milliseconds(service, "rustuna-tpe", 1000, 100),
        3,
    )
    for trials in (100, 300):
        theirs = milliseconds(service, "optuna-gp", trials, 30)
        for name in ("auto", "bayesianoptimization"):
            compare(trials, name, milliseconds(service, name, trials, 30), "optuna-gp", theirs, 8)
    both(10000, "auto", "optuna-tpe", 1)


def long_run(service, options):
    names = ["auto", "optuna-tpe", "optuna-cmaes"]
    heading("Best loss at 1,000 trials, median run", "Problem", *names, "")
    for problem in problems.LONG_RUN:
        best = [median_curve(curves(service, name, problem, options.long_seeds, 1000))[-1] for name in names]
        row(problem.name, *best, verdict(best[0] == min(best), f"long run on {problem.name}"))


def fronts(service, options):
    names = ["auto", "nsga2", "optuna-tpe", "optuna-nsga2"]
    heading("Hypervolume at 100 trials, median run", "Problem", *names, "")
    for problem in problems.SEVERAL_OBJECTIVES:

        def volume(name, seed, problem=problem):
            results = run(make(service, name, problem, seed), problem, BUDGET, seed)
            return hypervolume([result[1] for result in results if result], problem.reference)

        volumes = [median(volume(name, seed) for seed in range(options.seeds)) for name in names]
        row(problem.name, *volumes, verdict(volumes[0] >= max(volumes[2:]), f"hypervolume on {problem.name}"))


def warm_start(service, options):
    marks = (20, 40)
    heading("Trials that a warm start needs to match a cold one", "Problem", *(f"Cold at {mark}" for mark in marks))
    shares = []
    for problem, related in problems.WARM_START:
        source = make(service, "auto", related, 1000)
        run(source, related, 60, 0)
        cold = curves(service, "auto", problem, options.seeds, max(marks))
        warm = curves(service, "auto", problem, options.seeds, max(marks), warmStart={"experiments": [source.name]})
        goals = [median_curve(cold)[mark - 1] for mark in marks]
        needed = [(trials_to_reach(warm, goal), trials_to_reach(cold, goal)) for goal in goals]
        shares += [ours / theirs for ours, theirs in needed]
        row(problem.name, *(f"{ours} for {theirs}" for ours, theirs in needed))
    saved = 1 - fmean(shares)
    print(f"\nTrials saved, on average: {saved:.0%}; the target is a third: {verdict(saved >= 1 / 3, 'warm start')}")


def importance(service, options):
    weights = [16, 9, 4, 0]
    problem = problems.on_cube("known", 4, lambda x: [sum(math.sqrt(w) * v for w, v in zip(weights, x))])
    heading("Importance after 100 trials", "Source", *(p["name"] for p in problem.parameters), "")
    row("True share of the variance", *(weight / sum(weights) for weight in weights), "")
    for name in ("random", "auto"):
        tuner = make(service, name, problem, 0)
        run(tuner, problem, BUDGET, 0)
        found = service.get(f"experiments/{tuner.name}/importance")["importance"]
        shares = [float(found[parameter["name"]]) for parameter in problem.parameters]
        row(name, *shares, verdict(shares == sorted(shares, reverse=True) and shares[-1] < 0.05, f"importance, {name}"))
    heading(
        "Importance after 25 trials of learning curves", "Stopper", "Runs of 40 that give lr over 80%", "Unsure", ""
    )
    for name in ("none", "asha", "auto"):
        stopper = None if name == "none" else {"algorithmName": name}
        replies = [learning_rate_importance(service, f"curves-{name}-{seed}", seed, stopper) for seed in range(40)]
        right = sum(reply["importance"]["lr"] > 0.8 for reply in replies)
        row(name, str(right), str(sum("unsure" in reply for reply in replies)), verdict(right >= 39, f"lr, {name}"))


def main():
    parts = {
        part.__name__.replace("_", "-"): part for part in (quality, speed, long_run, fronts, warm_start, importance)
    }
    parser = argparse.ArgumentParser(prog="scripts/bench-search", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default, all")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--gp-seeds", type=int, default=3, help="for Optuna's slow GP; 0 leaves it out of quality")
    parser.add_argument("--long-seeds", type=int, default=3, help="for the runs of 1,000 trials")
    parser.add_argument("--plot", metavar="FILE", help="where quality saves its plot")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    print(f"Optuna {version('optuna')}, Rustuna {version('rustuna')}")
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Sandbox(Path(folder))).start()
        try:
            for name in options.parts or parts:
                parts[name](service, options)
        finally:
            service.stop()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


main()
