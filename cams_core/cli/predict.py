import click


@click.command("predict")
def command() -> None:
    """Run models over items, and write a stream of their predictions."""
