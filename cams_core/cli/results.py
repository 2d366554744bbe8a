"""`cams results`: all that the Results page says."""

import json
from pathlib import Path

import click

from cams_core.cli.options import db_option, json_option
from cams_core.errors import InputError


@click.command("results")
@click.argument("name")
@json_option
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write the report, with its charts, as one file that needs no network.",
)
@db_option
def command(name: str, as_json: bool, report: Path | None, db: Path | None) -> None:
    """Say which model to ship, and what else the labels show."""
    from cams_core import Store

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so end its name in .html: {report.name}.")
    results = Store(db).open(name).results()
    if report:
        from cams_core.workflows.results.report import results_report

        try:
            report.write_text(results_report(results), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{report} cannot be written: {error.strerror}.") from error
    click.echo(json.dumps(results.to_dict(), indent=2) if as_json else str(results))
    if report:
        click.echo(f"Wrote the report to {report}.", err=True)
