"""Makes room in the budget for the labels that the results ask for."""

from cams_core.session.session import Session


def allow_labels(session: Session, labels_used: int) -> None:
    """Let the session go on until it has used that many labels. Asked twice, it adds no more."""
    status = session.status()
    # A stream that has ended is gone over again only if its budget is raised.
    ended = status.finished and not status.live and labels_used > status.labels_used
    if labels_used > status.budget or ended:
        session.set_budget(max(labels_used, status.budget + 1))
