"""The history's rows: recent verdicts, with no subject or text."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.ledger import queue
from bayesift.ledger.digests import text_digest
from bayesift.ledger.schema import SITE, Connection, Database
from bayesift.mail.extract import Extract

ERASURE_SECONDS = 3600  # for which an erasure is remembered
_ROWS_AT_ONCE = 100  # PostgreSQL takes many rows in one statement far faster than one by one
_SEARCHED = "sender || ' ' || recipient || ' ' || list_id || ' ' || message_id || ' ' || queue_id"
_SENDER_IN_WORDS = "'.' || replace(replace(replace(sender, '@', '.'), '-', '.'), '+', '.') || '.'"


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
    terms: str
    checks: str


class Scope(NamedTuple):
    """Which rows a search looks at: those of one `label`, or of all, within a span of time."""

    label: str = ""
    since: float = 0.0
    until: float = float("inf")
    skip: int = 0  # how many of the newest matches are left out


Judged = tuple[float, str, str, bool]  # the time, owner and Message-ID, and whether it was spam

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
    database: Database, owner: str | None, words: Mapping[str, str], scope: Scope, limit: int
) -> list[HistoryRow]:
    """The newest rows that have all the lowercase `words`, or whose owner such a word maps to.

    With no `owner`, everybody's rows are searched.
    """
    conditions = ["time BETWEEN ? AND ?"]
    values: list[float | str] = [scope.since, scope.until]
    for word, as_owner in words.items():
        is_theirs, names = _addressed_to(as_owner)
        searched, pattern = f"lower({_SEARCHED})", word
        if owner is None and "@" not in word and _has_rows(database, as_owner):
            # A user's name such as "li" is a part of countless words, so it must stand alone.
            searched, pattern = _SENDER_IN_WORDS, f".{re.sub('[-+]', '.', word)}."
        conditions.append(f"({searched} LIKE ? ESCAPE '!' OR {is_theirs})")
        values += [f"%{_literal(pattern)}%", *names]
    for column, value in (("owner", owner), ("label", scope.label or None)):
        if value is not None:
            conditions.append(f"{column} = ?")
            values.append(value)
    found = database.query(
        f"SELECT {_COLUMNS} FROM history WHERE {' AND '.join(conditions)} "
        "ORDER BY time DESC, recipient LIMIT ? OFFSET ?",
        (*values, limit, scope.skip),
    )
    return list(map(HistoryRow._make, found))


def suspected(database: Database, owner: str, message_ids: Sequence[str]) -> set[str]:
    """Those of the ids whose message was judged to be spam or forged for this owner."""
    if not message_ids:
        return set()
    found = database.query(
        "SELECT message_id FROM history WHERE (label = 'spam' OR rule = 'forged') "
        f"AND ? IN (owner, '') AND message_id IN ({', '.join('?' * len(message_ids))})",
        (owner, *message_ids),
    )
    return {message_id for (message_id,) in found}


def _has_rows(database: Database, owner: str) -> bool:
    """Asks the tallies, which have an index of owners."""
    return bool(database.query("SELECT 1 FROM tallies WHERE owner = ? LIMIT 1", (owner,)))


def _literal(word: str) -> str:
    return word.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def first_time(database: Database) -> float | None:
    ((earliest,),) = database.query("SELECT min(time) FROM history")
    return None if earliest is None else float(earliest)


def verdicts_on(database: Database, digests: Collection[bytes]) -> dict[bytes, list[Judged]]:
    """The verdicts on each of certain texts, newest first.

    A text that was sent to everybody has thousands, so only a few columns are read.
    """
    given: defaultdict[bytes, list[Judged]] = defaultdict(list)
    if digests:
        found = database.query(
            "SELECT digest, time, owner, message_id, label = 'spam' FROM history "
            f"WHERE {_digest_among(digests)} ORDER BY time DESC",
            list(digests),
        )
        for row in found:
            given[row[0]].append(row[1:])
    return given


def _digest_among(digests: Collection[bytes]) -> str:
    return f"digest IN ({', '.join('?' * len(digests))})"


def forget(connection: Connection, owner: str, extracts: Iterable[bytes]) -> None:
    """Deletes an owner's verdicts on messages, or for the site everybody's.

    Other mail with the same text has another Message-ID, and stays.
    """
    ids = defaultdict(list)
    for packed in extracts:
        with suppress(InputError):  # damaged, and it must still be possible to forget it
            extract = Extract.unpack(packed)
            ids[text_digest(extract)].append(extract.field("message-id"))
    if not ids:
        return
    found = connection.execute(
        f"SELECT time, owner, digest, message_id FROM history WHERE {_digest_among(ids)}", list(ids)
    )
    connection.executemany(
        "DELETE FROM history WHERE time = ? AND owner = ? AND digest = ? AND message_id = ?",
        [
            (when, whose, digest, message_id)
            for when, whose, digest, message_id in found.fetchall()
            if owner in (SITE, whose) and any(message_id in header for header in ids[digest])
        ],
    )


def forget_owner(connection: Connection, owner: str) -> None:
    """Deletes all that recorders have written of an owner, and what they still hold."""
    for table in ("history", "queue", "tallies"):
        connection.execute(f"DELETE FROM {table} WHERE owner = ?", (owner,))
    queue.note_erasure(connection, erasure_subject(owner))


def _addressed_to(owner: str) -> tuple[str, list[str]]:
    """The condition for an owner's rows, and for those of their address with a `+suffix`."""
    mailbox, at, domain = _literal(owner).partition("@")
    suffixed = "owner LIKE ? ESCAPE '!'" + ("" if at else " AND owner NOT LIKE '%@%'")
    return f"(owner = ? OR ({suffixed}))", [owner, f"{mailbox}+%{at}{domain}"]


def expire(connection: Connection, before: float) -> None:
    """Deletes the verdicts and the queued mail from before a time."""
    connection.execute("DELETE FROM history WHERE time < ?", (before,))
    queue.drop_older(connection, before)


def erasure_subject(owner: str) -> bytes:
    """Too short to give the name away."""
    return blake2b(owner.encode(), digest_size=3).digest()


def erasures(connection: Connection) -> dict[bytes, float]:
    """When each subject was last forgotten. A time to come would hold back all new mail."""
    connection.execute("DELETE FROM erasures WHERE time > ?", (time.time() + queue.CLOCK_SKEW,))
    return dict(connection.execute("SELECT subject, time FROM erasures").fetchall())
