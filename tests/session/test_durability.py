"""Backups, a store that fails, many processes at once, and processes that are killed."""

import threading

import pytest

from benchmarks import crashes, team
from cams_core import Store
from tests.made_streams import answer, make_stream, truth_of


@pytest.fixture
def session(store):
    return store.create("s", make_stream(2000), "hedge", 2000)


def test_a_backup_taken_during_labeling_opens_whole(session, store, cams, tmp_path):
    truth, stop = truth_of(session.stream()), threading.Event()

    def label():
        while not stop.is_set():
            answer(session, truth, 1)

    with store.database.held_open():  # so that the last labels are only in SQLite's log
        answer(session, truth, 5)
        (thread := threading.Thread(target=label)).start()
        before = session.status().labels_used
        result = cams("backup", tmp_path / "copy.db")
        stop.set()
        thread.join()
    assert result.exit_code == 0
    assert [file.name for file in tmp_path.glob("*copy*")] == ["copy.db"]
    copy = Store(tmp_path / "copy.db").open("s")
    assert len(copy.answers()) >= before
    assert copy.answers().equals(session.answers()[: len(copy.answers())])
    assert answer(copy, truth, 1)


def test_a_backup_overwrites_nothing_unasked(session, store, cams, tmp_path):
    (other := tmp_path / "notes.txt").write_text("mine")
    for words, cause in [
        ([other], "exists already"),
        ([store.path, "--force"], "the store itself"),
        ([tmp_path / "no" / "copy.db"], "No copy was made"),
        (["--db", tmp_path / "typo.db"], "There is no store"),
    ]:
        result = cams("backup", *words)
        assert (result.exit_code, cause in result.stderr) == (1, True)
    assert other.read_text() == "mine"
    assert cams("backup", other, "--force").exit_code == cams("backup").exit_code == 0
    assert [Store(copy).names() for copy in (other, *tmp_path.glob("cams-*.db"))] == [["s"]] * 2


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def test_a_damaged_store_does_not_replace_a_good_backup(session, store, cams, tmp_path):
    cams("backup", copy := tmp_path / "copy.db")
    good = copy.read_bytes()
    overwrite(store.path, len(good) - 3 * 4096, b"\xff" * 4096)
    assert "damaged" in cams("backup", copy, "--force").stderr
    assert copy.read_bytes() == good


# Permissions do not stop root, but SQLite opens a file with this write version read-only.
@pytest.mark.parametrize(
    ("offset", "content", "cause"), [(18, b"\x03", "read-only"), (0, b"\0" * 100, "damaged")]
)
def test_a_store_that_fails_says_so_and_counts_no_label(
    session, store, client_for, offset, content, cause
):
    client = client_for()
    label = {**client.get("/api/sessions/s/query").json(), "label": "c0"}
    header = store.path.read_bytes()[:100]
    overwrite(store.path, offset, content)
    reply = client.post("/api/sessions/s/labels", json=label)
    assert reply.status_code == 503
    assert "Nothing was saved" in reply.json()["detail"] and cause in reply.json()["detail"]
    overwrite(store.path, 0, header)
    assert client.get("/api/sessions/s").json()["labels_used"] == 0
    assert client.post("/api/sessions/s/labels", json=label).json()["labels_used"] == 1


@pytest.mark.slow
def test_annotator_processes_and_a_feeder_lose_and_double_nothing(store_path):
    figures = team.run(store_path, annotators=5, budget=50)
    assert [figures[name] for name in team.FAULTS] == [0] * len(team.FAULTS)
    assert figures["labels used"] == 50


@pytest.mark.slow
def test_a_killed_process_loses_nothing_that_it_acknowledged(store_path):
    counts = crashes.run(store_path, kills=5)
    assert [counts[name] for name in crashes.FAULTS] == [0] * len(crashes.FAULTS)
    assert counts["labels acknowledged"] > 0
