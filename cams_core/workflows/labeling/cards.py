"""One round as the labeling page shows it. Call these inside `State.reading()`."""

from collections.abc import Mapping
from typing import Any

from cams_core.session import views
from cams_core.session.queries import Query
from cams_core.session.state import State
from cams_core.strategies import registry
from cams_core.workflows.charts.style import expert_colours
from cams_core.workflows.labeling import media

_RECENT = 6
_LOOK_BACK = 60
_SNIPPET = 120
_NEARLY_ALL = 0.9


def card(state: State, round_number: int, weights: Mapping[str, float]) -> dict[str, Any]:
    """The item, and who voted for what with what weight, heaviest first."""
    layout, row = state.definition.layout, views.item(state, round_number - 1)
    colours, by_class = expert_colours(layout), dict[str | None, list[dict[str, Any]]]()
    for model in sorted(layout.models, key=lambda name: -weights[name]):
        voter = {"name": model, "weight": weights[model], "colour": colours[model]}
        by_class.setdefault(row[f"pred_{model}"], []).append(voter)
    votes: list[dict[str, Any]] = [
        {"label": label, "weight": sum(voter["weight"] for voter in voters), "models": voters}
        for label, voters in by_class.items()
    ]
    urls = {}
    if row.get("image"):
        urls["image"] = _picture(state, row["image"], media.FULL)
    if row.get("audio"):
        urls["audio"] = media.sound_url(state.database, state.id, row["audio"])
    return {
        "round": round_number,
        "id": row["id"],
        "text": row.get("text"),
        "media": {kind: url for kind, url in urls.items() if url},
        "missing": [row[kind] for kind, url in urls.items() if not url],
        "fields": _fields(state, row),
        "votes": sorted(votes, key=lambda vote: (vote["label"] is None, -vote["weight"])),
    }


def reason(strategy: str, query: Query, votes: list[dict[str, Any]]) -> str:
    """Why this label is asked for, in a sentence that names no class."""
    backing = [vote["weight"] for vote in votes if vote["label"] is not None]
    if query.second_opinion:
        return "A second opinion: someone else has labeled this item too."
    if registry.find(strategy).asks_at_random:
        return "This strategy asks at random, whatever the votes."
    if not backing:
        return "No model answered this item."
    if len(votes) == 1:
        return "All models agree. This is a spot check, since they can all be wrong."
    if len(backing) == 1:
        return "The models that answered agree, but some gave no answer."
    if max(backing) >= _NEARLY_ALL:
        return "The models disagree, but the trusted ones agree. This checks that trust."
    split = f"The models disagree, and no class has more than {max(backing):.0%} of the weight."
    return f"{split} A label may settle similar items." if strategy == "cams-plus" else split


def recent(state: State, stop: int) -> list[dict[str, Any]]:
    """The last rounds before that position that were decided without asking, newest first."""
    layout, start = state.definition.layout, max(0, stop - _LOOK_BACK)
    colours, asked = expert_colours(layout), state.log.asked_on_arrival
    alone = [position for position in range(start, stop) if position not in asked][-_RECENT:]
    played, rounds = state.history().rounds, []
    for position in reversed(alone):
        model = (*layout.models, None)[played["model"][position]]
        row = views.item(state, position)
        rounds.append(
            {
                "round": position + 1,
                "text": (row.get("text") or f"id {row['id']}")[:_SNIPPET],
                "image": row.get("image") and _picture(state, row["image"], media.THUMBNAIL),
                "model": model,
                "colour": colours.get(model or ""),
                "prediction": state.log.name_of(played["prediction"][position]),
            }
        )
    return rounds


def _fields(state: State, row: Mapping[str, Any]) -> list[tuple[str, str]]:
    layout = state.definition.layout
    context = {*layout.numbers, *layout.categories}
    return [
        (column, f"{value:.15g}" if isinstance(value, float) else value)
        for column, value in row.items()
        if column in context and value is not None
    ]


def _picture(state: State, path: str, size: int) -> str | None:
    return media.picture_url(state.database, state.id, path, size)
