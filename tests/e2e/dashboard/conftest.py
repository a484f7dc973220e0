import functools

import pytest
from browsing import Dashboard, launch
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browsers():
    """Gives a browser by its name, and starts each once."""
    with sync_playwright() as playwright:
        yield functools.cache(functools.partial(launch, playwright))


@pytest.fixture
def engine():
    """`in_both_browsers` overrides it."""
    return "chromium"


@pytest.fixture
def visitor(browsers, engine, service):
    """A browser that has not signed in. Any console error, or request to another host, fails the test."""
    tab = Dashboard(browsers(engine), service)
    yield tab
    tab.close()
    assert not tab.problems


@pytest.fixture
def ui(visitor):
    return visitor.sign_in()
