"""Which waiting messages would teach the filter most."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bayesift.ledger.queue import Waiting
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.model.verdict import Verdict
from bayesift.review.reading import readable, start_budget


def most_useful(
    live: LiveModel, user: str | None, waiting: Sequence[Waiting], count: int
) -> list[tuple[Waiting, Extract]]:
    rank = _ranking(live, user)
    is_late = start_budget()
    ranked = []
    for row, extract in readable(sorted(waiting, key=lambda x: (abs(x.log_odds), x.identity))):
        ranked.append((rank(live.check(extract, user)), row, extract))
        if len(ranked) >= count and is_late():
            break
    return [(row, extract) for _, row, extract in sorted(ranked)[:count]]


def _ranking(live: LiveModel, user: str | None) -> Callable[[Verdict], float]:
    """Closest to a toss-up first. A class that still lacks examples is sought out instead."""
    ham, spam = live.counts(user)
    if ham != spam and min(ham, spam) < live.settings.min_learned:
        toward = -1 if spam < ham else 1
        return lambda verdict: toward * verdict.log_odds
    return lambda verdict: abs(verdict.log_odds)
