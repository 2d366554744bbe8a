"""The session that a page is about, as named in the address."""

import streamlit as st

from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import viewer
from cams_core.session.session import Session


def choose_session() -> Session:
    """Draws the session picker. Stops the page when there is no session to show."""
    store = current_store()
    names = store.names()
    if not names:
        st.info("There is no session yet.")
        if viewer().is_owner:
            st.page_link("pages/new_session.py", label="Make one", icon=":material/add:")
        st.stop()
    remembered = st.session_state.get("session_name")
    name = st.query_params.get("session") or (remembered if remembered in names else names[-1])
    if name not in names:
        st.warning(f"There is no session named “{literal(name)}”. Choose another.")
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
        st.stop()
    st.session_state["session_name"] = name
    if st.query_params.get("session") != name:
        st.query_params["session"] = name
    return store.open(name)


def open_page(page: str, session_name: str) -> None:
    st.switch_page(f"pages/{page}.py", query_params={"session": session_name})


def _follow_picker() -> None:
    if st.session_state["session_picker"] is not None:
        st.query_params["session"] = st.session_state["session_picker"]
