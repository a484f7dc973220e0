"""Trimpot over HTTP, Optuna and Rustuna, behind one interface: ask, tell and add."""

import http.client
import json
import uuid
import warnings

import optuna
import rustuna

from harness import API, algorithm, assignments, manifest

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.simplefilter("ignore")


class Trimpot:
    def __init__(self, service, problem, sampler, seed, **spec):
        self.name, self.token = f"bench-{uuid.uuid4().hex[:12]}", service.token
        self.metrics = [f"loss{i}" for i in range(problem.objectives)]
        self.lists = {p["name"] for p in problem.parameters if "list" in p["feasibleSpace"]}
        others = [{"name": name, "type": "minimize"} for name in self.metrics[1:]]
        spec |= {
            "objective": {"type": "minimize", "objectiveMetricName": "loss0", "additionalObjectives": others},
            "algorithm": algorithm(sampler, random_state=seed),
            "parameters": problem.parameters,
            "parallelTrialCount": problem.parallel,
        }
        service.create(manifest(self.name, runner="external", maxTrialCount=10**6, maxFailedTrialCount=10**6, **spec))
        self.connection = http.client.HTTPConnection("127.0.0.1", service.port)

    def post(self, path, body):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self.connection.request("POST", f"{API}/namespaces/default/{path}", json.dumps(body).encode(), headers)
        reply = self.connection.getresponse()
        text = reply.read()
        assert reply.status < 300, text
        return json.loads(text)

    def ask(self):
        (trial,) = self.post(f"experiments/{self.name}/ask", {})["items"]
        point = {name: value if name in self.lists else float(value) for name, value in assignments(trial).items()}
        return trial["metadata"]["name"], point

    def tell(self, trial, losses):
        self.post(
            f"trials/{trial}/tell", {"metrics": dict(zip(self.metrics, losses))} if losses else {"failed": "crash"}
        )

    def add(self, results):
        trials = [{"parameters": point, "metrics": dict(zip(self.metrics, losses))} for point, losses in results]
        for first in range(0, len(trials), 2000):
            self.post(f"experiments/{self.name}/import", {"trials": trials[first : first + 2000]})


class Peer:
    """Optuna or Rustuna, with the sampler's defaults."""

    def __init__(self, library, problem, sampler, seed, storage=None):
        self.library, self.parameters = library, problem.parameters
        sampler = getattr(library.samplers, sampler)(seed=seed)
        self.study = library.create_study(
            sampler=sampler, storage=storage, directions=["minimize"] * problem.objectives
        )

    def ask(self):
        trial, point = self.study.ask(), {}
        for parameter in self.parameters:
            name, space = parameter["name"], parameter["feasibleSpace"]
            if "list" in space:
                point[name] = trial.suggest_categorical(name, space["list"])
            else:
                suggest = trial.suggest_int if parameter["parameterType"] == "int" else trial.suggest_float
                point[name] = suggest(name, space["min"], space["max"], log=space["distribution"] == "logUniform")
        return trial.number, point

    def tell(self, trial, losses):
        self.study.tell(trial, losses, None if losses else self.library.trial.TrialState.FAIL)

    def add(self, results):
        """For parameters from 0 to 1."""
        space = {p["name"]: self.library.distributions.FloatDistribution(0, 1) for p in self.parameters}
        for point, losses in results:
            self.study.add_trial(self.library.create_trial(params=point, distributions=space, values=losses))


PEERS = {
    "optuna-tpe": (optuna, "TPESampler"),
    "optuna-gp": (optuna, "GPSampler"),
    "optuna-cmaes": (optuna, "CmaEsSampler"),
    "optuna-nsga2": (optuna, "NSGAIISampler"),
    "rustuna-tpe": (rustuna, "TPESampler"),
}


def make(service, name, problem, seed, **options):
    """`name` is a peer's, or else one of our algorithms."""
    if name in PEERS:
        library, sampler = PEERS[name]
        return Peer(library, problem, sampler, seed, **options)
    return Trimpot(service, problem, name, seed, **options)
