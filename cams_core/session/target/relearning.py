"""Works out suggestions from the answers, ahead of need where it can."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

from cams_core.selection.guarantee.candidates import Predictions
from cams_core.selection.guarantee.suggestions import Lessons, Suggestions, suggest
from cams_core.session.items import StoredItems
from cams_core.session.state import State
from cams_core.session.target.progress import true_class
from cams_core.strategies import registry
from cams_core.strategies.arrays import NONE
from cams_core.strategies.batch import Batch

_BLOCK = 16_384
_WORKER = ThreadPoolExecutor(1, "cams-suggestions")


@dataclass(frozen=True)
class Inputs:
    """All that suggestions depend on."""

    items: int
    played: int
    lessons: Lessons
    predictions: Predictions | None = field(compare=False)  # of the played rounds, which are fixed

    @property
    def answers(self) -> int:
        """How many answers they come from."""
        return len(self.lessons.labels) + len(self.lessons.ruled_out)


def inputs_of(state: State, answers: int | None = None) -> Inputs:
    """From the first so many standing answers, or from all."""
    labels, ruled_out, chances = {}, {}, {}
    for position, answer in islice(state.log.answers.items(), answers):
        if (label := true_class(answer)) != NONE:
            labels[position] = label
        elif answer.query:
            ruled_out[position] = answer.query.prediction
        if answer.query and not answer.query.purpose:
            chances[position] = answer.query.probability
    predictions = None
    # Only a strategy that learns from the items predicts better than the vote does.
    if registry.find(state.settings.strategy).learns_similarity and state.played:
        rounds = state.history().rounds
        predictions = Predictions(rounds["prediction"].copy(), rounds["risk"].astype(float))
    lessons = Lessons(len(state.log.classes), labels, ruled_out, chances)
    return Inputs(len(state.items), state.played, lessons, predictions)


class Relearner:
    """Only a cache, so no result depends on what it has ready."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._recent: list[tuple[Inputs, Future[Suggestions]]] = []

    def start(self, inputs: Inputs) -> None:
        """Begin in the background, unless that is done already."""
        if not self._find(inputs):
            self._keep(inputs, _WORKER.submit(_suggest, self._state.items, inputs))

    def now(self, inputs: Inputs) -> Suggestions:
        """It can take seconds, so no lock should be held."""
        future = self._find(inputs)
        if future is None or future.cancel():
            # In this thread, which sees the items of a session that is still being created.
            future = Future()
            future.set_result(_suggest(self._state.items, inputs))
            self._keep(inputs, future)
        return future.result()

    def _find(self, inputs: Inputs) -> Future[Suggestions] | None:
        for known, future in self._recent:
            failed = future.cancelled() or (future.done() and future.exception())
            if known == inputs and not failed:
                return future
        return None

    def _keep(self, inputs: Inputs, future: Future[Suggestions]) -> None:
        self._recent = [*self._recent[-1:], (inputs, future)]


def _suggest(items: StoredItems, inputs: Inputs) -> Suggestions:
    starts = range(0, inputs.items, _BLOCK)
    blocks = (items.batch(start, min(start + _BLOCK, inputs.items)) for start in starts)
    without_text = [replace(block, text=block.text[:, :0].copy()) for block in blocks]
    return suggest(Batch.join(without_text), inputs.lessons, inputs.predictions)
