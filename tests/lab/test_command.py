import json

import pandas as pd
import pytest

from cams_core import read_stream, simulate
from tests.lab.running import played
from tests.serving import free_port
from tests.streams import make_frame, make_stream


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "=reviews.csv"
    make_frame().to_csv(path, index=False)
    return path


def test_it_compares_writes_files_and_reopens(cams, file, tmp_path):
    table, page = tmp_path / "runs.csv", tmp_path / "report.html"
    grid = ["--strategies", "cams,majority", "--budget", 5, "--budget", 30, "--repeats", 2]
    ran = cams("compare", file, *grid, "--workers", 1, "--json", "--out", table, "--out", page)
    summary = json.loads(ran.stdout)
    alone = [simulate(read_stream(file), "cams", 30, seed, shuffle=True).loss for seed in (0, 1)]
    assert summary["results"][1]["loss"] == pytest.approx(sum(alone) / 2)
    assert summary["recommendation"]["strategy"] == "cams"
    runs = pd.read_csv(table)
    assert runs.query("strategy == 'cams' and budget == 30")["loss"].tolist() == alone
    assert set(runs["stream"]) == {"'=reviews"}
    assert "Loss against labels" in page.read_text()

    assert json.loads(cams("compare", "--open", summary["id"], "--json").stdout) == summary
    assert "Use cams with a budget of" in cams("compare", "--open", summary["id"]).stdout
    assert "8 of 8 runs" in cams("compare", "--list").stdout
    cams("compare", "--delete", summary["id"])
    assert json.loads(cams("compare", "--list", "--json").stdout) == []


def test_one_repeat_gives_valid_json_with_no_interval(cams, store):
    played(store, make_stream(), strategies=["oracle"], budgets=[5], repeats=1)
    summary = json.loads(cams("compare", "--open", 1, "--json").stdout)
    assert (summary["results"][0]["loss_low"], summary["recommendation"]) == (None, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give one of FILES"),
        (["--demo", "nope"], "no demo 'nope'"),
        (["--session", "unlabeled"], "needs true labels"),
        (["--open", 10**30], "no comparison"),
        (["FILE", "--budgets", "ten"], "Budgets are whole numbers"),
        (["FILE", "--budgets", "1,000"], "Budgets are whole numbers"),
        (["FILE", "--out", "FILE"], "would be lost"),
        (["FILE", "--out", "report.doc"], "names no format"),
        (["FILE", "--scheduler", f"127.0.0.1:{free_port()}"], "No Dask scheduler answers"),
    ],
)
def test_a_mistake_gives_one_message_and_stores_nothing(cams, store, file, words, message):
    store.create("unlabeled", make_stream(20, truth=False), "cams")
    failed = cams("compare", *(file if word == "FILE" else word for word in words))
    assert failed.exit_code != 0
    assert message in failed.stderr
    assert "no comparisons" in cams("compare", "--list").stdout
