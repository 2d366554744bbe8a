"""Which answers go to a second person."""

import numpy as np

from cams_core.session.lessons import Answer
from cams_core.session.log import Log
from cams_core.session.store.journal import QueryRecord
from cams_core.strategies import draws


class SecondOpinions:
    """Remembers the drawn queries that may still need one, so that no call goes over them all."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._made_for: tuple[float, int] | None = None
        self._seen = 0
        self._drawn: list[QueryRecord] = []

    def due(self, log: Log, share: float) -> list[Answer]:
        """Drawn for a second person. Each is opened only once one is there to take it."""
        if self._made_for != (share, log.taken_back):
            self._made_for, self._seen, self._drawn = (share, log.taken_back), 0, []
        # The n-th first query takes the n-th draw, whatever other sessions share the store.
        new = log.first_queries[self._seen :]
        hits = np.flatnonzero(draws.uniform(self._seed, "second", self._seen, len(new)) < share)
        self._seen += len(new)
        self._drawn = [
            query
            for query in (*self._drawn, *(new[hit] for hit in hits))
            if query.id not in log.outcomes or _is_unchecked(log, query)
        ]
        return [log.answers[query.position] for query in self._drawn if query.id in log.outcomes]


def _is_unchecked(log: Log, query: QueryRecord) -> bool:
    answer, second = log.answers.get(query.position), log.second_query_at.get(query.position)
    if not answer or answer.query is not query or answer.corrected:
        return False
    dropped = second in log.outcomes and log.outcomes[second].kind in ("withdraw", "expire")
    return (second is None or dropped) and query.position not in log.coding.erased
