"""The labels that moved the weights most: a slip in one of them does the most harm."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cams_core.session.session import Session
from cams_core.strategies import registry
from cams_core.strategies.arrays import NONE
from cams_core.strategies.base import RunState
from cams_core.streams.layout import names_of

MOST_LABELS = 2000  # each is learned again, and later ones seldom move much


def influential_labels(session: Session) -> pd.DataFrame:
    """A row per standing answer, up to MOST_LABELS, largest move first.

    The answers are learned again in the order given. `moved` is the share of the experts' weight
    that changed hands, and `backing` the share of the models' weight that had voted for the label.
    """
    with session.view() as view:
        layout, evidence, budget = view.layout, view.evidence(), view.budget.total
        answers = list(view.log.answers.values())[:MOST_LABELS]
        feedback = evidence.feedback[:MOST_LABELS]
        positions = np.array([answer.position for answer in answers], int)
        ids = view.items.take(positions)["id"].to_pylist()
        setup = evidence.setup
        strategy = registry.find(view.settings.strategy).build(setup)

    shifts, backing = np.zeros((len(answers), setup.experts)), np.zeros(len(answers))
    # With the budget shown as spent, no query probability is worked out.
    unpaid = RunState(0, budget, budget, setup.horizon, len(layout.classes), setup.seed)
    for index, answer in enumerate(feedback):
        # A label that the user brought came before its round, so it is weighed as an early one.
        run_state = replace(unpaid, start=index if answer.model == NONE else answer.position)
        before = strategy.decide(answer.item, run_state)
        strategy.learn(answer)
        after = strategy.decide(answer.item, run_state)
        shifts[index] = after.expert_weights[0] - before.expert_weights[0]
        # A bandit is not told the class, but the person who checks the label is.
        as_given = replace(answer, label=answers[index].label)
        backing[index] = before.model_weights[0] @ (1 - as_given.losses)

    labels = np.array([answer.label for answer in answers], int)
    frame = pd.DataFrame(
        {
            "round": positions + 1,
            "item_id": pd.array(ids, dtype="str"),
            "label": names_of(labels, layout.classes),
            "moved": np.abs(shifts).sum(axis=1) / 2,
            "backing": backing,
            "gained": names_of(shifts.argmax(axis=1), layout.experts),
            "lost": names_of(shifts.argmin(axis=1), layout.experts),
        }
    )
    moving = frame[frame["moved"] > 1e-6]
    return moving.sort_values("moved", ascending=False, kind="stable", ignore_index=True)
