"""Gives each of several tables the ids of its items, from whichever column holds them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from cams_core.errors import InputError, Message
from cams_core.streams import remedies
from cams_core.streams.columns import is_prediction
from cams_core.streams.headers import TASK_NUMBER, is_usual_header, sounds_like_id
from cams_core.streams.ids import is_unique, row_numbers
from cams_core.streams.names import MEDIA, SHOWN, has_role, listed
from cams_core.streams.table import Column, Named, row_count, source_of

SAMPLE = 2_000
_TIME = re.compile(r"\d{4}-\d\d-\d\d|.*\d:\d\d")


def is_long(named: Named) -> bool:
    """Whether the table has a row for each item and model."""
    return "model" in named and "prediction" in named and not any(map(is_prediction, named))


def with_ids(tables: Sequence[Named], notes: list[str]) -> list[Named]:
    """Renames to `id` the column of each table that holds the same ids as the others."""
    tables = list(tables)
    if all("id" in named for named in tables) and not any(_apart(t, tables) for t in tables):
        return tables
    options = [_possible_ids(named) for named in tables]
    lead = max(range(len(tables)), key=lambda i: ("id" in tables[i], bool(options[i])))
    best: dict[int, str] = {}
    for name in options[lead]:
        found = {
            index: match
            for index, names in enumerate(options)
            if index != lead
            and (
                match := next((n for n in names if _same(tables[lead], name, tables[index], n)), "")
            )
        }
        alone = (len(tables) == 1 or TASK_NUMBER in tables[lead]) and _is_id(name)
        if len(found) + 1 > max(len(best), not alone) and name not in set(MEDIA) & {
            *found.values()
        }:
            best = found | {lead: name}
    for index, name in best.items():
        if name != "id":
            named = tables[index]
            taken = f"{named[name].title} was taken as the id."
            notes.append(Message(f"{taken} If it is not, name one.", remedies.AS_ID))
            rest = {n: c for n, c in named.items() if n != "id" and (n != name or n in MEDIA)}
            tables[index] = {"id": named[name]} | rest
    return tables


def _is_id(name: str) -> bool:
    return name == "column 1" or sounds_like_id(name)


def _possible_ids(named: Named, anywhere: bool = False) -> list[str]:
    """The columns that tell the items apart, the likeliest first.

    Numbers after the first column are more likely counts, unless they may be `anywhere`, or the
    file has nothing else but its answers.
    """
    names, anywhere = [], anywhere or (len(named) == 2 and not any(map(has_role, named)))
    for position, (name, column) in enumerate(named.items() if len(named) > 1 else ()):
        if name != "id" and name not in MEDIA:
            if (
                has_role(name)
                or name == TASK_NUMBER
                or (is_usual_header(name) and not _is_id(name))
            ):
                continue
            sample = column.text()[:100].drop_null()
            unlike = r"^-?\d*[.,]\d+([eE]|$)" + ("" if sounds_like_id(name) else r"| ")
            if pc.any(pc.match_substring_regex(sample, unlike)).as_py():
                continue
            if position and not anywhere and not _is_id(name) and _are_numbers(column):
                continue
        if name == "id" or (_identifies(name, named) if is_long(named) else is_unique(column)):
            names.append(name)
    return sorted(names, key=lambda name: (name != "id", not _is_id(name)))


def _identifies(name: str, long: Named) -> bool:
    """Unlike a `user_id`, which items share, or a `request_id`, which no two rows do."""
    count = len(long[name].distinct[0])
    shown = (len(long[kind].distinct[0]) for kind in SHOWN if kind in long)
    return sounds_like_id(name) and max(shown, default=0) <= count < row_count(long)


def _are_numbers(column: Column) -> bool:
    return bool(pc.all(pc.utf8_is_digit(column.text()[:100])).as_py())


def _share(ours: Column, theirs: Column) -> float:
    """The share of the shorter column's values that the longer one has."""
    short, long = sorted((ours, theirs), key=len)
    sample = short.text()[:: len(short) // SAMPLE + 1] if len(short) > SAMPLE else short.text()
    return float(pc.mean(pc.is_in(sample, long.text())).as_py() or 0)


def _is_shifted(ours: Column, theirs: Column) -> bool:
    """One counts its rows from 0 and the other from 1."""
    firsts = {str(ids.cells[0]): ids for ids in (ours, theirs) if len(ids) > 2}
    if len(ours) != len(theirs) or firsts.keys() != {"0", "1"}:
        return False
    return all(ids.text().equals(row_numbers(len(ids), int(n))) for n, ids in firsts.items())


def _same(ours: Named, name: str, theirs: Named, other: str) -> bool:
    share = _share(ours[name], theirs[other])
    if _is_id(name) and _is_id(other):
        return share >= 0.5 and not _is_shifted(ours[name], theirs[other])
    return share == 1 and (len(ours[name]) == len(theirs[other]) or not _are_numbers(ours[name]))


def _apart(named: Named, tables: Sequence[Named]) -> bool:
    """Whether its ids are those of no other table."""
    others = [other["id"] for other in tables if other is not named and "id" in other]
    ids = named["id"]
    return bool(others and len(ids)) and not any(
        len(other) == 0 or (_share(ids, other) and not _is_shifted(ids, other)) for other in others
    )


def with_ids_borrowed(tables: Sequence[Named], notes: list[str]) -> list[Named]:
    """A table without the others' ids takes them by a shared column such as the text, or by row.

    Never by row if it has ids of its own. If no table has ids, they stay as they are.
    """
    tables, with_id = list(tables), [named for named in tables if "id" in named]
    if not with_id:
        if shared_key(tables):
            return tables
        if len(owns := [ids for named in tables if (ids := _own_ids(named)) is not None]) > 1:
            raise _other_ids(*owns[:2])
        keys = [t[names[0]].title for t in tables if (names := _possible_ids(t, anywhere=True))]
        if len(keys) > 1:
            matched = (
                f"The files were matched row by row, though {keys[0]} and {keys[1]} may be ids"
            )
            notes.append(f"{matched}. If they are, give both the header `id`.")
        return tables
    lead = max(with_id, key=lambda named: not named.keys().isdisjoint(SHOWN))
    for index, named in enumerate(tables):
        # The parts of one table have the same columns and other ids.
        is_part = sum(other.keys() == named.keys() for other in tables) > 1
        if named is lead or (
            "id" in named
            and (is_part or not _apart(named, [named, *([lead] if len(with_id) < 3 else with_id)]))
        ):
            continue
        if (key := shared_key([lead, named])) and row_count(named) <= row_count(lead):
            rows = pc.index_in(named[key].text(), lead[key].text()).to_numpy()
        elif (own := _own_ids(named)) is not None:
            raise _other_ids(own, lead["id"])
        else:
            check_lengths([lead, named])
            rows = np.arange(row_count(lead))
            notes.append(
                f"{source_of(named)} has no id column, so it was matched row by row with "
                f"{source_of(lead)}."
            )
        tables[index] = named | {"id": lead["id"].take(rows, next(iter(named.values())).locations)}
    return tables


def _own_ids(named: Named) -> Column | None:
    """By their header, or under any header as the first column of a model's file."""
    possible, first = _possible_ids(named), next(iter(named))
    names = [TASK_NUMBER] * (TASK_NUMBER in named) + list(filter(_is_id, possible))
    if first in possible and row_count(named) > 2 and any(map(is_prediction, named)):
        names += [] if _TIME.match(str(named[first].cells[0])) else [first]
    return named[names[0]] if names else None


def _other_ids(ours: Column, theirs: Column) -> InputError:
    if TASK_NUMBER in (ours.header, theirs.header):
        return task_numbers_error(ours if ours.header == TASK_NUMBER else theirs)
    mine, yours = (listed(ids.text().drop_null()[:3].to_pylist()) for ids in (ours, theirs))
    return InputError(
        f"{ours.title} holds other ids ({mine}) than {theirs.title} ({yours}). Spell the ids alike "
        "in both (007 is not 7), or name the column that has them. If the rows are in the same "
        "order, leave the id column out.",
        remedies.AS_ID,
        remedies.IGNORE,
    )


def task_numbers_error(numbers: Column) -> InputError:
    """For a flat Label Studio export in which nothing else says which item a task is."""
    return InputError(
        f"{numbers.locations.source} has Label Studio's task numbers in place of the items' ids. "
        f"Export it as JSON, which keeps the ids. If the numbers are the ids, map {TASK_NUMBER!r}.",
        remedies.AS_ID._replace(value=TASK_NUMBER),
    )


def check_lengths(tables: Sequence[Named]) -> None:
    """Refuses tables that cannot be matched row by row."""
    if len(set(map(row_count, tables))) > 1:
        sizes = ", ".join(f"{source_of(named)} has {row_count(named):,}" for named in tables)
        raise InputError(
            f"The files differ in their number of items ({sizes}), and not all have an id to "
            "match them by. Give each an id column, or the same items in the same order.",
            remedies.AS_ID,
        )


def shared_key(tables: Sequence[Named]) -> str | None:
    """Without ids, a column such as the text tells the items apart, whatever their order."""
    for name in tables[0]:
        if (has_role(name) and name not in SHOWN) or not all(name in table for table in tables):
            continue
        columns = sorted((table[name] for table in tables), key=len)
        longest = columns[-1].text()
        if all(is_unique(c) and pc.all(pc.is_in(c.text(), longest)).as_py() for c in columns):
            return name
    return None
