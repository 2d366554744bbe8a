import os
import sys
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import settings
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.testclient import TestClient

from cams_core import Store
from cams_core.cli import main
from cams_core.server.access.guard import Guard
from cams_core.server.access.site import Site
from cams_core.server.api.app import make_api
from tests.serving import SCREEN, Server, launch_chromium

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

NO_BROWSER = "NO CHROMIUM FOUND: THE BROWSER TESTS WERE SKIPPED. Install chromium to run them."


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
    # The longest files go first, so that no process is left with one of them at the end.
    with_browser = {item.path for item in items if "browser" in item.fixturenames}
    items.sort(key=lambda item: item.path not in with_browser)


def pytest_terminal_summary(terminalreporter):
    if any(NO_BROWSER in str(each.longrepr) for each in terminalreporter.stats.get("skipped", [])):
        terminalreporter.write_line(NO_BROWSER, red=True, bold=True)


@pytest.fixture(autouse=True)
def store_path(tmp_path, monkeypatch):
    """Also the default store, so that no test can reach the user's own."""
    path = tmp_path / "cams.db"
    monkeypatch.setenv("CAMS_DB", str(path))
    return path


@pytest.fixture(autouse=True)
def main_module(monkeypatch):
    """Streamlit's AppTest leaves its script as `__main__`, which a spawned process would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def store(store_path):
    return Store(store_path)


@pytest.fixture
def cams():
    """Runs the command line in this process. An exception that escapes it fails the test."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def server(store_path):
    with Server(store_path) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop running, so it must not outlive the module that uses it.
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except PlaywrightError:
            if os.environ.get("CAMS_REQUIRE_BROWSER"):
                raise
            pytest.skip(NO_BROWSER)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Each call gives a page in a browser profile of its own."""
    with ExitStack() as contexts:

        def open_page(**options):
            context = contexts.enter_context(browser.new_context(viewport=SCREEN, **options))
            context.set_default_timeout(60_000)
            return context.new_page()

        yield open_page


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def client_for(store):
    """The guard and the routes in this process, as a visitor with that token and address."""
    api = make_api(store)

    def client(token=None, site=None, address="127.0.0.1"):
        guard = Middleware(Guard, store.database, site or Site(), lambda message: False)
        return TestClient(
            Starlette(routes=[Mount("/api", api)], middleware=[guard]),
            base_url="http://127.0.0.1:8501",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            client=(address, 40000),
            follow_redirects=False,
        )

    return client
