"""Fits y = 3x by gradient descent."""

import os
from statistics import fmean


class LinearModel:
    def perform(self, rate: float) -> dict[str, float]:
        inputs = [step / 10 for step in range(-10, 11)]
        slope = 0.0
        for _ in range(int(os.environ.get("STEPS", "100"))):
            slope -= rate * fmean(2 * (slope * x - 3 * x) * x for x in inputs)
        return {"loss": fmean((slope * x - 3 * x) ** 2 for x in inputs), "slope": slope}
