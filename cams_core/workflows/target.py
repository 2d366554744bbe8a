"""What the pages show about a target, and how they change it."""

from dataclasses import dataclass

import pandas as pd

from cams_core.selection.guarantee.goal import USUAL_TARGETS, Guarantee, percent
from cams_core.selection.results.words import count
from cams_core.session.session import Session


@dataclass(frozen=True)
class TargetProgress:
    """A progress bar."""

    done: float  # the share of the expected labels that are given
    text: str


def target_progress(guarantee: Guarantee) -> TargetProgress:
    """One line, for above the item that is being labeled."""
    used, left = guarantee.labels_used, guarantee.labels_left
    if guarantee.met:
        return TargetProgress(
            1.0, f"{percent(guarantee.target)} is proved · {count(used, 'label')}"
        )
    return TargetProgress(
        used / (used + left),
        f"{guarantee.proved} proved of the {percent(guarantee.target)} target · "
        f"{count(used, 'label')} given, about {rounded(left):,} to go",
    )


def estimates(session: Session, chosen: float, confidence: float) -> pd.DataFrame:
    """The further labels that the usual targets and the chosen one would take: a column each."""
    needed = session.labels_needed(sorted({*USUAL_TARGETS, chosen}), confidence)
    left = [f"about {rounded(each):,}" if each else "none: proved" for each in needed.labels_left]
    return pd.DataFrame([left], ["Further labels"], needed.target.map(percent).to_list())


def change_target(
    session: Session, accuracy: float | None, confidence: float, budget: int | None
) -> str:
    """Set the target, or remove it. Returns what to tell the user."""
    session.set_target(accuracy, confidence, budget)
    guarantee = session.guarantee()
    return guarantee.progress if guarantee else "The target is removed."


def share_of(percentage: float) -> float:
    """99.9 as 0.999, without the error that the division leaves."""
    return round(percentage / 100, 10)


def rounded(labels: int) -> int:
    """To two digits, since an estimate is good to no more."""
    return round(labels, min(2 - len(str(labels)), 0))
