"""The table of trials, and one trial's pages."""

import csv
import subprocess

import yaml
from playwright.sync_api import expect
from studies import report, study

from harness import assignments, manifest, parameter
from workers import ask, external, name_of


def test_the_table_sorts_filters_and_exports(ui, service):
    results = study(service, 12)
    names = ui.rows.get_by_role("link")
    by_loss = sorted(results, key=lambda result: result["loss"])
    ui.show("/trials")
    ui.button("loss").click()
    expect(names).to_have_text([result["name"] for result in by_loss])
    ui.button("loss").click()
    expect(names).to_have_text([result["name"] for result in reversed(by_loss)])
    ui.field("Filter trials").fill("layers >= 4 SGD")
    matching = [r["name"] for r in reversed(by_loss) if int(r["layers"]) >= 4 and r["optimizer"] == "sgd"]
    expect(names).to_have_text(matching)
    expect(ui.card("Trials")).to_contain_text(f"{len(matching)} of 12 trials")

    names.first.click()
    expect(ui.page.locator("h1")).to_have_text(matching[0])
    ui.page.go_back()
    expect(names).to_have_text(matching)
    exported = csv.DictReader(ui.download("Download CSV").splitlines())
    assert [float(row["metric.loss"]) for row in exported] == [result["loss"] for result in results]


def test_a_long_table_holds_only_the_rows_in_view(ui, service):
    service.create(external(maxTrialCount=300, parallelTrialCount=300))
    trials = []
    while len(trials) < 300:
        trials += ask(service, 100)
    ui.show("/trials")
    expect(ui.link(name_of(trials[-1]))).to_be_visible()
    assert ui.rows.count() < 40
    ui.page.locator(".virtual").focus()
    ui.page.keyboard.press("End")
    ui.page.locator(".virtual").scroll_into_view_if_needed()
    expect(ui.link(name_of(trials[0]))).to_be_in_viewport()
    assert ui.rows.count() < 40


def test_picked_trials_are_compared(ui, service):
    service.create(external())
    trials = ask(service, 3)
    for position, trial in enumerate(trials):
        report(service, trial, [9, position])
    ui.show("/trials")
    ui.field("Pick trial 0").check()
    ui.field("Pick trial 2").check()
    ui.button("Compare 2").click()
    expect(ui.card("Side by side").locator("strong")).to_have_text("0")
    assert list(ui.plot("Curves")["series"]) == [name_of(trials[0]), name_of(trials[2])]


def test_the_best_trials_command_and_manifest_can_be_copied(ui, service):
    words = parameter("words", "categorical", list=["it's $HOME; `x`"])
    template = {
        "command": ["sh", "-c", 'echo "loss=$X $1"', "-", "${trialParameters.words}"],
        "env": [{"name": "X", "value": "${trialParameters.x}"}],
    }
    finished = service.run(manifest(parameters=[parameter("x", min=0, max=1), words], trialTemplate=template))
    best = service.get(f"trials/{finished['status']['currentOptimalTrial']['bestTrialName']}")
    ui.show()
    printed = subprocess.check_output(["sh", "-c", ui.copied("Copy command")], text=True)
    assert printed == f"loss={assignments(best)['x']} it's $HOME; `x`\n"
    assert yaml.safe_load(ui.copied("Copy manifest")) == best["spec"]["runSpec"]


def test_a_log_is_followed_across_a_restart_and_files_are_downloaded(ui, service, gate):
    before = r"mkdir $TRIMPOT_TRIAL_DIR/out; echo 7 > $TRIMPOT_TRIAL_DIR/out/'é #1?.txt'; printf '\033[32m1%%\r50%%\n';"
    service.create(manifest(script=before + gate.script + "seq 3000; echo loss=1", maxTrialCount=1))
    (name,) = gate.wait(1)
    ui.show(f"/trials/{name}/log")
    log = ui.card("Log").locator("pre")
    expect(log).to_have_text("50%")
    ui.expect_refusals("net::ERR_", 503)
    service.restart()
    gate.open()
    expect(log).to_contain_text("3000\nloss=1")
    assert log.evaluate("box => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2")
    assert "\n1\n2\n" in ui.download("Download")
    ui.link("Files").click()
    assert ui.download("out/é #1?.txt") == "7\n"
    ui.link("Job").click()
    expect(ui.card("Rendered job")).to_contain_text(f"name: {name}")


def test_each_replica_has_its_log(ui, service):
    def replicas(script):
        container = {"name": "pytorch", "command": ["sh", "-c", script]}
        return {"replicas": 1, "template": {"spec": {"containers": [container]}}}

    done = "$TRIMPOT_TRIAL_DIR/done"
    specs = {
        "Master": replicas(f"until [ -e {done} ]; do sleep 0.02; done; echo loss=${{trialParameters.x}}"),
        "Worker": replicas(f"echo from the worker; touch {done}"),
    }
    job = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "spec": {"pytorchReplicaSpecs": specs}}
    service.run(manifest(trialTemplate={"trialSpec": job}, maxTrialCount=1))
    ui.show(f"/trials/{name_of(service.trials()[0])}/log")
    expect(ui.card("Log")).to_contain_text("loss=")
    ui.field("Replica").select_option("worker-0")
    expect(ui.card("Log").locator("pre")).to_have_text("from the worker")


def test_a_failure_is_explained_first_and_each_attempt_is_kept(ui, service):
    script = "echo >> $TRIMPOT_TRIAL_DIR/tries; echo no torch, try $(wc -l < $TRIMPOT_TRIAL_DIR/tries); exit 3"
    template = {"command": ["sh", "-c", script], "backoffLimit": 1}
    service.run(manifest(trialTemplate=template, maxFailedTrialCount=1))
    ui.show()
    reason = ui.page.locator(".page-head + *")
    expect(reason).to_contain_text("maxFailedTrialCount is 1")
    expect(reason).to_contain_text("no torch, try 2")
    assert not ui.accessibility_faults()
    reason.get_by_role("link").click()
    expect(ui.card("Attempts").locator("td:nth-child(5)")).to_have_text(["3", "3"])
    ui.link("Attempt 1").click()
    expect(ui.card("Log").locator("pre")).to_have_text("no torch, try 1")
