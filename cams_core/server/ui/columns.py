"""Table columns that pages share."""

from typing import Any

import streamlit as st


def share_bar(heading: str, format: str = "%.2f", width: int | None = None) -> Any:
    """A number from 0 to 1, as a bar."""
    return st.column_config.ProgressColumn(
        heading, min_value=0, max_value=1, format=format, color="blue", width=width
    )
