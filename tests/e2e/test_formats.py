"""Data folders of every released format open whole, and their experiments go on. See formats/make.py."""

import contextlib
import json
import shutil
import sqlite3
import time

import pytest

from formats.make import FOLDER, read_everything
from formats.make_searches import go_on, report
from harness import assignments, state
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


def as_if_just_left(version, data):
    """A copy whose idempotency keys, which last a day, have not expired."""
    shutil.copytree(FOLDER / version / "data", data)
    with contextlib.closing(sqlite3.connect(data / "trimpot.db")) as database, database:
        database.execute("UPDATE receipts SET time = ?", [time.time_ns() // 1000])
    return data


@pytest.mark.parametrize("version", sorted(path.name for path in FOLDER.glob("[0-9]*")))
def test_a_released_data_folder_opens_whole_and_goes_on(start_service, tmp_path, version):
    service = start_service(data=as_if_just_left(version, tmp_path / "data"))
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


@pytest.mark.parametrize("version", sorted(path.parent.name for path in FOLDER.glob("*/searches.db")))
def test_searches_go_on_as_they_would_have(start_service, trimpot, version):
    data = trimpot.folder / "data"
    data.mkdir()
    shutil.copy(FOLDER / version / "searches.db", data / "trimpot.db")
    assert "hyperband" in trimpot("get", "experiments", "--data", data).stdout  # with no service
    service = start_service(data=data)
    for name, expected in json.loads((FOLDER / version / "searches.json").read_text()).items():
        assert go_on(service, name, len(expected)) == [pytest.approx(point) for point in expected], name
    assert report(service, ask(service, name="asha")[0], loss=99)
    status = service.experiment("front")["status"]
    smallest = service.trials("front")[1]["metadata"]["name"]
    assert status["paretoTrialList"] == [status["currentOptimalTrial"]["bestTrialName"]] == [smallest]
    assert service.get("experiments/front/export", format="json")[1]["atBest.accuracy"] == 0.8
    assert [assignments(trial)["x"] for trial in ask(service, 2, "front")] == ["0.375", "0.5"]


def format_of(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_reading_and_backing_up_leave_an_earlier_release_its_folder(trimpot, tmp_path):
    data, scratch = shutil.copytree(FOLDER / "1" / "data", tmp_path / "data"), tmp_path / "scratch"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch)}
    read = trimpot("get", "experiments", "--data", data, env=env)
    assert "cmaes" in read.stdout and "from an earlier release" in read.stderr
    trimpot("backup", "named.db", "--data", data, env=env)
    with (tmp_path / "piped.db").open("wb") as piped:
        trimpot("backup", "-", "--data", data, env=env, stdout=piped)
    assert [format_of(path) for path in (data / "trimpot.db", tmp_path / "named.db", tmp_path / "piped.db")] == [1] * 3
    assert not list(scratch.iterdir())


def test_a_database_that_is_still_empty_has_no_experiments(trimpot, tmp_path):
    (tmp_path / "trimpot.db").touch()
    assert "There are no experiments" in trimpot("get", "experiments", "--data", tmp_path).stderr
