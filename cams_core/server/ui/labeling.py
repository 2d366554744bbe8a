"""The labeling view and its charts, as two browser components in one fragment.

Streamlit's own buttons repeat under a held key, and its charts block the browser while they draw.
"""

import streamlit as st

from cams_core.server.access import people
from cams_core.server.ui.assets import PLOTLY_PATH
from cams_core.server.ui.components import component
from cams_core.server.ui.context import open_page
from cams_core.server.ui.frame import REFRESH_SECONDS, errors_shown
from cams_core.server.ui.store import current_store
from cams_core.server.ui.target import show_target
from cams_core.server.ui.viewer import owners_only, viewer
from cams_core.session.session import Session
from cams_core.workflows.labeling.tab import LabelingTab

_TAB = "labeling"
_NEXT_PAGES = ("results", "history", "new_session")
_SCRIPTS = ("dom.js", "finder.js", "labeling_view.js", "labeling_keys.js", "labeling.js")


@st.fragment(run_every=REFRESH_SECONDS)
def labeling_view(session: Session) -> None:
    """Takes the browser's action, and draws the item that follows it."""
    with errors_shown():
        tab = _tab(session)
        # The action is read before the component is drawn, so that one run shows its outcome.
        action = st.session_state.get("labeling_component", {}).get("action")
        if action and action["kind"] == "open":
            if tab.is_owner and action["page"] in _NEXT_PAGES:
                open_page(action["page"], session.name)
        elif action and action["kind"] == "target":
            _ask_target(session)
        elif action and action["kind"] != "hello":
            tab.act(action)
            st.session_state["blind"] = tab.blind
        draw = component("labeling", _SCRIPTS, ["finder.css", "labeling.css"])
        draw(key="labeling_component", data=tab.view(), on_action_change=lambda: None)
        # The item is on its way to the browser by now.
        charts = {"plotly": PLOTLY_PATH, "charts": tab.charts()}
        component("charts", ["charts.js"], ["charts.css"])(key="charts_component", data=charts)
        if tab.query:
            session.look_ahead(tab.query)


def leave_labeling() -> None:
    """Frees the query that this browser tab held, once it shows something else."""
    if tab := st.session_state.pop(_TAB, None):
        tab.leave()


@st.dialog("Target: finish the data set", width="medium")
@errors_shown()
def _ask_target(session: Session) -> None:
    owners_only()
    show_target(session)


def _tab(session: Session) -> LabelingTab:
    who, tab = viewer(), st.session_state.get(_TAB)
    if not who.is_owner:  # the session may have been taken from them since the page was opened
        people.open_session(current_store(), who, session.name)
    if tab and (tab.session.key, tab.annotator, tab.is_owner) == (
        session.key,
        who.name,
        who.is_owner,
    ):
        return tab
    leave_labeling()
    blind = st.session_state.get("blind", st.context.cookies.get("cams_blind") == "on")
    tab = st.session_state[_TAB] = LabelingTab(session, who.name, who.is_owner, blind)
    return tab
