"""Has a model changed? Judged from the votes alone, with no labels."""

from dataclasses import dataclass

import numpy as np

from cams_core.selection.drift.detector import Change, log_evidence, odds_against
from cams_core.strategies.arrays import NONE, Codes, Flags, Floats
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus.grouped_votes import GroupedVotes

ITEMS_PER_FALSE_ALARM = 1_000_000
_EVENTS = SILENT, ANSWERS, OUTVOTED, BACKED, REPEATS = range(5)
_STAKES = np.array([0.08, 0.3, 0.9])
_BLOCK = 256
_BLAMED_SHARE = 0.7  # a model with this share of the strongest evidence is named as well


@dataclass
class VoteMonitor:
    """Watches how often each model is silent, is outvoted, and repeats its last answer.

    Its findings do not depend on how the stream is cut into batches.
    """

    position: int  # of the next item
    # Events × models, since the last change:
    trials: Floats
    events: Floats
    evidence: Floats  # with a last axis of stakes
    quiet_at: Floats  # likewise: the last position with no evidence
    # Per model:
    last_vote: Floats
    other_vote_at: Floats  # the last position at which its vote differed from `last_vote`

    @staticmethod
    def at(position: int, models: int) -> "VoteMonitor":
        """One that takes the items from this position on as what is normal."""
        counts, evidence = np.zeros((len(_EVENTS), models)), np.zeros((len(_EVENTS), models, 3))
        votes, before = np.full(models, float(NONE)), position - 1.0
        totals = counts, counts.copy(), evidence, evidence + before
        return VoteMonitor(position, *totals, votes, np.full(models, before))

    def watch(self, batch: Batch) -> list[Change]:
        """Take the next items."""
        changes, first = [], self.position
        while (start := self.position - first) < len(batch):
            if change := self._watch_until_change(batch[start : start + _BLOCK]):
                changes.append(change)
                vars(self).update(vars(VoteMonitor.at(self.position, len(self.last_vote))))
        return changes

    def _watch_until_change(self, batch: Batch) -> Change | None:
        positions = self.position + np.arange(len(batch))
        repeats = batch.votes == np.vstack([self.last_vote, batch.votes[:-1]])
        happened, counted = _events(batch, repeats, positions)
        odds = odds_against(happened, counted, self.trials, self.events)
        evidence = log_evidence(odds, counted, _STAKES, self.evidence)
        passed = evidence.max(axis=(1, 2, 3)) >= np.log(ITEMS_PER_FALSE_ALARM * self.evidence.size)
        taken = int(passed.argmax()) + 1 if passed.any() else len(batch)
        self.position += taken
        self.trials = self.trials + counted[:taken].sum(axis=0)
        self.events = self.events + (happened & counted)[:taken].sum(axis=0)
        self.evidence, self.last_vote = evidence[taken - 1], 1.0 * batch.votes[taken - 1]
        self.quiet_at = _latest(evidence[:taken] == 0, positions, self.quiet_at)
        self.other_vote_at = _latest(~repeats[:taken], positions - 1, self.other_vote_at)
        return self._describe() if passed.any() else None

    def _describe(self) -> Change:
        strongest = np.unravel_index(self.evidence.argmax(), self.evidence.shape)
        event, model, _ = strongest
        since = int(self.quiet_at[strongest]) + 1
        unchanged_for = self.position - 1 - self.other_vote_at[model]
        kind = "model_changed"
        if event == SILENT:
            kind = "model_silent"
        elif event != ANSWERS and unchanged_for >= max(0.7 * (self.position - since), 10):
            kind = "model_constant"
        by_model = self.evidence[event].max(axis=1)
        blamed = np.flatnonzero(by_model >= _BLAMED_SHARE * by_model[model])
        return Change(self.position - 1, since, kind, tuple(blamed.tolist()))


def _events(batch: Batch, repeats: Flags, positions: Codes) -> tuple[Flags, Flags]:
    """Items × events × models: whether each happened, and whether the item is a trial of it."""
    answered = batch.answered
    others = answered.sum(axis=1, keepdims=True) - 1
    outvoted = 2 * (GroupedVotes(batch).pool(1.0 * answered) - 1) < others
    compared = answered & (others > 0)
    paired = answered & (positions % 2 == 1)[:, None]  # overlapping pairs are not exchangeable
    return (
        np.stack([~answered, answered, outvoted, ~outvoted, repeats], axis=1),
        np.stack([batch.ran, batch.ran, compared, compared, paired], axis=1),
    )


def _latest(holds: Flags, positions: Codes, before: Floats) -> Floats:
    """Along the first axis, the last position at which it holds; `before` if it never does."""
    return np.where(holds.any(axis=0), positions[len(holds) - 1 - holds[::-1].argmax(0)], before)
