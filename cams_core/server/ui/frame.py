"""What surrounds every page."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from cams_core.errors import CamsError
from cams_core.server.ui.text import literal

_STYLE = "<style>[data-testid=stMainBlockContainer] {padding: 4.25rem 2rem 0.5rem}</style>"


def set_up_page() -> None:
    # A Material icon here would be fetched from the internet.
    st.set_page_config(page_title="CAMS", page_icon="🎯", layout="wide")
    st.html(_STYLE)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Shows a CamsError as its plain message, and goes on after the block."""
    try:
        yield
    except CamsError as error:
        st.error(literal(error))
