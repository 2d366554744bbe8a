"""Schemathesis on the routes of a real server on loopback.

python -m benchmarks.routes_fuzz [--examples 500]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import httpx

from cams_core import Store, read_stream
from cams_core.server.access.people import add_user
from tests.made_streams import make_frame
from tests.serving import Server

SESSION = "fuzz"
_ANY_CELL = dict.fromkeys(("id", "text", "image", "label", "pred_m1", "size"), True)
_LIKELY_ROW = {
    "type": "object",
    "properties": {"pred_m0": {"enum": ["c0", "c1"]}, "policy_p": {"enum": ["m0"]}, **_ANY_CELL},
    "required": ["pred_m0"],
    "additionalProperties": False,
}
_LIKELY_ANSWER = {
    "type": "object",
    "properties": {
        "query_id": {"enum": list(range(1, 60))},
        "label": {"type": "string", "minLength": 1},
    },
    "required": ["query_id", "label"],
    "additionalProperties": False,
}


def make_session(store: Store) -> None:
    frame = make_frame(40).assign(size=range(40), conf_m0=0.5, policy_p="m0", image=None)
    store.create(SESSION, read_stream(frame), "cams", 40, live=True, rate=500)


def fuzz(
    url: str, token: str, examples: int, seed: int = 0, *flags: str
) -> subprocess.CompletedProcess[str]:
    """Fails on a 5xx, a reply that the document does not describe, or an unchecked token."""
    bearer = f"Bearer {token}"
    document = httpx.get(f"{url}/api/openapi.json", headers={"Authorization": bearer}).json()
    _steer(document)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "openapi.json").write_text(json.dumps(document))
        Path(folder, "schemathesis.toml").write_text(f'[parameters]\n"path.name" = "{SESSION}"\n')
        command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json"]
        command += ["--url", f"{url}/api", "--header", f"Authorization: {bearer}"]
        command += [
            "--max-examples",
            str(examples),
            "--seed",
            str(seed),
            "--request-timeout",
            "120",
        ]
        # A row can fit the schema and still be bad, such as one that names an unknown model.
        command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
        command += ["--suppress-health-check", "all", "--no-color", *flags]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def _steer(document: dict[str, Any]) -> None:
    """Wholly random bodies stop at the first check, so also offer ones that fit this session."""
    likely_rows = {"type": "array", "items": _LIKELY_ROW, "minItems": 1, "maxItems": 3}
    for route, likely in {
        "items": likely_rows,
        "labels": _LIKELY_ANSWER,
        "skip": _LIKELY_ANSWER,
    }.items():
        body = document["paths"][f"/sessions/{{name}}/{route}"]["post"]["requestBody"]
        content = body["content"]["application/json"]
        content["schema"] = {"anyOf": [likely, content["schema"]]}


@click.command(help=__doc__)
@click.option("--examples", default=500, help="For each route.")
@click.option("--seed", default=0)
def main(examples: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "cams.db"))
        make_session(store)
        token = add_user(store.database, "fuzzer", "owner")
        with Server(store.path) as server:
            result = fuzz(server.url, token, examples, seed)
            click.echo(f"{result.stdout}{result.stderr}{server.output()}")
        click.echo(store.open(SESSION).status())
    raise SystemExit(result.returncode)


if __name__ == "__main__":
    main()
