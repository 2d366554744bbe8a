"""The answers given so far, and the ways to change course."""

import streamlit as st

from cams_core.ui import course
from cams_core.ui.answers import answer_list
from cams_core.ui.context import choose_session
from cams_core.ui.downloads import downloads

session = choose_session()
answers, actions = st.columns([3, 2], gap="large")
with answers:
    st.subheader("Answers", anchor=False)
    answer_list(session)
with actions:
    st.subheader("Change course", anchor=False)
    with st.container():
        course.show_news()
    with st.expander("Raise the budget", expanded=True):
        course.change_budget(session)
    with st.expander("Bring labels that you have"):
        course.bring_labels(session)
    with st.expander("Start anew with another model or strategy"):
        course.start_anew(session)
    st.subheader("Take the results away", anchor=False)
    downloads(session, key="history")
