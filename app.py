"""Navigation. Start the app with `cams` or `streamlit run app.py`."""

from typing import Any

import streamlit as st

from cams_core.server.ui import frame, server
from cams_core.server.ui.labeling import leave_labeling
from cams_core.server.ui.viewer import viewer

OWNER = {"owner"}
TEAM = {"owner", "annotator"}
EVERYONE = {"owner", "annotator", "guest"}

# By menu; those under "" stand in the bar itself.
# Each page: its file in pages/, title, address, icon, and who may open it.
PAGES = {
    "": [
        ("label", "Label", "label", "keyboard", TEAM),
        ("review", "Review", "review", "grid_view", TEAM),
        ("results", "Results", "results", "leaderboard", OWNER),
    ],
    "This session": [
        ("history", "History", "history", "history", OWNER),
        ("monitor", "Monitor", "monitor", "monitor_heart", OWNER),
        ("team", "Team", "team", "group", OWNER),
        ("inspect_rounds", "Inspect", "inspect", "search", OWNER),
    ],
    "Sessions": [
        ("new_session", "New session", "new", "add", OWNER),
        ("sessions", "All sessions", "sessions", "folder_open", OWNER),
    ],
    "Study": [
        ("learn", "Learn", "learn", "school", EVERYONE),
        ("compare", "Compare", "compare", "science", OWNER),
        ("glossary", "Glossary", "glossary", "menu_book", EVERYONE),
    ],
}


def main() -> None:
    frame.set_up_page()
    with frame.errors_shown():
        role, menus = viewer().role, {}
        for menu, entries in PAGES.items():
            if pages := [_page(*entry) for *entry, roles in entries if role in roles]:
                menus[menu] = pages
        page = st.navigation(menus, position="top")
        if page.title not in ("Label", "Review"):
            leave_labeling()
        page.run()


def _page(file: str, title: str, address: str, icon: str) -> Any:
    return st.Page(f"pages/{file}.py", title=title, url_path=address, icon=f":material/{icon}:")


app = st.App(main, **server.app_options())
