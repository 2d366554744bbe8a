"""Made-up streams, and a stand-in for the person."""

import numpy as np
import pandas as pd

from cams_core import read_stream


def make_frame(items=200, accuracies=(0.9, 0.7, 0.5), classes=3, seed=0, silent=0.0, truth=True):
    """Model `m<j>` is right with the j-th accuracy, and gives no answer with chance `silent`."""
    random = np.random.default_rng(seed)
    names = np.array([f"c{index}" for index in range(classes)], object)
    label = random.integers(classes, size=items)
    frame = pd.DataFrame({"id": [f"i{row}" for row in range(items)]})
    frame["text"] = [f"Item number {row}." for row in range(items)]
    for model, accuracy in enumerate(accuracies):
        other = (label + random.integers(1, classes, size=items)) % classes
        votes = names[np.where(random.random(items) < accuracy, label, other)]
        votes[random.random(items) < silent] = None
        frame[f"pred_m{model}"] = votes
    if truth:
        frame["label"] = names[label]
    return frame


def make_stream(*args, **kwargs):
    return read_stream(make_frame(*args, **kwargs))


def truth_of(stream):
    return stream.to_frame().set_index("id")["label"].to_dict()


def answer(session, truth, count=None, annotator=None):
    """Answers `count` queries, or all, from the id → class mapping. Returns those queries."""
    asked = []
    while len(asked) != count and (query := session.ask(annotator)) is not None:
        session.tell(query, truth[query.item_id])
        asked.append(query)
    return asked
