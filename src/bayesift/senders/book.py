"""One owner's facts, read from the ledger as messages ask for them."""

from __future__ import annotations

from collections.abc import Iterable

from bayesift.ledger import senders as table
from bayesift.ledger.schema import Database
from bayesift.senders import facts

_MOST_SUBJECTS = 20_000


class Record(dict[str, list[tuple[float, int]]]):
    """For each fact about one subject: the times at which it was noted, and how often at each."""

    def count(self, *names: str, after: float = 0.0) -> int:
        return sum(count for name in names for time, count in self.get(name, ()) if time > after)

    def latest(self, *names: str) -> float:
        return max((time for name in names for time, _ in self.get(name, ())), default=0.0)


class Book:
    """It is right until the ledger changes."""

    def __init__(self, database: Database, owner: str) -> None:
        self._owner = owner
        self.listed = {x.who: x.fact for x in table.from_source(database, owner, table.LISTED)}
        self._has_sent_mail = table.has_source(database, owner, table.SEEN)
        self._database = database
        self._records: dict[str, Record] = {}

    def record(self, subject: str) -> Record:
        record = self._records.get(subject)
        if record is None:
            record = Record()
            for _, fact, time, count in self._about([subject]):
                record.setdefault(fact, []).append((time, count))
            if len(self._records) >= _MOST_SUBJECTS:
                self._records = {}
            self._records[subject] = record
        return record

    def sent_any(self, message_ids: list[str]) -> bool:
        is_possible = self._has_sent_mail and message_ids
        return bool(is_possible and self._about(map(facts.about_message, message_ids)))

    def _about(self, subjects: Iterable[str]) -> list[tuple[bytes, str, float, int]]:
        return table.about(self._database, self._owner, [*map(facts.key, subjects)])
