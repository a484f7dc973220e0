"""Signing in, the read-only token, and losing the service."""

import re

from browsing import containing
from playwright.sync_api import expect
from studies import study

from workers import evaluate, external


def test_the_printed_link_signs_in_and_leaves_no_token_behind(visitor, service):
    visitor.page.goto(re.search(r"http\S+#token=\S+", service.log)[0])
    expect(visitor.page.get_by_text("No experiments yet")).to_be_visible()
    (cookie,) = visitor.context.cookies()
    assert cookie["httpOnly"] and cookie["sameSite"] == "Strict"
    readable = visitor.page.evaluate("JSON.stringify([location.href, document.cookie, localStorage, sessionStorage])")
    assert service.token not in readable + cookie["value"]
    visitor.page.reload()
    expect(visitor.link("New experiment")).to_be_visible()


def test_the_printed_link_can_be_pasted_and_can_lead_to_a_page(visitor, service):
    service.create(external())
    link = re.search(r"http\S+#token=\S+", service.log)[0]
    visitor.expect_refusals(401)
    visitor.visit()
    visitor.field("Token").fill(link)
    visitor.button("Sign in").click()
    visitor.button("Sign out").click()
    expect(visitor.field("Token")).to_be_visible()
    visitor.page.goto(f"{link}&next=/experiments/default/demo")
    expect(visitor.page.locator("h1")).to_have_text("demo")


def test_a_shared_address_survives_signing_in_and_out(visitor, service):
    service.create(external())
    visitor.expect_refusals(401)
    visitor.show("/manifest")
    visitor.field("Token").fill("wrong")
    visitor.page.keyboard.press("Enter")
    expect(visitor.field("Token")).to_have_accessible_description(containing("not one of the service's tokens"))
    assert not visitor.accessibility_faults()
    visitor.field("Token").fill(f" {service.token} ")
    visitor.button("Sign in").click()
    expect(visitor.card("Manifest")).to_contain_text("runner: external")
    visitor.button("Sign out").click()
    expect(visitor.field("Token")).to_be_visible()
    assert not visitor.context.cookies()


def test_the_read_only_token_sees_results_and_no_actions(visitor, service):
    first = study(service, 3)[0]
    visitor.sign_in((service.data / "read-only-token").read_text().strip())
    expect(visitor.page.get_by_text("Read-only")).to_be_visible()
    actions = visitor.page.locator(".page-head :is(button, .button)")
    for path in ("", "experiments/default/demo", f"experiments/default/demo/trials/{first['name']}", "templates"):
        visitor.visit(path)
        expect(visitor.page).to_have_title(containing(path.split("/")[-1] or "Experiments"))
        expect(actions).to_have_count(0)


def test_it_says_when_the_service_is_gone_and_catches_up(ui, service):
    service.create(external())
    evaluate(service, 2)
    ui.show("/trials")
    expect(ui.rows).to_have_count(2)
    ui.expect_refusals("net::ERR_")
    service.kill()
    expect(ui.page.get_by_text("Disconnected")).to_be_visible()
    expect(ui.rows).to_have_count(2)
    service.start()
    evaluate(service, 3)
    expect(ui.rows).to_have_count(5)
    expect(ui.page.get_by_text("Disconnected")).to_have_count(0)


def test_a_hidden_tab_asks_nothing_and_catches_up(ui, service):
    def set_hidden(hidden):
        ui.page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    def let_a_visible_window_poll():
        for _ in range(4):
            other.page.wait_for_event("requestfinished")

    asked = []
    service.create(external())
    other = ui.another_window()
    for window in (other, ui):
        window.show("/trials")
        window.settle()
    set_hidden(True)
    let_a_visible_window_poll()
    ui.page.on("request", lambda request: asked.append(request.url))
    evaluate(service, 2)
    expect(other.rows).to_have_count(2)
    let_a_visible_window_poll()
    assert not asked
    set_hidden(False)
    expect(ui.rows).to_have_count(2)
