"""The flags that say how to read files. A command receives them as one argument, `reading`."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

# Each flag names the column that has this role.
_ROLES = {
    "id": "the item's id",
    "image": "the path of the item's picture",
    "audio": "the path of the item's sound clip",
    "label": "the true class",
}
# Their flags end in -column, and a policy's is --advice: `predict` has a --model of its own.
_LONG = {
    "model": "the model's name, in a table with a row per item and model",
    "prediction": "the class, in such a table or in a file per model",
}
_PER_EXPERT = {
    "pred": "a model's predictions",
    "conf": "a model's confidence",
    "policy": "a policy's advice",
}

_TABLE = [
    click.option(
        "--text",
        "in_text",
        metavar="COLUMN",
        multiple=True,
        help="The column with the item's text. Repeat for a pair of sentences.",
    ),
    *(
        click.option(f"--{role}", f"in_{role}", metavar="COLUMN", help=f"The column with {what}.")
        for role, what in _ROLES.items()
    ),
    *(
        click.option(
            f"--{role}-column", f"in_{role}", metavar="COLUMN", help=f"The column with {what}."
        )
        for role, what in _LONG.items()
    ),
    *(
        click.option(
            "--advice" if role == "policy" else f"--{role}",
            f"in_{role}",
            metavar="[NAME=]COLUMN",
            multiple=True,
            help=f"A column with {what}. Repeat for each.",
        )
        for role, what in _PER_EXPERT.items()
    ),
    click.option(
        "--context",
        "in_context",
        metavar="COLUMN",
        multiple=True,
        help="Keep a column as context, whatever it looks like.",
    ),
    click.option("--ignore", "in_ignore", metavar="COLUMN", multiple=True, help="Leave it out."),
    click.option("--encoding", "in_encoding", metavar="NAME", help="Such as utf-8 or cp1252."),
    click.option("--sheet", "in_sheet", metavar="NAME", help="The sheet of a workbook."),
]
_CLASSES = [
    click.option("--classes", "in_classes", metavar="A,B,C", help="The classes, in order."),
    click.option(
        "--map-class",
        "in_map_class",
        metavar="[MODEL:]OLD=NEW",
        multiple=True,
        help="Read a class as another, or as no answer if NEW is empty. Repeat for each.",
    ),
    click.option(
        "--drop-unlisted",
        "in_drop_unlisted",
        is_flag=True,
        help="Count an answer that is not among --classes as no answer.",
    ),
]


def table_options(command: Command) -> Command:
    """For `read_items(files, **reading)` and `read_parts(file, **reading)`."""
    return _gathered(command, _TABLE)


def input_options(command: Command) -> Command:
    """For `read_stream(files, **reading)`. The command prints `stream.warnings` itself."""
    return _gathered(command, [*_CLASSES, *_TABLE])


def _gathered(command: Command, options: list[Any]) -> Command:
    @functools.wraps(command)
    def run(*args: Any, **values: Any) -> Any:
        from cams_core.errors import InputWarning

        flags = {name[3:]: values.pop(name) for name in list(values) if name.startswith("in_")}
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            return command(*args, reading=_reading(flags), **values)

    decorated: Command = run
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def _reading(flags: dict[str, Any]) -> dict[str, Any]:
    roles: list[tuple[str, str | None]] = [(flags[r], r) for r in (*_ROLES, *_LONG) if flags[r]]
    roles += [(column, "text") for column in flags["text"]]
    for role in _PER_EXPERT:
        for value in flags[role]:
            name, _, column = value.partition("=")
            roles.append((column or name, f"{role}_{name}"))
    roles += [(column, "context") for column in flags["context"]]
    roles += [(column, None) for column in flags["ignore"]]
    columns: dict[str, str | None] = {}
    for column, given in roles:
        if columns.setdefault(column, given) != given:
            raise click.UsageError(f"The column {column!r} was given two roles. Keep one.")
    reading = {"columns": columns, "encoding": flags["encoding"], "sheet": flags["sheet"]}
    if "classes" in flags:
        reading["classes"] = flags["classes"]
        reading["class_map"] = dict(map(class_pair, flags["map_class"]))
        reading["drop_unlisted"] = flags["drop_unlisted"]
    return reading


def class_pair(value: str) -> tuple[str, str]:
    """The two sides of a --map-class value."""
    # The first `=` that is not part of a class such as `<=50K`.
    cuts = (i for i in range(1, len(value)) if value[i] == "=" and value[i - 1] not in "<>")
    if (cut := next(cuts, None)) is None:
        raise click.UsageError(f"--map-class takes OLD=NEW, such as LABEL_1=positive, not {value}.")
    return value[:cut], value[cut + 1 :]
