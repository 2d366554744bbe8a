"""What a release stored still opens whole, and what it offered is still there."""

import json
import shutil
from pathlib import Path

import pytest

from cams_core import Router, Store
from cams_core.server.access.people import SignInError, identify
from cams_core.server.api.app import make_api
from cams_core.workflows.team import team_of
from tests.compatibility import surface
from tests.compatibility.write import PICTURE, facts
from tests.examples import run_examples
from tests.made_streams import answer, make_frame, truth_of

RELEASES = [found.parent for found in Path(__file__).parent.glob("*/expected.json")]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def store(release, store_path):
    return Store(shutil.copy(release / "store.db", store_path))


def assert_contains(now, then, place=""):
    """A later version may add fields, and must keep the old ones."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_contains(now[key], value, f"{place}.{key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_contains(*pair, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), place


def test_the_sessions_open_whole(store, expected):
    assert {name: facts(store.open(name)) for name in store.names()} == expected["sessions"]
    team, live = store.open("team"), store.open("live")
    assert team_of(team).guidelines and team_of(team).agreement
    assert live.media(live.item(1)["image"]) == PICTURE


def test_the_sessions_can_be_worked_on(store):
    store.open("live").add(make_frame(50)[40:])
    for session in map(store.open, store.names()):
        assert answer(session, truth_of(session.stream()), annotator="ana")
        assert len(session.weights()) == session.status().rounds
        assert session.estimate().covers > 0 and len(session.leaderboard()) == 3


def test_tokens_work_or_stay_revoked(store, expected):
    assert identify(store.database, expected["tokens"]["ana"], local=True).name == "ana"
    with pytest.raises(SignInError):
        identify(store.database, expected["tokens"]["ben"], local=True)


def test_the_commands_print_the_same_json(store, expected, cams):
    assert_contains(json.loads(cams("status", "plus", "--json").stdout), expected["status"])
    comparison = json.loads(cams("compare", "--open", 1, "--json").stdout)
    assert_contains(comparison, expected["comparison"])


def test_the_router_file_routes_alike(release, expected):
    routed = Router.load(release / "router.json").predict(release / "new_items.csv")
    assert_contains(json.loads(routed.to_json(orient="columns")), expected["routed"])


@pytest.mark.parametrize("page", ["python.md.txt", "models.md.txt"])
def test_the_documented_examples_print_the_same(release, page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # A stream with one model was refused and is now allowed, which breaks no working program.
    run_examples(release / page, capsys, leaving_out=["only one model"])


def test_every_flag_takes_what_it_took(expected):
    today = surface.flags()
    for command, flags in expected["flags"].items():
        for spelling, then in flags.items():
            now = today[command][spelling]
            assert now["takes_value"] == then["takes_value"], (command, spelling)
            assert now["repeats"] >= then["repeats"], (command, spelling)
            assert not now["choices"] or set(now["choices"]) >= set(then["choices"])
        for spelling, now in today[command].items():
            assert not now["required"] or flags[spelling]["required"], (command, spelling)


def test_every_route_takes_and_gives_what_it_did(store, expected):
    today = surface.routes(make_api(store))
    for route, then in expected["routes"].items():
        now = today[route]
        assert set(now["takes"]) >= set(then["takes"]), route
        assert set(now["needs"]) <= set(then["needs"]), route
        assert set(now["gives"]) >= set(then["gives"]), route
