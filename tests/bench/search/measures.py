"""Runs a tuner on a problem, and scores runs."""

import math
import random
from itertools import product
from statistics import fmean, median


def run(tuner, problem, trials, seed):
    """Each trial's losses as the tuner saw them and as they truly are; None for a crash."""
    rng, running, results = random.Random(seed), [], []
    for asked in range(trials + problem.parallel - 1):
        if asked < trials:
            running.append(tuner.ask())
        if asked >= problem.parallel - 1:
            trial, point = running.pop(0)
            true = problem.losses(point)
            seen = true and [rng.gauss(loss, problem.noise) for loss in true]
            tuner.tell(trial, seen)
            results.append(true and (seen, true))
    return results


def progress(results):
    """After each trial, the true loss of the one that looks best."""
    best, curve = ([math.inf], [math.inf]), []
    for result in results:
        best = min(best, result or best)
        curve.append(best[1][0])
    return curve


def median_curve(curves):
    return [median(losses) for losses in zip(*curves)]


def chance_to_win(ours, theirs):
    """That one of our runs ends better than one of theirs. Ties are halved."""
    return fmean(0.5 if a[-1] == b[-1] else a[-1] < b[-1] for a, b in product(ours, theirs))


def trials_to_reach(curves, loss):
    """By the median run. Twice the budget if it never does."""
    reached = [trial for trial, value in enumerate(median_curve(curves), 1) if value <= loss]
    return reached[0] if reached else 2 * len(curves[0])


def hypervolume(points, corner):
    """The volume below `corner` that the points dominate, summed slice by slice along the first objective."""
    points = sorted(point for point in points if all(value < limit for value, limit in zip(point, corner)))
    if len(corner) == 1:
        return corner[0] - points[0][0] if points else 0
    ends = [point[0] for point in points[1:]] + corner[:1]
    return sum(
        (end - point[0]) * hypervolume([seen[1:] for seen in points[:count]], corner[1:])
        for count, (point, end) in enumerate(zip(points, ends), 1)
    )
