"""The history's rows: recent verdicts, with no subject or text."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

from bayesift.ledger import queue
from bayesift.ledger.schema import Connection, Database
from bayesift.ledger.users import without_suffix

ERASURE_SECONDS = 3600  # for which an erasure is remembered
_ROWS_AT_ONCE = 100  # PostgreSQL takes many rows in one statement far faster than one by one
_SEARCHED = "sender || ' ' || recipient || ' ' || list_id || ' ' || message_id || ' ' || queue_id"


class HistoryRow(NamedTuple):
    time: float
    owner: str
    recipient: str
    sender: str
    list_id: str
    message_id: str
    queue_id: str
    label: str
    log_odds: float
    cutoff: float
    rule: str
    digest: bytes


_COLUMNS = ", ".join(HistoryRow._fields)
_MARKS = f"({', '.join('?' * len(HistoryRow._fields))})"


def add(connection: Connection, rows: Sequence[HistoryRow]) -> None:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        batch = rows[start : start + _ROWS_AT_ONCE]
        connection.execute(
            f"INSERT INTO history ({_COLUMNS}) VALUES {', '.join([_MARKS] * len(batch))}",
            list(chain.from_iterable(batch)),
        )


def trim(connection: Connection, before: float, most: int) -> None:
    """Keeps at most the newest `most` rows, and none from before a time."""
    connection.execute("DELETE FROM history WHERE time < ?", (before,))
    connection.execute(
        "DELETE FROM history WHERE time <= "
        "(SELECT time FROM history ORDER BY time DESC LIMIT 1 OFFSET ?)",
        (most,),
    )
    connection.execute("DELETE FROM erasures WHERE time < ?", (time.time() - ERASURE_SECONDS,))


def search(
    database: Database, owner: str | None, words: Mapping[str, str], oldest: float, limit: int
) -> list[HistoryRow]:
    """The newest rows that have all the lowercase `words`, or whose owner such a word maps to.

    With no `owner`, everybody's rows are searched.
    """
    conditions = ["time >= ?"]
    values: list[float | str] = [oldest]
    for word, as_owner in words.items():
        conditions.append(f"(lower({_SEARCHED}) LIKE ? ESCAPE '!' OR owner = ?)")
        values += [f"%{_literal(word)}%", as_owner]
    if owner is not None:
        conditions.append("owner = ?")
        values.append(owner)
    found = database.query(
        f"SELECT {_COLUMNS} FROM history WHERE {' AND '.join(conditions)} "
        "ORDER BY time DESC, recipient LIMIT ?",
        (*values, limit),
    )
    return list(map(HistoryRow._make, found))


def _literal(word: str) -> str:
    return word.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def with_digests(database: Database, digests: Collection[bytes]) -> list[HistoryRow]:
    """The verdicts on certain texts, oldest first."""
    if not digests:
        return []
    found = database.query(
        f"SELECT {_COLUMNS} FROM history WHERE digest IN ({', '.join('?' * len(digests))})",
        list(digests),
    )
    return sorted(map(HistoryRow._make, found))


def forget_owner(connection: Connection, owner: str) -> None:
    """Deletes all that recorders have written of an owner, and what they still hold.

    That includes mail to the owner's address with a `+suffix`.
    """
    mailbox, at, domain = _literal(owner).partition("@")
    suffixed = "owner LIKE ? ESCAPE '!'" + ("" if at else " AND owner NOT LIKE '%@%'")
    for table in ("history", "queue", "tallies"):
        connection.execute(
            f"DELETE FROM {table} WHERE owner = ? OR ({suffixed})",
            (owner, f"{mailbox}+%{at}{domain}"),
        )
    queue.note_erasure(connection, erasure_subject(owner))


def expire(connection: Connection, before: float) -> None:
    """Deletes the verdicts and the queued mail from before a time."""
    connection.execute("DELETE FROM history WHERE time < ?", (before,))
    queue.drop_older(connection, before)


def erasure_subject(owner: str) -> bytes:
    """Too short to give the name away."""
    return blake2b(without_suffix(owner).encode(), digest_size=3).digest()


def erasures(connection: Connection) -> dict[bytes, float]:
    """When each subject was last forgotten."""
    return dict(connection.execute("SELECT subject, time FROM erasures").fetchall())
