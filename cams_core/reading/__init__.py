"""Turns users' tables into a Stream."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from natsort import natsorted

from cams_core.layout import Layout
from cams_core.stream import Stream


def read_stream(source: str | Path | pd.DataFrame, classes: Sequence[str] | None = None) -> Stream:
    if isinstance(source, pd.DataFrame):
        frame, folder = source.copy(), Path()
    elif (path := Path(source)).suffix == ".parquet":
        frame, folder = pd.read_parquet(path), path.parent
    else:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
        folder = path.parent
    frame["id"] = frame.get("id", pd.Series(range(1, len(frame) + 1), frame.index)).astype("str")
    models = tuple(column[5:] for column in frame if column.startswith("pred_"))
    policies = tuple(column[7:] for column in frame if column.startswith("policy_"))
    voted = [column for column in frame if column.startswith("pred_") or column == "label"]
    frame[voted] = frame[voted].astype("str")
    classes = classes or natsorted(
        {name for each in voted for name in frame[each].dropna().unique()}
    )
    for column in frame:
        if column in voted or column.startswith("policy_"):
            names = pd.Index(classes if column in voted else models)
            frame[column] = names.get_indexer(frame[column]).astype(np.int16)
        elif column.startswith(("conf_", "prob_")):
            frame[column] = frame[column].astype(float)
    truth = frame.pop("label").to_numpy() if "label" in frame else None
    context = frame.filter(regex="^(?!pred_|conf_|prob_|policy_|(id|text|image|audio)$)")
    numbers = tuple(context.select_dtypes("number"))
    categories = tuple(column for column in context if column not in numbers)
    frame[list(categories)] = frame[list(categories)].astype("str")
    media = {name: (folder / name).read_bytes for name in frame.get("image", [])}
    layout = Layout(models, tuple(classes), policies, (), numbers, categories)
    return Stream(layout, pa.Table.from_pandas(frame, preserve_index=False), truth, media)
