"""Data folders of every released format open whole, and their experiments go on. See formats/make.py."""

import json
import shutil

import pytest

from formats.make import FOLDER, read_everything
from harness import state
from workers import ask, edit, evaluate, tell


def assert_within(stored, now, place="."):
    """Later releases may add fields, but never lose or change one."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_within(value, now[key], f"{place}/{key}")
    elif isinstance(stored, list):
        assert len(stored) == len(now), place
        for index, value in enumerate(stored):
            assert_within(value, now[index], f"{place}/{index}")
    else:
        assert stored == now, place


@pytest.mark.parametrize("version", sorted(path.name for path in FOLDER.glob("[0-9]*")))
def test_a_released_data_folder_opens_whole_and_goes_on(start_service, tmp_path, version):
    service = start_service(data=shutil.copytree(FOLDER / version / "data", tmp_path / "data"))
    assert_within(json.loads((FOLDER / version / "expected.json").read_text()), read_everything(service))
    edit(service, "local", maxTrialCount=3)
    assert service.wait("local")["status"]["trialsSucceeded"] == 3
    for name in ("auto", "cmaes"):
        (running,) = service.wait_for_trials(1, name=name)
        assert state(tell(service, running, loss=1)) == "Succeeded"
        assert len(evaluate(service, 2, name=name)) == 2
        assert (
            ask(service, name=name, headers={"Idempotency-Key": "last"})[0]["metadata"]["uid"]
            == running["metadata"]["uid"]
        )
