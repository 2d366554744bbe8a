"""The labeling desk and its charts, as two browser components in one fragment.

Streamlit's own buttons repeat under a held key, and its charts block the browser while they draw.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from cams_core.desk.desk import Desk
from cams_core.figures.live_charts import live_charts
from cams_core.session.session import Session
from cams_core.ui.assets import PLOTLY_PATH
from cams_core.ui.context import open_page
from cams_core.ui.frame import errors_shown
from cams_core.ui.viewer import viewer

_NEXT_PAGES = ("results", "history", "new_session")


@st.fragment
def labeling_desk(session: Session) -> None:
    with errors_shown():
        desk = _desk(session)
        # The action is read before the component is drawn, so that one run shows its outcome.
        action = st.session_state.get("desk_component", {}).get("action")
        if action and action["kind"] == "open":
            if desk.is_owner and action["page"] in _NEXT_PAGES:
                open_page(action["page"], session.name)
        elif action and action["kind"] != "hello":
            desk.act(action)
        view = desk.view()
        draw_desk = _component("desk", "desk_view.js", "desk_keys.js", "desk.js")
        draw_desk(key="desk_component", data=view, on_action_change=lambda: None)
        # The item is on its way to the browser by now.
        charts = {"plotly": PLOTLY_PATH, "charts": live_charts(session, desk.is_owner)}
        _component("charts", "charts.js")(key="charts_component", data=charts)
        if desk.query:
            session.look_ahead(desk.query)


def _desk(session: Session) -> Desk:
    who, desk = viewer(), st.session_state.get("desk")
    if not desk or (desk.session, desk.annotator, desk.is_owner) != (
        session,
        who.name,
        who.is_owner,
    ):
        desk = st.session_state["desk"] = Desk(session, who.name, who.is_owner)
    return desk


def _component(name: str, *scripts: str) -> Any:
    script = "\n".join(map(_static, scripts))
    return st.components.v2.component(
        f"cams_{name}", js=script, css=_static(f"{name}.css"), isolate_styles=False
    )


@cache
def _static(file: str) -> str:
    return (files("cams_core.ui") / "static" / file).read_text(encoding="utf-8")
