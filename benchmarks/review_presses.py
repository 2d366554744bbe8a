"""Presses per item in the review grid, counted in a real browser on the demos.

    python -m benchmarks.review_presses [--target 0.98]

The demo's `label` column stands in for the person. The first 100 labels are given one at a time,
and the rest on the Review page, until the target is proved. A press is a key or a click. The Label
page takes one press per item on these demos, since each class has a digit.
"""

import tempfile
from collections import Counter
from pathlib import Path

import click
from playwright.sync_api import Page, sync_playwright

from cams_core import Store, read_demo
from cams_core.workflows.demos import demos
from cams_core.workflows.labeling.keys import class_keys
from tests.made_streams import answer, truth_of
from tests.serving import SCREEN, Server, launch_chromium, next_item

_CELLS = "cells => cells.map(cell => [cell.dataset.id, cell.parentNode.ariaLabel])"
_READING_MS = 700


def review(page: Page, truth: dict[str, str], keys: dict[str, str]) -> Counter[str]:
    """Clicks a wrong item unless it is selected already, and presses its class's digit."""
    counts, shown, grid = Counter[str](), next_item(page), page.locator(".cams-grid")
    while grid.get_attribute("data-stage") == "page":
        cells = page.locator(".cams-cell")
        for place, (item_id, suggestion) in enumerate(cells.evaluate_all(_CELLS)):
            counts["items"] += 1
            if suggestion == truth[item_id]:
                continue
            if cells.nth(place).get_attribute("aria-selected") != "true":
                cells.nth(place).click()
                counts["clicks"] += 1
            page.keyboard.press(keys[truth[item_id]])
            counts.update(["fixes", "keys"])
        while grid.get_attribute("data-round") == shown:
            page.wait_for_timeout(_READING_MS)
            page.keyboard.press("Enter")
            counts["keys"] += 1
            if "Not saved yet" not in page.get_by_role("status").inner_text():
                next_item(page, after=shown)
        shown = next_item(page)
    return counts


@click.command()
@click.option("--target", default=0.98)
def main(target: float) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        store = Store(Path(folder, "cams.db"))
        page = launch_chromium(playwright).new_page(viewport=SCREEN)
        for demo in demos():
            stream = read_demo(demo.name)
            session, truth = store.create(demo.name, stream, budget=100), truth_of(stream)
            answer(session, truth)
            session.set_target(target)
            with Server(store.path) as server:
                page.goto(f"{server.url}/review?session={demo.name}")
                counts = review(page, truth, class_keys(session.classes))
            items = counts.pop("items")
            shares = ", ".join(f"{each / items:.2f} {name}" for name, each in counts.items())
            click.echo(f"{demo.name}: {items:,} items; per item, {shares}")


if __name__ == "__main__":
    main()
