"""Labels that do not come through a query, and the classes that labels name."""

from collections.abc import Iterable, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.errors import ConflictError, InputError
from cams_core.session import late_truth, queries
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.session.store.journal import Event
from cams_core.strategies.arrays import NONE
from cams_core.streams import limits
from cams_core.streams.names import class_key, class_name, listed, quoted

_LONGEST_CLASS = 200
_BOOLEAN_TWINS = {"true": "1", "false": "0", "1": "true", "0": "false"}


def find_class(state: State, label: object) -> int | None:
    """The code of the class that this label names, if there is one."""
    name = _spelled(label)
    code = state.coding.code_of(name)
    # To Python, True is 1. As a new class it would count every model as wrong.
    twin = None if isinstance(label, str) else _BOOLEAN_TWINS.get(class_key(name))
    return state.coding.code_of(twin) if code is None and twin else code


def class_named(state: State, label: object, annotator: str) -> str:
    """The session's spelling of that class, which is added if it is new."""
    if (code := find_class(state, label)) is not None:
        return state.layout.classes[code]
    if pd.api.types.is_bool(label):
        raise InputError(f"No class is {label}. To judge the prediction, pass correct={label}.")
    name = new_class_name(label)
    if len(state.layout.classes) >= limits.MAX_CLASSES:
        raise InputError(f"A session can have {limits.MAX_CLASSES:,} classes at most.")
    state.append(Event("class", annotator, label=name))
    return name


def as_mapped(state: State, label: object) -> object:
    """A label in the spelling of the user's own table becomes the class that it was mapped to."""
    class_map = state.definition.mapping.class_map
    if not class_map or find_class(state, label) is not None:
        return label
    key = class_key(_spelled(label))
    return next((new for old, new in class_map.items() if new and class_key(old) == key), label)


def new_class_name(label: object) -> str:
    if len(name := _spelled(label)) > _LONGEST_CLASS:
        raise InputError(f"A new class's name can have {_LONGEST_CLASS} characters at most.")
    return name


def refuse_class_numbers(state: State, given: Iterable[object]) -> None:
    """Where the classes are words, a program that sends 0 or 1 has left out their names."""
    classes = state.layout.classes
    for label in given:
        is_new_number = find_class(state, label) is None and _is_number(_spelled(label))
        if is_new_number and classes and not any(map(_is_number, classes)):
            raise InputError(
                f"{quoted(_spelled(label))} looks like a class's number, but the classes are "
                f"{listed(classes)}. Send their names, or add it as a class first. Nothing was "
                "stored."
            )


def correct(state: State, round_number: int, label: object, annotator: str) -> None:
    """A skipped round has no answer to replace, so there the label is taken as late truth."""
    log, position = state.log, int(round_number) - 1
    if position in log.skipped:
        _bring(state, {position: label}, annotator, late=True, unasked=False)
    elif position in log.answers:
        name = class_named(state, label, annotator)
        state.append(Event("correct", annotator, position=position, label=name))
    else:
        raise InputError(f"Round {round_number} has no answer to correct.")


def undo_correction(state: State, round_number: int, annotator: str) -> None:
    log, position = state.log, int(round_number) - 1
    if not (earlier := log.uncorrected.get(position)):
        raise ConflictError(f"Round {round_number} has no correction to take back.")
    if earlier[-1].label == NONE and log.named_a_class(earlier[-1]):
        raise InputError(
            f"The class that round {round_number} had before has been removed. Correct it again."
        )
    state.append(Event("uncorrect", annotator, position=position))


def add_by_id(state: State, labels: Mapping[str, object], annotator: str, late: bool) -> int:
    """Items that have an answer keep it. Returns how many labels were taken."""
    if not isinstance(labels, Mapping | pd.Series):
        raise InputError("Give the labels by item id, in a dict such as {'r1': 'negative'}.")
    ids = [key for key, _ in labels.items()]
    given = [as_mapped(state, label) for _, label in labels.items()]
    if late:
        refuse_class_numbers(state, given)
    by_position = dict(zip(positions_of(state, ids), given, strict=True))
    return _bring(state, by_position, annotator, late, unasked=late)


def positions_of(state: State, item_ids: Iterable[object]) -> list[int]:
    wanted = [str(item_id) for item_id in item_ids]
    if state.settings.live:
        found = stored.positions_of(state.database, state.id, wanted)
        positions = [found.get(item_id) for item_id in wanted]
    else:
        ids = state.items.table(0, len(state.items))["id"].combine_chunks()
        positions = pc.index_in(pa.array(wanted, ids.type), value_set=ids).to_pylist()
    if missing := [item_id for item_id, at in zip(wanted, positions, strict=True) if at is None]:
        raise InputError(
            f"The stream lacks {len(missing):,} of the ids given, such as {quoted(missing[0])}. "
            "Nothing was changed. Leave them out, or check their spelling."
        )
    return [position for position in positions if position is not None]


def _bring(
    state: State, labels: Mapping[int, object], annotator: str, late: bool, unasked: bool
) -> int:
    answers, played = state.log.answers, state.played
    new = {
        position: class_named(state, labels[position], annotator)
        for position in sorted(labels)
        if position not in answers
    }
    after = {at: name for at, name in new.items() if late and at < played}
    surplus = late_truth.surplus_mistakes(state, after) if unasked else set()
    queries.settle_all(state, queries.pending_at(state, new), "withdraw", annotator)
    state.append(
        *(
            Event("late", annotator, position=at, label=name, amount=int(at in surplus))
            if at in after
            else Event("known", annotator, position=at, label=name)
            for at, name in new.items()
        )
    )
    return len(new)


def _is_number(name: str) -> bool:
    return class_key(name).removeprefix("-").replace(".", "", 1).isdecimal() or (
        class_key(name) in _BOOLEAN_TWINS
    )


def _spelled(label: object) -> str:
    if isinstance(label, bytes) or not pd.api.types.is_scalar(label):
        raise InputError(f"A label is a class's name or number, not a {type(label).__name__}.")
    if not (name := "" if pd.isna(label) else class_name(str(label))):
        raise InputError("A label cannot be empty. Name a class, or skip the item.")
    return name
