import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from cams_core.cli.input_options import class_pair, table_options
from cams_core.errors import InputError


@click.command("route")
@click.argument("router", type=click.Path(path_type=Path))
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="Where to write id, model and prediction. The suffix picks the format.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Route Parquet files on this Dask cluster.")
@click.option(
    "--map-class",
    metavar="[MODEL:]OLD=NEW",
    multiple=True,
    help="Read a class as another, as when the session was made. Repeat for each.",
)
@click.option(
    "--drop-unlisted", is_flag=True, help="Count a class that the router has not met as no answer."
)
@table_options
@click.option("--db", hidden=True, expose_value=False)  # accepted, as by every command
def command(
    router: Path,
    file: Path,
    out: Path,
    scheduler: str | None,
    map_class: tuple[str, ...],
    drop_unlisted: bool,
    reading: dict[str, Any],
) -> None:
    """Pick a model for each item of FILE, with a ROUTER exported from a session."""
    from tqdm import tqdm

    from cams_core.errors import InputWarning
    from cams_core.selection.router import Router
    from cams_core.selection.router.jobs import RoutingJob
    from cams_core.streams.write.tables import write_table

    job = RoutingJob(Router.load(router), reading, dict(map(class_pair, map_class)), drop_unlisted)
    shards = job.shards(file)
    with ExitStack() as stack:
        doubts = stack.enter_context(
            warnings.catch_warnings(record=True, action="always", category=InputWarning)
        )
        if scheduler is None:
            parts = job.here(file)
        elif shards:
            from cams_core.workflows.cluster import connect

            parts = job.on_cluster(shards, stack.enter_context(connect(scheduler)))
        else:
            raise InputError(
                f"--scheduler takes a folder of Parquet files with the same pred_ columns, and "
                f"{file} is none. Split the items into such files, or leave out --scheduler."
            )
        progress = stack.enter_context(tqdm(unit=" items", disable=None, delay=1, leave=False))

        def counted(part: Any) -> Any:
            progress.update(len(part))
            return part

        inputs = [router, file, *(shard.path for shard in shards)]
        rows = write_table(map(counted, parts), out, inputs=inputs)
    for message in dict.fromkeys(str(d.message) for d in doubts if d.category is InputWarning):
        click.echo(f"Warning: {message}", err=True)
    click.echo(f"Routed {rows:,} items to {out}.")
