"""A search over made-up learning curves in which the learning rate has over 99% of the effect."""

import math

from harness import algorithm, assignments, manifest, parameter
from workers import ask, name_of, tell

SPACE = [
    parameter("lr", min=0.001, max=0.5, distribution="logUniform"),
    parameter("leaves", "int", min=4, max=64),
    parameter("flag", "categorical", list=["0", "1"]),
    parameter("idle", min=0, max=1),
    parameter("idle-log", min=0.0001, max=1, distribution="logUniform"),
    parameter("idle-choice", "categorical", list=["a", "b", "c"]),
]
CHECKS = [0, 1, 3, 9, 27, 40]  # asha's rungs, where a report can stop the trial


def loss(point, step):
    learning = 0.55 * math.exp(-float(point["lr"]) * step)
    return 0.1 + learning + 0.0025 * math.log2(int(point["leaves"])) + 0.005 * int(point["flag"])


def learning_rate_importance(service, name, seed, stopper):
    """The reply about importance after 25 trials of `auto`."""
    sampler = algorithm("auto", random_state=seed)
    service.create(
        manifest(name, runner="external", parameters=SPACE, maxTrialCount=25, algorithm=sampler, earlyStopping=stopper)
    )
    for _ in range(25):
        [trial] = ask(service, name=name)
        for done, last in zip(CHECKS, CHECKS[1:]):
            reports = [{"metrics": {"loss": loss(assignments(trial), step + 1)}} for step in range(done, last)]
            if service.post(f"trials/{name_of(trial)}/metrics", {"points": reports})["stop"]:
                break
        tell(service, trial)
    return service.get(f"experiments/{name}/importance")
