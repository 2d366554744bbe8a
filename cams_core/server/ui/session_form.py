"""The widgets for a new session's settings."""

from typing import Any

import pandas as pd
import streamlit as st

from cams_core.selection.settings import LARGEST_NUMBER, RATE_ITEMS, Settings
from cams_core.server.ui.text import literal
from cams_core.strategies.registry import STRATEGIES

OTHER = "other"
AT_HAND = {"cams-plus": "cams-plus", "cams": "cams (the paper's)", OTHER: "Other…"}
LIVE_KEY = "new_live"


def choose_settings(models: list[str], strategy: str, budget: int) -> dict[str, Any]:
    """Keyword arguments of `Store.create`, starting from this strategy and budget."""
    strategy = _choose_strategy(strategy)
    entry = STRATEGIES[strategy]
    st.caption(literal(entry.summary))
    most = LARGEST_NUMBER - 1
    with st.container(horizontal=True):
        settings: dict[str, Any] = {
            "strategy": strategy,
            "budget": st.number_input(
                "Budget", 0, most, budget, 10, help="The most labels that you will be asked for."
            ),
            "seed": st.number_input("Seed", 0, most, help="The same seed plays the same rounds."),
        }
    settings["shuffle"] = st.checkbox(
        "Shuffle the items",
        value=True,
        help="Files are often sorted, and labels are spent early. Untick it if the order is time.",
    )
    if entry.uses_families and models:
        settings["families"] = choose_families(models)
    with st.expander("More settings", key="new_more"):
        if entry.regularisable:
            settings["regularise"] = st.checkbox("Soften the advice that CAMS follows")
        if strategy not in AT_HAND:
            settings["delta"] = st.number_input(
                "δ, if the strategy has a confidence bound",
                0.001,
                0.999,
                Settings.delta,
                0.01,
                "%.3f",
            )
        settings |= _choose_live()
    return settings


def _choose_strategy(default: str) -> str:
    chosen = st.segmented_control(
        "Strategy",
        list(AT_HAND),
        format_func=AT_HAND.__getitem__,
        default=default,
        required=True,
    )
    if chosen != OTHER:
        return chosen
    others = [n for n, entry in STRATEGIES.items() if not entry.simulate_only and n not in AT_HAND]
    return st.selectbox("Other strategy", others, label_visibility="collapsed")


def choose_families(models: list[str]) -> dict[str, list[str]]:
    st.caption("Give models of one family the same name. Those with none form one more family.")
    edited = st.data_editor(
        pd.DataFrame({"Model": models, "Family": ""}),
        hide_index=True,
        disabled=["Model"],
        height=min(len(models), 6) * 35 + 38,
    )
    families: dict[str, list[str]] = {}
    for model, family in edited.fillna("").to_numpy():
        if family.strip():
            families.setdefault(family.strip(), []).append(model)
    return families


def _choose_live() -> dict[str, Any]:
    if not st.checkbox("Live: more items will come, from Python or over HTTP", key=LIVE_KEY):
        return {}
    return {
        "live": True,
        "rate": st.number_input(
            "Labels per 1,000 items, on top of the budget", 0.001, float(RATE_ITEMS), None, 1.0
        ),
        "horizon": st.number_input("Items to spread the budget over", 1, None, None, 1_000),
    }
