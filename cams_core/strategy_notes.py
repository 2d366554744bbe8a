"""What a strategy has to say about a simulation, beside its loss: a bound, or a warning."""

from collections.abc import Callable

import numpy as np

from cams_core.simulation import Result
from cams_core.strategies.aal import disagreement_coefficient
from cams_core.strategies.arrays import NONE, Codes
from cams_core.strategies.erm import ErmSelector
from cams_core.strategies.ms_active import search_pool


def notes(strategy: str, result: Result) -> list[str]:
    """Plain sentences, none for most strategies. They hold the user's model names."""
    return _NOTES[strategy](result) if strategy in _NOTES else []


def _erm(result: Result) -> list[str]:
    if not result.feedback:
        return ["No label was drawn, so there is no bound on the error. Raise the budget."]
    erm = ErmSelector(result.setup)
    for answer in result.feedback:
        erm.learn(answer)
    best = int(erm.scores().argmin())
    return [
        f"ERM picks {result.stream.models[best]}: error {erm.errors()[best]:.3f} "
        f"± {erm.bounds()[best]:.3f} on {erm.labels} labels, with probability "
        f"{1 - result.setup.delta:.4g} if the items come in random order."
    ]


def _aal(result: Result) -> list[str]:
    votes, known = _votes(result), result.truth != NONE
    best = int((votes[known] != result.truth[known, None]).sum(axis=0).argmin())
    return [
        f"The disagreement coefficient is {disagreement_coefficient(votes, best):.2f}, around the "
        f"best model, {result.stream.models[best]}. The labels needed grow in proportion to it."
    ]


def _ms_active(result: Result) -> list[str]:
    setup, models, labels = result.setup, result.stream.models, result.labels_used
    search = search_pool(_votes(result), result.truth, setup.families, setup.epsilon)
    survivors = ", ".join(models[model] for model in np.flatnonzero(search.survivors(labels)))
    said = [f"MS_Active searched a family of {len(search.family)} and ended with {survivors}."]
    finished = labels == len(search.asked)
    if not finished:
        said.append("The budget ran out before the search ended. Raise it.")
    if search.mistakes[labels].min() > 0:
        said.append(
            "Warning: MS_Active assumes a perfect model, and none survived. It went on with those "
            "that erred least, so its guarantee does not hold. Try aal, which assumes none."
        )
    elif finished and result.mistakes[~result.queried].sum() > setup.epsilon * len(result.order):
        said.append(
            "Warning: MS_Active assumes a perfect model, but what it ended with errs on more than "
            f"ε = {setup.epsilon:g} of the items. Try aal, which assumes none."
        )
    return said


def _votes(result: Result) -> Codes:
    table = result.stream.table
    columns = [table[f"pred_{model}"].to_numpy() for model in result.stream.models]
    return np.column_stack(columns)[result.order]


_NOTES: dict[str, Callable[[Result], list[str]]] = {
    "erm": _erm,
    "aal": _aal,
    "aal-round-robin": _aal,
    "ms-active": _ms_active,
}
