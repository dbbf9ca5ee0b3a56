"""How many verdicts were given, and how often people have corrected one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from math import floor
from typing import NamedTuple

from bayesift.ledger import browsing, history, tallies
from bayesift.ledger.digests import text_digest
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import SITE, Database
from bayesift.model.layer import LABELS, SPAM
from bayesift.review.reading import readable

DAYS = 30
BANDS = range(-12, 12)  # each one unit of log odds wide; the outer two take all beyond them
MOST_LESSONS_COMPARED = 2000


class Tallies(NamedTuple):
    """Each counter counts by label."""

    by_day: dict[date, Counter[str]]
    by_band: dict[int, Counter[str]]


class Corrections(NamedTuple):
    """For each day, how often people gave each label to mail that the filter had put elsewhere.

    Unless `is_whole`, there were more lessons than are compared.
    """

    by_day: dict[date, Counter[str]]
    is_whole: bool


def band_of(log_odds: float) -> int:
    return floor(log_odds) if abs(log_odds) < BANDS.stop else BANDS[-1 if log_odds > 0 else 0]


def days_counted() -> list[date]:
    """The last is today."""
    today = date.today()
    return [today - timedelta(days=ago) for ago in reversed(range(DAYS))]


def count_verdicts(database: Database, owner: str) -> Tallies:
    days = days_counted()
    counted = Tallies({day: Counter() for day in days}, {band: Counter() for band in BANDS})
    for day, label, band, total in tallies.read(database, owner, days[0], days[-1]):
        if not label.startswith(tallies.UNSURE_IN):
            counted.by_day[day][label] += total
            counted.by_band[band][label] += total
    return counted


def count_corrections(database: Database, owner: str | None, first_day: date) -> Corrections:
    """Compares people's lessons with the history, so that an undone one no longer counts."""
    rows = []
    if first_verdict := history.first_time(database):  # no earlier lesson is a correction
        start = max(first_verdict, datetime.combine(first_day, time.min).timestamp())
        rows = browsing.learned_since(database, owner, start, MOST_LESSONS_COMPARED)
    lessons = [(row, text_digest(text)) for row, text in readable(x for x in rows if x.by_person)]
    verdicts = history.verdicts_on(database, {digest for _, digest in lessons})
    by_day: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for row, digest in lessons:
        if _overturns(row, verdicts.get(digest, ())):
            by_day[date.fromtimestamp(row.time)][LABELS[row.label]] += 1
    return Corrections(by_day, len(rows) < MOST_LESSONS_COMPARED)


def _overturns(lesson: Row, verdicts: Sequence[tuple[float, str, bool]]) -> bool:
    """Whether the last verdict before the lesson put the message on the other side."""
    for when, owner, was_spam in sorted(verdicts, reverse=True):
        if when <= lesson.time and (owner == lesson.owner or SITE in (owner, lesson.owner)):
            return was_spam != (lesson.label == SPAM)
    return False
