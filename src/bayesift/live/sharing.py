"""Chooses which of the users' lessons teach the site.

Each user's labels are held against a model of everybody else's. A label that this model is sure is
wrong stays with its user, and so do all the spam, or all the ham, of one whom it often contradicts.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import Progress, Row
from bayesift.ledger.schema import SITE
from bayesift.model.layer import HAM, SPAM, Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

FIRM = 2.0  # log odds against a label that count as contradicting it
SURE = 4.0  # from which even a trusted user's label is taken for a slip
MOST_CONTRADICTED = 0.1  # of a user's labels of one class
SLIPS = 2  # contradictions that anybody is allowed
LEAST_KNOWN = 10  # messages of each class, without which the others contradict nothing
_JUDGED_BY_USERS_ROWS = 4000
_JUDGED_BY_SITE_ROWS = 2000
_MOST_OF_ONE_USER = 100  # of each class, so that no user is the judge of all others

_Source = tuple[str, int]  # one owner's labels of one class
_identity = attrgetter("identity")


class Offer(NamedTuple):
    """A user's lesson, without its text."""

    identity: bytes
    seq: int
    owner: str
    label: int


class _Example(NamedTuple):
    owner: str
    label: int
    tokens: Tokens


def with_shared(
    ledger: Ledger,
    boundary: int,
    shared: list[tuple[bytes, int, str, int]],
    scan: Callable[[Row], Tokens],
    progress: Progress,
) -> Iterator[Row]:
    """The site's rows and the trusted ones of users: each message once, in order of identity."""
    piles: dict[_Source, list[Offer]] = defaultdict(list)
    for offer in map(Offer._make, sorted(shared)):
        piles[offer.owner, offer.label].append(offer)
    own = islice(ledger.rows(SITE, boundary), _JUDGED_BY_SITE_ROWS)
    rows = heapq.merge(own, ledger.rows_at(_fair_sample(piles.values())), key=_identity)
    sample = [_Example(row.owner, row.label, scan(row)) for row in rows]
    panel = _Panel(sample)
    # One bad user among the others makes honest users look wrong too, though less so.
    if worst := panel.worst():
        panel = _Panel([each for each in sample if (each.owner, each.label) not in worst])
    trusted: list[Offer] = []
    for (owner, label), offers in piles.items():
        odds_against = panel.critic(owner, label)
        doubts = {}
        for row in ledger.rows_at([offer.seq for offer in offers]):
            progress("weighing users' lessons", len(trusted), len(shared))
            doubts[row.seq] = odds_against(scan(row))
        if not _is_often(sum(doubt > FIRM for doubt in doubts.values()), len(offers)):
            trusted += [offer for offer in offers if doubts.get(offer.seq, SURE) < SURE]
    users = ledger.rows_at(list(_by_majority(trusted)))
    # Of equal identities `merge` gives the site's row first, so the administrator's label stands.
    merged = heapq.merge(ledger.rows(SITE, boundary), users, key=_identity)
    return (next(copies) for _, copies in groupby(merged, _identity))


def _fair_sample(piles: Iterable[list[Offer]]) -> list[int]:
    """Rows that users give in turn, in order of identity."""
    rounds = zip_longest(*(offers[:_MOST_OF_ONE_USER] for offers in piles))
    in_turn = filter(None, chain.from_iterable(rounds))
    return [offer.seq for offer in sorted(islice(in_turn, _JUDGED_BY_USERS_ROWS))]


def _is_often(contradicted: int, labels: int) -> bool:
    return contradicted > SLIPS + MOST_CONTRADICTED * labels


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

    def __init__(self, sample: list[_Example]) -> None:
        self._recipe = Recipe()  # whatever the store's method, as this one's odds are calibrated
        self._layer = Layer()
        self._taught: dict[_Source, list[tuple[Tokens, int]]] = defaultdict(list)
        stack = Stack([self._layer])
        for owner, label, tokens in sample:
            step = self._recipe.step(tokens, stack, label)
            self._layer.add(tokens, label, step, False)
            self._taught[owner, label].append((tokens, step))

    def critic(self, owner: str, label: int) -> Callable[[Tokens], float]:
        """Gives the log odds against `label` for a message, by all but `owner`."""
        minus = Layer()
        for given in (HAM, SPAM):
            for tokens, step in self._taught.get((owner, given), ()):
                minus.add(tokens, given, step, False, sign=-1)
        others = Stack([self._layer, minus])
        if min(others.messages()) < LEAST_KNOWN:
            return lambda tokens: 0.0
        against = -1 if label == SPAM else 1
        return lambda tokens: against * self._recipe.log_odds(tokens, others)

    def worst(self) -> set[_Source]:
        """Those who are often contradicted, and at least half as often as anybody."""
        shares = {}
        for (owner, label), taught in self._taught.items():
            if owner != SITE:
                odds_against = self.critic(owner, label)
                count = sum(odds_against(tokens) > FIRM for tokens, _ in taught)
                if _is_often(count, len(taught)):
                    shares[owner, label] = count / len(taught)
        greatest = max(shares.values(), default=0)
        return {source for source, share in shares.items() if 2 * share >= greatest}
