"""Walks the ledger, newest first, for matches or for doubtful labels.

Reading a large ledger takes too long for one request. So it is done in steps, and each step returns
a `Cursor` from which any process can go on. There is no index, as that would copy people's text.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayesift.ledger import browsing
from bayesift.ledger.rows import Row
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.model.layer import LABELS, SPAM
from bayesift.review.labelling import Act, give_label, take_back
from bayesift.review.reading import readable, start_budget
from bayesift.review.search import SearchQuery

PAGE = 40
NEWEST = 1 << 62
_READ_AT_ONCE = 100


class Cursor(NamedTuple):
    """How far a search has come. It goes on with the rows older than `before`, or is done at 0.

    `seen` counts the rows that were read, and `found` has the identities of the matches.
    """

    before: int = NEWEST
    seen: int = 0
    found: tuple[bytes, ...] = ()


class ScoredMessage(NamedTuple):
    """`log_odds` is the score that the other learned messages give this one."""

    row: Row
    extract: Extract
    log_odds: float

    @property
    def label(self) -> str:
        return LABELS[self.row.label]

    @property
    def doubt(self) -> float:
        """The log odds that the label is wrong."""
        return -self.log_odds if self.row.label == SPAM else self.log_odds


class ResultPage(NamedTuple):
    """If `is_final` is false, another step from `place` may change the entries."""

    entries: list[ScoredMessage]
    place: Cursor
    total: int
    is_final: bool


class LearnedMessages:
    """One person's rows, or the site's. Where a method takes a `label`, "" stands for both."""

    def __init__(self, live: LiveModel, user: str | None) -> None:
        self._live = live
        self._user = user
        self._owner = live.owner(user)
        self._ledger = live.store.ledger

    def entry(self, identity: bytes) -> ScoredMessage | None:
        return next(iter(self._scored(self._read([identity]))), None)

    def teach(self, identity: bytes, extract: Extract, label: str) -> Act:
        """Learns a message from its extract."""
        return give_label(self._live, self._user, identity, extract, label)

    def relabel(self, identity: bytes, label: str) -> Act | None:
        """None if the message is not learned."""
        for _, extract in self._read([identity]):
            return self.teach(identity, extract, label)
        return None

    def confirm(self, identity: bytes) -> Act | None:
        """Keeps a label, as a person's, and takes it off the list of doubted ones."""
        for row, extract in self._read([identity]):
            act = self.teach(identity, extract, LABELS[row.label])
            self._set_confirmed(identity, True)
            return act._replace(choice="confirm")
        return None

    def undo(self, act: Act) -> bool:
        """Takes back `relabel` or `confirm`. False if the message has changed since."""
        if act.choice == "confirm":
            self._set_confirmed(act.identity, False)
            act = act._replace(choice=act.before)
        return take_back(self._live, self._user, act) is not None

    def _set_confirmed(self, identity: bytes, is_confirmed: bool) -> None:
        if row := self._ledger.find(self._owner, identity):
            browsing.set_confirmed(self._ledger.database, row.seq, is_confirmed)

    def search(self, query: SearchQuery, label: str, place: Cursor) -> ResultPage:
        is_late = start_budget()
        found = self._read(place.found)
        before, seen, _ = place
        while before and len(found) < PAGE:
            rows, before = self._older(before)
            for row in rows:
                seen += 1
                found += self._matching([row], query, label)
                if len(found) == PAGE and row is not rows[-1]:
                    before = row.seq
                    break
            if is_late():
                break
        return self._listing(self._scored(found), before, seen, len(found) == PAGE)

    def doubted(self, query: SearchQuery, label: str, place: Cursor) -> ResultPage:
        """The labels that the rest of the ledger speaks against most strongly."""
        is_late = start_budget()
        found = self._scored(self._read(place.found))
        before, seen, _ = place
        while before:
            rows, before = self._older(before)
            seen += len(rows)
            found += self._scored(self._matching(rows, query, label))
            if is_late():
                break
        confirmed = browsing.confirmed(self._ledger.database)
        # A row that was relabelled since the walk began may have been met twice.
        open_doubts = {x.row.seq: x for x in found if x.doubt > 0 and x.row.seq not in confirmed}
        strongest = sorted(open_doubts.values(), key=lambda entry: -entry.doubt)
        return self._listing(strongest[:PAGE], before, seen, False)

    def _listing(
        self, entries: list[ScoredMessage], before: int, seen: int, is_full: bool
    ) -> ResultPage:
        total = sum(self._ledger.state(self._owner)[1].counts)
        kept = tuple(entry.row.identity for entry in entries)
        place = Cursor(before, min(seen, total) if before else total, kept)
        return ResultPage(entries, place, total, is_full or not before)

    def _older(self, before: int) -> tuple[list[Row], int]:
        return browsing.older(self._ledger.database, self._owner, before, _READ_AT_ONCE)

    def _read(self, identities: Sequence[bytes]) -> list[tuple[Row, Extract]]:
        rows = (self._ledger.find(self._owner, identity) for identity in identities[:PAGE])
        return list(readable(row for row in rows if row))

    def _matching(
        self, rows: Iterable[Row], query: SearchQuery, label: str
    ) -> list[tuple[Row, Extract]]:
        labelled = readable(row for row in rows if label in ("", LABELS[row.label]))
        return [(row, extract) for row, extract in labelled if query.matches(extract, row.id)]

    def _scored(self, read: list[tuple[Row, Extract]]) -> list[ScoredMessage]:
        """Scores each as if it were not learned, or the score would just repeat its label."""
        score = self._live.held_out_score
        return [
            ScoredMessage(row, extract, score(self._user, row, extract)) for row, extract in read
        ]
