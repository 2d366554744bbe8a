import json
import subprocess
import sys

import pytest

from cams_core import simulate
from tests.made_streams import answer, make_frame, make_stream, truth_of


@pytest.fixture
def file(tmp_path):
    make_frame().to_csv(tmp_path / "stream.csv", index=False)
    return tmp_path / "stream.csv"


def test_status_follows_a_session_made_with_new(cams, file, store):
    assert cams("new", "s", file, "--strategy", "cams", "--budget", 5).exit_code == 0
    answer(store.open("s"), truth_of(make_stream()))
    status = json.loads(cams("status", "s", "--json").stdout)
    assert (status["rounds"], status["labels_used"], status["budget"]) == (200, 5, 5)
    assert "5 of 5 labels" in cams("status").stdout


def test_simulate_prints_what_the_function_gives(cams, file):
    printed = json.loads(cams("simulate", file, "--budget", 9, "--seed", 3, "--json").stdout)
    result = simulate(make_stream(), budget=9, seed=3)
    assert (printed["loss"], printed["labels_used"]) == (result.loss, result.labels_used)


def test_db_wins_over_the_environment_before_or_after_the_command(cams, file, tmp_path, store):
    cams("new", "s", file, "--db", tmp_path / "other.db")
    assert cams("--db", tmp_path / "other.db", "status", "s").exit_code == 0
    assert store.names() == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["status", "nobody"], "nobody"), (["simulate", "missing.csv"], "missing.csv")],
)
def test_an_error_is_one_message_on_stderr(cams, words, cause):
    result = cams(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("word", "unwanted"),
    [("--help", {"pandas", "numpy"}), ("status", {"scipy", "fastapi"})],
)
def test_quick_commands_import_no_heavy_library(store, word, unwanted):
    store.create("s", make_stream())
    command = [sys.executable, "-X", "importtime", "-m", "cams_core.cli", word]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"streamlit", "dask", "plotly", *unwanted}
