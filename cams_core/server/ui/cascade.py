"""The Results page's section on cost: the models' costs, the frontier, and the cascade to take."""

import pandas as pd
import streamlit as st

from cams_core.errors import InputError
from cams_core.selection.cascade import Cascade, description, finding
from cams_core.selection.cascade.frontier import Frontier
from cams_core.selection.cascade.search import WITHIN
from cams_core.server.ui.actions import save_button
from cams_core.server.ui.text import literal
from cams_core.session.session import Session
from cams_core.workflows import cascade as costs


def show_cascade(session: Session) -> None:
    """Draw the costs, and then the cascades that they allow."""
    entry, result = st.columns([1, 2.4], gap="large")
    with entry:
        _costs(session)
    with result:
        if not (stored := session.costs()):
            st.info(
                "Give each model's cost per item, in any one unit, such as money or milliseconds. "
                "CAMS then finds a cascade, which asks cheap models first and stops when the "
                "answer is good enough."
            )
            return
        version = session.id, session.version(), tuple(stored.items())
        try:
            frontier = _frontier(session, version)
        except InputError as error:
            st.info(literal(error.message.plain))
        else:
            _pick(frontier, session.name, f"cascade {hash(version)}")


@st.cache_resource(max_entries=4, show_spinner="Looking for cascades…")
def _frontier(_session: Session, version: object) -> Frontier:
    return finding.advised_frontier(_session.evidence(), _session.costs())


def _costs(session: Session) -> None:
    state, cells = st.session_state, costs.cost_cells(session)
    # A new key drops the edits once they are stored.
    key = f"costs {session.id} {hash(tuple(cells.items()))}"
    models = list(cells)

    def save() -> str:
        edits = {
            models[int(row)]: edit.get("Cost") for row, edit in state[key]["edited_rows"].items()
        }
        return costs.edit_costs(session, edits)

    def take() -> str:
        return costs.import_costs(session, state[f"{key} text"], state[f"{key} file"])

    # A form lets all the costs be typed before the search for cascades starts.
    with st.form(f"{key} form", border=False):
        st.data_editor(
            pd.DataFrame({"Model": models, "Cost": list(cells.values())}),
            key=key,
            hide_index=True,
            disabled=["Model"],
            # A number column would read a pasted 0,03 as 3.
            column_config={"Cost": st.column_config.TextColumn("Cost per item", width="small")},
            placeholder="",
        )
        save_button("Save costs", save, key=key, in_form=True, type="primary")
    with st.expander("Paste or upload a list"), st.form(f"{key} list", border=False):
        st.text_area("A line for each model", key=f"{key} text", placeholder=f"{models[0]}  0.03")
        st.file_uploader("Or a file with model and cost", key=f"{key} file", max_upload_size=1)
        save_button("Read costs", take, key=f"{key} list", in_form=True)


@st.fragment
def _pick(frontier: Frontier, name: str, key: str) -> None:
    state, plans = st.session_state, finding.choices(frontier)
    usual = plans.index(frontier.within(WITHIN))
    plan = plans[state.setdefault(key, usual)]

    def clicked() -> None:
        points = state[f"{key} chart"]["selection"]["points"]
        places = [point["customdata"][0] for point in points if "customdata" in point]
        state[key] = next((place for place in places if place >= 0), state[key])

    def label(place: int) -> str:
        return costs.choice_label(plans[place], recommended=place == usual)

    headline = description.headline(plan, advised=plan is plans[usual])
    st.markdown(f"#### {literal(headline)}", anchors=False)
    st.markdown(literal(" ".join([*description.figures(plan), *frontier.left_out()])))
    st.plotly_chart(
        finding.frontier_figure(frontier, plan),
        key=f"{key} chart",
        on_select=clicked,
        selection_mode="points",
        config={"displayModeBar": False},
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Pick a cascade here, or click it in the chart",
            range(len(plans)),
            format_func=label,
            key=key,
            persist_state="session",
        )
        st.download_button(
            "Download cascade",
            Cascade(plan).to_json,
            f"{name}-cascade.json",
            "application/json",
            on_click="ignore",
            icon=":material/download:",
        )
    steps = ("&emsp;&emsp;" * depth + literal(text) for depth, text in description.steps(plan))
    st.container(border=True).markdown("  \n".join(steps))
    st.caption(
        "The recommended one is the cheapest that is expected within a point of the best model, "
        "with a margin for its uncertainty. "
        "Apply it with `cams route CASCADE FILE --out FILE`, or call your models with "
        "`Cascade.load(path).run(items, models)`."
    )
