"""Compare: strategies × budgets × repeats, on a stream with labels."""

import streamlit as st

from cams_core.server.ui.compare_form import new_comparison
from cams_core.server.ui.compare_results import show_comparison
from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import owners_only
from cams_core.workflows.compare import experiment
from cams_core.workflows.compare.background import Job, background_of


@st.fragment(run_every=1)
def show_progress(job: Job, shown_stage: int) -> None:
    owners_only()
    if job.ended.is_set() or job.stage > shown_stage:
        st.rerun()
    total = job.planned.runs_planned
    state = f"{job.done:,} of {total:,} runs" if job.done else "starting the workers…"
    if job.cancel.is_set():
        state = "cancelling…"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(job.done / total, literal(f"Comparing on {job.planned.name}: {state}"))
        st.button("Cancel", on_click=job.cancel.set, disabled=job.cancel.is_set())
    st.caption("It goes on if you leave or refresh this page. Cancelling keeps the finished runs.")


def open_picked() -> None:
    st.query_params["comparison"] = st.session_state["comparison_picker"]


store = current_store()
background = background_of(store.database)
running = background.running
stored = {str(each.id): each for each in experiment.listed(store.database)}
number = st.query_params.get("comparison")
if number not in stored:
    number = next(iter(stored), None)

st.session_state.setdefault("compare_form", not stored)
if st.session_state.pop("compare_started", False):
    st.session_state["compare_form"] = False
if not running and (own := st.session_state.pop("compare_job", None)) and own.error:
    st.session_state["compare_form"] = True  # so that its choices can be mended
form = st.expander("New comparison", icon=":material/add:", key="compare_form", on_change="rerun")
with form:
    if job := new_comparison(background):
        st.query_params["comparison"] = str(job.planned.id)
        st.session_state.update(compare_started=True, compare_job=job)
        st.rerun()

if running:
    show_progress(running, running.stage)
elif (last := background.latest) and last.error:
    st.error(literal(f"The last comparison stopped. {last.error}"))

if number is not None:
    toolbar = st.container(horizontal=True, vertical_alignment="center")
    st.session_state["comparison_picker"] = number
    toolbar.selectbox(
        "Comparison",
        list(stored),
        format_func=lambda each: stored[each].label,
        key="comparison_picker",
        on_change=open_picked,
        label_visibility="collapsed",
    )
    show_comparison(int(number), bool(running and running.planned.id == int(number)), toolbar)
