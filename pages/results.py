"""Results: what the labels say about the models."""

from functools import partial

import pandas as pd
import streamlit as st

from cams_core.selection.estimates.verdict import Verdict, reach_verdict
from cams_core.selection.router import Router
from cams_core.server.ui.context import choose_session
from cams_core.server.ui.downloads import downloads
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.sections import show_blocks
from cams_core.session.session import Session
from cams_core.workflows.results import findings as report


@st.cache_resource(max_entries=4, show_spinner="Weighing the labels…")
def verdict_of(_session: Session, version: object) -> Verdict:
    return reach_verdict(_session.evidence())


def ask_costs(verdict: Verdict, key: str) -> dict[str, float]:
    # A widget forgets when its page is left, so the costs are also kept beside it.
    kept: dict[str, float] = st.session_state.setdefault(key, {})
    if f"{key} editor" not in st.session_state:
        st.session_state[f"{key} start"] = [kept.get(model) for model in verdict.models]
    start = pd.Series(st.session_state[f"{key} start"], dtype=float)
    table = st.data_editor(
        pd.DataFrame({"Model": verdict.models, "Cost": start}),
        key=f"{key} editor",
        hide_index=True,
        disabled=["Model"],
        column_config={"Cost": st.column_config.NumberColumn(min_value=0.0)},
        placeholder="",
    ).dropna()
    costs = st.session_state[key] = dict(zip(table["Model"], table["Cost"], strict=True))
    return costs


top = st.container(horizontal=True, vertical_alignment="center")
with top:
    session = choose_session()
name, verdict = session.name, verdict_of(session, session.version())
top.caption(report.basis(verdict))

model, routing = report.which_model(verdict), report.worth_routing(verdict)
cards = model, routing, report.can_stop(verdict), report.how_wrong(verdict)
for column, answer in zip(st.columns(len(cards), border=True), cards, strict=True):
    with column:
        st.caption(answer.question)
        show_blocks(answer.summary)

models_tab, routing_tab, classes_tab, cost_tab, files_tab = st.tabs(
    ["Leaderboard", "Choosing per item", "Classes", "Cost", "Downloads"],
    key="tab",
    on_change="rerun",
)
with models_tab:
    show_blocks(model.details)
with routing_tab:
    dropping = st.container()
    show_blocks(routing.details)
    if routing_tab.open:
        with dropping, st.spinner("Trying the router with fewer models…"):
            show_blocks(report.what_to_drop(verdict).blocks)
with classes_tab:
    leaders = list(verdict.recall["model"].unique())
    shown = st.multiselect("Recall of", leaders, leaders[: report.RECALL_MODELS])
    show_blocks(report.by_class(verdict, shown).blocks)
with cost_tab:
    st.markdown("Type or paste each model's cost in any one unit, such as money or milliseconds.")
    entry, chart = st.columns([1, 2], gap="large")
    with entry:
        costs = ask_costs(verdict, f"costs {name} {verdict.models}")
    with chart, errors_shown():
        if costs:
            show_blocks(report.by_cost(verdict, costs).blocks)
        else:
            st.info("With costs, this names the cheapest model that is not clearly worse.")
with files_tab:
    st.download_button(
        "Report",
        partial(report.results_report, name, verdict, costs),
        f"{name}-report.html",
        "text/html",
        on_click="ignore",
        icon=":material/description:",
    )
    st.caption("This page as one HTML file, which opens anywhere and needs no network.")
    st.download_button(
        "Router",
        lambda: Router.fit(session.evidence()).to_json(),
        f"{name}-router.json",
        "application/json",
        on_click="ignore",
        icon=":material/alt_route:",
    )
    st.caption("What was learned, for new items: `cams route ROUTER FILE --out FILE`.")
    downloads(session, key="results")
