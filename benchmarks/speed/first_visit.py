"""The first page that a new server shows to a new browser, against a bare Streamlit page."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import Row, made_up_stream, ratio
from benchmarks.speed.keys import bare_server
from cams_core import Store
from tests.made_streams import answer, truth_of
from tests.serving import SCREEN, Server, launch_chromium

REPEATS = 3
IDLE_SECONDS = 5  # between the server's start and the visit
# address → what the visitor came for
FIRST = {"": ".cams-item", "results": "h4"}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, stream = Path(name), made_up_stream(10_000, models=20)
        store, browser = Store(folder / "cams.db"), launch_chromium(playwright)
        answer(store.create("s", stream), truth_of(stream), 80)
        for idle, when in ((IDLE_SECONDS, f"{IDLE_SECONDS} s after the start"), (0, "at once")):
            bare = _visit(browser, lambda: bare_server(folder), "", "[data-testid=stText]", idle)
            for address, wanted in FIRST.items():
                seconds = _visit(browser, lambda: Server(store.path), address, wanted, idle)
                what = f"first visit to {(address or 'label').title()}, {when}, to a bare page"
                yield Row(what, ratio(seconds, bare), "≤ 1.5 ×" if idle else "")


def _visit(
    browser: Browser, start: Callable[[], Server], address: str, wanted: str, idle: float
) -> float:
    seconds = []
    for _ in range(REPEATS):
        with browser.new_context(viewport=SCREEN) as context:
            page = context.new_page()
            with start() as server:
                time.sleep(idle)
                started = time.perf_counter()
                page.goto(f"{server.url}/{address}", wait_until="commit")
                page.wait_for_function("wanted => document.querySelector(wanted)", arg=wanted)
                seconds.append(time.perf_counter() - started)
    return median(seconds)
