"""Answers "Why was this junked?" from the verdicts that recorders have kept."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.ledger import history
from bayesift.ledger.history import HistoryRow
from bayesift.live.model import LiveModel
from bayesift.model.decision import logistic
from bayesift.model.verdict import REASONS
from bayesift.review.options import Options

MAX_WORDS = 600  # characters, as a Message-ID may be long
MOST_FOUND = 1_000_000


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
