"""Labels that do not come through a query, and the classes that labels name."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.errors import InputError
from cams_core.session import queries
from cams_core.session.state import State
from cams_core.session.store.journal import Event
from cams_core.streams import limits
from cams_core.streams.names import class_key, class_name

_LONGEST_CLASS = 200
_BOOLEAN_TWINS = {"true": "1", "false": "0", "1": "true", "0": "false"}


def class_named(state: State, label: object, annotator: str) -> str:
    """The session's spelling of that class, which is added if it is new."""
    if isinstance(label, bytes) or not pd.api.types.is_scalar(label):
        raise InputError(f"A label is a class's name or number, not a {type(label).__name__}.")
    name = "" if pd.isna(label) else class_name(str(label))
    if not name:
        raise InputError("A label cannot be empty. Name a class, or skip the item.")
    if (code := state.log.code_of(name)) is not None:
        return state.log.classes[code]
    # To Python, True is 1. As a new class it would count every model as wrong.
    twin = None if isinstance(label, str) else _BOOLEAN_TWINS.get(class_key(name))
    if twin and (code := state.log.code_of(twin)) is not None:
        return state.log.classes[code]
    if pd.api.types.is_bool(label):
        raise InputError(f"No class is {name}. To judge the prediction, pass correct={name}.")
    if len(name) > _LONGEST_CLASS:
        raise InputError(f"A new class's name can have {_LONGEST_CLASS} characters at most.")
    if len(state.log.classes) >= limits.MAX_CLASSES:
        raise InputError(f"A session can have {limits.MAX_CLASSES:,} classes at most.")
    state.append(Event("class", annotator, label=name))
    return name


def correct(state: State, round_number: int, label: object, annotator: str) -> None:
    if round_number - 1 not in state.log.answers:
        raise InputError(f"Round {round_number} has no answer to correct.")
    name = class_named(state, label, annotator)
    state.append(Event("correct", annotator, position=int(round_number) - 1, label=name))


def add_known(state: State, labels: Mapping[str, object], annotator: str) -> int:
    """Items that have an answer keep it. Returns how many labels were taken."""
    ids = state.items.table(0, len(state.items))["id"]
    wanted = [str(item_id) for item_id in labels]
    positions = pc.index_in(pa.array(wanted, ids.type), value_set=ids.combine_chunks()).to_pylist()
    if missing := [item_id for item_id, at in zip(wanted, positions, strict=True) if at is None]:
        raise InputError(
            f"{len(missing):,} known label(s) are for ids that the stream lacks, such as "
            f"{missing[0]!r}. Remove them, or check that both files spell the ids alike."
        )
    log = state.log
    known = {
        position: class_named(state, label, annotator)
        for position, label in sorted(zip(positions, labels.values(), strict=True))
        if position not in log.answers
    }
    for record in [query for query in log.open.values() if query.position in known]:
        queries.settle(state, record, "withdraw", annotator)
    state.append(
        *(Event("known", annotator, position=at, label=name) for at, name in known.items())
    )
    return len(known)
