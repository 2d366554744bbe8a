"""Navigation. Start the app with `cams` or `streamlit run app.py`."""

import streamlit as st

from cams_core.server.ui import frame, server
from cams_core.server.ui.viewer import viewer

OWNER = {"owner"}
TEAM = {"owner", "annotator"}
EVERYONE = {"owner", "annotator", "guest"}

# file in pages/, title, address, icon, who may open it
PAGES = [
    ("label", "Label", "label", "keyboard", TEAM),
    ("results", "Results", "results", "leaderboard", OWNER),
    ("history", "History", "history", "history", OWNER),
    ("inspect_rounds", "Inspect", "inspect", "search", OWNER),
    ("team", "Team", "team", "group", OWNER),
    ("sessions", "Sessions", "sessions", "folder_open", OWNER),
    ("new_session", "New session", "new", "add", OWNER),
    ("compare", "Compare", "compare", "science", OWNER),
    ("learn", "Learn", "learn", "school", EVERYONE),
]


def main() -> None:
    frame.set_up_page()
    with frame.errors_shown():
        role = viewer().role
        pages = [
            st.Page(f"pages/{file}.py", title=title, url_path=address, icon=f":material/{icon}:")
            for file, title, address, icon, roles in PAGES
            if role in roles
        ]
        st.navigation(pages, position="top").run()


app = st.App(main, **server.app_options())
