"""Random edits, invalidations, asks, tells and restarts for every sampler, against a model of what must hold."""

import os
import random

import pytest

from harness import algorithm, assignments, parameter
from workers import external, name_of

STEPS = int(os.environ.get("TRIMPOT_STEPS", 70))
SEED = int(os.environ.get("TRIMPOT_SEED", 1))
FIXED = {
    "hyperband": algorithm("hyperband", resource_name="n", r_l=4, eta=2),
    "pbt": algorithm("pbt", n_population=5, truncation_threshold=0.2, suggestion_trial_dir="/checkpoints"),
}
LAYERS = {"enas", "darts"}
EDITABLE = ["auto", "bayesianoptimization", "cmaes", "grid", "multivariate-tpe", "nsga2", "random", "sobol", "tpe"]
NAS = {
    "graphConfig": {"numLayers": 2, "inputSizes": [8], "outputSizes": [2]},
    "operations": [{"operationType": "conv"}, {"operationType": "pool"}],
}


def random_space(rng):
    low = rng.choice([-1, 0, 0.5])
    kinds = rng.sample("abcd", rng.randint(1, 3))
    optional = [
        {**parameter("size", "discrete", list=rng.sample([8, 16, 32, 64], rng.randint(1, 3))), "default": "16"},
        {**parameter("kind", "categorical", list=kinds), "default": "a"},
    ]
    chosen = rng.sample(optional, rng.randint(0, 2))
    if optional[1] in chosen and rng.random() < 0.5:
        when = {"parameter": "kind", "in": kinds[:1]}
        chosen.append({**parameter("depth", "int", min=1, max=rng.randint(1, 3)), "default": "1", "when": when})
    space = [parameter("x", min=low, max=low + rng.choice([0.5, 2]), step=0.125), parameter("n", "int", min=1, max=4)]
    return rng.sample(space + chosen, len(space + chosen))


def lies_in(point, space):
    active = [entry for entry in space if "when" not in entry or point.get("kind") in entry["when"]["in"]]
    if point.keys() != {entry["name"] for entry in active}:
        return False
    return all(
        point[entry["name"]] in map(str, values["list"])
        if "list" in (values := entry["feasibleSpace"])
        else values["min"] <= float(point[entry["name"]]) <= values["max"]
        for entry in active
    )


class Study:
    def __init__(self, service, sampler):
        self.service, self.sampler, self.rng = service, sampler, random.Random(f"{SEED} {sampler}")
        self.space = None if sampler in LAYERS else random_space(self.rng)
        self.points, self.revisions, self.losses, self.invalid, self.running = {}, {}, {}, set(), []
        self.limit = None
        chosen = FIXED.get(sampler) or algorithm(sampler)
        nas = NAS if sampler in LAYERS else None
        objective = {"type": "minimize", "objectiveMetricName": "loss", "additionalMetricNames": ["mb"]}
        limits = {"maxTrialCount": 1000, "maxFailedTrialCount": 1000}
        service.create(external(algorithm=chosen, parameters=self.space, nasConfig=nas, objective=objective, **limits))
        self.revision = 1

    def ask(self):
        for trial in self.service.post("experiments/demo/ask", {"count": self.rng.randint(1, 3)})["items"]:
            name, point = name_of(trial), assignments(trial)
            revision = int(trial["metadata"]["labels"]["trimpot/revision"])
            if self.sampler in EDITABLE and revision == self.revision:
                assert lies_in(point, self.space)
                assert point not in [self.points[other] for other in self.points.keys() - self.invalid]
            self.points[name], self.revisions[name] = point, revision
            self.running.append(name)

    def tell(self):
        while self.running and self.rng.random() < 0.8:
            name = self.running.pop(self.rng.randrange(len(self.running)))
            metrics = {"loss": self.rng.random(), "mb": self.rng.random()}
            fails = self.rng.random() < 0.15
            self.service.post(f"trials/{name}/tell", {"failed": "crash"} if fails else {"metrics": metrics})
            if not fails:
                self.losses[name] = metrics

    def edit_space(self):
        space = random_space(self.rng)
        reply = self.service.request("PATCH", "experiments/demo", {"spec": {"parameters": space}})
        assert reply.status == (200 if self.sampler in EDITABLE or space == self.space else 422), reply.text
        if reply.status == 200:
            self.space, self.revision = space, reply.json["status"]["revision"]

    def edit_algorithm(self):
        if self.sampler in EDITABLE:
            chosen = algorithm(self.rng.choice([self.sampler, self.sampler, *self.rng.sample(EDITABLE, 1)]))
            self.service.patch("experiments/demo", {"spec": {"algorithm": chosen}})

    def edit_constraint(self):
        self.limit = self.rng.choice([None, 0.3, 0.7])
        constraints = self.limit and [{"name": "mb", "max": self.limit}]
        self.service.patch("experiments/demo", {"spec": {"objective": {"constraints": constraints}}})

    def invalidate(self):
        undo = self.rng.random() < 0.35
        if self.rng.random() < 0.25:
            revision = self.rng.randint(1, self.revision)
            self.service.post("experiments/demo/invalidate", {"revision": revision, "undo": undo})
            chosen = {name for name, own in self.revisions.items() if own == revision}
        else:
            chosen = set(self.rng.sample(sorted(self.points), min(1, len(self.points))))
            for name in chosen:
                self.service.post(f"trials/{name}/invalidate", {"undo": undo})
        self.invalid = self.invalid - chosen if undo else self.invalid | chosen

    def restart(self):
        self.service.restart(kill=True)

    def check(self):
        status = self.service.experiment()["status"]
        valid = [
            name
            for name, metrics in self.losses.items()
            if name not in self.invalid and metrics["mb"] <= (self.limit or 1)
        ]
        best = min(valid, key=lambda name: self.losses[name]["loss"], default=None)
        assert (status.get("currentOptimalTrial", {}).get("bestTrialName") or None) == best
        assert status.get("trialsInvalidated", 0) == len(self.invalid)


def test_every_sampler_is_covered(service):
    assert sorted(service.get("/trimpot/v1/capabilities")["algorithms"]) == sorted([*EDITABLE, *FIXED, *LAYERS])


@pytest.mark.parametrize("sampler", [*EDITABLE, *FIXED, *sorted(LAYERS)])
def test_any_order_of_events_keeps_the_rules(service, sampler):
    study = Study(service, sampler)
    weights = {study.ask: 12, study.tell: 10, study.edit_space: 4, study.invalidate: 5}
    weights |= {study.edit_algorithm: 1, study.edit_constraint: 2, study.restart: 1}
    for step in study.rng.choices(list(weights), list(weights.values()), k=STEPS):
        step()
        study.check()
    assert {name_of(trial): assignments(trial) for trial in service.trials()}.items() >= study.points.items()
    assert study.points
    for view in ("advice", "importance", "export"):
        service.get(f"experiments/demo/{view}")
