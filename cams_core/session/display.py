"""How a session and a store show themselves at a prompt and in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from cams_core.errors import CamsError
from cams_core.session.status import Status
from cams_core.streams.names import listed

if TYPE_CHECKING:
    from cams_core.session.catalog import Store
    from cams_core.session.session import Session


def summary(status: Status) -> str:
    """A session's progress in one line."""
    labels = f"{status.labels_used:,} of {status.budget:,} labels"
    if status.labels_used > status.budget:  # a target's labels come on top of the budget
        labels = f"{status.labels_used:,} labels"
    if brought := status.known_labels + status.late_labels:
        labels += f" and {brought:,} that cost no budget"
    return (
        f"{status.rounds:,} of {status.items:,} rounds, {labels}, "
        f"{status.strategy}, {_stage(status)}"
    )


def session_text(session: "Session") -> str:
    try:
        status = session.status()
    except CamsError as error:
        return f"<Session: {error}>"
    return f"<Session {status.name!r}: {summary(status)}>"


def session_html(session: "Session") -> str:
    try:
        names = f"Models: {listed(session.models)}. Classes: {listed(session.classes)}."
        return f"{_table([session.status()])}<p>{escape(names)}</p>"
    except CamsError as error:
        return f"<p>{escape(str(error))}</p>"


def store_text(store: "Store") -> str:
    try:
        return f"<Store {store.path}: {listed(store.names()) or 'no sessions'}>"
    except CamsError as error:
        return f"<Store: {error}>"


def store_html(store: "Store") -> str:
    try:
        statuses = [store.open(name).status() for name in store.names()]
    except CamsError as error:
        return f"<p>{escape(str(error))}</p>"
    listing = _table(statuses) if statuses else "<p>It has no sessions.</p>"
    return f"<p>Store <code>{escape(str(store.path))}</code></p>{listing}"


def _stage(status: Status) -> str:
    return "live" if status.live else "finished" if status.finished else "open"


def _table(statuses: Sequence[Status]) -> str:
    rows = [
        {
            "session": each.name,
            "strategy": each.strategy,
            "items": each.items,
            "rounds": each.rounds,
            "labels": each.labels_used,
            "budget": each.budget,
            "known labels": each.known_labels,
            "stage": _stage(each),
        }
        for each in statuses
    ]
    return pd.DataFrame(rows).to_html(index=False, border=0)
