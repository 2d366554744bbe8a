from pathlib import Path
from typing import Any

import click

from cams_core.cli.options import db_option, family_option


@click.command("restart")
@click.argument("old")
@click.argument("new")
@family_option
@db_option
def command(old: str, new: str, db: Path | None, **changes: Any) -> None:
    """Start a new session on the same items, keeping the labels paid for."""
    from cams_core import Store
    from cams_core.restart import restart

    restart(Store(db), old, new, **changes)
