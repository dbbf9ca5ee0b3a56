"""Reads the marks of one user, or of the site, from the ledger as they are needed."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from bayesift.ledger import senders as table
from bayesift.ledger.schema import Database
from bayesift.senders import marks


class Record(dict[str, list[tuple[float, int]]]):
    """For each mark about one subject: the times at which it was made, and how often at each."""

    good = 0  # how many good messages its marks are worth

    def add(self, mark: str, time: float, count: int) -> None:
        # A number after a slash only keeps several marks of one kind apart in the ledger.
        mark = mark.partition("/")[0]
        self.setdefault(mark, []).append((time, count))
        self.good += marks.WORTH.get(mark, 0) * count

    def count(self, *names: str, after: float = 0.0) -> int:
        total = 0
        for name in names:
            for time, count in self.get(name, ()):
                total += count if time > after else 0
        return total

    def latest(self, *names: str) -> float:
        latest = 0.0
        for name in names:
            if name in self:
                latest = max(latest, max(self[name])[0])
        return latest

    def earliest(self, *names: str) -> float:
        return min([inf] + [time for name in names if name in self for time, _ in self[name]])


NOTHING = Record()


class Book:
    """A cache of one owner's records, which must be dropped when the ledger changes."""

    def __init__(self, database: Database, owner: str) -> None:
        self.owner = owner
        self.has_entries = table.has_source(database, owner, table.LISTED)
        self.has_sent_mail = table.has_source(database, owner, table.SEEN)
        self._database = database
        self._records: dict[str, Record] = {"": NOTHING}

    def records(self, subjects: Sequence[str]) -> list[Record]:
        """The record of each subject. Those that are not cached are read in one query."""
        records = self._records
        if missing := {marks.key(x): x for x in subjects if x not in records}:
            found = {subject: Record() for subject in missing.values()}
            for key, mark, time, count in table.about(self._database, self.owner, [*missing]):
                found[missing[key]].add(mark, time, count)
            records.update(found)
        return [records[subject] for subject in subjects]


def consult(books: Sequence[Book], subjects: Sequence[str]) -> list[Record]:
    """What the user and the site together know of each subject."""
    found = books[0].records(subjects)
    for book in books[1:]:
        found = list(map(_joined, found, book.records(subjects)))
    return found


def _joined(own: Record, other: Record) -> Record:
    """Good mail adds up. Once the user has done more, such as junking, only their marks count."""
    if not own:
        return other
    if not other or own.keys() - {marks.KEPT, marks.GOOD}:
        return own
    both = Record({mark: own.get(mark, []) + other.get(mark, []) for mark in {*own, *other}})
    both.good = own.good + other.good
    return both
