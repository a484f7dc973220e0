"""What workers cost the service, over TLS, while each trial prints a metric a second.

Run it with scripts/bench-workers.
"""

import argparse
import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from harness import Sandbox, Service, manifest, wait_until

# It waits on a pipe, since starting `sleep` would load the machine more than all the rest.
SCRIPT = "exec 3<> <(:); for ((i = 1; ; i++)); do echo epoch $i loss=$RANDOM; read -rt 1 -u 3; done"
MOST_OF_A_CORE = 0.2


def measure(sandbox, workers, slots, seconds):
    service = Service(sandbox).start()
    trials = workers * slots
    template = {"command": ["bash", "-c", SCRIPT]}
    service.create(manifest(runner="external", trialTemplate=template, maxTrialCount=trials, parallelTrialCount=trials))
    endpoint = json.loads((service.data / "endpoint.json").read_text())
    token = service.post("/trimpot/v1/tokens", {"name": "gpu", "role": "worker"})["token"]
    env = {"TRIMPOT_URL": endpoint["tlsUrl"], "TRIMPOT_TOKEN": token, "SSL_CERT_FILE": endpoint["certificate"]}
    with (sandbox.folder / "workers.log").open("w") as log:
        for _ in range(workers):
            sandbox.spawn("worker", "demo", "--slots", slots, env=env, stdout=log, stderr=log)
    wait_until(lambda: service.figure("trimpot_trials_running") == trials, "all trials to run", 300)
    time.sleep(5)

    def figures():
        names = ("process_cpu_seconds_total", "trimpot_metric_points_total", "trimpot_commits_total")
        return [time.monotonic(), *map(service.figure, names)]

    before = figures()
    time.sleep(seconds)
    elapsed, cpu, reports, commits = (after - start for after, start in zip(figures(), before))
    print(
        f"{workers} workers of {slots} slots: {cpu / elapsed:.1%} of a core "
        f"for {reports / elapsed:.0f} reports and {commits / elapsed:.0f} commits a second"
    )
    return cpu / elapsed < MOST_OF_A_CORE and reports / elapsed > 0.9 * trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=50)
    parser.add_argument("--slots", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Sandbox(Path(folder))) as sandbox:
        return 0 if measure(sandbox, options.workers, options.slots, options.seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
