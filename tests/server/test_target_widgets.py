import pytest
from playwright.sync_api import expect

from cams_core import read_stream
from tests.made_reviews import made_table
from tests.serving import next_item


@pytest.mark.slow
def test_an_owner_sets_a_target_labels_for_it_and_removes_it(store, server, page):
    table, truth = made_table()
    session = store.create("s", read_stream(table), budget=20)
    while query := session.ask():
        session.tell(query, truth[query.item_id])

    page.goto(f"{server.url}/results?session=s")
    page.get_by_role("tab", name="Target").click()
    field = page.get_by_label("Labels right, in %")
    field.fill("96.5")
    field.press("Enter")
    expect(page.get_by_role("columnheader", name="96.5%")).to_be_visible()
    assert session.guarantee() is None
    page.get_by_role("button", name="Set the target").click()
    expect(page.get_by_text("proved of the 96.5% target")).to_be_visible()
    assert session.guarantee().target == 0.965

    page.goto(f"{server.url}/?session=s")
    first = next_item(page)
    page.keyboard.press("1")
    next_item(page, first)
    expect(page.get_by_text("21 labels given")).to_be_visible()

    page.goto(f"{server.url}/results?session=s")
    page.get_by_role("tab", name="Target").click()
    page.get_by_role("button", name="Remove the target").click()
    expect(page.get_by_role("button", name="Set the target")).to_be_visible()
    assert session.guarantee() is None
