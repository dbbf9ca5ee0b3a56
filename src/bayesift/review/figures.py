"""How many verdicts were given, and how often people have corrected one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from math import floor
from typing import NamedTuple

from bayesift.ledger import browsing, history, tallies
from bayesift.ledger.digests import text_digest
from bayesift.ledger.history import Judged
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
    lessons = [
        (row, text_digest(extract), extract.field("message-id"))
        for row, extract in readable(row for row in rows if row.by_person)
    ]
    verdicts = history.verdicts_on(database, {digest for _, digest, _ in lessons})
    # A verdict that several of its recipients have corrected counts once.
    corrected = {
        (when, digest, LABELS[row.label])
        for row, digest, header in lessons
        if (when := _time_of_overturned(row, header, verdicts.get(digest, ())))
    }
    by_day: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for when, _, label in corrected:
        by_day[date.fromtimestamp(when)][label] += 1
    return Corrections(by_day, len(rows) < MOST_LESSONS_COMPARED)


def _time_of_overturned(lesson: Row, id_header: str, on_its_text: Sequence[Judged]) -> float | None:
    """When the verdict was given that a lesson contradicts, if it contradicts one.

    That is the last verdict before it on the message itself, or else on a copy of its text.
    """
    earlier = [
        (when, message_id, was_spam)
        for when, owner, message_id, was_spam in on_its_text
        if when <= lesson.time and (owner == lesson.owner or SITE in (owner, lesson.owner))
    ]
    if not earlier:
        return None
    own = (verdict for verdict in earlier if verdict[1] and verdict[1] in id_header)
    when, _, was_spam = next(own, earlier[0])
    return when if was_spam != (lesson.label == SPAM) else None
