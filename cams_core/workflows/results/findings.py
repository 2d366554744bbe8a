"""A verdict in plain words. The Results page and its report give the same answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cams_core.selection.estimates.leaderboard import FEWEST_LABELS, MATTERS, cheapest
from cams_core.selection.estimates.verdict import Verdict
from cams_core.workflows.report import words
from cams_core.workflows.report.page import Block, Headline, Section, render_page
from cams_core.workflows.results import charts as figures

RECALL_MODELS = 4  # shown unless the user picks others
_MOST_PLACES = 15
_PROBABLE = 0.85


@dataclass(frozen=True)
class Finding:
    question: str
    headline: str
    reasons: Sequence[str]
    details: Sequence[Block] = ()

    @property
    def summary(self) -> list[Block]:
        return [Headline(self.headline), *self.reasons]

    @property
    def blocks(self) -> list[Block]:
        return [*self.summary, *self.details]


def results_report(name: str, verdict: Verdict, costs: Mapping[str, float]) -> str:
    answers = [
        which_model(verdict),
        worth_routing(verdict),
        what_to_drop(verdict),
        can_stop(verdict),
        how_wrong(verdict),
        by_class(verdict, list(verdict.board["model"][:RECALL_MODELS])),
        *([by_cost(verdict, costs)] if costs else []),
    ]
    sections = [Section(answer.question, answer.blocks) for answer in answers]
    return render_page(f"Results: {name}", sections, basis(verdict))


def basis(verdict: Verdict) -> str:
    return (
        f"Estimated from {words.count(verdict.labels, 'label')} on "
        f"{words.count(verdict.items, 'item')}, of which {verdict.rounds:,} are played. "
        "Brackets hold 95% intervals."
    )


def which_model(verdict: Verdict) -> Finding:
    board, best = verdict.board, verdict.board.iloc[0]
    reasons = [
        f"Its accuracy is {words.share(best['accuracy'], best['low'], best['high'])}. "
        f"Its chance of being the best is {words.chance(best['p_best'])}."
    ]
    if verdict.early:
        reasons.append("With so few labels, this rests mostly on which models agree.")
    rivals = list(board["model"][1:][~board["clearly_worse"][1:]])
    behind = [words.gap(*gap) for gap in board[["gap", "gap_low", "gap_high"]].to_numpy()]
    table = {
        "Model": board["model"],
        "Accuracy": words.shares(board, "accuracy", "low", "high"),
        "Chance of being best": board["p_best"].map(words.chance),
        "Points behind the first": ["", *behind[1:]],
        "Macro-F1": words.shares(board, "f1", "f1_low", "f1_high"),
    }
    details: list[Block] = [
        figures.leaderboard_figure(figures.leaderboard_data(verdict)),
        (f"Not clearly worse than the first: {words.names(rivals)}. " if rivals else "")
        + "Intervals can overlap while the gap between two models is clear, because they are "
        "compared on the same items.",
        pd.DataFrame(table),
    ]
    headline = f"Ship {verdict.best}" if verdict.outlook.settled else f"{verdict.best} leads so far"
    return Finding("Which single model should I ship?", headline, reasons, details)


def worth_routing(verdict: Verdict) -> Finding:
    question, gains = "Is choosing per item worth it?", verdict.gains
    details = _strong_places(verdict)
    if gains is None or verdict.early:
        need = f"It takes {min(FEWEST_LABELS, verdict.items)} labels, and some played rounds."
        return Finding(question, "Too early to say", [need], details)
    over_best, over_majority = gains.over_best, gains.over_majority
    if over_best.high < MATTERS:
        headline = "No, one model will do" if verdict.rounds == verdict.items else "Not so far"
    elif over_best.low <= 0:
        headline = "Probably" if gains.p_ahead >= _PROBABLE else "Not clear yet"
    else:
        headline = "Yes" if over_majority.low > 0 else "Yes, but a vote may do as well"
    reasons = [
        f"Its gain in accuracy over {verdict.best}: {words.change(*over_best)}.",
        f"Over a majority vote: {words.change(*over_majority)}.",
    ]
    scope = "The gain of choosing per item is that of the played rounds, the early ones included."
    return Finding(question, headline, reasons, [*details, scope])


def what_to_drop(verdict: Verdict) -> Finding:
    question, every = "Which models can I drop?", "Routing runs every model on every item."
    if verdict.early:
        return Finding(question, "Label more to see which models can be dropped", [every])
    trim = verdict.trim()
    if not trim.drop:
        return Finding(question, "No model can be dropped yet without a risk of loss", [every])
    keep, drop = ([verdict.models[model] for model in part] for part in (trim.keep, trim.drop))
    reasons = [
        f"{every} It needs only {', '.join(keep)}.",
        f"With the columns of {words.names(drop)} left empty, the router's accuracy changes by "
        f"{words.change(*trim.change)}.",
    ]
    headline = f"You can drop {len(drop)} of the {len(verdict.models)} models"
    return Finding(question, headline, reasons)


def can_stop(verdict: Verdict) -> Finding:
    question, outlook = "Can I stop?", verdict.outlook
    if not outlook.more:
        return Finding(question, "Yes", ["Every item has an answer."])
    if verdict.early:
        return Finding(
            question, "Not yet", [f"Give at least {min(FEWEST_LABELS, verdict.items)} labels."]
        )
    reasons = [
        f"The chance that another model is more than a point better is "
        f"{words.chance(outlook.p_trails)}.",
        f"The chance that {words.count(outlook.more, 'more label')} would change the leader is "
        f"{words.chance(outlook.p_change)}, for an expected gain of "
        f"{100 * outlook.gain:.1f} points.",
    ]
    headline = "Yes, the pick is good" if outlook.settled else "Not if one point matters"
    return Finding(question, headline, reasons)


def how_wrong(verdict: Verdict) -> Finding:
    question, loss = "How often was the session wrong?", verdict.loss
    if (loss.low, loss.high) == (0, 1):
        return Finding(question, "Not known", ["No query has been answered to check it by."])
    reasons = [f"That is the loss on all {words.count(verdict.rounds, 'played round')}."]
    if loss.covers < 1:
        reasons = [
            f"That is the loss on the {round(loss.covers * verdict.rounds):,} of "
            f"{verdict.rounds:,} played rounds that could have been asked about. "
            "It says nothing of the others."
        ]
    if verdict.skipped:
        reasons.append(
            f"Skips ({verdict.skipped:,}) may be the hard items, so they count as mistakes, except "
            "at the interval's low end."
        )
    return Finding(question, words.share(loss.loss, loss.low, loss.high), reasons)


def by_class(verdict: Verdict, models: Sequence[str]) -> Finding:
    recall, board = verdict.recall, verdict.board
    classes = recall.drop_duplicates("class")
    table = {
        "Class": list(classes["class"]),
        "Share of items": [f"{share:.1%}" for share in classes["share"]],
        "Labels": [f"{labels:,}" for labels in classes["labels"]],
    }
    for model in models:
        own = recall[recall["model"] == model]
        table[f"Recall of {model}"] = words.shares(own, "recall", "low", "high")
    top = board.loc[board["f1"].idxmax()]
    also = " too" if top["model"] == verdict.best else ""
    reason = (
        f"It scores {words.share(top['f1'], top['f1_low'], top['f1_high'])}. Macro-F1 weighs every "
        "class alike, however rare. Recall is the share of a class's items that a model gets right."
    )
    headline = f"{top['model']} leads on macro-F1{also}"
    return Finding("How does each class fare?", headline, [reason], [pd.DataFrame(table)])


def by_cost(verdict: Verdict, costs: Mapping[str, float]) -> Finding:
    pick, priced = cheapest(verdict.board, costs), figures.cost_data(verdict, costs)
    headline, reasons = f"Every model with a cost is clearly worse than {verdict.best}", []
    if pick is not None:
        headline = f"{pick} is the cheapest model that is not clearly worse"
    if pick not in (None, verdict.best):
        gap = priced.loc[priced["model"] == pick, ["gap", "gap_low", "gap_high"]].iloc[0]
        reasons.append(f"In points of accuracy, it trails {verdict.best} by {words.gap(*gap)}.")
    if unpriced := [model for model in verdict.board["model"] if model not in costs]:
        reasons.append(f"Left out for lack of a cost: {words.names(unpriced)}.")
    chart = figures.cost_figure(priced, pick)
    return Finding("Which is the cheapest model that will do?", headline, reasons, [chart])


def _strong_places(verdict: Verdict) -> list[Block]:
    places = verdict.strengths[:_MOST_PLACES]
    strongest = [verdict.models[each.model] for each in places]
    table = {
        "Where": [f"{each.kind}: {each.place}" for each in places],
        "Share of items": [f"{each.share:.0%}" for each in places],
        "Strongest model": strongest,
        "Its accuracy there": [words.share(*each.accuracy) for each in places],
        f"Points ahead of {verdict.best}": [
            "" if model == verdict.best else words.gap(*each.lead)
            for model, each in zip(strongest, places, strict=True)
        ],
    }
    return ["Where each model is strong, with the most to gain first:", pd.DataFrame(table)]
