# cython: language_level=3
"""One owner's facts, read from the ledger as messages ask for them."""

from __future__ import annotations

from bayesift.ledger import senders as table
from bayesift.ledger.schema import Database
from bayesift.senders import facts


class Record(dict[str, list[tuple[float, int]]]):
    """For each fact about one subject: the times at which it was noted, and how often at each."""

    def count(self, *names: str, after: float = 0.0) -> int:
        return sum([n for name in names if name in self for time, n in self[name] if time > after])

    def latest(self, *names: str) -> float:
        return max([0.0] + [time for name in names if name in self for time, _ in self[name]])


class Book:
    """It is right until the ledger changes."""

    def __init__(self, database: Database, owner: str) -> None:
        self.owner = owner
        self.listed = {x.who: x.fact for x in table.from_source(database, owner, table.LISTED)}
        self._has_sent_mail = table.has_source(database, owner, table.SEEN)
        self._database = database
        self._records: dict[str, Record] = {}

    def records(self, subjects: list[str]) -> list[Record]:
        """Those that are not at hand are read together."""
        records = self._records
        if missing := {facts.key(x): (x, Record()) for x in subjects if x and x not in records}:
            for key, fact, time, count in table.about(self._database, self.owner, [*missing]):
                missing[key][1].setdefault(fact, []).append((time, count))
            records.update(missing.values())
        return [records[subject] if subject else NOTHING for subject in subjects]

    def sent_any(self, message_ids: list[str]) -> bool:
        if not (self._has_sent_mail and message_ids):
            return False
        keys = [facts.key(facts.about_message(each)) for each in message_ids]
        return bool(table.about(self._database, self.owner, keys))


NOTHING = Record()
