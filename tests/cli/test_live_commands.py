"""The commands that change a running session."""

import json

import pytest

from tests.made_streams import answer, make_frame, make_stream, truth_of


@pytest.fixture
def session(cams, store, tmp_path):
    make_frame(60).to_csv(file := tmp_path / "stream.csv", index=False)
    flags = "--live", "--strategy", "cams", "--per-day", 20, "--cost", "m0=0,5"
    assert cams("new", "s", file, *flags).exit_code == 0
    return store.open("s")


def test_new_and_budget_set_the_allowance_and_the_costs(cams, session):
    status = json.loads(cams("status", "s", "--json").stdout)
    assert (status["budget"], status["per_day"], status["finished"]) == (20, 20, False)
    assert session.costs() == {"m0": 0.5}
    said = cams("budget", "s", "--per-day", 5, "--expire-hours", 0).stdout
    assert said == "s: 5 labels a day, and queries never expire\n"
    assert cams("budget", "s", 1, "--per-day", 7).exit_code == 1
    assert session.status().per_day == 5


def test_status_gives_the_recent_figures(cams, session):
    answer(session, truth_of(make_stream(60)))
    said = cams("status", "s", "--last", 30).stdout
    assert f"last 30 rounds: {session.estimate(30).loss:.1%}" in said and "m2: accuracy" in said


def test_models_truth_and_erase(cams, session, tmp_path):
    session.add([{"id": "a", "pred_m0": "c0"}])
    (file := tmp_path / "more.csv").write_text("id;pred_v2;outcome\ni0;c1;c2\ni1;c0;c2\n")
    assert cams("models", "add", "s", "V2", "--predictions", file).exit_code == 0
    assert cams("models", "retire", "s", "m0").exit_code == 0
    assert "took 2" in cams("truth", "s", file, "--labels-column", "outcome").stdout
    assert cams("erase", "s", "i1").exit_code == 0
    assert (session.item(2)["pred_V2"], session.item(2)["text"]) == ("c0", None)
    assert (session.retired_models, session.status().late_labels) == (["m0"], 2)
    assert "'nobody'" in cams("erase", "s", "nobody").stderr
