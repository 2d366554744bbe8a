"""Keeps the last few verdicts, so that the Results page need not wait for one."""

import threading

from cams_core.selection.estimates.verdict import Verdict
from cams_core.selection.results import findings
from cams_core.session.session import Session
from cams_core.workflows.results.report import details

_KEPT = 4
_verdicts: dict[object, Verdict] = {}
_lock = threading.Lock()  # a visit during the warm-up waits for it, and does not repeat it


def current_verdict(session: Session) -> Verdict:
    """The verdict on the session's items and answers as they stand."""
    version = session.version()
    with _lock:
        _verdicts[version] = verdict = _verdicts.pop(version, None) or Verdict(session.evidence())
        if len(_verdicts) > _KEPT:
            del _verdicts[next(iter(_verdicts))]
    return verdict


def warm_up(session: Session) -> None:
    """Do the work of a first visit to Results ahead of it."""
    if session.status().items:
        verdict = current_verdict(session)
        findings.worth_routing(verdict)
        details(findings.which_model(verdict))
