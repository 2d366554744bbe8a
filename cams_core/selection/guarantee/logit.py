"""The conditional logit: one of several choices is taken, with softmax(features · weights)."""

from dataclasses import dataclass

import numpy as np

from cams_core.strategies.arrays import Codes, Floats, softmax


@dataclass(frozen=True)
class Prior:
    """Independent Gaussians on the weights."""

    mean: Floats
    spread: Floats

    def widened(self, factor: float) -> "Prior":
        """With every spread multiplied by `factor`."""
        return Prior(self.mean, self.spread * factor)


def fit(
    features: Floats,
    chosen: Codes,
    importance: Floats,
    prior: Prior,
    start: Floats | None = None,
    steps: int = 8,
) -> Floats:
    """The most probable weights, by Newton's method. `features` is rows × choices × weights."""
    rows, flat = np.arange(len(chosen)), features.reshape(-1, features.shape[2])
    importance = importance.astype(features.dtype)
    observed = importance @ features[rows, chosen].astype(float)

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        chances = softmax((flat @ weights.astype(flat.dtype)).reshape(features.shape[:2]))
        misfit = -importance @ np.log(chances[rows, chosen].astype(float) + 1e-30)
        return float(misfit + (((weights - prior.mean) / prior.spread) ** 2).sum() / 2), chances

    weights = prior.mean if start is None else start
    loss, chances = evaluate(weights)
    for _ in range(steps):
        means = np.einsum("rc,rcw->rw", chances, features)
        slope = observed - importance @ means - (weights - prior.mean) / prior.spread**2
        spread = (features - means[:, None]) * np.sqrt(chances * importance[:, None])[..., None]
        spread = spread.reshape(flat.shape)
        step = np.linalg.solve(spread.T @ spread + np.diag(prior.spread**-2), slope)
        if step @ slope < 0.02:
            break
        for size in 1, 0.5, 0.25, 0.1, 0.02:
            if (tried := evaluate(weights + size * step))[0] < loss:
                weights, (loss, chances) = weights + size * step, tried
                break
    return weights
