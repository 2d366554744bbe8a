"""river and scikit-activeml on the same stream. They need benchmarks/requirements.txt."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.speed import Row
from cams_core import read_stream, simulate
from cams_core.strategies.arrays import Codes

ROUNDS = 10_000
BUDGET = 100


def rows(covtype: Path) -> Iterator[Row]:
    stream = read_stream(pd.read_parquet(covtype).head(ROUNDS))
    votes, truth = stream.layout.to_batch(stream.table).votes, stream.truth
    assert truth is not None

    def ours(strategy: str) -> tuple[float, int]:
        result = simulate(stream, strategy, BUDGET)
        return result.loss, result.labels_used

    runs: dict[str, Callable[[], tuple[float, int]]] = {
        "`cams-plus`": lambda: ours("cams-plus"),
        "`cams`": lambda: ours("cams"),
        "river `BanditClassifier`": _river(votes, truth),
        "scikit-activeml `VariableUncertainty`": _scikit_activeml(votes, truth),
    }
    times = []
    for name, run in runs.items():
        started = time.perf_counter()
        loss, labels = run()
        times.append(time.perf_counter() - started)
        yield Row(
            f"{name}, {ROUNDS:,} rounds of covtype",
            f"{times[-1] / times[0]:.2f} × the time of `cams-plus` ({times[-1]:.2f} s); "
            f"loss {loss:.3f} with {labels:,} labels",
        )


def _river(votes: Codes, truth: Codes) -> Callable[[], tuple[float, int]]:
    from river import bandit, base, metrics, model_selection

    class Recorded(base.Classifier):
        def __init__(self, model: int) -> None:
            self.model = model

        def learn_one(self, x: Any, y: Any) -> None:
            pass

        def predict_proba_one(self, x: Any, **_: Any) -> dict[Any, float]:
            return {x[self.model]: 1.0}

    def run() -> tuple[float, int]:
        """It has no budget, so it is given evenly spaced labels."""
        models: Any = [Recorded(model) for model in range(votes.shape[1])]
        policy = bandit.EpsilonGreedy(epsilon=0.2, burn_in=3, seed=0)
        selector = model_selection.BanditClassifier(models, metrics.Accuracy(), policy)
        mistakes = labels = 0
        for position, (row, label) in enumerate(zip(votes.tolist(), truth.tolist(), strict=True)):
            item: dict[Any, int] = dict(enumerate(row))
            mistakes += selector.predict_one(item) != label
            if position % (ROUNDS // BUDGET) == 0:
                selector.learn_one(item, label)
                labels += 1
        return mistakes / len(truth), labels

    return run


def _scikit_activeml(votes: Codes, truth: Codes) -> Callable[[], tuple[float, int]]:
    from skactiveml.classifier import ParzenWindowClassifier
    from skactiveml.stream import VariableUncertainty

    def run() -> tuple[float, int]:
        """It selects no model: it trains a classifier, here on the models' votes."""
        classes = np.arange(max(votes.max(), truth.max()) + 1)
        features = (votes[:, :, None] == classes).reshape(len(votes), -1).astype(float)
        classifier = ParzenWindowClassifier(classes=classes, random_state=0)
        classifier.fit(features[:1], [np.nan])
        strategy = VariableUncertainty(budget=BUDGET / ROUNDS, random_state=0)
        mistakes, paid = 0, []
        for position, item in enumerate(features[:, None]):
            mistakes += classifier.predict(item)[0] != truth[position]
            asked = strategy.query(item, classifier)
            strategy.update(item, asked)
            if len(asked):
                paid.append(position)
                classifier.fit(features[paid], truth[paid])
        return mistakes / len(truth), len(paid)

    return run
