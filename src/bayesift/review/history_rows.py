"""What the history keeps of a verdict."""

import json
from collections.abc import Mapping

from bayesift.ledger.digests import text_digest
from bayesift.ledger.history import HistoryRow
from bayesift.mail.extract import Extract
from bayesift.model.verdict import Verdict
from bayesift.system.terminal import printable

_LONGEST_VALUE = 320


def history_rows(
    time: float,
    extract: Extract,
    verdict: Verdict,
    recipients: Mapping[str, str],
    queue_id: str,
    checks: str,
) -> list[HistoryRow]:
    """A row for each of `recipients`, which maps owners to their names as given."""
    same_for_all = (
        _stored(extract.field("address") or extract.field("from")),
        _stored(_bracketed(extract.field("list-id"))),
        _stored(_bracketed(extract.field("message-id"))),
        _stored(queue_id),
        verdict.label,
        verdict.log_odds,
        verdict.cutoff,
        verdict.rule,
        text_digest(extract),
        json.dumps({name: round(weight, 2) for name, weight in verdict.terms}),
        checks,
    )
    return [
        tuple.__new__(HistoryRow, (time, owner, _stored(_bracketed(name).lower()), *same_for_all))
        for owner, name in recipients.items()
    ]


def _bracketed(value: str) -> str:
    """What stands in angle brackets, or all if there are none."""
    start = value.rfind("<") + 1
    end = value.find(">", start)
    return value[start:end] if start and end >= 0 else value


def _stored(value: str) -> str:
    """Escapes and shortens a value, so that a sender cannot fill the history or break a write."""
    plain = value if value.isprintable() else printable(value)
    return plain[:_LONGEST_VALUE]
