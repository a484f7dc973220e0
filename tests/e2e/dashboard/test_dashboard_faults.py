"""Actions under double-clicks, lost replies, many windows and a service that hangs."""

import contextlib
import signal
import subprocess

from browsing import containing, in_both_browsers
from playwright.sync_api import expect

from harness import assignments, manifest, parameter, state
from workers import ask, edit, evaluate, external, name_of


def drain(service):
    """The x of each trial that a larger budget brings."""
    edit(service, maxTrialCount=10, suspend=False)
    return [assignments(trial)["x"] for trial in ask(service, 5)]


@contextlib.contextmanager
def frozen(service):
    service.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


def test_the_copied_command_gives_the_trials_result(ui, service, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/seven").write_text("7")
    script = 'test -d "$TRIMPOT_TRIAL_DIR" && echo "loss=$1$$(cat seven) $TRIMPOT_PARAMETERS"'
    template = {"command": ["sh", "-c", script, "-", "$(N)"], "env": [{"name": "N", "value": "1"}]}
    template["workingDir"] = str(tmp_path / "code")
    service.run(manifest(trialTemplate=template, maxTrialCount=1))
    ui.show()
    printed = subprocess.run(["sh", "-c", ui.copied("Copy command")], text=True, capture_output=True).stdout
    assert printed.startswith("loss=17 {") and printed == service.get(f"trials/{name_of(service.trials()[0])}/log")


@in_both_browsers
def test_a_double_click_acts_once(ui, service):
    service.create(external())
    (trial,) = evaluate(service, 1)
    ui.show()
    ui.button("Suspend").dblclick(delay=150)
    expect(ui.button("Resume")).to_be_enabled()
    assert service.experiment()["spec"]["suspend"]
    ui.show(f"/trials/{name_of(trial)}")
    ui.button("Run again").dblclick(delay=150)
    expect(ui.toast).to_contain_text("once the experiment is resumed")
    expect(ui.button("Run again")).to_be_enabled()
    assert drain(service).count(assignments(trial)["x"]) == 1


def test_a_point_is_queued_once_after_a_lost_reply_and_beside_a_colleagues(ui, service):
    def lose_reply(route):
        if route.request.method == "GET" or lost:
            return route.fallback()
        edit(service, initialTrials=[{"x": "0.75"}])
        lost.append(route.fetch(headers={**route.request.all_headers(), "origin": service.url}).status)
        route.abort()

    lost = []
    service.create(external(suspend=True))
    ui.expect_refusals("net::ERR_")
    ui.show()
    ui.page.route("**/experiments/demo{,/queue}", lose_reply)
    ui.button("Queue a point").click()
    ui.field("x").fill("0.25")
    ui.button("Queue").click()
    expect(ui.page.get_by_role("alert")).to_be_visible()
    ui.confirm("Queue")
    assert lost == [200]
    points = drain(service)
    assert points.count("0.25") == points.count("0.75") == 1


def test_creating_again_after_a_lost_reply_finds_the_experiment(ui, service):
    def lose_reply(route):
        route.fetch(headers={**route.request.all_headers(), "origin": service.url})
        route.abort()

    ui.expect_refusals("net::ERR_", 409, 422)
    ui.visit("new")
    ui.field("Runner").select_option("external")
    ui.page.route("**/namespaces/default/experiments", lose_reply, times=1)
    ui.button("Create experiment").click()
    expect(ui.toast).to_contain_text("may or may not")
    ui.button("Create experiment").click()
    expect(ui.page.locator("h1")).to_have_text("my-experiment")


def test_messages_promise_nothing_and_waiting_points_can_be_removed(ui, service):
    service.create(external(maxTrialCount=1))
    (trial,) = evaluate(service, 1)
    ui.show()
    ui.button("Budget").click()
    ui.field("Trials at a time").fill("2")
    ui.confirm("Save")
    expect(ui.toast).to_contain_text("No more trials will start")
    for value in ("0.25", "0.75"):
        ui.button("Queue a point").click()
        ui.field("x").fill(value)
        ui.confirm("Queue")
        expect(ui.toast).to_contain_text("once spec.maxTrialCount is raised")
    waiting = ui.card("Waiting points").get_by_role("listitem")
    expect(waiting).to_contain_text(["x=0.25", "x=0.75"])
    assert not ui.accessibility_faults()
    ui.button("Remove waiting point 1").dblclick(delay=150)
    expect(waiting).to_have_count(1)
    ui.show(f"/trials/{name_of(trial)}")
    ui.page.reload()  # clears the toast
    ui.button("Run again").click()
    expect(ui.toast).to_contain_text("once spec.maxTrialCount is raised")
    points = drain(service)
    assert points[0] == "0.75" and "0.25" not in points


def test_a_trial_that_outlives_its_kill_is_not_called_killed(ui, service, gate):
    service.create(manifest(script=f"trap '' TERM; {gate.script}", maxTrialCount=1))
    (name,) = gate.wait(1)
    ui.show(f"/trials/{name}")
    ui.button("Kill").click()
    ui.confirm("Kill")
    expect(ui.toast).to_contain_text("has not ended yet")
    expect(ui.page.locator(".notice")).to_contain_text("Stopping")
    gate.open()
    expect(ui.state).to_have_text("Killed")


@in_both_browsers
def test_many_windows_follow_logs_and_leave_together(ui, service, gate):
    script = f"echo $TRIMPOT_TRIAL started; {gate.script} echo loss=1"
    service.create(manifest(script=script, maxTrialCount=3, parallelTrialCount=3))
    names = gate.wait(3)
    windows = [ui, ui.another_window(), ui.another_window()]
    for window, name in zip(windows, names):
        window.show(f"/trials/{name}/log")
        expect(window.card("Log")).to_contain_text(f"{name} started")
    ui.page.bring_to_front()
    ui.button("Kill").click()
    ui.confirm("Kill")
    expect(ui.state).to_have_text("Killed")
    ui.expect_refusals(401)
    ui.button("Sign out").click()
    windows[1].page.bring_to_front()
    expect(windows[1].field("Token")).to_be_visible()


def test_signing_out_ends_another_windows_data(ui, service):
    other = ui.another_window()
    other.visit()
    other.settle()
    ui.expect_refusals(401)
    ui.button("Sign out").click()
    expect(other.field("Token")).to_be_visible()


def test_a_frozen_service_is_noticed_and_a_cancelled_kill_never_fires(ui, service, gate):
    service.create(gate.manifest(parameters=[parameter(name, min=0, max=1) for name in "xabcdefghijklmnopqrstuvw"]))
    (name,) = gate.wait(1)
    ui.show(f"/trials/{name}")
    ui.button("Kill").click()
    with frozen(service):
        ui.page.get_by_role("dialog").get_by_role("button", name="Kill").click()
        ui.button("Cancel").click()
        ui.card("Attempts").scroll_into_view_if_needed()
        expect(ui.page.get_by_text("Disconnected")).to_be_in_viewport()
    expect(ui.page.get_by_text("Disconnected")).to_have_count(0)
    gate.open()
    service.wait()
    assert state(service.get(f"trials/{name}")) == "Succeeded"


def test_links_and_failed_downloads_are_owned_up_to(ui, service):
    service.run(manifest(script="cd $TRIMPOT_TRIAL_DIR; touch model; ln -s model last; echo loss=1", maxTrialCount=1))
    ui.show(f"/trials/{name_of(service.trials()[0])}/files")
    expect(ui.rows).to_contain_text(["model", containing("lastA symbolic link to model")])
    next(service.data.rglob("model")).unlink()
    ui.expect_refusals(404)
    ui.link("model").click()
    expect(ui.toast).to_contain_text("was not downloaded: the trial has no file")
