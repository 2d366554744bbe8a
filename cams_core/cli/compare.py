import click


@click.command("compare")
def command() -> None:
    """Compare strategies and budgets on a stream with labels."""
