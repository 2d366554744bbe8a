"""Reviews with no store, whose suggestions and risks are made to mislead."""

import numpy as np

from cams_core.selection.guarantee.review import Review
from cams_core.selection.guarantee.suggestions import Suggestions


def review_until_proved(goal, wrong, risk, seed, skipped=None, changing=0.0):
    """The labels used and the mistakes left, or None if the goal was never proved.

    Every true class is 0. Every 20 labels, a share `changing` of the suggestions turns wrong.
    """
    items, review, random = len(wrong), Review(seed), np.random.default_rng(seed)
    pool, answered, allowed = np.ones(items, bool), np.zeros(items, bool), goal.allowed(items)
    while shortfall := review.proof.shortfall(items, goal.threshold, allowed):
        if review.plan is None or (changing and review.picks % 20 == 0):
            wrong = wrong | (random.random(items) < changing)
            fresh = Suggestions(wrong.astype(np.int16), risk)
            review.adopt(review.next_plan(fresh, pool.copy(), review.picks, None))
            shortfall = review.proof.shortfall(items, goal.threshold, allowed)
        if shortfall.gaining <= 0:
            return None
        pick = review.pick(shortfall)
        review.record(pick)
        pool[pick.position] = False
        if skipped is None or not skipped[pick.position]:
            review.proof.answer(pick.position, 0)
            answered[pick.position] = True
    return int(answered.sum()), int((review.proof.best[~answered] != 0).sum())


def misleading(kind, items, mistakes, random):
    """Keyword arguments of `review_until_proved`."""
    wrong, risk = np.arange(items) < mistakes, np.full(items, 0.002)
    match kind:
        case "confidently wrong":
            return {"wrong": wrong, "risk": risk}
        case "risks reversed":
            return {"wrong": wrong, "risk": np.where(wrong, risk, 0.1 * random.random(items) ** 4)}
        case "mistakes skipped":
            return {"wrong": wrong, "risk": risk, "skipped": wrong & (random.random(items) < 0.5)}
        case "suggestions get worse":
            return {"wrong": np.arange(items) < mistakes // 2, "risk": risk, "changing": 0.01}
    raise ValueError(kind)


MISLEADING = "confidently wrong", "risks reversed", "mistakes skipped", "suggestions get worse"
