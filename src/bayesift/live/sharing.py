"""Chooses which of the users' lessons teach the site.

Each user's labels are held against a model of everybody else's. A label that this model firmly
contradicts stays with its user, and so do all the labels of a user who often gives such.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, groupby, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import SITE
from bayesift.live.fitting import Progress
from bayesift.model.layer import HAM, SPAM, Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

FIRM = 2.0  # log odds against a label that count as contradicting it
MOST_CONTRADICTED = 0.1  # of a user's labels of one class
SLIPS = 2  # contradictions that anybody is allowed
LEAST_KNOWN = 10  # messages of each class, without which the others contradict nothing
_JUDGED_BY_USERS_ROWS = 4000
_JUDGED_BY_SITE_ROWS = 2000
_MOST_OF_ONE_USER = 100  # of each class, so that no user is the judge of all others

_identity = attrgetter("identity")


class Offer(NamedTuple):
    """A user's lesson, without its text."""

    identity: bytes
    seq: int
    owner: str
    label: int


def with_shared(
    ledger: Ledger,
    boundary: int,
    shared: list[tuple[bytes, int, str, int]],
    scan: Callable[[Row], Tokens],
    progress: Progress,
) -> Iterator[Row]:
    """The site's rows and the trusted ones of users: each message once, in order of identity."""
    by_user: dict[str, dict[int, list[Offer]]] = defaultdict(lambda: {HAM: [], SPAM: []})
    for offer in map(Offer._make, sorted(shared)):
        by_user[offer.owner][offer.label].append(offer)
    own = islice(ledger.rows(SITE, boundary), _JUDGED_BY_SITE_ROWS)
    panel = _Panel(heapq.merge(own, ledger.rows_at(_fair_sample(by_user)), key=_identity), scan)
    trusted: list[Offer] = []
    for owner, classes in by_user.items():
        others = panel.without(owner)
        for offers in classes.values():
            rows = ledger.rows_at([offer.seq for offer in offers])
            contradicted = set()
            for row in rows if min(others.messages()) >= LEAST_KNOWN else ():
                progress("weighing users' lessons", len(trusted), len(shared))
                if _contradicts(panel.recipe.log_odds(scan(row), others), row.label):
                    contradicted.add(row.seq)
            if len(contradicted) <= SLIPS + MOST_CONTRADICTED * len(offers):
                trusted += [offer for offer in offers if offer.seq not in contradicted]
    users = ledger.rows_at(list(_by_majority(trusted)))
    # Of equal identities `merge` gives the site's row first, so the administrator's label stands.
    merged = heapq.merge(ledger.rows(SITE, boundary), users, key=_identity)
    return (next(copies) for _, copies in groupby(merged, _identity))


def _fair_sample(by_user: dict[str, dict[int, list[Offer]]]) -> list[int]:
    """Rows that users give in turn, in order of identity."""
    piles = [offers[:_MOST_OF_ONE_USER] for each in by_user.values() for offers in each.values()]
    in_turn = filter(None, chain.from_iterable(zip_longest(*piles)))
    return [offer.seq for offer in sorted(islice(in_turn, _JUDGED_BY_USERS_ROWS))]


def _contradicts(log_odds: float, label: int) -> bool:
    return log_odds < -FIRM if label == SPAM else log_odds > FIRM


def _by_majority(offers: list[Offer]) -> Iterator[int]:
    """One row for each message, with the label that most users gave it; none after a tie."""
    for _, group in groupby(sorted(offers), _identity):
        copies = list(group)
        spam = [offer for offer in copies if offer.label == SPAM]
        ham = [offer for offer in copies if offer.label == HAM]
        if len(spam) != len(ham):
            yield max(spam, ham, key=len)[0].seq


class _Panel:
    """A model of a sample of everybody's lessons, from which any one user's can be taken out."""

    def __init__(self, rows: Iterator[Row], scan: Callable[[Row], Tokens]) -> None:
        self.recipe = (
            Recipe()
        )  # whatever the store's method, as only this one's odds are calibrated
        self._layer = Layer()
        self._taught: dict[str, list[tuple[Tokens, int, int]]] = defaultdict(list)
        stack = Stack([self._layer])
        for row in rows:
            tokens = scan(row)
            step = self.recipe.step(tokens, stack, row.label)
            self._layer.add(tokens, row.label, step, False)
            self._taught[row.owner].append((tokens, row.label, step))

    def without(self, owner: str) -> Stack:
        minus = Layer()
        for tokens, label, step in self._taught[owner]:
            minus.add(tokens, label, step, False, sign=-1)
        return Stack([self._layer, minus])
