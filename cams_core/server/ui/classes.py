"""The widgets that rename, merge or remove a class."""

import streamlit as st

from cams_core.server.ui.actions import action_button, save_button
from cams_core.server.ui.viewer import viewer
from cams_core.session.session import Session


def edit_classes(session: Session) -> None:
    """A picker for one class, and what can be done with it."""
    classes = session.classes
    name = st.selectbox(
        "Class", classes, index=None, placeholder="Choose a class", key=f"class {session.id}"
    )
    if name is None:
        return
    key = f"{session.id} {name}"

    def rename() -> str:
        new_name = st.session_state[f"class name {key}"]
        session.rename_class(name, new_name, viewer().name)
        return f"“{name}” is now named “{new_name.strip()}”."

    def merge() -> str:
        session.merge_class(name, into or "", viewer().name)
        return f"“{name}” is now part of “{into}”."

    def remove() -> str:
        session.remove_class(name, viewer().name)
        return f"Removed the class “{name}”."

    with (
        st.form(f"rename class {key}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input("New name", name, key=f"class name {key}")
        save_button("Rename", rename, key=f"rename class {key}", in_form=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        others = [each for each in classes if each != name]
        into = st.selectbox("Merge it into", others, index=None, key=f"merge into {key}")
        action_button(
            "Merge",
            merge,
            key=f"merge {key} {into}",
            disabled=into is None,
            confirm=f"Every answer and prediction “{name}” will count as “{into}”. "
            "This cannot be undone.",
        )
    action_button(
        "Remove",
        remove,
        key=f"remove {key}",
        confirm=f"The class “{name}” will be removed, provided that no answer or model uses it.",
    )
