"""The session that a page is about: the one in the address, else the one that the tab last had."""

import streamlit as st

from cams_core.errors import UnknownSessionError
from cams_core.server.access import people
from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import viewer
from cams_core.session.session import Session

_LAST = "last_session"


def choose_session() -> Session:
    """Draws the session picker. Stops the page rather than show a session that was not meant."""
    store, who = current_store(), viewer()
    names = people.sessions_for(store, who)
    if not names:
        if not who.is_owner:
            st.info("You have no session to label yet. Ask the owner for one.")
            st.stop()
        st.info("There is no session yet.")
        st.page_link("pages/new_session.py", label="Make one", icon=":material/add:")
        st.stop()
    name = _meant() or names[-1]
    st.session_state["session_picker"] = name if name in names else None
    st.selectbox(
        "Session",
        names,
        key="session_picker",
        on_change=_follow_picker,
        label_visibility="collapsed",
        placeholder="Choose a session",
        width=280,
    )
    if name not in names:
        missing = "There is no session" if who.is_owner else "You have no session"
        st.warning(f"{missing} named “{literal(name)}”. Choose another.")
        st.stop()
    session = store.open(name)
    st.session_state[_LAST] = name, session
    if st.query_params.get("session") != name:
        st.query_params["session"] = name
    return session


def open_page(page: str, session_name: str) -> None:
    """Leaves this page for that one, on that session."""
    st.session_state.pop(_LAST, None)
    st.switch_page(f"pages/{page}.py", query_params={"session": session_name})


def prefer_session(session: Session) -> None:
    """Makes it the session that the next page opens."""
    st.session_state[_LAST] = session.name, session


def _meant() -> str | None:
    """The tab keeps the session itself, so it follows a new name."""
    named = st.query_params.get("session")
    last_name, last = st.session_state.get(_LAST, (None, None))
    if last is None or named not in (None, last_name):
        return named
    try:
        name: str = last.name
    except UnknownSessionError:
        return last_name
    if name != last_name:
        st.toast(literal(f"“{last_name}” is now named “{name}”."))
    return name


def _follow_picker() -> None:
    if st.session_state["session_picker"] is not None:
        st.session_state.pop(_LAST, None)
        st.query_params["session"] = st.session_state["session_picker"]
