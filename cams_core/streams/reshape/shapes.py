"""Turns each shape that people have into one wide table, with a row per item."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from cams_core.errors import InputError, Message
from cams_core.streams import limits, remedies
from cams_core.streams.headers import is_plain_truth, sounds_like_id, words
from cams_core.streams.ids import is_unique
from cams_core.streams.names import RESERVED, SHOWN, has_role, is_prediction, name_key
from cams_core.streams.numbers import context_numbers, parse_numbers
from cams_core.streams.reshape.joining import join
from cams_core.streams.reshape.pipelines import unpack_outputs
from cams_core.streams.reshape.roles import has_predictions
from cams_core.streams.reshape.stray_rows import without_headers, without_total
from cams_core.streams.table import Named, row_count, take_rows

CONFIDENCE = ("confidence", "conf", "score", "probability")
_ANSWER = re.compile(r"(y )?(preds?|predictions?|predicted)( label| class)?")


def is_long(named: Named) -> bool:
    return "model" in named and "prediction" in named and not has_predictions(named)


def widen(files: Sequence[tuple[str, Named]], notes: list[str]) -> Named:
    """`files` pairs each table with its file's path, less the suffix."""
    tables = [without_total(without_headers(named), notes) for _, named in files]
    stems = _model_names([path for path, _ in files])
    by_file = len(tables) > 1
    tables = [_with_prediction(named, by_file) for named in tables]
    if by_file or is_long(tables[0]):
        tables = _with_ids(tables, notes)
    predicted = any(has_predictions(named) or "prediction" in named for named in tables)
    for index, (stem, named) in enumerate(zip(stems, tables, strict=True)):
        if (by_file or "model" in named) and _label_is_prediction(stem, named, predicted):
            if named.keys() - {"id", "model", "label", "score"} or "score" not in named:
                notes.append(
                    f"{named['label'].title} was read as predictions. If it is the truth, name "
                    "the file `labels`."
                )
            named = _renamed(named, {"label": "prediction"})
        if is_long(named):
            named = _from_long(named, notes)
        elif not has_predictions(named) and ("prediction" in named or by_file):
            named = _of_model(stem, named)
        tables[index] = unpack_outputs(named)
    wide = join(tables, notes)
    if by_file:
        _note_gaps(tables, row_count(wide), notes)
    for name in RESERVED:
        if name in wide and name != "source_label":
            notes.append(
                Message(
                    f"{wide.pop(name).title} is left out, since exports use that name. "
                    "To keep it, mark it as context.",
                    remedies.AS_CONTEXT,
                )
            )
    return wide


def _model_names(paths: list[str]) -> list[str]:
    """The files' names, or their folders' too where the names alone are the same."""
    names = [PurePosixPath(path).name for path in paths]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else PurePosixPath(path).parent.name or name
        for name, path in zip(names, paths, strict=True)
    ]


def _renamed(named: Named, names: dict[str, str]) -> Named:
    return {names.get(name, name): column for name, column in named.items()}


def _with_ids(tables: list[Named], notes: list[str]) -> list[Named]:
    """Rows must be matched, and their ids are under a name such as `item_id`."""
    if any("id" in named for named in tables):
        return tables
    names = [name for name in tables[0] if sounds_like_id(name) and _identifies(name, tables)]
    if len(names) != 1:
        return tables
    taken = f"{tables[0][names[0]].title} was taken as the id."
    notes.append(Message(f"{taken} If it is not, name one.", remedies.AS_ID))
    return [_renamed(named, {names[0]: "id"}) for named in tables]


def _identifies(name: str, tables: list[Named]) -> bool:
    """Unlike a `user_id`, which items share, or a `request_id`, which no two rows do."""
    for named in tables:
        if name not in named:
            return False
        if not is_long(named) and not is_unique(named[name]):
            return False
        shown = (len(named[kind].distinct[0]) for kind in SHOWN if kind in named)
        if any(count > len(named[name].distinct[0]) for count in shown):
            return False
    ids = pa.concat_arrays([named[name].text() for named in tables])
    return len(ids.unique()) < len(ids)


def _with_prediction(named: Named, by_file: bool) -> Named:
    """Where the file or a `model` column names the model, its answer goes by many names."""
    answers = [name for name in named if _ANSWER.fullmatch(words(name))]
    others = [name for name in named if is_prediction(name) and name not in answers]
    if (by_file or "model" in named) and len(answers) == 1 and not others:
        return _renamed(named, {answers[0]: "prediction"})
    return named


def _label_is_prediction(stem: str, named: Named, predicted: bool) -> bool:
    """Pipelines and competition entries call their prediction `label`."""
    if "label" not in named or "prediction" in named or has_predictions(named):
        return False
    scored = _confidence(named) is not None
    bare = not predicted and named.keys() <= {"id", "model", "label"}
    return ("model" in named or not is_plain_truth(stem)) and (scored or bare)


def _confidence(named: Named) -> str | None:
    """A `score` above 1, such as a review's stars, is context."""
    for name, column in named.items():
        if name.casefold() in CONFIDENCE:
            parsed = parse_numbers(column)
            if not (parsed.bad or (parsed.values < 0).any() or (parsed.values > 1.001).any()):
                return name
    return None


def _note_gaps(tables: list[Named], items: int, notes: list[str]) -> None:
    files_with = Counter(name for named in tables for name in named if is_prediction(name))
    for named in tables:
        only_source = any(files_with[name] == 1 for name in named)
        if only_source and (lacking := items - row_count(named)):
            source = next(iter(named.values())).locations.source
            notes.append(
                f"{source} lacks {lacking:,} of the {items:,} ids. If it should "
                "have them, check that all files spell them alike: 007 is not 7."
            )


def _of_model(model: str, named: Named) -> Named:
    """One model's `prediction`, `confidence` and `prob_<class>` columns, under its name."""
    scored = [name for name in named if name.startswith("prob_")]
    if "prediction" not in named and len(scored) < 2 and not (scored := _shares(named)):
        return named
    renamed = {"prediction": f"pred_{model}"}
    renamed |= {name: f"prob_{model}__{name.removeprefix('prob_')}" for name in scored}
    if confidence := _confidence(named):
        renamed[confidence] = f"conf_{model}"
    return _renamed(named, renamed)


def _shares(named: Named) -> list[str]:
    """A column per class, as `predict_proba` gives them: fractions that sum to 1 in each row."""
    parsed = {name: context_numbers(c, []) for name, c in named.items() if not has_role(name)}
    shares = {n: v for n, v in parsed.items() if v is not None and ((v >= 0) & (v <= 1)).all()}
    fractions = any((values % 1).any() for values in shares.values())
    return list(shares) if fractions and np.allclose(sum(shares.values()), 1, atol=0.02) else []


def _from_long(named: Named, notes: list[str]) -> Named:
    models = named["model"]
    key = next((name for name in ("id", *SHOWN) if name in named), None)
    if key is None:
        raise InputError(
            f"{models.locations.source} has a row for each model and item, but no id to tell which "
            "rows are one item. Add an id column, or name it.",
            remedies.AS_ID,
        )
    texts, indices = models.distinct
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(name_key(text), text.strip()) for text in texts]
    codes = {name: code for code, name in enumerate(filter(None, spellings.values()))}
    if len(codes) > limits.MAX_MODELS:
        raise InputError(
            f"{models.title} names {len(codes):,} models, and the limit is {limits.MAX_MODELS:,}. "
            "Check that this column holds the models' names."
        )
    owners = np.array([*(codes.get(name, -1) for name in names), -1], np.int16)[indices]
    if (owners < 0).any():
        raise models.error(int(owners.argmin()), "no model is named. Name one, or remove the row.")
    rest = {name: column for name, column in named.items() if name != "model"}
    if not codes:
        return {key: named[key]}
    groups = np.split(owners.argsort(kind="stable"), np.bincount(owners).cumsum()[:-1])
    tables = [_of_model(name, take_rows(rest, groups[code])) for name, code in codes.items()]
    # The first row of each item leads, so that the items keep the file's order.
    firsts = np.unique(named[key].distinct[1], return_index=True)[1]
    return join([take_rows({key: named[key]}, firsts), *tables], notes, key)
