"""The glossary of the docs."""

import streamlit as st

from cams_core.paths import APP_FOLDER

with st.container(width=760):
    st.markdown((APP_FOLDER / "docs" / "glossary.md").read_text(encoding="utf-8"))
