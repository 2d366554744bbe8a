"""Team, History and Sessions in a real Chromium: what is saved, kept, and opened."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from cams_core import Store
from cams_core.server.access.people import add_user
from cams_core.workflows.team import team_of
from tests.made_streams import make_stream
from tests.menus import open_page
from tests.server.teams import disputed
from tests.serving import Server, next_item, settled

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("pages") / "cams.db")
    token = add_user(store.database, "maria", "owner")
    with Server(store.path) as server:
        yield store, server, token
        assert "Traceback" not in server.output()


@pytest.fixture
def visit(app, page):
    _, server, token = app
    page.context.request.get(f"{server.url}/?token={token}")
    return lambda address: page.goto(f"{server.url}/{address}")


def click(page, name):
    settled(page).get_by_role("button", name=name, exact=True).first.click()


def go_to(page, title):
    if title == "Label":
        settled(page).get_by_test_id("stTopNavLink").filter(has_text=title).click()
    else:
        open_page(settled(page), "Sessions" if title == "All sessions" else "This session", title)


def test_label_opens_at_its_own_address_too(app, visit, page):
    for name in ("wanted", "made after it"):
        app[0].create(name, make_stream(20))
    visit("label?session=wanted")
    next_item(page)
    assert page.url == f"{app[1].url}/?session=wanted"
    expect(page.get_by_text("Page not found")).to_have_count(0)


def test_each_save_is_stored_and_drafts_and_links_outlive_other_buttons(app, visit, page, new_page):
    store = app[0]
    session = disputed(store, "older", conflicts=2)
    store.create("newest", make_stream(20))
    visit("team?session=older")
    guidelines = page.get_by_label("Guidelines")
    for times, text in enumerate(["One.", "One.\nTwo."], 1):
        guidelines.fill(text)
        page.get_by_role("slider").press("ArrowRight")
        expect(page.get_by_text("not stored yet")).to_be_visible()
        click(page, "Save")
        expect(page.get_by_text("Saved.").last).to_be_visible()
        expect(page.get_by_text("not stored yet")).to_have_count(0)
        team = team_of(session)
        assert (team.guidelines, team.second_share) == (text, times / 100)

    guidelines.fill("A draft.")
    page.get_by_label("Name", exact=True).fill("cy")
    click(page, "Make a link")
    expect(page.get_by_text("Made a link for cy.")).to_be_visible()
    link = page.get_by_test_id("stCode").inner_text().strip()
    page.get_by_label("Name", exact=True).fill("half a na")
    page.get_by_role("button", name="ben: c").first.click()
    expect(page.get_by_text("Round 1 is now")).to_be_visible()
    expect(page.get_by_label("Name", exact=True)).to_have_value("half a na")
    click(page, "Undo")
    expect(page.get_by_role("button", name="ben: c")).to_have_count(2)
    assert len(team_of(session).conflicts) == 2
    go_to(page, "All sessions")
    expect(page.get_by_text("Stored in")).to_be_visible()
    go_to(page, "Team")
    expect(guidelines).to_have_value("A draft.")
    expect(page.get_by_test_id("stCode")).to_have_text(link)

    cy = new_page()
    cy.goto(link)
    next_item(cy)
    assert cy.url.endswith("session=older")
    click(page, "Release the query of cy")
    expect(page.get_by_text("is free for anyone")).to_be_visible()
    assert not team_of(session).holders

    page.get_by_text(re.compile("Works on .older")).click()
    page.get_by_role("button", name="Remove older").click()
    click(page, "Set the sessions")
    expect(cy.get_by_text("You have no session")).to_be_visible()
    expect(cy.locator(".cams-labeling")).to_have_count(0)
    assert store.open("newest").status().rounds == 0


def test_a_tab_follows_its_session_through_a_rename_and_never_swaps_it(app, visit, page):
    store = app[0]
    session = store.create("**first** -> $x$", make_stream(20))
    visit("")
    next_item(page)
    store.create("later", make_stream(20))
    go_to(page, "All sessions")
    expect(page.get_by_text("**first**")).to_be_visible()
    assert not team_of(session).holders
    page.get_by_role("button", name="Rename").nth(1).click()
    page.get_by_label("New name").fill("second")
    click(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    go_to(page, "Label")
    expect(page).to_have_url(re.compile("session=second"))

    store.rename("second", "third")
    go_to(page, "History")
    expect(page.get_by_text("“second” is now named “third”.")).to_be_visible()
    go_to(page, "All sessions")
    page.get_by_role("button", name="Delete").nth(1).click()
    expect(page.get_by_text("This cannot be undone")).to_be_visible()
    assert "third" in store.names()
    click(page, "Delete for good")
    expect(page.get_by_text("Deleted “third”.")).to_be_visible()
    go_to(page, "Label")
    expect(page.get_by_text("There is no session named “third”")).to_be_visible()
    assert store.open("later").status().rounds == 0


def test_the_first_user_command_is_for_this_store_and_this_port(store, server, page, cams):
    store.create("my reviews", make_stream(20))
    page.goto(f"{server.url}/team?session=my+reviews")
    for command in page.get_by_test_id("stCode").inner_text().strip().splitlines():
        words = shlex.split(command)
        assert words[words.index("--db") + 1] == str(store.path)
        said = cams(*words[1:]).output
    page.goto(re.search(r"Link: +(\S+)", said)[1])
    next_item(page)
    assert page.url == f"{server.url}/?session=my+reviews"
