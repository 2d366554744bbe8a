"""The labeling view and its charts, as two browser components in one fragment.

Streamlit's own buttons repeat under a held key, and its charts block the browser while they draw.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from cams_core.server.ui.assets import PLOTLY_PATH
from cams_core.server.ui.context import open_page
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.viewer import viewer
from cams_core.session.session import Session
from cams_core.workflows.labeling.live_charts import live_charts
from cams_core.workflows.labeling.tab import LabelingTab

_NEXT_PAGES = ("results", "history", "new_session")


@st.fragment
def labeling_view(session: Session) -> None:
    with errors_shown():
        labeling = _labeling(session)
        # The action is read before the component is drawn, so that one run shows its outcome.
        action = st.session_state.get("labeling_component", {}).get("action")
        if action and action["kind"] == "open":
            if labeling.is_owner and action["page"] in _NEXT_PAGES:
                open_page(action["page"], session.name)
        elif action and action["kind"] != "hello":
            labeling.act(action)
        view = labeling.view()
        draw_labeling = _component(
            "labeling", "labeling_view.js", "labeling_keys.js", "labeling.js"
        )
        draw_labeling(key="labeling_component", data=view, on_action_change=lambda: None)
        # The item is on its way to the browser by now.
        charts = {"plotly": PLOTLY_PATH, "charts": live_charts(session, labeling.is_owner)}
        _component("charts", "charts.js")(key="charts_component", data=charts)
        if labeling.query:
            session.look_ahead(labeling.query)


def _labeling(session: Session) -> LabelingTab:
    who, labeling = viewer(), st.session_state.get("labeling")
    if not labeling or (labeling.session, labeling.annotator, labeling.is_owner) != (
        session,
        who.name,
        who.is_owner,
    ):
        labeling = st.session_state["labeling"] = LabelingTab(session, who.name, who.is_owner)
    return labeling


def _component(name: str, *scripts: str) -> Any:
    script = "\n".join(map(_static, scripts))
    return st.components.v2.component(
        f"cams_{name}", js=script, css=_static(f"{name}.css"), isolate_styles=False
    )


@cache
def _static(file: str) -> str:
    return (files("cams_core.server.ui") / "static" / file).read_text(encoding="utf-8")
