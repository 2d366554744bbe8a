"""An item's picture or sound clip, on the pages that only owners open."""

import mimetypes
from contextlib import suppress

import streamlit as st

from cams_core.server.ui.text import literal


def show_picture(content: bytes | None, path: str, width: int) -> None:
    """Names the file if it cannot be shown."""
    if content:
        with suppress(OSError, ValueError):
            st.image(content, width=width)
            return
    st.caption(f"{literal(path)} is missing or damaged", width=width)


def show_sound(content: bytes | None, path: str) -> None:
    """Names the file if it is missing."""
    if content:
        st.audio(content, format=mimetypes.guess_type(path.strip())[0] or "audio/wav")
    else:
        st.caption(f"{literal(path)} is missing")
