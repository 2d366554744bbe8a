"""Invites and revokes users."""

import os
from urllib.parse import urlsplit

import streamlit as st

from cams_core.server.access import people
from cams_core.server.access.rules import require_owner
from cams_core.server.access.site import URL_VARIABLE
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.store import current_store
from cams_core.server.ui.text import literal
from cams_core.server.ui.viewer import viewer

_ROLES = {
    "annotator": "Annotator: only labels",
    "owner": "Owner: may do everything",
    "guest": "Guest: only the Learn page",
}


def manage_users() -> None:
    require_owner(me := viewer())
    database = current_store().database
    if not people.active_users(database):
        # Done here, the first user would lock this very page.
        st.markdown("The app has no login yet. To work with others, make a link for each person:")
        st.code("cams users add YOUR_NAME --role owner\ncams users add THEIR_NAME", language=None)
        return
    with st.form("invite", clear_on_submit=True):
        with st.container(horizontal=True):
            name = st.text_input("Name").strip()
            role = st.selectbox("Role", _ROLES, format_func=_ROLES.__getitem__)
        if st.form_submit_button("Make a link"):
            with errors_shown():
                link = people.personal_link(_public_url(), people.add_user(database, name, role))
                st.caption(f"Send this to {literal(name)}. It is shown only once.")
                st.code(link, language=None, wrap_lines=True)
    for user in people.active_users(database):
        with st.container(horizontal=True, vertical_alignment="center"):
            you = " (you)" if user.name == me.name else ""
            st.text(f"{user.name}{you} · {user.role}", width="stretch")
            if not you and st.button("Revoke", key=f"revoke {user.name}"):
                people.revoke_user(database, user.name)
                st.rerun()


def _public_url() -> str:
    here = urlsplit(os.environ.get(URL_VARIABLE) or st.context.url or "")
    return f"{here.scheme}://{here.netloc}"
