"""Every session with its progress: open, rename or delete one."""

import streamlit as st

from cams_core.errors import CamsError
from cams_core.server.ui.context import open_page
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import owners_only
from cams_core.session.views import Status

store = current_store()


@st.dialog("Rename the session")
def rename(name: str) -> None:
    owners_only()
    with st.form("rename", border=False):
        new_name = st.text_input("New name", name)
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                store.rename(name, new_name)
                st.rerun()


@st.dialog("Delete the session?")
def delete(name: str, labels: int) -> None:
    owners_only()
    st.markdown(
        f"“{literal(name)}” will be deleted, with its items and **{labels:,} label(s)**. "
        "This cannot be undone."
    )
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            with errors_shown():
                store.delete(name)
                st.rerun()


def show_progress(status: Status) -> None:
    stage = "live" if status.live else "finished" if status.finished else "in progress"
    with st.container(gap=None):
        st.markdown(f"**{literal(status.name)}**")
        st.caption(f"{stage} · {status.strategy} · seed {status.seed}")
    for done, total, unit in [
        (status.labels_used, status.budget, "labels"),
        (status.rounds, status.items, "rounds"),
    ]:
        st.progress(done / max(total, 1), f"{done:,} of {total:,} {unit}", width=220)


with st.container(horizontal=True, vertical_alignment="center"):
    st.header("Sessions", anchor=False)
    if st.button("New session", type="primary", icon=":material/add:"):
        st.switch_page("pages/new_session.py")
st.caption(f"Stored in {literal(store.path)}")

names = store.names()
if not names:
    st.info("There is no session yet. Make one from a demo or from your own file.")
for name in reversed(names):
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        try:
            status = store.open(name).status()
        except CamsError as error:
            st.error(literal(f"{name}: {error}"))
            continue
        show_progress(status)
        if st.button("Label", key=f"label {name}", type="primary"):
            open_page("label", name)
        if st.button("Results", key=f"results {name}"):
            open_page("results", name)
        if st.button("Rename", key=f"rename {name}"):
            rename(name)
        if st.button("Delete", key=f"delete {name}"):
            delete(name, status.labels_used + status.known_labels)
