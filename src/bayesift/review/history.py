"""Answers "Why was this junked?", and how often people have corrected a verdict."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.ledger import browsing, history
from bayesift.ledger.digests import text_digest
from bayesift.ledger.history import HistoryRow
from bayesift.ledger.schema import SITE
from bayesift.live.model import LiveModel
from bayesift.model.decision import logistic
from bayesift.model.layer import LABELS
from bayesift.model.verdict import REASONS
from bayesift.review.options import Options
from bayesift.review.reading import readable

MAX_WORDS = 600  # characters, as a Message-ID may be long
MOST_FOUND = 1_000_000
MOST_LESSONS_COMPARED = 3000


class PastVerdict(NamedTuple):
    """`time` is in seconds since 1970. `user` is the recipient as a user name, if one is known.

    The score, the cut-off and the rule are those of that time, as in `Verdict`.
    """

    time: float
    sender: str
    recipient: str
    user: str | None
    list_id: str
    message_id: str
    queue_id: str
    label: str
    probability: float
    log_odds: float
    cutoff: float
    rule: str
    reason: str


class Corrections(NamedTuple):
    """For each day, how often people gave each label to mail that the filter had put elsewhere.

    Unless `is_whole`, there were more lessons than are compared.
    """

    by_day: dict[date, Counter[str]]
    is_whole: bool


def search(live: LiveModel, words: str, user: str | None, limit: int) -> list[PastVerdict]:
    """The newest verdicts that have every word. With no `user`, everybody's."""
    if len(words) > MAX_WORDS:
        raise InputError(f"a search of the history has at most {MAX_WORDS} characters")
    if not "".join(words.split()).isprintable():
        raise InputError("a search of the history has only printable characters")
    if type(limit) is not int or not 1 <= limit <= MOST_FOUND:
        raise InputError(f"the limit is a whole number from 1 to {MOST_FOUND:,}, not {limit!r}")
    bare = (word.strip("<>") for word in words.lower().split())
    rows = history.search(
        live.store.ledger.database,
        None if user is None else live.owner(user),
        {word: _as_owner(live, word) for word in bare if word},
        Options.read(live.settings).oldest_in_history(),
        limit,
    )
    return list(map(_past_verdict, rows))


def _as_owner(live: LiveModel, word: str) -> str:
    with suppress(InputError):
        return live.owner(word)
    return word


def _past_verdict(row: HistoryRow) -> PastVerdict:
    kept = {name: value for name, value in row._asdict().items() if name in PastVerdict._fields}
    return PastVerdict(
        **kept,
        user=row.owner or None,
        probability=logistic(row.log_odds),
        reason=REASONS.get(row.rule, ""),
    )


def corrections(live: LiveModel, user: str | None, first_day: date) -> Corrections:
    """Compares people's lessons with the history, so that an undone one no longer counts."""
    database = live.store.ledger.database
    owner = None if user is None else live.owner(user)
    start = datetime.combine(first_day, time.min).timestamp()
    rows = browsing.learned_since(database, owner, start, MOST_LESSONS_COMPARED)
    lessons = [(row, text_digest(text)) for row, text in readable(x for x in rows if x.by_person)]
    verdicts = defaultdict(list)
    for verdict in history.with_digests(database, {digest for _, digest in lessons}):
        verdicts[verdict.digest].append(verdict)
    by_day: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for row, digest in lessons:
        label, given = LABELS[row.label], _last_label(verdicts[digest], row.owner, row.time)
        if given and (given == "spam") != (label == "spam"):
            by_day[date.fromtimestamp(row.time)][label] += 1
    return Corrections(by_day, len(rows) < MOST_LESSONS_COMPARED)


def _last_label(verdicts: Sequence[HistoryRow], owner: str, before: float) -> str:
    for verdict in reversed(verdicts):
        if verdict.time <= before and (verdict.owner == owner or SITE in (verdict.owner, owner)):
            return verdict.label
    return ""
