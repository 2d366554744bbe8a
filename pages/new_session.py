"""Makes a session from a demo or from uploaded files."""

from itertools import count

import streamlit as st

from cams_core.errors import InputError
from cams_core.selection.settings import DEFAULT_BUDGET, DEFAULT_STRATEGY
from cams_core.server.ui.context import current_store, open_page
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.preview import show_preview
from cams_core.server.ui.session_form import LIVE_KEY, choose_settings
from cams_core.server.ui.text import literal
from cams_core.server.ui.upload import (
    forget_upload,
    upload_stream,
    uploaded_class_map,
    uploaded_name,
)
from cams_core.streams.preview import known_label_warnings
from cams_core.streams.read import read_labels
from cams_core.streams.stream import Stream
from cams_core.workflows.demos import Demo, demos

OWN_FILES = "My own files"


@st.cache_resource(show_spinner=False)
def demo_stream(demo: Demo) -> Stream:
    return demo.stream()


def free_name(wanted: str, taken: list[str]) -> str:
    names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(name for name in names if name not in taken)


store = current_store()
source, form = st.columns([7, 3], gap="large")

with source:
    st.subheader("New session", anchor=False)
    by_title = {f"Demo: {each.title}": each for each in demos()}
    choice = st.segmented_control(
        "Items",
        [OWN_FILES, *by_title],
        default=OWN_FILES,
        required=True,
        label_visibility="collapsed",
    )
    stream: Stream | None
    if demo := by_title.get(choice):
        st.markdown(literal(demo.description))
        stream = demo_stream(demo)
        show_preview(stream)
    else:
        stream = upload_stream("new", live=st.session_state.get(LIVE_KEY, False))

with form, st.container(border=True):
    suggested = free_name(demo.name if demo else uploaded_name("new") or "session", store.names())
    name = st.text_input("Name", placeholder=suggested, key="new_name").strip() or suggested
    settings = choose_settings(
        stream.models if stream is not None else [],
        demo.strategy if demo else DEFAULT_STRATEGY,
        demo.budget if demo else DEFAULT_BUDGET,
    )
    with st.expander("Labels that you have already"):
        labels_file = st.file_uploader(
            "A table of id and label, or an export. They cost no budget, and are not asked for."
        )
    try:
        class_map = None if demo else uploaded_class_map("new")
        known = read_labels(labels_file, class_map=class_map) if labels_file else None
    except InputError as error:
        st.error(literal(error.message.plain))
        known = stream = None
    if known is not None:
        st.caption(f"Known labels: {len(known):,}")
        for warning in known_label_warnings(known, stream) if stream is not None else ():
            st.warning(literal(warning.plain))
    clicked = st.button("Start labeling", type="primary", width="stretch", disabled=stream is None)
    if clicked and stream is not None:
        bar = st.empty()
        with errors_shown():
            session = store.create(
                name, stream, known_labels=known, progress=bar.progress, **settings
            )
            forget_upload("new")
            open_page("label", session.name)
        bar.empty()
