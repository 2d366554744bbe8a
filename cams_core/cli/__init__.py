"""The `cams` command. Each subcommand is a module that defines `command`.

Those modules import the heavy libraries inside their functions, so that `cams --help` is quick.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from cams_core.errors import CamsError

COMMANDS = (
    *(
        "serve",
        "new",
        "status",
        "results",
        "export",
        "target",
        "costs",
        "cascade",
        "route",
        "alarms",
    ),
    *("predict", "budget", "restart", "models", "truth", "erase"),
    *("simulate", "compare", "backup", "users"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except CamsError as error:
            raise click.ClickException(error.message.with_flags) from error
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.option("--db", type=click.Path(path_type=Path), help="The store, as for each command.")
@click.version_option(package_name="cams")
@click.pass_context
def main(context: click.Context, db: Path | None) -> None:
    """Pick a model for each item, and ask a person only for the labels that are worth it.

    With no command, it opens the app.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        context.invoke(import_module(f"{__name__}.serve").command, db=db)
