"""Live items over HTTP in batches of 100, against a bare route that only inserts them into SQLite.

python -m benchmarks.live_rate [--batches N] [--strategy S]
"""

import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import httpx
from fastapi import FastAPI

from cams_core import Store, read_stream
from cams_core.selection.settings import DEFAULT_STRATEGY
from tests.made_streams import answer, make_frame
from tests.serving import Server

BATCH = 100
ACCURACIES = (0.9, 0.85, 0.8, 0.8, 0.75, 0.7, 0.7, 0.65, 0.6, 0.5)
WARM_UP = 10  # batches
TURN = 10  # batches to one server before the other's turn, so that both meet the same noise


def bare_app() -> FastAPI:
    """One open connection, a row per item, and as durable as the store."""
    app, connection = FastAPI(), sqlite3.connect(os.environ["CAMS_DB"], check_same_thread=False)
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE items (id TEXT PRIMARY KEY, item TEXT)"
    )

    @app.post("/api/sessions/live/items")
    def insert(rows: list[dict[str, Any]]) -> int:
        with connection:
            values = [(row["id"], json.dumps(row)) for row in rows]
            connection.executemany("INSERT INTO items VALUES (?, ?)", values)
        return len(rows)

    return app


def items_per_second(batches: int = 200, strategy: str = DEFAULT_STRATEGY) -> dict[str, float]:
    """The session has learned from a few labels, and goes on queuing 10 per 1,000 items."""
    first = 1000
    frame = make_frame(first + BATCH * (WARM_UP + batches), ACCURACIES, classes=5)
    rows = frame.drop(columns="label")[first:].to_dict("records")
    bodies = [json.dumps(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.live_rate:bare_app"]
    uvicorn += ["--no-access-log", "--host", "127.0.0.1", "--port", "{port}"]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stream = read_stream(frame.drop(columns="label")[:first])
        session = Store(folder / "cams.db").create("live", stream, strategy, live=True, rate=10)
        answer(session, frame.set_index("id")["label"])
        servers = {
            "cams": stack.enter_context(Server(folder / "cams.db")),
            "bare": stack.enter_context(Server(folder / "bare.db", uvicorn)),
        }
        client = stack.enter_context(httpx.Client(timeout=120))
        seconds = dict.fromkeys(servers, 0.0)
        for server in servers.values():
            _post(client, server.url, bodies[:WARM_UP])
        for start in range(WARM_UP, len(bodies), TURN):
            for name, server in servers.items():
                seconds[name] += _post(client, server.url, bodies[start : start + TURN])
    return {name: BATCH * batches / spent for name, spent in seconds.items()}


def _post(client: httpx.Client, url: str, bodies: list[str]) -> float:
    started, headers = time.perf_counter(), {"Content-Type": "application/json"}
    for body in bodies:
        reply = client.post(f"{url}/api/sessions/live/items", content=body, headers=headers)
        reply.raise_for_status()
    return time.perf_counter() - started


@click.command(help=__doc__)
@click.option("--batches", default=200)
@click.option("--strategy", default=DEFAULT_STRATEGY)
def main(batches: int, strategy: str) -> None:
    rates = items_per_second(batches, strategy)
    click.echo(
        f"{strategy}: {rates['cams']:,.0f} items a second; the bare route: {rates['bare']:,.0f}; "
        f"ratio {rates['cams'] / rates['bare']:.2f}"
    )


if __name__ == "__main__":
    main()
