"""How many verdicts were given, and how often people have corrected one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain
from math import floor
from typing import NamedTuple

from bayesift.ledger import browsing, history, tallies
from bayesift.ledger.digests import text_digest
from bayesift.ledger.history import HistoryRow
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import SITE, Database
from bayesift.mail.extract import Extract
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
    """For each day, how many of its verdicts people have overturned with each label.

    `is_whole` is false if there were too many lessons to compare them all.
    """

    by_day: dict[date, Counter[str]]
    is_whole: bool


def band_of(log_odds: float) -> int:
    return floor(log_odds) if abs(log_odds) < BANDS.stop else BANDS[-1 if log_odds > 0 else 0]


def days_counted() -> list[date]:
    """The days that are counted, oldest first. The last is today."""
    today = date.today()
    return [today - timedelta(days=ago) for ago in reversed(range(DAYS))]


def start_of(day: date) -> float:
    return datetime.combine(day, time.min).timestamp()


def count_verdicts(database: Database, owner: str) -> Tallies:
    days = days_counted()
    counted = Tallies({day: Counter() for day in days}, {band: Counter() for band in BANDS})
    for day, label, band, total in tallies.read(database, owner, days[0], days[-1]):
        if not label.startswith(tallies.UNSURE_IN):
            counted.by_day[day][label] += total
            counted.by_band[band][label] += total
    return counted


def count_corrections(database: Database, owner: str | None, first_day: date) -> Corrections:
    """Compares people's lessons with the history, so an undone correction is not counted."""
    rows = []
    if first_verdict := history.first_time(database):  # no earlier lesson is a correction
        start = max(first_verdict, start_of(first_day))
        rows = browsing.learned_since(database, owner, start, MOST_LESSONS_COMPARED)
    lessons = list(readable(row for row in rows if row.by_person))
    verdicts = history.verdicts_on(database, {text_digest(extract) for _, extract in lessons})
    # A verdict that several of its recipients have corrected counts once.
    corrected = {
        (verdict.time, verdict.digest, LABELS[row.label])
        for row, extract in lessons
        if (verdict := _last_verdict(row, extract, verdicts.get(text_digest(extract), ())))
        and (verdict.label == "spam") != (row.label == SPAM)
    }
    by_day: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for when, _, label in corrected:
        by_day[date.fromtimestamp(when)][label] += 1
    return Corrections(by_day, len(rows) < MOST_LESSONS_COMPARED)


def _last_verdict(
    lesson: Row, extract: Extract, on_its_text: Sequence[HistoryRow]
) -> HistoryRow | None:
    """The last verdict before the lesson, on the message itself or else on a copy of its text."""
    earlier = [
        verdict
        for verdict in on_its_text
        if verdict.time <= lesson.time
        and (verdict.owner == lesson.owner or SITE in (verdict.owner, lesson.owner))
    ]
    own = (x for x in earlier if x.message_id and x.message_id in extract.field("message-id"))
    return next(chain(own, earlier), None)
