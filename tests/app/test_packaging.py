"""The ways to start the app, other than `cams` in a checkout."""

import subprocess
import sys

from playwright.sync_api import expect

from tests.menus import open_page
from tests.serving import ROOT, Server, next_item


def test_a_wheel_serves_the_app_with_its_pages_and_demos(tmp_path, store_path, page):
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # Python looks in the current folder first, so this runs the installed copy.
    with Server(store_path, cwd=site) as server:
        page.goto(server.url)
        assert next_item(page) == "1"
        open_page(page, "Sessions", "All sessions")
        expect(page.get_by_text("0 of 60 labels")).to_be_visible()
    assert (site / "cams_core" / "_app" / "data" / "sentiment.parquet").is_file()


def test_streamlit_run_listens_on_loopback_only(store_path, page):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    with Server(store_path, [*command, "--server.port={port}"]) as server:
        page.goto(server.url)
        assert next_item(page) == "1"
        assert server.url in server.output()
        assert "Network URL" not in server.output()
