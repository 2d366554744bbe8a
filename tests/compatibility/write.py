"""Writes what a release stores and offers, and what every later version must read it as.

Run `python -m tests.compatibility.write FOLDER` with the release's own code. A folder that is
committed never changes.
"""

import base64
import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from click.testing import CliRunner

from cams_core import Router, Store, read_stream
from cams_core.cli import main
from cams_core.server.api.app import make_api
from tests.compatibility import surface
from tests.made_streams import answer, make_frame, truth_of
from tests.serving import ROOT

PICTURE = b"\x89PNG and so on"


def facts(session):
    """What is stored, as opposed to worked out: no later version may read it otherwise."""
    rounds = ["item_id", "model", "prediction", "query_probability", "queried", "label"]
    tables = {
        "rounds": session.rounds()[rounds],
        "answers": session.answers()[["round", "label", "annotator", "known", "corrected"]],
        "items": session.stream().to_frame(),
    }
    counts = ("strategy", "items", "rounds", "budget", "labels_used", "open_queries", "skipped")
    return {
        **{name: json.loads(table.to_json(orient="values")) for name, table in tables.items()},
        "status": [asdict(session.status())[count] for count in counts],
        "classes": session.classes,
    }


def rich_frame(items, seed=0):
    """With a column of every kind that a router reads."""
    frame = make_frame(items, (0.8, 0.7, 0.6), silent=0.1, seed=seed)
    shops = [("north", "south")[row % 2] for row in range(items)]
    frame["pred_m2"] = frame["pred_m2"].where([shop == "north" for shop in shops], frame["label"])
    return frame.assign(size=range(items), shop=shops, policy_first="m0", conf_m0=0.75)


def write_team_session(store):
    stream = read_stream(rich_frame(40))
    session, truth = store.create("team", stream, "cams", 8, shuffle=True), truth_of(stream)
    session.set_team(guidelines="Skip what you cannot read.", second_share=0.5)
    session.tell(first := session.ask("ana"), "a new class")
    session.skip(session.ask("ana"))
    session.tell(session.ask("ana"), "c0")
    session.tell(session.undo("ana"), correct=False)
    session.add_known_labels({session.ask("ana").item_id: "c1"})  # withdraws that query
    answer(session, truth, 2, "ana")
    answer(session, truth, annotator="ben")
    session.correct(first.round, "c2", "maria")
    session.set_budget(16)  # starts a further pass
    answer(session, truth, 2, "ben")
    session.ask("ana")


def write_live_session(store):
    frame = make_frame(40).assign(image=None)
    header = read_stream(frame[:0], ["c0", "c1", "c2"], live=True)
    session = store.create("live", header, "cams-plus", 2, live=True, rate=200)
    frame.loc[0, "image"] = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
    session.add(frame[:20])
    answer(session, truth_of(session.stream()), 2)
    session.add(frame[20:])


def write_router(store, folder):
    stream = read_stream(rich_frame(300))
    session = store.create("plus", stream, budget=40)
    answer(session, truth_of(stream), 30)
    Router.fit(session.evidence()).save(folder / "router.json")
    rich_frame(60, seed=1).drop(columns="label").to_csv(folder / "new_items.csv", index=False)
    routed = Router.load(folder / "router.json").predict(folder / "new_items.csv")
    return json.loads(routed.to_json(orient="columns"))


def write(folder):
    folder.mkdir()
    store = Store(folder / "store.db")

    def cams(*words):
        result = CliRunner().invoke(main, [*words, "--db", str(store.path)], catch_exceptions=False)
        return result.stdout

    write_team_session(store)
    write_live_session(store)
    routed = write_router(store, folder)
    users = [json.loads(cams("users", "add", name, "--json")) for name in ("ana", "ben")]
    cams("users", "revoke", "ben")
    plan = ["--strategies", "cams,random", "--budgets", "5,20", "--repeats", "2", "--workers", "1"]
    cams("compare", "--session", "plus", *plan)
    expected = {
        "tokens": {"ana": users[0]["token"], "ben": users[1]["token"]},
        "sessions": {name: facts(store.open(name)) for name in store.names()},
        "routed": routed,
        "comparison": json.loads(cams("compare", "--open", "1", "--json")),
        "status": json.loads(cams("status", "plus", "--json")),
        "flags": surface.flags(),
        "routes": surface.routes(make_api(store)),
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    for page in ("python.md", "models.md"):
        shutil.copy(ROOT / "docs" / page, folder / f"{page}.txt")
    (folder / "store.db.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
