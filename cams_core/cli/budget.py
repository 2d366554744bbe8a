from pathlib import Path

import click

from cams_core.cli.options import db_option


@click.command("budget")
@click.argument("name")
@click.argument("budget", type=int)
@db_option
def command(name: str, budget: int, db: Path | None) -> None:
    """Set a session's budget, counting the labels already given.

    Raised after the last round, it starts a further pass over the unlabeled items.
    """
    from cams_core import Store

    session = Store(db).open(name)
    before = session.status()
    session.set_budget(budget)
    after = session.status()
    click.echo(
        f"{after.name}: the budget is {after.budget:,} (it was {before.budget:,}), "
        f"with {after.budget - after.labels_used:,} left"
    )
    if before.finished and not after.finished:
        click.echo("Every round is played, so a further pass goes over the unlabeled items.")
