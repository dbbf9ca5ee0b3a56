"""What each line of an export holds."""

from __future__ import annotations

import math
from typing import Any, TypeVar

from bayesift.ledger.rows import Row
from bayesift.ledger.schema import SITE
from bayesift.ledger.senders import LISTED, SEEN, Fact
from bayesift.mail.extract import Extract
from bayesift.model.layer import LABELS

FORMAT = "bayesift export"
VERSION = 3
LONGEST_LINE = 64 << 20  # the header may hold a user's dictionary
_IDENTITY_BYTES = 16
_SOURCES = {source.decode(): source for source in (LISTED, SEEN)}

Record = dict[str, Any]
_Value = TypeVar("_Value")


def of_row(row: Row) -> Record:
    """Only a lesson that came after the last refit has a step."""
    extract = Extract.unpack(row.extract)
    return {
        "user": row.owner or None,
        "identity": row.identity.hex(),
        "id": row.id,
        "label": LABELS[row.label],
        "by_person": bool(row.by_person),
        "time": row.time,
        "step": row.step,
        "head": extract.head,
        "text": extract.text,
    }


def of_fact(fact: Fact) -> Record:
    return {
        "user": fact.owner or None,
        "sender": fact.key.hex(),
        "fact": fact.fact,
        "source": fact.source.decode() if fact.source in (LISTED, SEEN) else fact.source.hex(),
        "time": fact.time,
        "who": fact.who,
    }


def parse(record: Record) -> Row | Fact:
    """Checks only what the tables need, so that whatever an export holds can be read."""
    owner = SITE if record["user"] is None else _name(record["user"])
    time = float(_typed(record["time"], int | float))
    if not math.isfinite(time):
        raise ValueError("its time is not finite")
    if "sender" in record:
        key = bytes.fromhex(record["sender"])
        source = _SOURCES.get(record["source"]) or bytes.fromhex(record["source"])
        return Fact(owner, key, _name(record["fact"]), source, time, _name(record["who"]))
    identity = bytes.fromhex(record["identity"])
    if len(identity) != _IDENTITY_BYTES:
        raise ValueError("its identity has the wrong length")
    packed = Extract(_typed(record["head"], str), _typed(record["text"], str)).pack()
    Extract.unpack(packed)  # which refuses one that is too large
    # Version 2 has a lesson's facts here. Since then each has a line of its own.
    facts = [(bytes.fromhex(key), _name(fact)) for key, fact in record.get("senders", ())]
    id = None if record["id"] is None else _name(record["id"])
    if record["label"] not in LABELS:
        raise ValueError("its label is neither spam nor ham")
    label, by_person = LABELS.index(record["label"]), int(_typed(record["by_person"], bool))
    if (step := record.get("step")) is not None and abs(_typed(step, int)) >= 1 << 31:
        raise ValueError("its step is too large")
    return Row(
        0,
        owner,
        identity,
        id,
        label,
        by_person,
        time,
        None if step is None else int(step),
        packed,
        facts,
    )


def _typed(value: _Value, kind: Any) -> _Value:
    if not isinstance(value, kind):
        raise TypeError(f"{type(value).__name__} in place of {kind}")
    return value


def _name(value: str) -> str:
    if b"\0" in _typed(value, str).encode():
        raise ValueError("a NUL in a name")
    return value
