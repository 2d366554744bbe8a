"""Whether a second opinion agrees with the first answer."""

from cams_core.session.lessons import Answer
from cams_core.strategies.arrays import NONE


def ratings(first: Answer, second: Answer) -> tuple[int, int]:
    """As given, before any correction. A bare "wrong" agrees with any class but the prediction."""
    given = first.first_label, second.first_label
    prediction = second.query.prediction if second.query else NONE
    return (max(given), max(given)) if NONE in given and max(given) != prediction else given


def is_disputed(first: Answer, second: Answer) -> bool:
    """Two people differ, and nobody has settled it."""
    differ = len(set(ratings(first, second))) > 1
    return differ and first.annotator != second.annotator and not first.corrected
