"""Writes the sample store of the current schema version, and what it must read as ever after.

Run `python -m tests.databases.write` once after adding a migration. The older files never change.
"""

import base64
import json
from dataclasses import asdict
from pathlib import Path

from cams_core import Store, read_stream
from cams_core.access.people import add_user, revoke_user
from cams_core.store.migrations import VERSION
from tests.streams import answer, make_frame, truth_of

FOLDER = Path(__file__).parent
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


def write_team_session(store):
    frame = make_frame(40, silent=0.1).assign(size=range(40), shop="north", policy_first="m0")
    stream = read_stream(frame.assign(conf_m0=0.75))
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


if __name__ == "__main__":
    path = FOLDER / f"v{VERSION}.db"
    if path.exists():
        raise SystemExit(f"{path} exists already, and must stay as its version wrote it.")
    store = Store(path)
    write_team_session(store)
    write_live_session(store)
    tokens = {name: add_user(store.database, name, "annotator") for name in ("ana", "ben")}
    revoke_user(store.database, "ben")
    sessions = {name: facts(store.open(name)) for name in store.names()}
    path.with_suffix(".json").write_text(
        json.dumps({"tokens": tokens, "sessions": sessions}) + "\n"
    )
    Path(f"{path}.lock").unlink(missing_ok=True)
