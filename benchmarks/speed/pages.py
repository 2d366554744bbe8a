"""Reopening a session and each page on it, at a million items against ten thousand."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.speed import Row, fastest, made_up_stream, ratio
from cams_core import Store
from tests.made_streams import answer, truth_of
from tests.serving import SCREEN, Server, launch_chromium

LABELS = 80  # of 100, by when most of the stream has been played
SIZES = {"large": 1_000_000, "small": 10_000}
# address → something that only shows once the page has done its work
PAGES = {
    "": ".cams-charts section:last-child .js-plotly-plot",
    "results": ".js-plotly-plot",
    "history": "[data-testid=stExpander]",
    "inspect": "[data-testid=stDataFrame]",
    "team": "textarea",
    "sessions": "[data-testid=stProgress]",
}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        paths = {size: Path(name) / f"{size}.db" for size in SIZES}
        for size, items in SIZES.items():
            warm, stream = made_up_stream(500), made_up_stream(items, models=20)
            answer(Store(paths[size]).create("warm", warm), truth_of(warm), 10)
            session, truth = Store(paths[size]).create("s", stream), stream.truth
            assert truth is not None
            while (query := session.ask()) and session.status().labels_used < LABELS:
                session.tell(query, stream.classes[truth[query.round - 1]])
        reopened = [fastest(partial(_reopen, path), 5) for path in paths.values()]
        yield Row("reopening and asking, 1,000,000 items to 10,000", ratio(*reopened), "≤ 2 ×")
        page = launch_chromium(playwright).new_page(viewport=SCREEN)
        seconds = {}
        for size, path in paths.items():
            with Server(path) as server:
                for address, last in PAGES.items():
                    _load(page, f"{server.url}/{address}?session=warm", last)  # pays for imports
                    seconds[size, address] = _load(page, f"{server.url}/{address}?session=s", last)
        for address in PAGES:
            measured = ratio(seconds["large", address], seconds["small", address])
            yield Row(f"… opening {(address or 'label').title()}", measured, "≤ 2 ×")


def _reopen(path: Path) -> None:
    Store(path).open("s").ask()


def _load(page: Page, url: str, last: str) -> float:
    started = time.perf_counter()
    page.goto(url)
    page.locator(last).first.wait_for(timeout=120_000)
    page.locator("[data-test-script-state=notRunning]").wait_for(timeout=120_000)
    return time.perf_counter() - started
