"""The table of played rounds that sessions and simulations both give."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.strategies.arrays import Codes, Flags, Floats
from cams_core.streams.layout import Layout, names_of


def rounds_frame(
    layout: Layout,
    ids: pa.ChunkedArray,
    model: Codes,
    prediction: Codes,
    probability: Floats,
    queried: Flags,
    label: Codes,
) -> pd.DataFrame:
    """A row per round, with names in place of codes."""
    return pd.DataFrame(
        {
            "round": np.arange(1, len(model) + 1),
            "item_id": pd.array(ids.cast(pa.large_string()), dtype="str"),
            "model": names_of(model, layout.models),
            "prediction": names_of(prediction, layout.classes),
            "query_probability": probability,
            "queried": queried,
            "label": names_of(label, layout.classes),
        }
    )
