"""Working out `when` from which parameters a study's trials have used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Conditions = dict[
    str, tuple[str, frozenset[float]]
]  # parameter → the one that decides, and its values that rule it out


def _descends_from(name: str, ancestor: str, conditions: Conditions) -> bool:
    while name != ancestor and name in conditions:
        name = conditions[name][0]
    return name == ancestor


def infer_conditions(
    points: Sequence[Mapping[str, float]], names: Sequence[str], sizes: Mapping[str, int]
) -> Conditions:
    """Finds for each parameter that some points lack another whose values tell exactly which.

    `sizes` has the number of values of each parameter that may decide. Of several that fit, the one that tells with
    the fewest different values is the least likely to fit by chance.
    """
    conditions: Conditions = {}
    for name in names:
        users = [point for point in points if name in point]
        others = [point for point in points if name not in point]
        fitting = []
        for parent in sizes if users and others else ():
            if _descends_from(parent, name, conditions) or not all(parent in point for point in users):
                continue
            allowing = {point[parent] for point in users}
            ruling_out = frozenset(point[parent] for point in others if parent in point)
            if not allowing & ruling_out:
                fitting.append((not ruling_out, len(allowing) + len(ruling_out), sizes[parent], parent, ruling_out))
        if fitting:
            conditions[name] = min(fitting)[-2:]
    return conditions
