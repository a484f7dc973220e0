"""Records a data folder of the present format, and what the API shows of it. Run it once for each new format:

PYTHONPATH=tests/e2e python tests/e2e/formats/make.py FORMAT
"""

import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from harness import Sandbox, Service, algorithm, manifest, parameter
from workers import ask, evaluate, external, name_of, points, tell

FOLDER = Path(__file__).parent
CORE = "/api/v1/namespaces/default"


def read_everything(service):
    trials = service.get("trials")["items"]
    local = [name_of(trial) for trial in service.trials("local")]
    return {
        "experiments": service.get("experiments")["items"],
        "trials": trials,
        "points": [points(service, trial) for trial in trials],
        "logs": [service.get(f"trials/{name}/log") for name in local],
        "files": [service.get(f"trials/{name}/files/model") for name in local],
        "configmaps": service.get(f"{CORE}/configmaps")["items"],
        "secrets": service.get(f"{CORE}/secrets")["items"],
    }


def populate(service):
    service.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}, "data": {"a": "é"}})
    service.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"loss": "2"}})
    template = {
        "command": ["sh", "-c", 'echo weights > "$TRIMPOT_TRIAL_DIR/model"; echo loss=$LOSS; echo loss=nan'],
        "env": [{"name": "LOSS", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "loss"}}}],
    }
    service.run(manifest("local", trialTemplate=template, maxTrialCount=2))
    space = [parameter("x", min=0, max=1), parameter("c", "categorical", list=["a", "b"])]
    for name in ("auto", "cmaes"):
        service.create(external(name=name, algorithm=algorithm(name), parameters=space, maxTrialCount=20))
        past = {"parameters": {"x": 0.4, "c": "a"}, "metrics": {"loss": 0.4}}
        service.post(f"experiments/{name}/import", {"trials": [past]})
        evaluate(service, 7, name=name)
        tell(service, ask(service, name=name)[0], failed="out of memory")
        ask(service, name=name, headers={"Idempotency-Key": "last"})


def main(target):
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Sandbox(Path(scratch))) as sandbox:
        service = Service(sandbox).start()
        populate(service)
        expected = read_everything(service)
        service.stop()
        shutil.copytree(service.data / "trials", target / "data/trials")
        with contextlib.closing(sqlite3.connect(service.data / "trimpot.db")) as database:
            database.execute("VACUUM INTO ?", [str(target / "data/trimpot.db")])
        (target / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(FOLDER / sys.argv[1])
