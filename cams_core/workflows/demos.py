"""The streams that come with the app."""

import json
from dataclasses import dataclass
from pathlib import Path

from cams_core.errors import InputError
from cams_core.paths import APP_FOLDER
from cams_core.session.catalog import Store
from cams_core.session.store import sessions
from cams_core.streams.read import read_stream
from cams_core.streams.stream import Stream


@dataclass(frozen=True)
class Demo:
    name: str
    file: str
    title: str
    description: str
    strategy: str
    budget: int
    costs: tuple[tuple[str, float], ...] = ()  # by model, as an example for the cascade

    @property
    def path(self) -> Path:
        return APP_FOLDER / "data" / self.file

    def stream(self) -> Stream:
        return read_stream(self.path)


def demos() -> list[Demo]:
    listed = json.loads((APP_FOLDER / "data" / "demos.json").read_text(encoding="utf-8"))
    return [Demo(**entry | {"costs": tuple(entry.get("costs", {}).items())}) for entry in listed]


def find_demo(name: str) -> Demo:
    known = {each.name: each for each in demos()}
    if name not in known:
        raise InputError(f"There is no demo {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


def read_demo(name: str) -> Stream:
    """A stream that comes with CAMS: "digits" or "sentiment". Each has a `label` column."""
    return find_demo(name).stream()


def open_first_demo(store: Store) -> None:
    """Only in a store that has never held a session, so that a deleted demo stays deleted."""
    if not sessions.any_ever_made(store.database):
        demo = demos()[0]
        stream = demo.stream()
        with store.database.write():
            if not sessions.any_ever_made(store.database):  # another process may have been quicker
                store.create(demo.name, stream, demo.strategy, demo.budget)
