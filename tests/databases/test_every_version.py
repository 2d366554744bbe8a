"""A store written by any schema version opens whole, and can be worked on."""

import json
import shutil
from typing import get_args

import pytest

from cams_core import Store
from cams_core.access.people import SignInError, identify
from cams_core.store.journal import Kind
from cams_core.store.migrations import VERSION
from cams_core.team import team_of
from tests.databases.write import FOLDER, PICTURE, facts
from tests.streams import answer, make_frame, truth_of


def copy_of(version, tmp_path):
    return Store(shutil.copy(FOLDER / f"v{version}.db", tmp_path))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_it_opens_whole(version, tmp_path):
    store = copy_of(version, tmp_path)
    written = json.loads((FOLDER / f"v{version}.json").read_text())
    assert {name: facts(store.open(name)) for name in store.names()} == written["sessions"]
    assert identify(store.database, written["tokens"]["ana"], local=True).name == "ana"
    with pytest.raises(SignInError):
        identify(store.database, written["tokens"]["ben"], local=True)
    team, live = store.open("team"), store.open("live")
    assert team_of(team).guidelines and team_of(team).agreement
    assert live.media(live.item(1)["image"]) == PICTURE

    live.add(make_frame(50)[40:])
    for session in (team, live):
        assert answer(session, truth_of(session.stream()), annotator="ana")
        assert len(session.weights()) == session.status().rounds
        assert session.estimate().covers > 0 and len(session.leaderboard()) == 3


def test_the_newest_holds_every_kind_of_event(tmp_path):
    state = copy_of(VERSION, tmp_path).open("team").state
    with state.reading():
        assert {event.kind for event in state.log.events} == set(get_args(Kind))
