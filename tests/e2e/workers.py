"""Ways for a test to play the trials: as an outside worker, or by holding local trials at a gate."""

from harness import assignments, manifest, wait_until


def external(**spec):
    return manifest(**{"runner": "external", "parallelTrialCount": 10, "maxTrialCount": 10, **spec})


def name_of(resource):
    return resource["metadata"]["name"]


def ask(service, count=1, name="demo", **options):
    return service.post(f"experiments/{name}/ask", {"count": count}, **options)["items"]


def tell(service, trial, failed=None, **metrics):
    return service.post(f"trials/{name_of(trial)}/tell", {"failed": failed} if failed else {"metrics": metrics})


def evaluate(service, count, loss=lambda point: float(point["x"]), name="demo"):
    """Asks and tells `count` times. Returns the finished trials."""
    told = []
    for _ in range(count):
        (trial,) = ask(service, name=name)
        told.append(tell(service, trial, loss=loss(assignments(trial))))
    return told


def edit(service, name="demo", **spec):
    return service.patch(f"experiments/{name}", {"spec": spec})


def points(service, trial, **query):
    return service.get(f"trials/{name_of(trial)}/metrics", **query)["points"]


class Gate:
    """Its `script` notes the trial's start and GPUs, then waits to be let through."""

    def __init__(self, folder):
        self.folder = folder / "gate"
        self.folder.mkdir()
        self.script = (
            f'echo "$TRIMPOT_TRIAL $CUDA_VISIBLE_DEVICES" >> {self.folder}/starts\n'
            f"until [ -e {self.folder}/$TRIMPOT_TRIAL ] || [ -e {self.folder}/all ]; do sleep 0.02; done\n"
        )

    def starts(self):
        """[trial name, CUDA_VISIBLE_DEVICES] for each start so far."""
        log = self.folder / "starts"
        return [line.split(" ") for line in log.read_text().splitlines()] if log.exists() else []

    def wait(self, count):
        wait_until(lambda: len(self.starts()) >= count, lambda: f"{count} starts: {self.starts()}")
        return [name for name, _ in self.starts()]

    def open(self, trial="all"):
        (self.folder / trial).touch()

    def manifest(self, then="echo loss=${trialParameters.x}", **spec):
        return manifest(script=self.script + then, **spec)
