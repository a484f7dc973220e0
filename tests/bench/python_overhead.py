"""What tune() costs for a function that takes no time, beside Optuna's TPE on SQLite. Every run is a new process."""

import statistics
import subprocess
import sys
import tempfile

RUNS, TRIALS = 7, 100

PROGRAM = """
import time
began = time.perf_counter()
import {module}
imported, calls = time.perf_counter(), []

def objective(trial):
    calls.append(time.perf_counter())
    return sum(({value} - 1) ** 2 for name in "xyz")

{search}
print(calls[0] - began, time.perf_counter() - imported)
"""

TUNERS = {
    "trimpot.tune": {
        "module": "trimpot",
        "value": "trial.params[name]",
        "search": f"trimpot.tune(objective, dict.fromkeys('xyz', trimpot.double(-5, 5)), trials={TRIALS})",
    },
    "Optuna, TPE on SQLite": {
        "module": "optuna",
        "value": "trial.suggest_float(name, -5, 5)",
        "search": f"optuna.create_study(storage='sqlite:///db').optimize(objective, {TRIALS})",
    },
}


def run(tuner):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", PROGRAM.format(**tuner)]
        return list(map(float, subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split()))


if __name__ == "__main__":
    rounds = [[run(tuner) for tuner in TUNERS.values()] for _ in range(RUNS)]
    print(f"| Medians of {RUNS} runs | From `import` to the first trial | {TRIALS} trials, after `import` |")
    print("|---|---|---|")
    for name, runs in zip(TUNERS, zip(*rounds)):
        first, whole = map(statistics.median, zip(*runs))
        print(f"| {name} | {first:.2f} s | {whole:.2f} s |")
