import json
from dataclasses import asdict
from pathlib import Path

import click

from cams_core.cli.options import db_option, json_option


@click.command("status")
@click.argument("name", required=False)
@json_option
@db_option
def command(name: str | None, as_json: bool, db: Path | None) -> None:
    """Show the progress of one session, or of all."""
    from cams_core import Store

    store = Store(db)
    statuses = [store.open(each).status() for each in ([name] if name else store.names())]
    if as_json:
        listed = [asdict(status) for status in statuses]
        click.echo(json.dumps(listed[0] if name else listed, indent=2))
        return
    if not statuses:
        click.echo(f"{store.path} has no sessions. Make one with `cams new`.")
    for status in statuses:
        stage = "live" if status.live else "finished" if status.finished else "open"
        click.echo(
            f"{status.name}: {status.rounds:,} of {status.items:,} rounds, "
            f"{status.labels_used:,} of {status.budget:,} labels, {status.strategy}, {stage}"
        )
