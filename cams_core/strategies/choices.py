"""The ways in which selectors turn weights into a model to follow."""

import numpy as np

from cams_core.strategies.arrays import TINY, Codes, Flags, Floats, draw, heaviest
from cams_core.strategies.base import RunState
from cams_core.strategies.batch import Batch
from cams_core.strategies.joined import Choice


def shares(weights: Floats | Flags) -> Floats:
    """Rows scaled to sum to 1. A row of zeros becomes even."""
    padded = weights + TINY * ~weights.any(axis=-1, keepdims=True)
    return np.asarray(padded / padded.sum(axis=-1, keepdims=True))


def without_policies(model: Codes, weights: Floats, batch: Batch) -> Choice:
    """The choice of a selector that weighs the models alone: k weights, or n × k."""
    experts = np.zeros((len(batch), batch.advice.experts))
    experts[:, batch.advice.policies :] = weights
    return Choice(model, experts, experts[:, batch.advice.policies :])


def least_loss(losses: Floats, preferred: Flags, batch: Batch, run_state: RunState) -> Codes:
    """The preferred model with the least loss; another only where no preferred one answers."""
    return heaviest(-losses, usable(preferred, batch), run_state.uniform("model", len(batch)))


def usable(preferred: Flags, batch: Batch) -> Flags:
    """n × k: the preferred models that answer, or all that answer where none of them does."""
    answering = batch.answered & preferred
    return np.where(answering.any(axis=1, keepdims=True), answering, batch.answered)


def drawn(
    weights: Floats, batch: Batch, run_state: RunState, purpose: str = "model"
) -> tuple[Codes, Floats]:
    """A model drawn by weight from those that answer, and the chance that it had."""
    chances = among_answered(weights, batch)
    model = draw(chances * batch.answered, run_state.uniform(purpose, len(batch)))
    return model, chances[np.arange(len(batch)), model]


def among_answered(weights: Floats, batch: Batch) -> Floats:
    return shares((weights + TINY) * batch.answered)


def disagree(votes: Codes, among: Flags) -> Flags:
    """Per round: the marked models do not all give the same answer. Silence is an answer."""
    among = np.broadcast_to(among, votes.shape)
    first = votes[np.arange(len(votes)), among.argmax(axis=1)]
    return np.asarray(((votes != first[:, None]) & among).any(axis=1))


def members(families: tuple[tuple[int, ...], ...], models: int) -> Flags:
    """|M| × k: which models each family holds."""
    return np.array([np.isin(np.arange(models), family) for family in families])
