"""The mapping of columns as a table that a person edits: a row per column, with its role."""

from collections import Counter

import pandas as pd

from cams_core.streams.columns import CONF, POLICY, PRED, split_prefix
from cams_core.streams.load.sources import Loaded
from cams_core.streams.mapping import CONTEXT
from cams_core.streams.names import SHOWN, added_columns, has_role, name_key, standard_name
from cams_core.streams.reshape.guessing import guess_roles
from cams_core.streams.reshape.nesting import flattened
from cams_core.streams.reshape.roles import is_unnamed
from cams_core.streams.table import as_texts

AS_NAMED = "as its name says"
PLAIN = "context"
# What the person reads → the standard name, or its prefix.
ROLES = {
    "id": "id",
    "text": "text",
    "picture": "image",
    "sound clip": "audio",
    "true label": "label",
    "predictions of": PRED,
    "confidence of": CONF,
    "policy": POLICY,
    "model (long table)": "model",
    "prediction (long table)": "prediction",
    "context, always kept": CONTEXT,
    "leave out": None,
}
CHOICES = (PLAIN, *ROLES, AS_NAMED)
_WORDS = {name: words for words, name in ROLES.items()}


def guess_mapping(loaded: Loaded) -> pd.DataFrame:
    """column, examples, role, name (of a model or policy), and whether the role is a guess."""
    rows: dict[str, tuple[str, str, str, str, bool]] = {}
    tables = [flattened(table) for _, table in loaded.tables]
    files_with = Counter(name_key(header) for table in tables for header in set(table.headers))
    for table in tables:
        exported = added_columns(table.headers)
        guesses = {} if exported else guess_roles(table.columns, alone=len(loaded.tables) == 1)
        if len(tables) > 1:  # the reader tells a model's file, and matches ids, by all the files
            is_wide = (
                sum(role.startswith(PRED) for role in guesses.values()) > 1
                or "model" in guesses.values()
            )
            guesses = {
                header: role
                for header, role in guesses.items()
                if role in SHOWN or (is_wide and files_with[name_key(header)] == 1)
            }
        for column in table.columns:
            header, name = column.header, standard_name(column.header)
            if is_unnamed(name):
                continue
            role = _in_words(guesses.get(header, name))
            if name_key(header) in exported:
                role = (AS_NAMED, "")
            examples = as_texts(column.cells[:200].drop_null().unique()[:3]).to_pylist()
            shown = " · ".join(example[:60] for example in examples)
            rows.setdefault(name_key(header), (header, shown, *role, header in guesses))
    return pd.DataFrame(rows.values(), columns=["column", "examples", "role", "name", "guessed"])


def _in_words(name: str) -> tuple[str, str]:
    if not has_role(name):
        return PLAIN, ""
    prefix, rest = split_prefix(name)
    if prefix in _WORDS:
        return _WORDS[prefix], rest
    return _WORDS.get(name, AS_NAMED), ""


def chosen_columns(mapping: pd.DataFrame) -> dict[str, str | None]:
    """The `columns` argument of `read_stream`, from the edited table."""
    columns: dict[str, str | None] = {}
    rows = mapping[["column", "role", "name", "guessed"]].fillna({"role": "", "name": ""})
    for header, words, name, guessed in rows.to_numpy():
        if words not in ROLES:
            if words == PLAIN and (guessed or has_role(standard_name(header))):
                columns[header] = CONTEXT  # the person changed it to that
            continue
        role = ROLES[words]
        if role and role.endswith("_"):
            role += name.strip() or header.strip()
        if role != standard_name(header) or role == CONTEXT:
            columns[header] = role
    return columns
