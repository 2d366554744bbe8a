import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cams_core import Cascade, InputError, Router, read_stream
from cams_core.errors import InputWarning
from tests.made_streams import answer, truth_of
from tests.selection.cascade.made import COSTS, graded


def stop(model, share):
    return {"stop": model, "share": share}


# Written out, so that it also holds the file's format still.
FILE = {
    "format": "cams-cascade",
    "version": 1,
    "models": [
        {"name": "small", "cost": 0.1, "share": 1},
        {"name": "medium", "cost": 1, "share": 0.5},
        {"name": "large", "cost": 10, "share": 0.2},
    ],
    "classes": ["cat", "dog", "owl"],
    "numbers": [],
    "categories": [],
    "text": False,
    "measure": "accuracy",
    "labels": 100,
    "expected": {
        "cost": 2.6,
        "accuracy": [0.9, 0.85, 0.95],
        "score": [0.9, 0.85, 0.95],
        "gap": [-0.005, -0.02, 0.01],
        "best_model": "large",
        "best_cost": 10,
    },
    "rule": {
        "ask": "small",
        "then": {
            "test": "confidence",
            "of": ["small"],
            "at_least": 0.7,
            "yes": stop("small", 0.5),
            "no": {
                "ask": "medium",
                "then": {
                    "test": "agree",
                    "of": ["small", "medium"],
                    "yes": stop("medium", 0.3),
                    "no": {"ask": "large", "then": stop("large", 0.2)},
                },
            },
        },
    },
    "mapping": {
        "columns": {},
        "class_map": {},
        "classes": [],
        "drop_unlisted": False,
        "encoding": None,
        "sheet": None,
        "table": [],
    },
    "hints": None,
}
CASCADE = Cascade.from_json(json.dumps(FILE))
FRAME = graded(200)
ROUTED = CASCADE.predict(FRAME)


def test_it_follows_its_rules_and_reads_as_them():
    for item, row in zip(FRAME.itertuples(), ROUTED.itertuples(), strict=True):
        calls = 1 if item.conf_small >= 0.7 else 2 if item.pred_small == item.pred_medium else 3
        assert row.called == list(COSTS)[:calls]
        assert row.cost == pytest.approx(sum(COSTS[model] for model in row.called))
        assert (row.id, row.model) == (item.id, row.called[-1])
        assert row.prediction == getattr(item, f"pred_{row.model}")
    assert str(CASCADE).splitlines()[0] == "A cascade of 3 models saves 74% of the cost of large."
    assert str(CASCADE).splitlines()[-5:] == [
        "1. Ask small.",
        "2. If the confidence of small is at least 0.7, stop with that answer: 50% of items.",
        "3. Otherwise, ask medium.",
        "4. If small and medium agree, stop with that answer: 30% of items.",
        "5. Otherwise, ask large and take its answer: 20% of items.",
    ]
    assert json.loads(CASCADE.to_json()) == FILE


def test_names_stay_text_in_a_notebook():
    shown = Cascade.from_json(json.dumps(FILE).replace("small", "<i>"))._repr_html_()
    assert "Ask &lt;i&gt;." in shown
    assert "<i>" not in shown


def test_it_reads_only_the_cells_that_it_pays_for():
    spoiled = FRAME.astype(object).assign(pred_other="?", label="?")
    for column in "pred_medium", "conf_medium", "pred_large":
        unpaid = [column[5:] not in called for called in ROUTED["called"]]
        spoiled.loc[unpaid, column] = "not a number, nor a class"
    assert_frame_equal(CASCADE.predict(spoiled), ROUTED)


def test_every_way_in_gives_the_same_answers(tmp_path):
    FRAME.to_csv(tmp_path / "items.csv", sep=";", decimal=",", index=False)
    chances = FRAME.drop(columns="conf_small")
    for name in "cat", "dog", "owl":
        chances[f"prob_small__{name}"] = FRAME["conf_small"].where(FRAME["pred_small"] == name, 0)
    for table in FRAME.to_dict("records"), read_stream(FRAME), tmp_path / "items.csv", chances:
        assert_frame_equal(CASCADE.predict(table), ROUTED)
    assert_frame_equal(CASCADE.predict(FRAME[7:8]), ROUTED[7:8].reset_index(drop=True))
    assert list(CASCADE.predict([])) == list(ROUTED)


def test_what_is_missing_or_new_is_said():
    with pytest.raises(InputError, match="lacks 'pred_large'"):
        CASCADE.predict(FRAME.drop(columns="pred_large"))
    with pytest.warns(InputWarning, match="No confidence came with the answers of 'small'"):
        CASCADE.predict(FRAME.drop(columns="conf_small"))
    with pytest.warns(InputWarning, match="'fox'"):
        assert "fox" in set(CASCADE.predict(FRAME.assign(pred_large="fox"))["prediction"])


def stand_ins(calls, broken=()):
    rows = FRAME.set_index("id")

    def model(name):
        def call(item):
            calls.append((name, item["id"]))
            if name in broken:
                raise RuntimeError("out of service")
            row = rows.loc[item["id"]]
            label = row[f"pred_{name}"]
            return label if name == "large" else {"label": label, "score": row[f"conf_{name}"]}

        return call

    return {name: model(name) for name in COSTS}


def test_run_calls_a_model_once_on_each_item_that_reaches_it():
    calls = []
    assert_frame_equal(CASCADE.run(FRAME[["id"]], stand_ins(calls)), ROUTED)
    paid = [(model, row.id) for row in ROUTED.itertuples() for model in row.called]
    assert sorted(calls) == sorted(paid)


@pytest.mark.parametrize("broken", [("small",), ("large",), ("small", "large"), tuple(COSTS)])
def test_an_item_passes_on_when_a_model_fails(broken):
    with pytest.warns(InputWarning, match="out of service"):
        ran = CASCADE.run(FRAME[["id"]].to_dict("records"), stand_ins([], broken))
    assert ran["prediction"].notna().mean() == (len(broken) < 3)
    assert not ran["model"].isin(broken).any()


def test_run_pays_for_nothing_if_a_model_is_lacking():
    calls = []
    with pytest.raises(InputError, match="calls 'large'"):
        CASCADE.run(
            FRAME, {name: call for name, call in stand_ins(calls).items() if name != "large"}
        )
    assert not calls


def changed(old, new):
    assert old in json.dumps(FILE)
    return json.dumps(FILE).replace(old, new, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(FILE)[:-9], "not a cascade"),
        (changed("cams-cascade", "cams-router"), "not a cascade"),
        (changed('"version": 1', '"version": 2'), "version 2"),
        (changed('"cost": 0.1', '"cost": -1'), "`models.0.cost`"),
        (changed('"cost": 0.1', '"cost": "0.1"'), "`models.0.cost`"),
        (changed('"name": "medium"', '"name": "Small"'), "`models`"),
        (changed("0.7", "NaN"), "`rule.then.at_least`"),
        (changed('"of": ["small"]', '"of": ["large"]'), "`rule`"),
        (changed('"stop": "small"', '"stop": "medium"'), "`rule`"),
        (changed('"ask": "large"', '"ask": "huge"'), "`rule`"),
        (changed('"confidence"', '"likely"'), "`hints`"),
        (changed('"labels"', '"lables"'), "`labels`"),
        (changed('"columns": {}', '"columns": 1'), "mapping"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Cascade.from_json(text)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.slow
def test_from_costs_to_a_routed_file_on_the_command_line(cams, store, tmp_path, suffix):
    stream = read_stream(graded(400))
    answer(store.create("s", stream, budget=30), truth_of(stream))
    saved, out = tmp_path / "cascade.json", tmp_path / f"out.{suffix}"
    assert "needs the models' costs" in cams("cascade", "s", saved).stderr
    cams("costs", "s", "small=0,1", "medium=$1")
    assert "no model 'lrage'" in cams("costs", "s", "small=5", "lrage=10").stderr
    assert json.loads(cams("costs", "s", "large=10", "--json").stdout) == COSTS
    assert "--max-cost" in cams("cascade", "s", saved, "--max-cost", "0.01").stderr
    assert "1. Ask" in cams("cascade", "s", saved, "--max-cost", "3", "--frontier").stdout
    FRAME.to_csv(tmp_path / "items.csv", index=False)
    assert "The mean cost is" in cams("route", saved, tmp_path / "items.csv", "--out", out).stdout
    routed, written = Cascade.load(saved).predict(FRAME), getattr(pd, f"read_{suffix}")(out)
    assert list(written["prediction"]) == list(routed["prediction"])
    called = written["called"].str.split(", ") if suffix == "csv" else written["called"].map(list)
    assert list(called) == list(routed["called"])


@pytest.mark.parametrize("kind", [Router, Cascade])
@pytest.mark.slow
def test_the_users_own_layout_needs_no_options_again(kind, cams, store, tmp_path):
    def own(frame):
        frame = frame.replace({"pred_small": {"cat": "K", "dog": "H", "owl": "E"}})
        return frame.rename(columns={name: header for header, name in columns.items()})

    columns = {"Ticket": "id", "Cheap": "pred_small", "Dear": "pred_large", "Truth": "label"}
    class_map = {"small:K": "cat", "small:H": "dog", "small:E": "owl"}
    stream = read_stream(own(graded(400)), columns=columns, class_map=class_map)
    session = store.create("s", stream, budget=40)
    answer(session, truth_of(stream))
    session.set_costs(COSTS)
    kind.fit(session.evidence() if kind is Router else session).save(tmp_path / "fitted.json")
    fitted = kind.load(tmp_path / "fitted.json")
    standard = fitted.predict(FRAME)
    assert_frame_equal(fitted.predict(own(FRAME)), standard)
    own(FRAME).to_csv(tmp_path / "own.csv", index=False)
    cams("route", tmp_path / "fitted.json", tmp_path / "own.csv", "--out", tmp_path / "out.parquet")
    assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet").iloc[:, :3], standard.iloc[:, :3])


@pytest.mark.parametrize("dtype", ["int32", "float64", "category", "Int64", "str"])
def test_classify_keeps_the_index_and_the_type_of_the_classes(dtype):
    text, numbers = json.dumps(FILE), {"cat": 0, "dog": 1, "owl": 2}
    for name, number in numbers.items():
        text = text.replace(f'"{name}"', f'"{number}"')
    frame = FRAME.drop(columns="label").set_axis(np.arange(200)[::-1] // 2)
    for model in COSTS:
        frame[f"pred_{model}"] = frame[f"pred_{model}"].map(numbers).astype(dtype)
    wanted = ROUTED["prediction"].map(numbers).astype(dtype).set_axis(frame.index)
    pd.testing.assert_series_equal(Cascade.from_json(text).classify(frame), wanted)
