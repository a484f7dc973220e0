"""The examples of the job kinds with the real frameworks, and exports with the tools that take them."""

import json
import os
import subprocess
import zipfile
from datetime import datetime
from statistics import fmean

import pytest
import yaml

from harness import ROOT, assignments, condition, observed, require, state
from jobs import commit, experiment, pai_dlc, racetrack

FROM_DEBIAN = {"mpijob", "pytorchjob", "pai-dlc"}  # their packages are installed for /usr/bin/python3


def run_example(service, name):
    """Runs two trials at once, and returns them."""
    folder = ROOT / "examples" / name
    document = yaml.safe_load((folder / "experiment.yaml").read_text())
    path = ("/usr/bin:" if name in FROM_DEBIAN else "") + os.environ["PATH"]
    document["metadata"]["annotations"] = {"trimpot/directory": str(folder), "trimpot/path": path}
    document["spec"] |= {"maxTrialCount": 2, "initialTrials": [{"rate": 0.05}, {"rate": 0.1}]}
    service.run(document, timeout=150)
    trials = service.trials(name)
    assert [state(trial) for trial in trials] == ["Succeeded"] * 2, list(map(condition, trials))
    first, second = (trial["status"] for trial in trials)
    assert second["startTime"] <= first["completionTime"]
    return trials


def loss(trial):
    return float(observed(trial)["loss"]["latest"])


def test_pai_dlc_ends_at_its_maximum_running_time(service):
    """It waits for a minute, so it goes first."""
    service.run(experiment(pai_dlc("sleep 777", JobMaxRunningTimeMinutes=1)), timeout=120)
    [trial] = service.trials()
    start, end = (datetime.fromisoformat(trial["status"][key][:19]) for key in ("startTime", "completionTime"))
    assert state(trial) == "Failed" and (end - start).total_seconds() >= 59
    assert not any("sleep" in line for line in service.sandbox.processes().values())


@pytest.mark.parametrize("name", ["mpijob", "pytorchjob", "mxjob", "pai-dlc"])
def test_distributed_training_equals_gradient_descent_on_all_the_data(service, name):
    spread = fmean((index / 50 - 1) ** 2 for index in range(100))
    for trial in run_example(service, name):
        error = 3 * (1 - 2 * float(assignments(trial)["rate"]) * spread) ** 20
        assert loss(trial) == pytest.approx(error**2 * spread, rel=1e-4)
        if name == "mpijob":
            job = trial["metadata"]["name"]
            hosts = " ".join(f"{job}-worker-{index}" for index in (0, 0, 1, 1))
            assert f"the ranks ran on {hosts}" in service.get(f"trials/{job}/log")


def test_xgboost_ranks_agree(service):
    slow, fast = run_example(service, "xgboostjob")
    assert 0 < loss(fast) < loss(slow) < 3
    assert f"loss={loss(fast)}" in service.get(f"trials/{fast['metadata']['name']}/log", replica="worker-0")


def wheel(folder):
    """A package that no index has, with the module `helper` and the command `helper`."""
    path = folder / "helper-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("helper.py", "OFFSET = 10\ndef main(): print(f'loss={OFFSET}')")
        archive.writestr("helper-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: helper\nVersion: 1.0\n")
        archive.writestr("helper-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("helper-1.0.dist-info/entry_points.txt", "[console_scripts]\nhelper = helper:main\n")
        archive.writestr("helper-1.0.dist-info/RECORD", "")
    return path


def test_a_racetrack_job_installs_its_requirements_and_its_export_is_valid(start_service, trimpot, tmp_path):
    wheel(tmp_path)
    model = "import helper\nclass Model:\n    def perform(self, x):\n        return x + helper.OFFSET\n"
    commit(tmp_path / "model.git", {"main.py": model, "requirements.txt": "helper==1.0"})
    redirect = {"GIT_CONFIG_KEY_0": f"url.{tmp_path}/.insteadOf", "GIT_CONFIG_VALUE_0": "https://git.invalid/"}
    service = start_service(env={"GIT_CONFIG_COUNT": "1", **redirect})
    trimpot.write("build.env", f"PIP_FIND_LINKS={tmp_path}")
    job = racetrack(
        "https://git.invalid/model.git",
        version="1.2.3-alpha",
        jobtype_extra={"entrypoint_path": "main.py", "requirements_path": "requirements.txt"},
        build_env={"PIP_NO_INDEX": 1},
        secret_build_env_file="build.env",
        runtime_env={"X": "${trialParameters.x}"},
        resources={"memory_max": "1Gi", "cpu_min": "10m"},
    )
    service.cli("run", trimpot.write("experiment.yaml", experiment(job, maxTrialCount=2, parallelTrialCount=2)))
    assert [loss(trial) - 10 for trial in service.trials()] == [
        pytest.approx(float(assignments(trial)["x"])) for trial in service.trials()
    ]
    assert len(list(service.data.glob("**/pyvenv.cfg"))) == 1
    exported = trimpot.write("deploy/job.yaml", service.cli("export", "demo", "--best").stdout)
    subprocess.run([require("racetrack"), "validate", exported.parent], check=True)


def test_pai_dlc_libraries_go_into_one_environment(service, trimpot, tmp_path):
    trimpot.write("libraries/requirements.txt", "--no-index")
    libraries = {"ThirdpartyLibs": [str(wheel(tmp_path))], "ThirdpartyLibDir": str(tmp_path / "libraries")}
    job = pai_dlc("python3 -c 'import helper, yaml' && helper", **libraries)
    service.run(experiment(job, maxTrialCount=2))
    assert [loss(trial) for trial in service.trials()] == [10, 10]
    assert len(list(service.data.glob("**/pyvenv.cfg"))) == 1


def test_a_rendered_pai_dlc_job_loads_into_alibabas_model(trimpot):
    from alibabacloud_pai_dlc20201203.models import CreateJobRequest

    rendered = trimpot("render", ROOT / "examples/pai-dlc/experiment.yaml", "--set", "rate=0.25", "-o", "json")
    properties = json.loads(rendered.stdout)["Resources"]["Job"]["Properties"]
    request = CreateJobRequest().from_map(properties)
    request.validate()
    known = request.to_map()  # drops the fields that the model lacks
    assert properties.keys() <= known.keys() and properties["JobSpecs"][0].items() <= known["JobSpecs"][0].items()
    assert request.job_specs[0].pod_count == 2 and json.loads(request.envs) == {"RATE": "0.25"}
