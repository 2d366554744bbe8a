"""`cams budget`: the labels that a session may ask for."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cams_core.cli.options import db_option, stacked

if TYPE_CHECKING:
    from cams_core.session.session import Session

allowance_options = stacked(
    click.option(
        "--per-day",
        type=click.IntRange(0),
        metavar="N",
        help="Live: N labels a day, in place of a rate. 0 for no allowance.",
    ),
    click.option(
        "--expire-hours",
        type=click.FloatRange(0),
        metavar="H",
        help="Live: a query that waits so long expires and frees its label. 0 for never. "
        "Default: 72 with --per-day, else never.",
    ),
)


@click.command("budget")
@click.argument("name")
@click.argument("budget", type=int, required=False)
@allowance_options
@db_option
def command(
    name: str, budget: int | None, per_day: int | None, expire_hours: float | None, db: Path | None
) -> None:
    """Set a session's budget, counting the labels already given, or its allowance per day.

    Raised after the last round, the budget starts a further pass over the unlabeled items.
    """
    from cams_core import Store

    if (budget, per_day, expire_hours) == (None, None, None):
        raise click.UsageError("Give a BUDGET, --per-day or --expire-hours.")
    store = Store(db)
    session = store.open(name)
    with store.database.write():  # all of the changes, or none
        if per_day is not None:
            session.set_allowance(per_day or None)
        if expire_hours is not None:
            session.set_expiry(expire_hours or None)
        if budget is not None:
            _set_budget(session, budget)
    if (per_day, expire_hours) != (None, None):
        now = session.status()
        daily = f"{now.per_day:,} labels a day" if now.per_day else "no allowance per day"
        expiry = f"expire after {now.expire_hours:g} hours" if now.expire_hours else "never expire"
        click.echo(f"{now.name}: {daily}, and queries {expiry}")


def _set_budget(session: "Session", budget: int) -> None:
    before = session.status()
    session.set_budget(budget)
    if guarantee := session.guarantee():
        click.echo(f"{before.name}: the target may use {budget:,} labels. {guarantee.progress}")
        return
    with session.view() as view:
        after, played_out = view.budget, view.played == len(view.items)
        further = played_out and view.can_play and after.total > before.budget
    click.echo(
        f"{before.name}: the budget is {after.total:,} (it was {before.budget:,}), "
        f"with {after.total - after.spent:,} left"
    )
    if after.held_back:
        click.echo(f"{after.held_back:,} of them are kept for the second opinions that are due.")
    if further:
        click.echo("Every round is played, so a further pass goes over the unlabeled items.")
