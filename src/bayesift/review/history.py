"""Answers "Why was this junked?" from the stored verdicts."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.ledger import history
from bayesift.ledger.history import HistoryRow
from bayesift.ledger.history import Scope as Scope
from bayesift.live.model import LiveModel
from bayesift.model.decision import logistic
from bayesift.model.verdict import REASONS
from bayesift.review.options import ReviewOptions
from bayesift.review.search import without_invisible

MAX_WORDS = 600  # characters, as a Message-ID may be long
MOST_FOUND = 1_000_000
_DISPLAY_NAME = re.compile(r"(?<![^\s,;])[^@<>]*(?=<[^<>]*@|\[mailto:)")
_AROUND_WORDS = re.compile(r"mailto:|\?(?:subject|body|cc)=\S*|[\s<>()\[\],;、。\"“”「」]")


class PastVerdict(NamedTuple):
    """`time` is in seconds since 1970. `user` is the recipient as a user name, if one is known.

    The score, the cut-off and the rule are those of that time, as in `Verdict`. `terms` are the
    parts of the score, in log odds.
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
    terms: dict[str, float]


def search(live: LiveModel, words: str, user: str | None, limit: int) -> list[PastVerdict]:
    return list(map(past_verdict, find(live, words, user, limit, Scope())))


def find(
    live: LiveModel, words: str, user: str | None, limit: int, scope: Scope
) -> list[HistoryRow]:
    """The newest verdicts that have every word. With no `user`, everybody's."""
    if len(words) > MAX_WORDS:
        raise InputError(f"a search of the history has at most {MAX_WORDS} characters")
    if type(limit) is not int or not 1 <= limit <= MOST_FOUND:
        raise InputError(f"the limit is a whole number from 1 to {MOST_FOUND:,}, not {limit!r}")
    oldest = ReviewOptions.read(live.settings).oldest_in_history()
    return history.search(
        live.store.ledger.database,
        None if user is None else live.owner(user),
        {word: _as_owner(live, word) for word in _words(words)},
        scope._replace(since=max(scope.since, oldest)),
        limit,
    )


def _words(pasted: str) -> list[str]:
    """Splits a search into words, and drops the names and brackets around pasted addresses."""
    plain = unicodedata.normalize("NFKC", without_invisible(pasted)).lower()
    words = [word.rstrip(".") for word in _AROUND_WORDS.split(_DISPLAY_NAME.sub(" ", plain))]
    if not "".join(words).isprintable():
        raise InputError("a search of the history has only printable characters")
    return [word for word in words if word]


def _as_owner(live: LiveModel, word: str) -> str:
    with suppress(InputError):
        return live.owner(word)
    return word


def past_verdict(row: HistoryRow) -> PastVerdict:
    kept = {name: value for name, value in row._asdict().items() if name in PastVerdict._fields}
    kept["terms"] = json.loads(row.terms or "{}")
    return PastVerdict(
        **kept,
        user=row.owner or None,
        probability=logistic(row.log_odds),
        reason=REASONS.get(row.rule, ""),
    )
