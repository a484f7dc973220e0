"""How soon a large experiment is usable in the dashboard, and how it responds while more trials arrive."""

import argparse
import contextlib
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from browsing import Dashboard, launch
from playwright.sync_api import sync_playwright
from studies import SPACE, loss_at, report

from harness import Sandbox, Service, assignments, parameter
from workers import ask, external, tell

USABLE_SECONDS = 2
RESPONSIVE_SECONDS = 0.2  # a "good" Interaction to Next Paint, in the Web Vitals
ARRIVALS_PER_SECOND = 20
STEPS = 20
LOADS = 5
CLICKS = 40

# Resolves with the time since navigation began, at the frame after the page shows all trials.
USABLE = """([selector, count]) => new Promise((resolve) => {
    const check = () => {
        const chart = document.querySelector(".chart canvas") && document.querySelector(".chart");
        const ready = chart?.ariaLabel && document.querySelector(selector)?.outerHTML.includes(count);
        requestAnimationFrame(ready ? () => resolve(performance.now() / 1000) : check);
    };
    check();
})"""
OBSERVE = """() => {
    window.delays = new Map();
    window.tasks = [0];
    new PerformanceObserver((list) => {
        for (const { interactionId: id, duration } of list.getEntries())
            if (id) delays.set(id, Math.max(duration, delays.get(id) ?? 0));
    }).observe({ type: "event", durationThreshold: 16 });
    new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration)))
        .observe({ type: "longtask" });
}"""
PAGES = {
    "Overview": ("", ".chart"),
    "Trials": ("/trials", "[aria-label=Trials] .note"),
    "Parameters": ("/parameters", "[aria-label=Slices] .note"),
}


def finish(service, trial):
    loss = loss_at(assignments(trial))
    report(service, trial, [loss + 1 / step for step in range(1, STEPS)])
    tell(service, trial, loss=loss)


def fill(service, count):
    space = [*SPACE, parameter("dropout", min=0, max=1), parameter("decay", min=0, max=1)]
    service.create(external(parameters=space, maxTrialCount=None, parallelTrialCount=100))
    with ThreadPoolExecutor(8) as pool:
        while count:
            trials = ask(service, min(100, count))
            count -= len(list(pool.map(lambda trial: finish(service, trial), trials)))


def arrive(service, enough):
    start, count = time.monotonic(), 0
    while not enough.wait(start + count / ARRIVALS_PER_SECOND - time.monotonic()):
        finish(service, ask(service)[0])
        count += 1


def service_seconds(service):
    return float(re.search(r"^process_cpu_seconds_total (.*)", service.get("/metrics"), re.M)[1])


def load(ui, path, selector, count):
    """Seconds until the page is usable, and the processor time of its main thread and the service till then."""
    ui.page.goto("about:blank")
    devtools = ui.context.new_cdp_session(ui.page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = service_seconds(ui.service)
    ui.show(path)
    usable = ui.page.evaluate(USABLE, [selector, f"{count:,} "])
    spent = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}
    return usable, spent["TaskDuration"] + service_seconds(ui.service) - before


def responses(ui, path):
    """The 95th percentile from a click to the next frame, and the longest task. Each click redraws or sorts all."""
    ui.page.goto("about:blank")
    ui.show(path)
    control = ui.button("loss") if path == "/trials" else ui.field("Log scale")
    control.hover()
    ui.page.locator(".chart canvas").first.wait_for()
    if path == "/trials":
        # With the rows out of view, the browser has nothing to present, and times the click up to some later frame.
        ui.page.locator("tbody tr").nth(10).scroll_into_view_if_needed()
    ui.page.evaluate(OBSERVE)
    for _ in range(CLICKS):
        control.click()
        ui.page.wait_for_timeout(300)
    delays = ui.page.evaluate("[...delays.values()]")
    delays += [16] * (CLICKS - len(delays))  # the browser does not report quicker ones
    return statistics.quantiles(delays, n=20)[-1] / 1000, ui.page.evaluate("Math.max(...tasks)") / 1000


def measure(ui, count):
    loads = {name: [load(ui, *page, count) for _ in range(LOADS)] for name, page in PAGES.items()}
    medians = {name: map(statistics.median, zip(*runs)) for name, runs in loads.items()}
    enough = Event()
    with ThreadPoolExecutor() as pool:
        arrivals = pool.submit(arrive, ui.service, enough)
        try:
            return {name: (*medians[name], *responses(ui, path)) for name, (path, _) in PAGES.items()}
        finally:
            enough.set()
            arrivals.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    count = parser.parse_args().trials
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        service = Service(stack.enter_context(contextlib.closing(Sandbox(folder)))).start()
        fill(service, count)
        ui = Dashboard(launch(stack.enter_context(sync_playwright())), service).sign_in()
        figures = measure(ui, count)
    print(f"{count:,} trials, then {ARRIVALS_PER_SECOND} more a second; load average {os.getloadavg()[0]:.1f}\n")
    print("| Page | Usable after | Processor time of a load | Click to next frame, 95th percentile | Longest task |")
    print("|---|---|---|---|---|")
    for name, (usable, work, response, task) in figures.items():
        print(f"| {name} | {usable:.2f} s | {work:.2f} s | {response * 1000:.0f} ms | {task * 1000:.0f} ms |")
    slow = [name for name, row in figures.items() if row[0] > USABLE_SECONDS or row[2] > RESPONSIVE_SECONDS]
    if slow or ui.problems:
        sys.exit(f"too slow: {slow}; console errors: {ui.problems}")


if __name__ == "__main__":
    main()
