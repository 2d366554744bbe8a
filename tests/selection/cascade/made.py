"""Made-up streams on which a cascade pays, and a stand-in for a session."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cams_core import read_stream, simulate
from cams_core.selection.evidence import Evidence

COSTS = {"small": 0.1, "medium": 1.0, "large": 10.0}
CLASSES = np.array(["cat", "dog", "owl"], object)


@dataclass
class Labeled:
    run: Evidence
    prices: dict

    def evidence(self):
        return self.run

    def costs(self):
        return self.prices


def labeled(frame, costs=COSTS, budget=100, **settings):
    return Labeled(simulate(read_stream(frame), budget=budget, **settings).evidence(), costs)


def graded(items=1200, seed=0):
    """Dearer models get harder items right, and the two cheap ones know when they are unsure."""
    random = np.random.default_rng(seed)
    truth, hard = random.integers(3, size=items), random.random(items)
    frame = pd.DataFrame({"id": [f"i{row}" for row in range(items)], "label": CLASSES[truth]})
    for model, skill in {"small": 0.6, "medium": 0.75, "large": 0.97}.items():
        margin = skill - hard + random.normal(0, 0.05, items)
        wrong = (truth + random.integers(1, 3, size=items)) % 3
        frame[f"pred_{model}"] = CLASSES[np.where(margin > 0, truth, wrong)]
        if model != "large":
            frame[f"conf_{model}"] = (1 / (1 + np.exp(-5 * margin))).round(3)
    return frame


def specialists(clue, items=900, seed=0):
    """Two cheap models are each right on one kind of item, which the `clue` column gives away."""
    random = np.random.default_rng(seed)
    truth, kind = random.integers(3, size=items), random.integers(2, size=items)
    vocabulary = np.array(
        [["invoice", "refund", "price", "bill"], ["crash", "login", "slow", "bug"]]
    )
    clues = {
        "text": [" ".join(random.choice(vocabulary[each], 3)) for each in kind],
        "team": np.array(["billing", "product"])[kind],
        "size": (kind * 100 + random.random(items) * 100).round(1),
    }
    frame = pd.DataFrame({clue: clues[clue], "label": CLASSES[truth]})
    for model, accuracy in {"a": 0.3 + 0.68 * kind, "b": 0.98 - 0.68 * kind, "large": 0.95}.items():
        wrong = (truth + random.integers(1, 3, size=items)) % 3
        frame[f"pred_{model}"] = CLASSES[np.where(random.random(items) < accuracy, truth, wrong)]
    return frame
