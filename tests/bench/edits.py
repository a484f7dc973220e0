"""What an edit saves: 30 trials in a space that misses the optimum and 15 after the edit, against 30 from a fresh start
in the edited space. Exits with 1 unless the edited search's median is at least as good on every problem."""

import argparse
import contextlib
import math
import statistics
import sys
import tempfile
from pathlib import Path

from harness import Sandbox, Service, algorithm, parameter
from workers import edit, evaluate, external

BEFORE, AFTER, FRESH = 30, 15, 30


def ranges(**bounds):
    return [parameter(name, min=low, max=high) for name, (low, high) in bounds.items()]


def log_range(name, low, high):
    return parameter(name, min=low, max=high, distribution="logUniform")


def branin(a, b):
    return (
        (b - 5.1 * a**2 / (4 * math.pi**2) + 5 * a / math.pi - 6) ** 2
        + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a)
        + 9.60211
    )


def hartmann(a, b, c):
    wells = [
        (1, (3, 10, 30), (0.3689, 0.117, 0.2673)),
        (1.2, (0.1, 10, 35), (0.4699, 0.4387, 0.747)),
        (3, (3, 10, 30), (0.1091, 0.8732, 0.5547)),
        (3.2, (0.1, 10, 35), (0.0381, 0.5743, 0.8828)),
    ]
    return 3.86278 - sum(
        depth * math.exp(-sum(w * (x - m) ** 2 for w, x, m in zip(widths, (a, b, c), centre)))
        for depth, widths, centre in wells
    )


def bowl(**point):
    return sum(
        (value - centre) ** 2
        for value, centre in zip(dict(sorted(point.items())).values(), (1.4, -0.3, 0.6, 0.3, 0.7, 0.45))
    )


def training(lr, width, dropout=0.0, decay=1e-6, optimizer="sgd"):
    """Wider networks want more dropout and a smaller rate."""
    size = math.log2(width)
    best_rate, floor = {"sgd": (-1.5, 0.05), "momentum": (-2.2, 0.03), "adam": (-3, 0)}[optimizer]
    rate = math.log10(lr) - best_rate + 0.15 * (size - 7)
    return (
        floor
        + 0.3 * -math.expm1(-(rate**2) / 2)
        + 0.004 * (size - 9) ** 2
        + (dropout - 0.035 * size) ** 2
        + 0.003 * (math.log10(decay) + 4) ** 2
    )


def valley(a, b, c):
    return 10 * (b - a**2) ** 2 + 10 * (c - b**2) ** 2 + (1 - a) ** 2 + (1 - b) ** 2


UNIT = dict.fromkeys("abcdef", (0, 1))
WIDTH = parameter("width", "int", min=32, max=1024, distribution="logUniform")
NETWORK = [log_range("lr", 1e-5, 1), WIDTH, *ranges(dropout=(0, 0.6))]

# name: (function, the first space, the edited one)
PROBLEMS = {
    "branin, widened": (branin, ranges(a=(-2, 2), b=(0, 15)), ranges(a=(-5, 10), b=(0, 15))),
    "hartmann, widened": (hartmann, ranges(a=(0, 1), b=(0, 1), c=(0, 0.7)), ranges(a=(0, 1), b=(0, 1), c=(0, 1))),
    "6-d bowl, two widened": (bowl, ranges(**UNIT), ranges(**{**UNIT, "a": (0, 2), "b": (-1, 1)})),
    "valley, moved": (valley, ranges(a=(-1.5, 0.5), b=(-1.5, 0.5), c=(-1, 2)), ranges(a=(0, 2), b=(0, 2), c=(-1, 2))),
    "training, rate widened": (training, [log_range("lr", 1e-5, 1e-3), *NETWORK[1:]], NETWORK),
    "training, two added": (
        training,
        NETWORK[:2],
        [*NETWORK[:2], {**NETWORK[2], "default": "0"}, {**log_range("decay", 1e-6, 1e-2), "default": "1e-6"}],
    ),
    "hartmann, one added": (
        lambda a, c, b=0.1: hartmann(a, b, c),
        ranges(a=(0, 1), c=(0, 1)),
        [*ranges(a=(0, 1), c=(0, 1)), {**parameter("b", min=0, max=1), "default": "0.1"}],
    ),
    "training, category added": (
        training,
        [*NETWORK, parameter("optimizer", "categorical", list=["sgd", "momentum"])],
        [*NETWORK, parameter("optimizer", "categorical", list=["sgd", "momentum", "adam"])],
    ),
}


def search(service, function, stages, sampler):
    """The least loss after each (space, trials) in turn."""

    def loss(point):
        return function(**{name: text if text.isalpha() else float(text) for name, text in point.items()})

    service.create(external(algorithm=sampler, parameters=stages[0][0], maxTrialCount=None))
    for space, trials in stages:
        edit(service, parameters=space)
        evaluate(service, trials, loss)
    best = service.experiment()["status"]["bestValues"]["loss"]
    service.delete("experiments/demo")
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the problems whose name has this text")
    options = parser.parse_args()
    samplers = [algorithm(options.algorithm, random_state=options.first_seed + seed) for seed in range(options.seeds)]
    behind = 0
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(
            contextlib.closing(Sandbox(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        )
        service = Service(sandbox).start()
        print(f"{'median loss':26} {f'{BEFORE} + {AFTER}':>10} {f'fresh {FRESH}':>10}")
        for name, (function, first, edited) in PROBLEMS.items():
            if options.only in name:
                kept, fresh = (
                    statistics.median(search(service, function, stages, sampler) for sampler in samplers)
                    for stages in ([(first, BEFORE), (edited, AFTER)], [(edited, FRESH)])
                )
                print(f"{name:26} {kept:10.7f} {fresh:10.7f}{'' if kept <= fresh else '  behind'}", flush=True)
                behind += kept > fresh
        service.stop()
    sys.exit(behind > 0)


if __name__ == "__main__":
    main()
