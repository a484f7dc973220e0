"""What holds on every page: text stays text, and it suits both themes, narrow windows and keyboards."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from playwright.sync_api import expect
from studies import SPACE

from harness import manifest, parameter, state
from workers import evaluate, external, name_of

MARKUP = "<img src=x id=injected>"


def test_the_list_is_live_and_filtered(ui, service):
    service.create(external(name="alpha"))
    service.create({**external(), "metadata": {"name": "beta", "namespace": "team"}})
    evaluate(service, 2, loss=lambda _: 0.25, name="alpha")
    expect(ui.rows).to_contain_text(["beta", "alpha"])
    expect(ui.rows.last).to_contain_text("Waiting2 of 100.25")
    ui.field("Namespace").select_option("team")
    expect(ui.rows).to_contain_text(["beta"])
    expect(ui.rows).to_have_count(1)
    ui.field("Filter experiments").fill("alp")
    ui.link("Clear the filters").click()
    ui.link("alpha").click()
    expect(ui.page.locator(".page-head + *")).to_contain_text("waits for a worker")
    ui.expect_refusals(404)  # of what the page was fetching just then
    service.delete("experiments/alpha")
    expect(ui.page.get_by_text("There is no experiment alpha")).to_be_visible()


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
def test_every_page_is_accessible_and_fits_the_window(ui, service, theme, width):
    script = "echo loss=2; echo loss=${trialParameters.lr}; touch $TRIMPOT_TRIAL_DIR/model"
    service.run(manifest(script=script, parameters=SPACE))
    service.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jobs"}, "data": {"a": "b: c"}})
    demo = "experiments/default/demo"
    trial = f"{demo}/trials/{name_of(service.trials()[0])}"
    landmarks = {
        "": "Time left",
        demo: "Copy command",
        f"{demo}/trials?brush=param.lr~0~1": "Download CSV",
        f"{demo}/parameters": "Slices",
        f"{demo}/manifest": "With its defaults",
        f"{demo}/compare?picked=0,1": "Side by side",
        trial: "Exit code",
        f"{trial}/log": "loss=2",
        f"{trial}/files": "model",
        f"{trial}/job": "Rendered job",
        "new": "my-experiment-sample00",
        "new?as=yaml": "work unchanged",
        "templates": "default / jobs",
    }
    ui.page.emulate_media(color_scheme=theme)
    ui.page.set_viewport_size({"width": width, "height": 800})
    expect(ui.page.locator("html")).to_have_attribute("data-theme", theme)
    faults = []
    for path, text in landmarks.items():
        ui.visit(path)
        expect(ui.page.locator("main")).to_contain_text(text)
        ui.settle()
        faults += ui.accessibility_faults()
        assert ui.page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert not faults, "\n".join(faults)


def test_the_keyboard_reaches_a_trial_and_the_theme_is_remembered(ui, service):
    def activate(control):
        expect(control).to_be_visible()
        for _ in range(40):
            ui.page.keyboard.press("Tab")
            if control.evaluate("element => element === document.activeElement"):
                return ui.page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {control}")

    service.create(external())
    (trial,) = evaluate(service, 1)
    for name in ("demo", "Trials", name_of(trial)):
        activate(ui.link(name))
    expect(ui.page.locator("h1")).to_have_text(name_of(trial))
    activate(ui.button("Use the dark theme"))
    ui.page.reload()
    expect(ui.page.locator("html")).to_have_attribute("data-theme", "dark")


def test_markup_stays_text(ui, service):
    def shows_markup(where):
        expect(where).to_contain_text(MARKUP)
        assert not ui.page.locator("#injected").count()

    objective = {"type": "minimize", "objectiveMetricName": MARKUP}
    service.create(external(objective=objective, parameters=[parameter("c", "categorical", list=[MARKUP]), SPACE[0]]))
    (trial,) = service.post("experiments/demo/ask", {})["items"]
    service.post(f"trials/{name_of(trial)}/tell", {"metrics": {MARKUP: 1}})
    shows_markup(ui.rows)
    ui.show()
    shows_markup(ui.card("Best trial"))
    ui.plot("History")
    shows_markup(ui.point_at("History", [0, 1]))
    for rest, card in {"/trials": "Trials", "/manifest": "Manifest", "/compare?picked=0": "Side by side"}.items():
        ui.show(rest)
        shows_markup(ui.card(card))

    script = f"cd $TRIMPOT_TRIAL_DIR; echo '{MARKUP}' | tee '{MARKUP}.html'; exit 1"
    service.run(manifest("noisy", script, maxFailedTrialCount=1))
    ui.show(name="noisy")
    shows_markup(ui.page.get_by_role("alert"))
    name = name_of(service.trials("noisy")[0])
    for tab, card in {"": "Attempts", "/log": "Log", "/job": "Command", "/files": "Files"}.items():
        ui.show(f"/trials/{name}{tab}", name="noisy")
        shows_markup(ui.card(card))
    # Even when its address is opened directly, a file is saved and not shown.
    file = ui.link(f"{MARKUP}.html")
    file.evaluate("link => link.removeAttribute('download')")
    assert ui.download(f"{MARKUP}.html") == f"{MARKUP}\n"
    shows_markup(file)


def test_opening_it_during_heavy_writes_fails_no_write(ui, service):
    def work():
        told = 0
        while not enough.is_set() and told < 3000:
            (trial,) = evaluate(service, 1)  # it asserts that each write succeeds
            told += state(trial) == "Succeeded"
        return told

    enough = Event()
    service.create(external(maxTrialCount=None))
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work) for _ in range(3)]
        try:
            for tab, card in {"": "History", "/parameters": "Slices", "/trials": "Parallel coordinates"}.items():
                ui.show(tab)
                ui.page.reload()
                ui.plot(card)
        finally:
            enough.set()
    told = sum(worker.result() for worker in workers)
    assert service.experiment()["status"]["trialsSucceeded"] == told
    expect(ui.card("Trials")).to_contain_text(f"{told:,} trials")
