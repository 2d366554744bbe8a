"""`cams truth`: labels that became known after their items were decided."""

from pathlib import Path

import click

from cams_core.cli.options import db_option, stacked

label_column_options = stacked(
    click.option("--labels-id", metavar="COLUMN", help="The id column of the file of labels."),
    click.option("--labels-column", metavar="COLUMN", help="Its column of labels."),
)


def label_columns(labels_id: str | None, labels_column: str | None) -> dict[str, str]:
    """The `columns` argument of `read_labels`."""
    roles = (labels_id, "id"), (labels_column, "label")
    return {column: role for column, role in roles if column}


@click.command("truth")
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
@label_column_options
@db_option
def command(
    name: str, file: Path, labels_id: str | None, labels_column: str | None, db: Path | None
) -> None:
    """Add truth that arrived late, from a table of id and label. It costs no budget."""
    from cams_core import Store
    from cams_core.streams.read import read_labels

    session = Store(db).open(name)
    columns = label_columns(labels_id, labels_column)
    truth = read_labels(file, mapping=session.mapping, columns=columns)
    taken = session.add_truth(truth, warn=lambda text: click.echo(f"Warning: {text}", err=True))
    kept = f"; {len(truth) - taken:,} item(s) had one already" if taken < len(truth) else ""
    click.echo(f"{session.name}: took {taken:,} label(s){kept}.")
