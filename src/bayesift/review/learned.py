"""Walks the ledger, newest first, for matches or for doubtful labels.

A large ledger takes longer than a page may. So a walk goes in steps, and each step returns a
`Place` from which any process can take the next. No index of people's text is kept.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.ledger.change import COLUMNS
from bayesift.ledger.rows import Row
from bayesift.live.refit import stored_extract
from bayesift.mail.extract import Extract
from bayesift.model.layer import SPAM
from bayesift.review.access import BUDGET_SECONDS, held_out_scores
from bayesift.review.search import Query

PAGE = 40
NEWEST = 1 << 62
_READ_AT_ONCE = 100


class Place(NamedTuple):
    """The rows from `before` up are done: there were `seen`, and `found` are kept of them.

    `before` is 0 at the end.
    """

    before: int = NEWEST
    seen: int = 0
    found: tuple[bytes, ...] = ()


class Entry(NamedTuple):
    """`log_odds` is the score that the other learned messages give this one."""

    row: Row
    extract: Extract
    log_odds: float

    @property
    def doubt(self) -> float:
        """The log odds that the label is wrong."""
        return -self.log_odds if self.row.label == SPAM else self.log_odds


class Listing(NamedTuple):
    """Unless `is_final`, another step from `place` may change the entries."""

    entries: list[Entry]
    place: Place
    total: int
    is_final: bool


class Learned:
    """One person's rows, or the site's."""

    def __init__(self, spam_filter: Filter, user: str | None) -> None:
        self._filter = spam_filter
        self._user = user
        self._owner = spam_filter.owner(user)
        self._ledger = spam_filter.store.ledger

    def entry(self, identity: bytes) -> Entry | None:
        return next(iter(self._scored(self._read([identity]))), None)

    def search(self, query: Query, label: int | None, place: Place) -> Listing:
        deadline = time.monotonic() + BUDGET_SECONDS
        found = self._read(place.found)
        before, seen, _ = place
        while before and len(found) < PAGE:
            rows = self._older(before)
            for row in rows:
                before, seen = row.seq, seen + 1
                if label is None or row.label == label:
                    extract = stored_extract(row.extract)
                    if query.matches(extract, row.id):
                        found.append((row, extract))
                        if len(found) == PAGE:
                            break
            if len(rows) < _READ_AT_ONCE and (not rows or before == rows[-1].seq):
                before = 0
            if time.monotonic() > deadline:
                break
        return self._listing(self._scored(found), before, seen, len(found) == PAGE)

    def doubted(self, query: Query, label: int | None, place: Place) -> Listing:
        """The labels that the rest of the ledger speaks against most strongly."""
        deadline = time.monotonic() + BUDGET_SECONDS
        found = self._scored(self._read(place.found))
        before, seen, _ = place
        while before:
            rows = self._older(before)
            before = rows[-1].seq if len(rows) == _READ_AT_ONCE else 0
            seen += len(rows)
            read = ((x, stored_extract(x.extract)) for x in rows if label in (None, x.label))
            found += self._scored([(x, text) for x, text in read if query.matches(text, x.id)])
            if time.monotonic() > deadline:
                break
        found = sorted((entry for entry in found if entry.doubt > 0), key=lambda x: -x.doubt)
        return self._listing(found[:PAGE], before, seen, False)

    def _listing(self, entries: list[Entry], before: int, seen: int, is_full: bool) -> Listing:
        total = sum(self._ledger.state(self._owner)[1].counts)
        kept = tuple(entry.row.identity for entry in entries)
        place = Place(before, min(seen, total) if before else total, kept)
        return Listing(entries, place, total, is_full or not before)

    def _older(self, before: int) -> list[Row]:
        with self._ledger.database.reading() as connection:
            found = connection.execute(
                f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND seq < ? "
                f"ORDER BY seq DESC LIMIT {_READ_AT_ONCE}",
                (self._owner, before),
            )
            return list(map(Row._make, found))

    def _read(self, identities: tuple[bytes, ...] | list[bytes]) -> list[tuple[Row, Extract]]:
        rows = (self._ledger.find(self._owner, identity) for identity in identities[:PAGE])
        return [(row, stored_extract(row.extract)) for row in rows if row]

    def _scored(self, read: list[tuple[Row, Extract]]) -> list[Entry]:
        scores = held_out_scores(self._filter, self._user, read)
        return [Entry(*pair, score) for pair, score in zip(read, scores, strict=True)]
