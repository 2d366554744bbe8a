"""The labeling page in a real Chromium."""

import itertools

import pandas as pd
import pytest
from playwright.sync_api import expect

from cams_core import Store, read_stream
from tests.made_streams import make_frame, make_stream
from tests.serving import SCREEN, Server, next_item

_names = (f"s{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("label") / "cams.db")
    with Server(store.path) as server:
        yield store, server


@pytest.fixture
def start(app, page):
    """Makes a session and opens it in the page."""

    def open_session(stream, strategy="cams", **options):
        store, server = app
        session = store.create(next(_names), stream, strategy, **options)
        page.goto(f"{server.url}/?session={session.name}")
        next_item(page)
        return session

    return open_session


def press(page, key):
    shown = next_item(page)
    page.keyboard.press(key)
    return next_item(page, after=shown)


def labels(session):
    return session.answers()["label"].tolist()


def test_the_first_start_shows_the_demo_whole_and_loads_nothing_from_outside(app, page):
    store, server = app
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(f"{server.url}/?session=digits")
    press(page, "7")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    expect(page.get_by_text("59 of 60 labels left")).to_be_visible()
    for part in [*page.locator(".js-plotly-plot").all(), page.locator(".cams-item img")]:
        place = part.bounding_box()
        assert place["y"] + place["height"] <= SCREEN["height"]
    assert labels(store.open("digits")) == ["7"]
    assert not [url for url in addresses if not url.startswith((server.url, "blob:", "data:"))]
    expect(page.get_by_text("Deploy")).to_have_count(0)


def test_keys_answer_skip_and_undo_to_the_end(start, page):
    session = start(make_stream(), budget=3)
    press(page, "Numpad2")
    accepted = session.ask().prediction
    press(page, "Enter")
    press(page, "ArrowRight")
    mistaken = next_item(page)
    page.get_by_role("button", name="c0").click()
    expect(page.get_by_text("The budget is spent")).to_be_visible()
    assert press(page, "ArrowLeft") == mistaken
    press(page, "3")
    assert (labels(session), session.status().skipped) == (["c1", accepted, "c2"], 1)
    page.get_by_role("button", name="Label this many more").click()
    expect(page.get_by_text("3 of 23 labels", exact=True)).to_be_visible()
    expect(page.get_by_text("Your label, please")).to_be_visible()


def test_a_double_press_or_a_held_key_labels_one_item(start, page):
    session = start(make_stream())
    shown = next_item(page)
    # The second press comes the moment that the next item is in the page.
    page.evaluate("""() => {
        const press = () => document.body.dispatchEvent(
            new KeyboardEvent("keydown", { key: "1", bubbles: true }));
        const watch = new MutationObserver(() => { watch.disconnect(); press(); });
        const view = document.querySelector(".cams-labeling");
        watch.observe(view, { attributeFilter: ["data-round"] });
        press(); press();
    }""")
    shown = next_item(page, after=shown)
    page.keyboard.down("2")
    next_item(page, after=shown)
    for _ in range(5):
        page.keyboard.down("2")
    page.keyboard.up("2")
    press(page, "3")
    assert labels(session) == ["c0", "c1", "c2"]


def test_a_refresh_a_second_tab_and_a_kill_resume_at_the_same_query(app, start, page, new_page):
    session = start(make_stream())
    shown = press(page, "1")
    page.reload()
    assert next_item(page) == shown
    stale = new_page()
    stale.goto(page.url)
    assert next_item(stale) == shown
    shown = press(page, "2")
    assert press(stale, "3") == shown
    expect(stale.get_by_text("already answered")).to_be_visible()
    page.reload()
    next_item(page)
    app[1].kill()
    page.keyboard.press("3")
    app[1].start()
    page.wait_for_function(
        "!document.querySelector('.cams-labeling').parentElement.camsLabelingTab.pending"
    )
    assert next_item(page) == shown
    press(page, "1")
    assert labels(session) == ["c0", "c1", "c0"]


def test_a_class_of_two_digits_is_typed_whole(start, page):
    session = start(read_stream(make_frame(600, classes=50).replace("^c", "", regex=True)))
    page.keyboard.type("42")
    press(page, "Enter")
    press(page, "4")
    assert labels(session) == ["42", "4"]


def test_many_classes_are_found_by_typing_and_a_class_can_be_added(start, page):
    session = start(make_stream(600, classes=77))
    assert page.locator(".cams-answers button").count() <= 3
    page.keyboard.type("c76")
    press(page, "Enter")
    page.keyboard.type("nonsense")
    page.keyboard.press("Enter")
    expect(page.get_by_role("option", selected=True, name="as a new class")).to_be_visible()
    press(page, "Enter")
    assert labels(session) == ["c76", "nonsense"]


def test_blind_hides_the_prediction_and_enter_does_nothing(start, page):
    session = start(make_stream())
    page.get_by_label("Blind").check()
    expect(page.locator(".cams-prediction, .cams-predicted, .cams-vote")).to_have_count(0)
    page.keyboard.press("Enter")
    other = next(name for name in session.classes if name != session.ask().prediction)
    press(page, str(session.classes.index(other) + 1))
    assert labels(session) == [other]


def test_step_and_play_stream_items_and_stop_at_a_query(start, page):
    frame = make_frame(20, accuracies=(1, 1))
    frame.loc[[0, 6], "pred_m1"] = "odd"
    session = start(read_stream(frame), "qbc", seed=1)
    page.get_by_role("button", name="Pause").click()
    assert press(page, "1") == "2"
    page.get_by_role("button", name="Step").click()
    assert next_item(page, after="2") == "3"
    assert session.status().rounds == 3
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_text("Your label, please")).to_be_visible()
    assert session.status().rounds == session.ask().round == 7


def test_autoplay_answers_from_the_label_column(start, page):
    stream = make_stream()
    session = start(stream, budget=3)
    page.get_by_label("Autoplay").check()
    expect(page.get_by_text("The budget is spent")).to_be_visible()
    truth = stream.to_frame().set_index("id")["label"]
    assert labels(session) == truth[session.answers()["item_id"]].tolist()


def test_a_bandit_asks_right_or_wrong(start, page):
    session = start(make_stream(), "exp3")
    right = session.ask().prediction
    expect(page.get_by_text("Was this right?")).to_be_visible()
    press(page, "y")
    press(page, "n")
    assert session.answers()["label"].fillna("wrong").tolist() == [right, "wrong"]


@pytest.mark.filterwarnings("ignore:The models")
def test_users_text_is_shown_as_typed(start, page):
    text, model = "From $5 to $9, **not bold**, :smile: <b>x</b> ![x](a.png)", "<i>a</i> $b$ &lt;"
    start(read_stream(pd.DataFrame({"text": [text], f"pred_{model}": "*star*", "pred_b": "$x$"})))
    expect(page.locator(".cams-text")).to_have_text(text)
    expect(page.locator(".cams-answers .cams-label")).to_have_text(["$x$", "*star*"])
    expect(page.locator(".cams-voter .cams-name", has_text="<i>")).to_have_text(model)
    expect(page.locator(".legendtext", has_text="<i>")).to_have_text(model)


def test_sessions_are_renamed_and_deleted_with_a_confirmation(app, page):
    store, server = app
    store.create("**first** -> $x$", make_stream())
    page.goto(f"{server.url}/sessions")
    expect(page.get_by_text("**first**")).to_be_visible()
    page.get_by_role("button", name="Rename").first.click()
    page.get_by_label("New name").fill("second")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("button", name="Delete").first.click()
    expect(page.get_by_text("This cannot be undone")).to_be_visible()
    assert "second" in store.names()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("second", exact=True)).to_have_count(0)
    assert "second" not in store.names()
