"""Records experiments in the middle of a bracket or a generation, and the trials that the same release went on to give.
Run it with the executable of a release:

TRIMPOT_BINARY=... PYTHONPATH=tests/e2e python tests/e2e/formats/make_searches.py FORMAT
"""

import contextlib
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

from harness import Sandbox, Service, algorithm, assignments, parameter
from workers import ask, external, name_of, tell

FOLDER = Path(__file__).parent
SPACE = [parameter("x", min=0, max=1), parameter("epochs", "int", min=1, max=4)]
SEARCHES = {
    "hyperband": algorithm("hyperband", resource_name="epochs", r_l=4, eta=2),
    "pbt": algorithm("pbt", suggestion_trial_dir="/checkpoints", n_population=5, truncation_threshold=0.2),
    "cmaes": algorithm("cmaes"),
    "sobol": algorithm("sobol"),
}
FRONT = {
    "type": "minimize",
    "objectiveMetricName": "loss",
    "additionalMetricNames": ["accuracy"],
    "additionalObjectives": [{"name": "size", "type": "minimize"}],
}


def finish(service, trial):
    tell(service, trial, loss=(float(assignments(trial)["x"]) - 0.3) ** 2)


def go_on(service, name, count):
    """Finishes the running trial and `count` more. Returns the latter's parameters, as numbers."""
    given = []
    for trial in service.wait_for_trials(1, name=name):
        finish(service, trial)
    for _ in range(count):
        (trial,) = ask(service, name=name)
        finish(service, trial)
        given.append([float(value) for value in assignments(trial).values()])
    return given


def report(service, trial, **metrics):
    return service.post(f"trials/{name_of(trial)}/metrics", {"metrics": metrics})["stop"]


def populate(service):
    for name, settings in SEARCHES.items():
        service.create(external(name=name, algorithm=settings, parameters=SPACE, maxTrialCount=40))
        for _ in range(4 if name == "hyperband" else 8):
            finish(service, ask(service, name=name)[0])
        ask(service, name=name)
    service.create(external(name="asha", earlyStopping={"algorithmName": "asha"}))
    for level, trial in enumerate(ask(service, 6, "asha")):
        if not any(report(service, trial, loss=level + 1 / step) for step in range(1, 10)):
            tell(service, trial)
    service.create(external(name="front", objective=FRONT, initialTrials=[{"x": n / 8} for n in range(5)]))
    for size, trial in zip((90, 10, 50), ask(service, 3, "front")):
        for loss, accuracy in ((3, 0.1), (1, 0.8), (2, 0.9)):
            report(service, trial, loss=loss, accuracy=accuracy, size=size)
        tell(service, trial)


def main(target):
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Sandbox(Path(scratch))) as sandbox:
        service = Service(sandbox).start()
        populate(service)
        service.stop()
        with contextlib.closing(sqlite3.connect(service.data / "trimpot.db")) as database:
            database.execute("VACUUM INTO ?", [str(target / "searches.db")])
        service.start()
        expected = {name: go_on(service, name, 9) for name in SEARCHES}
        (target / "searches.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(FOLDER / sys.argv[1])
