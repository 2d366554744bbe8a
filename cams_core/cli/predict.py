import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cams_core.cli.input_options import table_options

if TYPE_CHECKING:
    from cams_core.streams.models.calling import Tally


def _named(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for each in given:
        name, _equals, address = (part.strip() for part in each.partition("="))
        if not name or ":" not in address:
            raise click.BadParameter(
                f"{each!r} should look like NAME=module:attribute or NAME=hf:MODEL_ID."
            )
        if name in named:
            raise click.BadParameter(f"{name!r} is given twice. Give each its own name.")
        named[name] = address
    return named


@click.command("predict")
@click.argument("items", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--model",
    "models",
    multiple=True,
    callback=_named,
    metavar="NAME=WHERE",
    help="WHERE is module:attribute, file.py:attribute or hf:MODEL_ID. Repeat for each.",
)
@click.option(
    "--policy",
    "policies",
    multiple=True,
    callback=_named,
    metavar="NAME=WHERE",
    help="A function that advises which model to follow. Repeat for each.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="A .csv, .tsv, .xlsx, .jsonl, .parquet or (with the pictures and sound) .zip file.",
)
@click.option("--classes", metavar="A,B,C", help="What an hf: entailment model chooses among.")
@click.option("--batch-size", type=click.IntRange(1), help="Items in a call that takes several.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Calls to make at once.")
@click.option("--fresh", is_flag=True, help="Forget the answers of an unfinished run.")
@table_options
@click.option("--db", hidden=True, expose_value=False)  # accepted, as by every command
def command(
    items: tuple[Path, ...],
    models: dict[str, str],
    policies: dict[str, str],
    out: Path,
    batch_size: int | None,
    workers: int,
    **options: Any,
) -> None:
    """Run models over items, and write a stream of their predictions.

    After an interruption or failed calls, the same command asks only for what is missing.
    docs/models.md says what a model is given.
    """
    from cams_core.streams.models.calling import CallOptions
    from cams_core.streams.models.predicting import predict

    if not models and not policies:
        raise click.UsageError("Name a model to run: --model NAME=module:attribute.")
    try:
        with _progress_bars() as watch:
            tallies = predict(
                items,
                out,
                {"model": models, "policy": policies},
                call_options=CallOptions(batch_size, workers, watch=watch),
                warn=lambda message: click.echo(f"Warning: {message}", err=True),
                **options,
            )
    except KeyboardInterrupt:
        click.echo("Interrupted. The answers so far are kept: run this again to go on.", err=True)
        raise SystemExit(130) from None
    for tally in tallies:
        resumed = f" ({tally.resumed:,} from an earlier run)" if tally.resumed else ""
        click.echo(
            f"{tally.title}: {tally.done - tally.failed:,} done{resumed}, {tally.failed:,} failed"
        )
    again = " Run this again to retry the failed calls alone." * any(t.failed for t in tallies)
    click.echo(f"Wrote {tallies[0].items:,} items to {out}.{again}")


@contextmanager
def _progress_bars() -> Iterator[Callable[["Tally"], None]]:
    """A bar for each model in turn. The first failure shows at once: all the rest may fail too."""
    from tqdm import tqdm

    bar: Any = None
    with ExitStack() as open_bar:

        def watch(tally: "Tally") -> None:
            nonlocal bar
            if bar is None or bar.desc != tally.title:
                bar = open_bar.enter_context(
                    tqdm(desc=tally.title, total=tally.items, initial=tally.done, unit="item")
                )
            if tally.failed:
                if not bar.postfix:
                    bar.write(f"{tally.title} failed on {tally.first_failure}", file=sys.stderr)
                bar.set_postfix_str(f"{tally.failed:,} failed", refresh=False)
            bar.update(tally.done - bar.n)
            if tally.done == tally.items:
                open_bar.close()

        yield watch
