"""The widgets for changing course: another budget, known labels, or a new start."""

from itertools import count
from typing import Any

import streamlit as st

from cams_core.errors import InputError
from cams_core.selection.settings import LARGEST_NUMBER
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.preview import without_flags
from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import viewer
from cams_core.session.restart import restart
from cams_core.session.restart.more_experts import with_more_experts
from cams_core.session.session import Session
from cams_core.strategies.registry import STRATEGIES
from cams_core.streams.names import listed
from cams_core.streams.read import read_labels

_MOST_PICKERS = 12
_NEWS = "course_news"


def show_news() -> None:
    """What the last change did. It outlives the rerun that brings the page up to date."""
    done, *doubts = st.session_state.pop(_NEWS, [None])
    if done:
        st.success(literal(done))
    for doubt in doubts:
        st.warning(without_flags(doubt))


def _announce(*news: str) -> None:
    st.session_state[_NEWS] = news
    st.rerun()


def change_budget(session: Session) -> None:
    status = session.status()
    with st.form(f"budget_{session.state.id}_{status.budget}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            most = LARGEST_NUMBER - 1
            budget = st.number_input("Labels in all", 0, most, min(status.budget, most), 10)
            pressed = st.form_submit_button("Set the budget")
        further = " Every round is played, so raising it starts a pass over the unlabeled items."
        ended = status.rounds == status.items and not status.live
        st.caption(f"{status.labels_used:,} of {status.budget:,} are spent.{further * ended}")
    if pressed:
        with errors_shown():
            session.set_budget(budget)
            _announce(f"The budget is {budget:,}, with {budget - status.labels_used:,} left.")


def bring_labels(session: Session) -> None:
    st.caption(
        "A table with the columns `id` and `label`, or an export. These labels cost no budget and "
        "are never asked for. An item that has an answer keeps it."
    )
    with st.form(f"known_{session.state.id}", clear_on_submit=True, border=False):
        file = st.file_uploader("File of labels", label_visibility="collapsed")
        pressed = st.form_submit_button("Add the labels")
    if not pressed:
        return
    with errors_shown():
        if file is None:
            raise InputError("Choose a file of labels first.")
        labels, before = read_labels(file), len(session.classes)
        taken = session.add_known_labels(labels, viewer().name)
        kept = f" The other {len(labels) - taken:,} items had an answer." * (taken < len(labels))
        new = session.classes[before:]
        doubts = [f"They brought new classes: {listed(new)}."] if new else []
        _announce(f"Added {taken:,} of {len(labels):,} labels.{kept}", *doubts)


def start_anew(session: Session) -> None:
    store, status, key = current_store(), session.status(), f"restart_{session.state.id}"
    st.caption("A new session on the same items, with every label kept. This one stays as it is.")
    names = set(store.names())
    free = next(name for n in count(2) if (name := f"{status.name[:90]} {n}") not in names)
    name = st.text_input("Name of the new session", free, key=f"{key}_name_{free}")
    strategies = [each for each, entry in STRATEGIES.items() if not entry.simulate_only]
    with st.container(horizontal=True):
        strategy = st.selectbox(
            "Strategy", strategies, strategies.index(status.strategy), key=f"{key}_strategy"
        )
        budget = st.number_input(
            "New labels to ask for",
            0,
            LARGEST_NUMBER - 1,
            None,
            10,
            key=f"{key}_budget",
            placeholder="as before",
        )
    st.caption(literal(STRATEGIES[strategy].summary))
    files = st.file_uploader(
        "More models (optional): a table with `id` and `pred_NAME`",
        accept_multiple_files=True,
        key=f"{key}_files",
    )
    reading = _check_added(session, files, key) if files else {}
    if st.button("Start the new session", disabled=reading is None, key=f"{key}_start"):
        changes: dict[str, Any] = {"strategy": strategy} | (
            {} if budget is None else {"budget": budget}
        )
        doubts: list[str] = []
        with errors_shown(), st.spinner("Copying the items…"):
            made = restart(
                store,
                status.name,
                name,
                add=files or None,
                reading=reading,
                warn=doubts.append,
                **changes,
            ).status()
            st.query_params["session"] = made.name
            _announce(
                f"This is the new session “{made.name}”, with {made.known_labels:,} labels kept. "
                "Open Label to go on.",
                *doubts,
            )


def _check_added(session: Session, files: list[Any], key: str) -> dict[str, Any] | None:
    """Says what the files add, and asks what their new classes mean. None if they are unusable."""
    version = [file.file_id for file in files]
    if st.session_state.get(f"{key}_checked", [None])[0] != version:
        st.session_state[f"{key}_checked"] = version, _added(session, files)
    added = st.session_state[f"{key}_checked"][1]
    if isinstance(added, str):
        st.error(without_flags(added))
        return None
    experts, new_classes, doubts = added
    st.caption(literal(f"Adds {listed(experts)}."))
    class_map = {}
    for name in new_classes[:_MOST_PICKERS]:
        meaning = st.selectbox(
            f"What does its class “{literal(name[:60])}” mean?",
            session.classes,
            index=None,
            placeholder="A new class",
            key=f"{key}_means_{name}",
        )
        if meaning is not None:
            class_map[name] = meaning
    for doubt in () if class_map else doubts:
        st.warning(without_flags(doubt))
    return {"class_map": class_map}


def _added(session: Session, files: list[Any]) -> tuple[list[str], list[str], list[str]] | str:
    """The new experts, the new classes and the doubts; or why the files cannot be used."""
    stream, doubts = session.stream(), list[str]()
    try:
        grown = with_more_experts(stream, files, {}, doubts.append)
    except InputError as error:
        return str(error)
    experts = [*grown.models[len(stream.models) :], *grown.policies[len(stream.policies) :]]
    return experts, grown.classes[len(stream.classes) :], doubts
