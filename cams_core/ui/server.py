"""Builds and starts the server."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.web import cli

from cams_core.demos import open_first_demo
from cams_core.paths import APP_FOLDER
from cams_core.session.catalog import Store
from cams_core.ui.assets import asset_routes


def app_options() -> dict[str, Any]:
    """For `st.App`, which Streamlit only finds when app.py itself calls it."""
    return {"routes": asset_routes(), "lifespan": _lifespan}


@asynccontextmanager
async def _lifespan(app: st.App) -> AsyncIterator[None]:
    store = Store()
    open_first_demo(store)
    with store.database.held_open():
        yield


def serve(store_path: Path, host: str, port: int | None, browser: bool) -> None:
    os.environ["CAMS_DB"] = str(store_path)
    flags = [f"--server.address={host}"]
    if port is not None:
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    cli.main(["run", str(APP_FOLDER / "app.py"), *flags], prog_name="streamlit")
