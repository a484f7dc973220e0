"""The dashboard in a real browser."""

import copy
import re
import shutil

import pytest
from playwright.sync_api import expect

from harness import PATIENCE, ROOT, require, wait_until

AXE = ROOT / "web/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=PATIENCE * 1000)

in_both_browsers = pytest.mark.parametrize("engine", ["chromium", "firefox"])

# Null until the chart has put ink on its canvas.
READ_CHART = """(element) => {
    const canvas = element.querySelector("canvas");
    const option = element.chart?.getOption();
    if (!option || !canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))
        return null;
    const series = Object.fromEntries(option.series.map((one) => [one.name, one.data]));
    const axes = option.parallelAxis ?? [...option.xAxis, ...option.yAxis];
    return JSON.parse(JSON.stringify({ series, axes: axes.map(({ type }) => type) }));
}"""
COORDINATES = "chart.getModel().getComponent('parallel').coordinateSystem"


def launch(playwright, engine="chromium"):
    """A browser's context. Tests share it, since a new one costs seconds and each service is an origin of its own.

    Playwright turns off background networking. It drives an ordinary Firefox through WebDriver BiDi.
    """
    if engine == "firefox":
        path = shutil.which("firefox-esr") or require("firefox")
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
    else:
        arguments = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=arguments)
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE * 1000)
    context.new_page()  # keeps the window open between tests
    return context


class Dashboard:
    """One tab. It notes console errors and requests to other hosts in `problems`."""

    def __init__(self, context, service):
        self.service = service
        self.context = context
        self.problems = []
        self._expected = []
        self._open_page()

    def another_window(self):
        """It shares cookies, connections and problems with this one."""
        other = copy.copy(self)
        other._open_page()
        return other

    def close(self):
        for page in self.context.pages[1:]:
            page.close()
        self.context.clear_cookies()

    def _open_page(self):
        self.page = self.context.new_page()
        self.page.on("console", self._note_console)
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("request", self._note_request)

    def _note_console(self, message):
        refusal = message.text.startswith("Failed to load") and any(text in message.text for text in self._expected)
        if message.type in ("error", "warning") and not refusal and "willReadFrequently" not in message.text:
            self.problems.append(f"{message.text} at {message.location['url']}")

    def _note_request(self, request):
        if not request.url.startswith(f"{self.service.url}/"):
            self.problems.append(f"a request to {request.url}")

    def expect_refusals(self, *causes):
        """Chromium itself logs each failed request. A test that provokes one names its status or error."""
        self._expected += map(str, causes)

    def sign_in(self, token=None):
        self.page.goto(f"{self.service.url}/#token={token or self.service.token}")
        expect(self.button("Sign out")).to_be_visible()
        return self

    def visit(self, path=""):
        self.page.goto(f"{self.service.url}/#/{path}")

    def show(self, rest="", name="demo"):
        """Goes to an experiment's page."""
        self.visit(f"experiments/default/{name}{rest}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    @property
    def state(self):
        return self.page.locator(".page-head .badge")

    @property
    def rows(self):
        return self.page.locator("tbody tr")

    @property
    def toast(self):
        return self.page.locator(".toast")

    def retype(self, label, text):
        self.field(label).clear()
        self.field(label).press_sequentially(text)

    def confirm(self, action):
        """Submits the open dialog, and waits for it to close."""
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_role("button", name=action, exact=True).click()
        expect(dialog).to_have_count(0)

    def download(self, link):
        with self.page.expect_download() as started:
            self.link(link).click()
        return started.value.path().read_text()

    def copied(self, button):
        self.context.grant_permissions(["clipboard-read"])
        self.button(button).click()
        return self.page.evaluate("navigator.clipboard.readText()")

    def chart(self, title, position=0):
        return self.card(title).locator(".chart").nth(position)

    def plot(self, title, position=0, until=bool):
        """{series: {name: data}, axes: [type]} of a card's chart, once it is drawn and `until` holds of its series."""
        chart = self.chart(title, position)

        def drawn():
            chart.scroll_into_view_if_needed()
            found = chart.evaluate(READ_CHART)
            return found if found and until(found["series"]) else None

        return wait_until(drawn, lambda: f"{title} to be drawn: {chart.evaluate(READ_CHART)} {self.problems}")

    def point_at(self, title, point, position=0):
        """Moves the pointer to these coordinates of a chart, and returns its tip."""
        chart = self.chart(title, position)
        x, y = chart.evaluate("(element, point) => element.chart.convertToPixel({seriesIndex: 0}, point)", point)
        chart.hover(position={"x": x, "y": y})
        return chart.locator(".tip")

    def parallel_labels(self, axis):
        """The texts at the ticks of an axis of the parallel coordinates, from its foot up."""
        script = f"({{chart}}) => {COORDINATES}.getAxis('dim{axis}').getViewLabels().map((one) => one.formattedLabel)"
        return self.chart("Parallel coordinates").evaluate(script)

    def brush(self, axis, start, end):
        """Drags between two values along an axis of the parallel coordinates."""
        self.plot("Parallel coordinates")
        chart = self.chart("Parallel coordinates")
        script = f"({{chart}}, value) => {COORDINATES}.dataToPoint(value, 'dim{axis}')"
        (x, y), (to_x, to_y) = (chart.evaluate(script, value) for value in (start, end))
        chart.hover(position={"x": x, "y": y})
        box = chart.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + to_x, box["y"] + to_y, steps=4)
        self.page.mouse.up()

    def settle(self):
        expect(self.page.locator("h1")).to_be_visible()
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def accessibility_faults(self):
        """What axe-core finds serious or critical."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text() + ";0")
        violations = self.page.evaluate("async () => (await axe.run({resultTypes: ['violations']})).violations")
        return [
            f"{violation['id']} at {self.page.url}: {node['html']} {node['failureSummary']}"
            for violation in violations
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]


def containing(text):
    return re.compile(re.escape(text))
