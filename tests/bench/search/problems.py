"""Functions to minimise. Each is moved off the centre of its space, so that no starting point is favoured."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Problem:
    name: str
    parameters: list[dict]
    losses: Callable  # from a point to a list of losses, or to None for a crash
    noise: float = 0.0  # the tuner sees it, and the score does not
    parallel: int = 1
    reference: list[float] = field(default_factory=list)  # with several objectives, the corner of the hypervolume

    @property
    def objectives(self):
        return len(self.reference) or 1


def number(name, low, high, kind="double", log=False):
    space = {"min": low, "max": high, "distribution": "logUniform" if log else "uniform"}
    return {"name": name, "parameterType": kind, "feasibleSpace": space}


def category(name, choices):
    return {"name": name, "parameterType": "categorical", "feasibleSpace": {"list": list(choices)}}


def on_cube(name, size, function, **options):
    parameters = [number(f"x{i}", 0, 1) for i in range(size)]
    return Problem(name, parameters, lambda point: function([point[p["name"]] for p in parameters]), **options)


def placed(function, size, width, mixed=False, drift=0.0, **options):
    """Puts the function's origin at a random place of a cube `width` wide, `drift` further along each axis.

    `mixed` reflects the cube in random planes, so that the parameters interact.
    """
    rng = random.Random(f"{function.__name__}{size}")
    origin = [rng.uniform(0.15, 0.85) + rng.choice([-drift, drift]) for _ in range(size)]
    mirrors = [[rng.gauss(0, 1) for _ in range(size)] for _ in range(size if mixed else 0)]

    def losses(unit):
        x = [(value - start) * width for value, start in zip(unit, origin)]
        for normal in mirrors:
            depth = 2 * sum(a * b for a, b in zip(x, normal)) / sphere(normal)
            x = [a - depth * b for a, b in zip(x, normal)]
        return [function(x)]

    return on_cube(f"{function.__name__}-{size}{'-noisy' if 'noise' in options else ''}", size, losses, **options)


def sphere(x):
    return sum(v * v for v in x)


def cigar(x):
    return x[0] ** 2 + 100 * sphere(x[1:])


def banana(x):
    return sum(100 * (after - v * v - 2 * v) ** 2 + v * v for v, after in zip(x, x[1:]))


def rastrigin(x):
    return sum(v * v + 20 * math.sin(math.pi * v) ** 2 for v in x)


def griewank(x):
    return sphere(x) / 4000 + 1 - math.prod(math.cos(v / math.sqrt(i)) for i, v in enumerate(x, 1))


def two_wells(x):
    """Each axis has a second, shallower valley."""
    return sum(v * v * ((v - 2) ** 2 + 0.2) for v in x)


def terraces(x):
    return sum(i * round(v) ** 2 for i, v in enumerate(x, 1)) + abs(x[0]) / 100


def few_matter(x):
    return math.log1p(banana(x[:3])) + abs(x[-1])


def boosting(point):
    """Like tuning boosted trees: rate and rounds trade off, and the largest models run out of memory."""
    rate, rounds = math.log10(point["rate"]), math.log10(point["rounds"])
    if point["depth"] + 4 * rounds > 23:
        return None
    floor, depth = {"exact": (0.02, 6), "hist": (0.0, 9), "dart": (0.01, 4), "linear": (0.06, 2)}[point["booster"]]
    error = floor + 0.3 * math.tanh(0.3 * (rate + rounds - 0.9) ** 2) + 0.01 * (rate + 3)
    return [error + 0.002 * (point["depth"] - depth) ** 2 + 0.05 * (point["subsample"] - 0.8) ** 2]


def zdt1(x):
    distance = 1 + 9 * sum(x[1:]) / (len(x) - 1)
    return [x[0], distance - math.sqrt(x[0] * distance)]


def dtlz2(x):
    """With its front at 0.3, not at the usual centre."""
    radius = 1 + sphere(v - 0.3 for v in x[2:])
    up, around = x[0] * math.pi / 2, x[1] * math.pi / 2
    return [radius * math.cos(up) * math.cos(around), radius * math.cos(up) * math.sin(around), radius * math.sin(up)]


def error_and_cost(point):
    error = boosting(point)
    speed = {"exact": 3, "hist": 1, "dart": 2, "linear": 0.3}[point["booster"]]
    return error and [error[0], math.log10(point["rounds"] * point["depth"] * point["subsample"] * speed)]


BOOSTING = [
    category("booster", ["exact", "hist", "dart", "linear"]),
    number("rate", 0.001, 1, log=True),
    number("rounds", 10, 3000, "int", log=True),
    number("depth", 1, 14, "int"),
    number("subsample", 0.2, 1),
]
QUALITY = [
    placed(banana, 4, 5),
    placed(cigar, 7, 10, mixed=True, parallel=4),
    placed(rastrigin, 5, 10, mixed=True),
    placed(griewank, 8, 200, mixed=True, parallel=4),
    placed(two_wells, 6, 5),
    placed(terraces, 7, 10, mixed=True),
    placed(sphere, 6, 2, noise=0.1),
    placed(few_matter, 24, 4),
    Problem("boosting-5", BOOSTING, boosting, parallel=2),
]
LONG_RUN = [placed(sphere, 10, 10), placed(banana, 10, 5), placed(rastrigin, 10, 10, mixed=True)]
SEVERAL_OBJECTIVES = [
    on_cube("zdt1-10", 10, zdt1, reference=[1.1, 7]),
    on_cube("dtlz2-8", 8, dtlz2, reference=[1.5, 1.5, 1.5]),
    Problem("boosting-cost-5", BOOSTING, error_and_cost, reference=[0.4, 5]),
]
# Each problem, and the copy that it is warm-started from.
WARM_START = [
    tuple(placed(function, size, width, mixed, drift) for drift in (0, 0.05))
    for function, size, width, mixed in [
        (sphere, 10, 10, False),
        (banana, 4, 5, False),
        (cigar, 7, 10, True),
        (two_wells, 6, 5, False),
        (few_matter, 24, 4, False),
    ]
]
