"""The owner's view of a session's annotators: their work, their conflicts, and their guidelines."""

import streamlit as st

from cams_core.server.ui.context import choose_session
from cams_core.server.ui.frame import errors_shown
from cams_core.server.ui.text import literal
from cams_core.server.ui.users import manage_users
from cams_core.server.ui.viewer import owners_only, viewer
from cams_core.session.session import Session
from cams_core.workflows.team import Conflict, Team, conflict_card, team_of

CONFLICTS_SHOWN = 5
REFRESH_SECONDS = 5


@st.fragment(run_every=REFRESH_SECONDS)
def show_work(session: Session) -> None:
    owners_only()
    with errors_shown():
        team = team_of(session)
        show_people(team)
        show_agreement(team)
        for conflict in team.conflicts[:CONFLICTS_SHOWN]:
            show_conflict(session, conflict)
        if (more := len(team.conflicts) - CONFLICTS_SHOWN) > 0:
            st.caption(f"{more:,} more will appear as you settle these.")


def show_people(team: Team) -> None:
    st.subheader("Annotators", anchor=False)
    if team.people.empty:
        st.info("Nobody has worked on this session yet.")
        return
    number = st.column_config.NumberColumn
    st.dataframe(
        team.people.assign(agreement=100 * team.people["agreement"]),
        hide_index=True,
        placeholder="–",
        column_config={
            "annotator": "Name",
            "labels": number("Labels", help="Second opinions included."),
            "skips": "Skips",
            "seconds_per_item": number(
                "Pace", format="%.1f s", help="The median time between answers, without breaks."
            ),
            "double_labeled": number("Shared", help="Items that someone else labeled too."),
            "agreement": number("Agreement", format="%.0f%%", help="On the shared items."),
            "last_answer": st.column_config.DatetimeColumn("Last answer", format="distance"),
            "holds_query": st.column_config.CheckboxColumn("Has an item open"),
        },
    )


def show_agreement(team: Team) -> None:
    st.subheader("Agreement", anchor=False)
    if (found := team.agreement) is None:
        how = "That takes two people." if team.second_share else "Set a share of second opinions."
        st.info(f"No item has been labeled twice yet. {how}")
        return
    same, alpha, conflicts = st.columns(3)
    same.metric("Same answer", f"{found.agreed / found.pairs:.0%}")
    same.caption(
        f"{found.agreed:,} of {found.pairs:,} items; "
        f"95% interval {found.low:.0%} to {found.high:.0%}"
    )
    alpha.metric("Krippendorff's α", "–" if found.alpha is None else f"{found.alpha:.2f}")
    alpha.caption("1 is full agreement, 0 is chance")
    conflicts.metric("Conflicts to settle", f"{len(team.conflicts):,}")
    conflicts.caption("The first answer counts until you settle")


def show_conflict(session: Session, conflict: Conflict) -> None:
    card, key = conflict_card(session, conflict), f"{session.state.id} {conflict.round}"
    with st.container(border=True):
        item, choices = st.columns([3, 2], gap="medium")
        item.caption(f"Round {conflict.round:,} · item {literal(card['id'])}")
        if "image" in card["media"]:
            item.image(card["media"]["image"], width=160)
        if "audio" in card["media"]:
            item.audio(card["media"]["audio"])
        lines = [card["text"], *(f"{name}: {value}" for name, value in card["fields"])]
        item.text("\n".join(filter(None, lines)))
        choices.caption("Who is right?")
        chosen = None
        for name, label in conflict.answers.items():
            said = literal(f"not {conflict.prediction}" if label is None else label)
            text = f"{literal(name)}: **{said}**"
            if choices.button(text, f"keep {key} {name}", disabled=not label, width="stretch"):
                chosen = label
        other = choices.selectbox(
            "Another class",
            session.classes,
            index=None,
            key=f"other {key}",
            placeholder="Neither: choose the class",
            label_visibility="collapsed",
        )
        if label := chosen or other:
            session.correct(conflict.round, label, viewer().name)
            st.toast(f"Round {conflict.round:,} is now {literal(label)}.")
            st.rerun()


def edit_settings(session: Session) -> None:
    team = team_of(session)
    with st.form(f"team {session.state.id}"):
        guidelines = st.text_area(
            "Guidelines, shown beside each item",
            team.guidelines,
            height=160,
            placeholder="How to decide the hard cases, and when to skip.",
        )
        percent = st.slider(
            "Queries that also go to a second person",
            0,
            100,
            round(100 * team.second_share),
            format="%d%%",
            help="A second opinion costs one label of the budget. The first answer is not shown.",
        )
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                session.set_team(guidelines=guidelines, second_share=percent / 100)
                st.success("Saved.")
                team = team_of(session)
    if (short := team.second_opinions_due - team.budget_left) > 0:
        st.warning(
            f"{team.second_opinions_due:,} second opinion(s) are due, which is {short:,} more "
            "than the budget has left. Raise it with `cams budget`."
        )


session = choose_session()
work, settings = st.columns([2, 1], gap="large")
with work:
    show_work(session)
with settings:
    st.subheader("How to label", anchor=False)
    edit_settings(session)
    st.subheader("Access", anchor=False)
    manage_users()
