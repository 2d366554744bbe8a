import io

import pytest
from playwright.sync_api import expect

from cams_core import Cascade, InputError, read_stream
from cams_core.workflows.cascade import cost_cells, edit_costs, import_costs
from tests.made_streams import answer, truth_of
from tests.selection.cascade.made import graded

MARKUP = "<b>$x$ **small**"


def test_edits_keep_the_other_costs_and_a_bad_one_stores_nothing(store):
    session = store.create("s", read_stream(graded(50)))
    import_costs(session, "small 0,00002", io.BytesIO(b"model;cost\nsmall;9\nlarge;1.125"))
    edit_costs(session, {"medium": "0,03 €"})
    assert cost_cells(session) == {"small": "0.00002", "medium": "0.03", "large": "1.125"}
    with pytest.raises(InputError, match="'large'"):
        edit_costs(session, {"small": "1", "large": "dear"})
    edit_costs(session, {"medium": None})
    assert session.costs() == {"small": 0.00002, "large": 1.125}


@pytest.mark.slow
def test_costs_are_given_and_a_cascade_is_picked_on_the_page(store, server, page, tmp_path):
    stream = read_stream(graded(500).rename(columns=lambda name: name.replace("small", MARKUP)))
    session = store.create("s", stream, budget=60)
    answer(session, truth_of(stream))
    page.goto(f"{server.url}/results?session=s")
    page.get_by_role("tab", name="Cost").click()
    page.get_by_text("Paste or upload a list").click()
    page.get_by_label("A line for each model").fill(f"{MARKUP}\t0,03\nmedium\t1\nlarge\t10 €")
    page.get_by_role("button", name="Read costs").click()
    expect(page.get_by_role("heading", name="of the cost of large")).to_be_visible()
    assert session.costs() == {MARKUP: 0.03, "medium": 1, "large": 10}

    cheapest = page.locator(".scatterlayer .trace").nth(1).locator(".point").first
    cheapest.hover(force=True)
    cheapest.click(force=True)
    step = page.get_by_text("**small** and take its answer: 100% of items.")
    assert step.inner_text().replace("\u2060", "").startswith(f"1. Ask {MARKUP} and")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download cascade").click()
    download.value.save_as(tmp_path / "cascade.json")
    assert Cascade.load(tmp_path / "cascade.json").models == [MARKUP]
