"""Draws a report's sections on a page."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from cams_core.server.ui.text import literal
from cams_core.workflows.report.page import Block, Headline


def show_blocks(blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, Headline):
            st.markdown(f"#### {literal(block.text)}", anchors=False)
        elif isinstance(block, str):
            st.markdown(literal(block))
        elif isinstance(block, pd.DataFrame):
            st.dataframe(block, hide_index=True)
        else:
            st.plotly_chart(block, config={"displayModeBar": False})
