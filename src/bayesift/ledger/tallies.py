"""The rows that count verdicts, by day and by band of score. They hold no text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from datetime import date

from bayesift.ledger.schema import Connection, Database

Key = tuple[str, str, int]  # owner, label and band
UNSURE_IN = "unsure in "  # before a language's name, as the label of a row with band 0


def add(connection: Connection, day: date, counts: Mapping[Key, int]) -> None:
    connection.executemany(
        "INSERT INTO tallies (owner, label, band, period, total) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (owner, period, label, band) "
        "DO UPDATE SET total = tallies.total + excluded.total",
        [(*key, day.toordinal(), total) for key, total in counts.items()],
    )


def drop_before(connection: Connection, day: date) -> None:
    connection.execute("DELETE FROM tallies WHERE period < ?", (day.toordinal(),))


def read(
    database: Database, owner: str, first: date, last: date
) -> list[tuple[date, str, int, int]]:
    """Day, label, band and total."""
    found = database.query(
        "SELECT period, label, band, total FROM tallies WHERE owner = ? AND period BETWEEN ? AND ?",
        (owner, first.toordinal(), last.toordinal()),
    )
    return [(date.fromordinal(day), label, band, total) for day, label, band, total in found]


def unsure_by_language(database: Database, owner: str, first: date) -> Counter[str]:
    found: Counter[str] = Counter()
    for _, label, _, total in read(database, owner, first, date.max):
        if label.startswith(UNSURE_IN):
            found[label.removeprefix(UNSURE_IN)] += total
    return found
