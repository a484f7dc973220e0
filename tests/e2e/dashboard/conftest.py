import pytest
from browsing import Dashboard, launch
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visitor(browser, service):
    """A browser that has not signed in. Any console error, or request to another host, fails the test."""
    tab = Dashboard(browser, service)
    yield tab
    tab.context.close()
    assert not tab.problems


@pytest.fixture
def ui(visitor):
    return visitor.sign_in()
