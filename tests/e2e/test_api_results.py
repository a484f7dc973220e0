"""Reading what trials left: logs, files, metrics, exports and backups."""

import csv
import io
import os
import sqlite3
from contextlib import closing

from harness import manifest, parameter, wait_until


def start_trial(service, script, **template):
    document = manifest(script=script, maxTrialCount=1)
    document["spec"]["trialTemplate"].update(template)
    service.create(document)
    return "trials/" + wait_until(service.trials)[0]["metadata"]["name"]


def test_a_followed_log_runs_through_every_attempt(service, tmp_path):
    script = f"""cd {tmp_path}; if [ -e go ]; then echo two; printf 'three loss=1'; exit; fi
        echo one; until [ -e go ]; do sleep 0.02; done; exit 1"""
    trial = start_trial(service, script, backoffLimit=1)
    with service.open("GET", f"{trial}/log", follow="true") as stream:
        assert stream.readline() == b"one\n"
        (tmp_path / "go").touch()
        assert stream.read() == b"two\nthree loss=1"
    listing = service.get(f"{trial}/logs")
    [log] = listing["logs"]
    assert (listing["attempt"], log["size"], log["primary"]) == (2, 16, True)
    assert service.get(f"{trial}/log", attempt=1, follow=1, replica=log["replica"]) == "one\n"
    tails = [service.get(f"{trial}/log", tailLines=lines) for lines in range(4)]
    assert tails == ["", "three loss=1", "two\nthree loss=1", "two\nthree loss=1"]
    assert service.get(f"{trial}/log", limitBytes=2) == "tw"
    assert service.request("GET", f"{trial}/log", replica="other").status == 404
    assert service.request("GET", f"{trial}/log", replica="../../x").status == 403
    assert service.request("GET", f"{trial}/log", attempt=3).status == 404


def test_a_trimmed_log_gives_its_newest_part(start_service):
    service = start_service(config={"limits": {"logBytes": 1 << 20}})
    trial = start_trial(service, "seq 700000; echo loss=1")
    service.wait()
    log = wait_until(lambda: len(text := service.get(f"{trial}/log")) < 3 << 20 and text, "the log to be trimmed")
    lines = log.splitlines()[1:-1]
    assert "\0" not in log
    assert lines == [str(number) for number in range(700001 - len(lines), 700001)]
    assert service.get(f"{trial}/log", tailLines=60000).splitlines() == log.splitlines()[-60000:]
    assert service.get(f"{trial}/log", tailLines=10**9) == log


def test_files_are_plain_downloads_from_inside_the_folder(service, tmp_path):
    (tmp_path / "outside").write_text("private")
    weights = os.urandom(700_000)
    (tmp_path / "weights").write_bytes(weights)
    script = f"""cd "$TRIMPOT_TRIAL_DIR"; mkdir sub; cp {tmp_path}/weights sub; echo '<script>' > 'é "x".html'
        : > empty; ln -s {tmp_path}/outside link; ln -s {tmp_path} folder; mkfifo pipe; echo loss=1"""
    trial = start_trial(service, script)
    service.wait()
    listed = {entry["path"]: entry["size"] for entry in service.get(f"{trial}/files")["files"]}
    assert listed == {"sub/weights": len(weights), 'é "x".html': 9, "empty": 0}
    assert [entry["path"] for entry in service.get(f"{trial}/files/sub/")["files"]] == ["sub/weights"]
    assert service.request("GET", f"{trial}/files/sub/weights").body == weights
    assert service.request("GET", f"{trial}/files/empty").body == b""
    page = service.request("GET", f"{trial}/files/%C3%A9%20%22x%22.html")
    assert (page.body, page.headers["Content-Type"]) == (b"<script>\n", "application/octet-stream")
    assert page.headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%A9%20%22x%22.html"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in page.headers["Content-Security-Policy"]
    for path in ["link", "folder/outside", "pipe", "..", "sub/../..", "%2e%2e%2f%2e%2e/token"]:
        assert service.request("GET", f"{trial}/files/{path}").status == 403, path
    for path in [f"{tmp_path}/outside", "empty/x", "x" * 5000]:
        assert service.request("GET", f"{trial}/files/{path}").status == 404, path


def test_exports_keep_numbers_and_defuse_formulas(service):
    choices = ["=1+1", 'a,"b"', "-2"]
    space = [parameter("c", "categorical", list=choices)]
    service.create(manifest(runner="external", parameters=space, initialTrials=[{"c": choice} for choice in choices]))
    for result in [{"metrics": {"loss": -0.5}}, {"metrics": {"loss": "-Inf"}}, {"failed": "no"}]:
        [trial] = service.post("experiments/demo/ask", {})["items"]
        service.post(f"trials/{trial['metadata']['name']}/tell", result)
    rows = csv.DictReader(io.StringIO(service.get("experiments/demo/export", format="csv")))
    assert [(row["param.c"], row["metric.loss"]) for row in rows] == [("'=1+1", "-0.5"), ('a,"b"', "-Inf"), ("-2", "")]
    rows = service.get("experiments/demo/export", format="json")
    assert [(row["param.c"], row["metric.loss"]) for row in rows] == [("=1+1", -0.5), ('a,"b"', "-Inf"), ("-2", None)]


def test_curves_are_thinned_and_importance_names_the_parameter_that_matters(service):
    space = [parameter(name, min=0, max=1) for name in "xy"]
    service.create(manifest(runner="external", parameters=space, maxTrialCount=40, parallelTrialCount=40))
    trials = service.post("experiments/demo/ask", {"count": 40})["items"]
    last = trials[-1]["metadata"]["name"]
    points = [{"metrics": {"loss": 99 if step == 777 else 2}, "step": step} for step in range(2000)]
    service.post(f"trials/{last}/metrics", {"points": points})
    assert len(service.get(f"trials/{last}/metrics")["points"]) == 2000
    thinned = [point["step"] for point in service.get(f"trials/{last}/metrics", maxPoints=50)["points"]]
    [curve] = [c for c in service.get("experiments/demo/curves", maxPoints=50)["curves"] if c["trial"] == last]
    for steps in [thinned, curve["steps"]]:
        assert len(steps) <= 60
        assert {0, 777, 1999} <= set(steps)
    for trial in trials:
        loss = trial["spec"]["parameterAssignments"][0]["value"]
        service.post(f"trials/{trial['metadata']['name']}/tell", {"metrics": {"loss": loss}})
    assert service.get("experiments/demo/importance")["importance"]["x"] > 0.8


def test_a_backup_is_a_sound_database_and_leaves_nothing_behind(service, tmp_path):
    service.create(manifest(runner="external"))
    before = sorted(service.data.iterdir())
    (tmp_path / "copy.db").write_bytes(service.request("GET", "/trimpot/v1/backup").body)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert any("demo" in line for line in copy.iterdump())
    assert sorted(service.data.iterdir()) == before
