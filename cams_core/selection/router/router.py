"""What cams-plus learned from a session's labels, to be applied to new items without the store."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cams_core.errors import InputError, InputWarning
from cams_core.selection.evidence import Evidence
from cams_core.selection.router import file as router_file
from cams_core.strategies.arrays import Codes
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus import CamsPlus
from cams_core.strategies.plus.scorer import Scorer
from cams_core.streams.encode.classes import Classes, ClassMap
from cams_core.streams.encode.rows import code_rows
from cams_core.streams.layout import Layout, names_of
from cams_core.streams.load.files import find_files
from cams_core.streams.names import listed, name_key, standard_name
from cams_core.streams.read import read_parts
from cams_core.streams.stream import Stream

Location = str | os.PathLike[str]

_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Router:
    """Picks a model for each item, from that item alone."""

    layout: Layout
    columns: tuple[str, ...]  # of the session's coded table
    labels: int  # how many it learned from
    time: float  # where models drift, they are trusted as at the end of the session's stream
    scorer: Scorer

    def __repr__(self) -> str:
        return f"<Router: {len(self.layout.models)} models, {self.labels} labels>"

    @staticmethod
    def fit(evidence: Evidence) -> "Router":
        """From every standing answer, whichever strategy asked for it."""
        learner = CamsPlus(evidence.setup)
        for feedback in evidence.feedback:
            learner.learn(feedback)
        router = Router(
            evidence.layout,
            tuple(evidence.rows_at(np.arange(min(evidence.items, 1))).column_names),
            len(evidence.feedback),
            learner.time_of(evidence.items),
            learner.scorer,
        )
        # The file rounds its numbers, so it is the file's router that is used from the start.
        return Router.from_json(router.to_json())

    def to_json(self) -> str:
        return router_file.write(self)

    def save(self, path: Location) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @staticmethod
    def from_json(text: str | bytes, source: str = "The text") -> "Router":
        router, sizes = router_file.read(Router, text, source)
        layout = router.layout
        models = len(layout.models)
        needed = {"id", *layout.numbers, *layout.categories, *_vote_columns(layout)}
        if not (
            sizes["models"] == models > 0
            and sizes["experts"] == len(layout.policies) + models
            and needed <= set(router.columns)
        ):
            raise router_file.damaged(source, "layout")
        if not router.scorer.fits(sizes, len(layout.numbers), len(layout.categories)):
            raise router_file.damaged(source, "scorer")
        return router

    @staticmethod
    def load(path: Location) -> "Router":
        files = find_files([path]).tables
        text = files[0].read(router_file.MOST_BYTES) if len(files) == 1 else b""
        return Router.from_json(text, str(path))

    def choose(self, batch: Batch) -> Codes:
        """Per item, the code of the model to follow; NONE where none answered."""
        return self.scorer.choose(batch, self.time)

    def predict(
        self,
        table: pd.DataFrame | Stream | Location,
        *,
        class_map: ClassMap | None = None,
        drop_unlisted: bool = False,
    ) -> pd.DataFrame:
        """A row per item, in the same order: `id`, `model` and `prediction`.

        The options are those of `read_stream`, with the router's classes as the listed ones.
        """
        if isinstance(table, Stream):
            table = table.to_frame()
        if isinstance(table, pd.DataFrame):
            routed = self.predict_parts([table], "the table", class_map, drop_unlisted)
        else:
            routed = self.predict_parts(read_parts(table), str(table), class_map, drop_unlisted)
        return pd.concat(routed, ignore_index=True)

    def predict_parts(
        self,
        parts: Iterable[pd.DataFrame],
        source: str,
        class_map: ClassMap | None,
        drop_unlisted: bool,
    ) -> Iterator[pd.DataFrame]:
        """`predict` for one part of a table after another. No rows at all give one empty part."""
        first, strangers = 1, dict[str, None]()
        for part in filter(len, parts):
            if first == 1:
                self._check_columns(part.columns, source)
            wanted = [name for name in part if name_key(str(name)) != "label"]
            classes = Classes(self.layout.classes, class_map, "drop" if drop_unlisted else "add")
            stream = code_rows(part[wanted], self.layout, self.columns, source, first, classes)
            batch = stream.layout.to_batch(stream.table)
            model = self.choose(batch)
            ids = pd.Series(stream.table["id"].to_pandas(), dtype="str")
            if ids.hasnans:
                ids = ids.fillna(pd.Series(np.arange(len(part)) + first).astype("str"))
            yield pd.DataFrame(
                {
                    "id": ids,
                    "model": names_of(model, self.layout.models),
                    "prediction": names_of(batch.vote_of(model), stream.layout.classes),
                }
            )
            first += len(part)
            unknown = stream.layout.classes[len(self.layout.classes) :]
            strangers |= dict.fromkeys(unknown[:_NAMED])
        if first == 1:
            yield pd.DataFrame(columns=["id", "model", "prediction"], dtype="str")
        if strangers:
            _warn(
                f"{source} has classes that the router has not met, such as "
                f"{listed(list(strangers)[:_NAMED])}. If they are other spellings, map them."
            )

    def _check_columns(self, headers: Iterable[Any], source: str) -> None:
        given = {name_key(standard_name(str(header))) for header in headers}

        def has(column: str) -> bool:
            key = name_key(column)
            return key in given or key.removeprefix("context_") in given

        def has_several(prefix: str) -> bool:
            return any(each.startswith(name_key(f"{prefix}__")) for each in given)

        layout = self.layout
        absent = [m for m in layout.models if not (has(f"pred_{m}") or has_several(f"prob_{m}"))]
        if absent:
            raise InputError(
                f"{source} lacks {listed(f'pred_{model}' for model in absent)}. The router needs a "
                "column for each of its models; leave the cells empty where one gave no answer."
            )
        policies = (f"policy_{name}" for name in layout.policies)
        lacking = [name for name in policies if not (has(name) or has_several(name))]
        lacking += [name for name in (*layout.numbers, *layout.categories) if not has(name)]
        if lacking:
            _warn(f"{source} lacks {listed(lacking)}, which the router learned from. Add them.")


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def _vote_columns(layout: Layout) -> Iterator[str]:
    yield from (f"pred_{model}" for model in layout.models)
    for policy in layout.policies:
        if policy in layout.weighted:
            yield from (f"policy_{policy}__{model}" for model in layout.models)
        else:
            yield f"policy_{policy}"
