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

# Owner, label, band.
Key = tuple[str, str, int]


class Tallies(NamedTuple):
    """Each counter counts by label."""

    by_day: dict[date, Counter[str]]
    by_band: dict[int, Counter[str]]


def band_of(log_odds: float) -> int:
    return floor(log_odds) if abs(log_odds) < BANDS.stop else BANDS[-1 if log_odds > 0 else 0]


def add(connection: Connection, counts: Mapping[Key, int]) -> None:
    """Adds to today's counts."""
    today = _today()
    connection.executemany(
        "INSERT INTO tallies (owner, label, band, period, total) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (owner, period, label, band) "
        "DO UPDATE SET total = tallies.total + excluded.total",
        [(*key, today, total) for key, total in counts.items()],
    )


def drop_old(connection: Connection) -> None:
    connection.execute("DELETE FROM tallies WHERE period <= ?", (_today() - DAYS,))


def read(database: Database, owner: str) -> Tallies:
    last = _today()
    days = range(last - DAYS + 1, last + 1)
    tallies = Tallies(
        {date.fromordinal(day): Counter() for day in days}, {band: Counter() for band in BANDS}
    )
    found = database.query(
        "SELECT period, label, band, total FROM tallies WHERE owner = ? AND period BETWEEN ? AND ?",
        (owner, days.start, last),
    )
    for day, label, band, total in found:
        tallies.by_day[date.fromordinal(day)][label] += total
        tallies.by_band[band][label] += total
    return tallies


def _today() -> int:
    return date.today().toordinal()
