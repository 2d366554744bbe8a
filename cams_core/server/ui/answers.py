"""The list of answers, each beside its item and open to correction."""

from itertools import islice

import streamlit as st

from cams_core.errors import CamsError
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.media import show_picture, show_sound
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import owners_only, viewer
from cams_core.session.session import Session
from cams_core.workflows.history import Listed, answer_page

_SHORT_TEXT = 400
_CONTEXT_FIELDS = 12


@st.fragment
@errors_shown()  # a fragment reruns without app.py's own
def answer_list(session: Session) -> None:
    owners_only()
    key = f"answers_{session.state.id}"
    if outcome := st.session_state.pop("answers_outcome", None):
        st.toast(literal(outcome))
    if problem := st.session_state.pop("answers_problem", None):
        st.error(literal(problem))
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "Search",
            placeholder="Search by id, text, label or annotator",
            icon=":material/search:",
            label_visibility="collapsed",
            key=f"{key}_search",
        )
        page_key = f"{key}_page_{search}"  # so that a new search starts at its first page
        page = answer_page(session, st.session_state.get(page_key, 1), search)
        if page.pages > 1:
            st.pagination(page.pages, key=page_key, max_visible_pages=5, width=290)
    if not page.matches:
        st.info("No answer matches." if search.strip() else "There are no answers yet.")
        return
    st.caption(
        f"{page.matches:,} {'answer' if page.matches == 1 else 'answers'}, newest first. "
        "To correct one, choose or type another class. It costs no budget."
    )
    classes = session.classes
    for answer in page.answers:
        with st.container(border=True):
            item, label = st.columns([3, 2], vertical_alignment="center")
            with item:
                _show_item(session, answer)
            with label.container(gap="xsmall"):
                _show_label(session, answer, classes)


def _show_item(session: Session, answer: Listed) -> None:
    item = answer.item
    with st.container(horizontal=True, vertical_alignment="center"):
        if item.get("image"):
            show_picture(session.media(item["image"]), item["image"], 96)
        with st.container(gap="xsmall"):
            said = f" · {answer.model} said {answer.prediction}" if answer.model else ""
            st.caption(literal(f"Item {item['id']} · round {answer.round:,}{said}"))
            if item.get("audio"):
                show_sound(session.media(item["audio"]), item["audio"])
            if text := item.get("text"):
                st.text(text[:_SHORT_TEXT] + "…" * (len(text) > _SHORT_TEXT))
                if len(text) > _SHORT_TEXT:
                    st.expander("The whole text").text(text)
            elif answer.context and not (item.get("image") or item.get("audio")):
                st.text(_fields(answer.context))


def _fields(context: dict[str, object]) -> str:
    fields = [
        f"{name}: {value:g}" if isinstance(value, float) else f"{name}: {str(value)[:80]}"
        for name, value in islice(context.items(), _CONTEXT_FIELDS)
    ]
    return " · ".join(fields + ["…"] * (len(context) > len(fields)))


def _show_label(session: Session, answer: Listed, classes: list[str]) -> None:
    # The time is in the key, so that a correction made elsewhere replaces what this tab shows.
    key = f"label_{session.state.id}_{answer.round}_{answer.at.timestamp()}"
    st.selectbox(
        f"Label of round {answer.round}",
        classes,
        index=None if answer.label is None else classes.index(answer.label),
        placeholder=f"Not {answer.prediction}",
        accept_new_options=True,
        label_visibility="collapsed",
        key=key,
        on_change=_correct,
        args=(session, answer, key),
    )
    how = "Corrected" if answer.corrected else "Brought" if answer.known else "Answered"
    was = f" (it was {answer.first_label or 'marked wrong'})" if answer.corrected else ""
    st.caption(literal(f"{how} by {answer.annotator}, {answer.at:%Y-%m-%d %H:%M} UTC{was}"))


def _correct(session: Session, answer: Listed, key: str) -> None:
    if (label := st.session_state.pop(key, None)) in (None, answer.label):
        return
    try:
        session.correct(answer.round, label, viewer().name)
        st.session_state["answers_outcome"] = f"Item {answer.item['id']} is now {label}."
    except CamsError as error:
        st.session_state["answers_problem"] = str(error)
