"""Counts of verdicts, by day and by band of score. They hold no text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from datetime import date
from math import floor
from typing import NamedTuple

from bayesift.ledger.schema import Connection, Database

DAYS = 30
BANDS = range(-12, 12)  # each one unit of log odds wide; the outer two take all beyond them

# Owner, day, label, band.
Key = tuple[str, int, str, int]


class Summary(NamedTuple):
    """Each counter counts by label."""

    by_day: dict[date, Counter[str]]
    by_band: dict[int, Counter[str]]


def today() -> int:
    return date.today().toordinal()


def band_of(log_odds: float) -> int:
    return floor(max(BANDS[0], min(BANDS[-1], log_odds)))


def add(connection: Connection, counts: Mapping[Key, int]) -> None:
    connection.executemany(
        "INSERT INTO tallies (owner, period, label, band, total) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (owner, period, label, band) "
        "DO UPDATE SET total = tallies.total + excluded.total",
        [(*key, total) for key, total in counts.items()],
    )


def drop_old(connection: Connection) -> None:
    connection.execute("DELETE FROM tallies WHERE period <= ?", (today() - DAYS,))


def summarise(database: Database, owner: str) -> Summary:
    last = today()
    days = range(last - DAYS + 1, last + 1)
    summary = Summary(
        {date.fromordinal(day): Counter() for day in days}, {band: Counter() for band in BANDS}
    )
    with database.reading() as connection:
        found = connection.execute(
            "SELECT period, label, band, total FROM tallies "
            "WHERE owner = ? AND period BETWEEN ? AND ?",
            (owner, days[0], last),
        ).fetchall()
    for day, label, band, total in found:
        summary.by_day[date.fromordinal(day)][label] += total
        summary.by_band[band][label] += total
    return summary
