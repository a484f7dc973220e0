"""What a local trial costs, and how many can run at once. After scripts/build: python3 tests/bench/local_trials.py"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = Path(os.environ.get("TRIMPOT_BINARY", Path(__file__).resolve().parents[2] / "build/trimpot"))
TRIVIAL_TRIALS, LARGEST_RATIO, AT_ONCE = 2000, 10, 1000


def measure(command: list[str], folder: str, text: str = "") -> tuple[float, float, str]:
    """Seconds on the clock and of CPU, and the output."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    output = subprocess.run(command, cwd=folder, input=text, text=True, capture_output=True, check=True).stdout
    seconds, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def run_experiment(folder: str, command: list[str], count: int, parallel: int) -> tuple[float, float]:
    spec = {
        "objective": {"type": "minimize", "objectiveMetricName": "loss"},
        "algorithm": {"algorithmName": "random"},
        "maxTrialCount": count,
        "parallelTrialCount": parallel,
        "parameters": [{"name": "x", "parameterType": "double", "feasibleSpace": {"min": 0, "max": 1}}],
        "trialTemplate": {"command": command},
    }
    name = f"parallel-{parallel}"
    manifest = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment", "metadata": {"name": name}, "spec": spec}
    Path(folder, "experiment.json").write_text(json.dumps(manifest))
    seconds, cpu, output = measure([str(BINARY), "run", "experiment.json", "-o", "json"], folder)
    succeeded = json.loads(output)["status"].get("trialsSucceeded")
    if succeeded != count:
        sys.exit(f"only {succeeded} of {count} trials succeeded")
    return seconds, cpu


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        words = "".join(f"loss={i}\n" for i in range(TRIVIAL_TRIALS))
        bare, bare_cpu, _ = measure(["xargs", "-P4", "-n1", "echo"], folder, words)
        ours, cpu = run_experiment(folder, ["echo", "loss=${trialParameters.x}"], TRIVIAL_TRIALS, 4)
        print(f"{TRIVIAL_TRIALS} trials, 4 in parallel: {ours:.1f} s ({cpu:.1f} s of CPU)")
        print(f"xargs -P4: {bare:.1f} s ({bare_cpu:.1f} s of CPU); ratio {ours / bare:.1f}, at most {LARGEST_RATIO}")

        # No trial ends before all have started: the last to arrive lets the others through the pipe.
        os.mkfifo(Path(folder, "gate"))
        barrier = f"exec 3<>gate; echo >>in; [ `wc -c <in` = {AT_ONCE} ] && cat in >&3; read -r go <&3; echo loss=1"
        seconds, cpu = run_experiment(folder, ["timeout", "300", "sh", "-c", barrier], AT_ONCE, AT_ONCE)
        print(f"{AT_ONCE} trials running at once: all succeeded, in {seconds:.1f} s ({cpu:.1f} s of CPU)")
    return int(ours / bare > LARGEST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
