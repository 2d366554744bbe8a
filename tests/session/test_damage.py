"""A store that is cut short or read-only, and drafts that a killed process left."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from cams_core import Store
from cams_core.errors import StoreError
from cams_core.streams.write.files import replacing
from tests.made_streams import answer, make_stream, truth_of
from tests.serving import ROOT


@pytest.fixture
def labeled(store):
    stream = make_stream()
    session = store.create("s", stream, "cams")
    answer(session, truth_of(stream), 5)
    return session


@pytest.mark.parametrize("cut", [1, 20, 512, 700, 4095, 4096, 5000])
def test_a_store_that_was_cut_short_says_so_and_is_not_copied(labeled, store_path, cams, cut):
    store_path.write_bytes(store_path.read_bytes()[:-cut])
    copy = store_path.with_name("copy.db")
    for command in (["status", "s"], ["backup", copy], ["export", "s", copy.with_suffix(".csv")]):
        assert "is damaged" in cams(*command).stderr
    assert not copy.exists()
    with pytest.raises(StoreError, match="is damaged"):
        labeled.status()


def test_a_read_only_store_can_be_read_and_takes_labels_again_later(labeled, store_path, cams):
    store_path.chmod(0o444)
    assert json.loads(cams("status", "s", "--json").stdout)["labels_used"] == 5
    assert cams("export", "s", store_path.with_name("out.csv")).exit_code == 0
    assert cams("backup", store_path.with_name("copy.db")).exit_code == 0
    assert Store(store_path.with_name("copy.db")).open("s").status().labels_used == 5
    with pytest.raises(StoreError, match="read-only"):
        labeled.ask()
    assert not list(store_path.parent.glob("cams.db-*"))
    store_path.chmod(0o644)
    labeled.tell(labeled.ask(), "c0")
    assert labeled.status().labels_used == 6


def test_read_only_side_files_that_another_program_left_are_made_writable(labeled, store_path):
    shared_memory = store_path.with_name("cams.db-shm")
    with closing(sqlite3.connect(store_path)) as other:
        other.execute("SELECT * FROM sessions").fetchall()
        shared_memory.chmod(0o444)
        labeled.tell(labeled.ask(), "c0")
        assert shared_memory.stat().st_mode == store_path.stat().st_mode


def test_a_read_only_store_of_the_first_release_is_read_and_left_as_it_is(store_path, cams):
    shutil.copy(ROOT / "tests/compatibility/fcba6aa/store.db", store_path)
    store_path.chmod(0o444)
    before = store_path.read_bytes()
    store = Store(store_path)
    assert store.names() and all(store.open(name).status().rounds for name in store.names())
    assert store_path.read_bytes() == before


def test_commits_reach_the_disk_on_macos_too(store):
    with store.database.read() as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (1,)


def test_the_next_write_removes_a_killed_draft_but_not_a_running_one(tmp_path):
    killed = (
        "import os, sys; from cams_core.streams.write.files import replacing\n"
        "with replacing(sys.argv[1]): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path / "lost.csv"], cwd=ROOT, check=False)
    assert list(tmp_path.glob(".cams-*"))
    with replacing(tmp_path / "slow.csv") as slow:
        with replacing(tmp_path / "quick.csv") as quick:
            quick.write(b"quick")
        slow.write(b"slow")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "slow.csv": "slow",
        "quick.csv": "quick",
    }
