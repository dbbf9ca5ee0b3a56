"""The review queue's rows: doubtful mail that waits for a person's label."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.ledger.digests import text_digest
from bayesift.ledger.schema import Connection, Database
from bayesift.mail.extract import Extract

MOST_IN_ALL = 20_000  # over all users, as senders choose the names that mail is checked for
CLOCK_SKEW = 5.0  # seconds, between the machines that share a store
SKIPPED = float("inf")  # as a row's log odds
ANY_MESSAGE = b""  # as the subject of an erasure
# SQLite leaves copies behind when it moves rows within its tree, even with `secure_delete`. A page
# of padding pushes the text out to overflow pages, which never move and are zeroed when freed.
_PADDING = bytes(8192)
_SELECT = f"SELECT owner, identity, time, log_odds, substr(extract, {len(_PADDING) + 1}) FROM queue"


class Waiting(NamedTuple):
    """`extract` is packed. `log_odds` is the score on arrival."""

    owner: str
    identity: bytes
    time: float
    log_odds: float
    extract: bytes


def insert(connection: Connection, arrivals: Iterable[Waiting]) -> None:
    connection.executemany(
        "INSERT INTO queue (owner, identity, time, log_odds, extract, digest) "
        "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, identity) DO NOTHING",
        ((*row._replace(extract=_PADDING + row.extract), _digest(row.extract)) for row in arrivals),
    )


def add(connection: Connection, arrivals: Sequence[Waiting], most_each: int) -> int:
    """Returns how many older messages had to make room."""
    insert(connection, arrivals)
    dropped = 0
    now, oldest = time.time(), min(waiting.time for waiting in arrivals)
    for owner in {waiting.owner for waiting in arrivals}:
        # Rows from a clock that was ahead would count as the newest, and push out all new mail.
        connection.execute(
            "UPDATE queue SET time = ? WHERE owner = ? AND time > ?",
            (min(oldest, now) - 1, owner, now + CLOCK_SKEW),
        )
        dropped += connection.execute(
            "DELETE FROM queue WHERE owner = ? AND identity IN (SELECT identity FROM queue "
            "WHERE owner = ? ORDER BY time DESC, identity LIMIT ? OFFSET ?)",
            (owner, owner, MOST_IN_ALL, most_each),
        ).rowcount
    (total,) = connection.execute("SELECT count(*) FROM queue").fetchone()
    if total > MOST_IN_ALL:
        dropped += connection.execute(
            "DELETE FROM queue WHERE (owner, identity) IN "
            "(SELECT owner, identity FROM queue ORDER BY time LIMIT ?)",
            (total - MOST_IN_ALL * 9 // 10,),
        ).rowcount
    return dropped


def drop_older(connection: Connection, before: float) -> int:
    return int(connection.execute("DELETE FROM queue WHERE time < ?", (before,)).rowcount)


def forget(connection: Connection, identities: Iterable[bytes], extracts: Iterable[bytes]) -> None:
    """Deletes messages from every owner's queue, and from those that recorders still hold."""
    connection.executemany("DELETE FROM queue WHERE identity = ?", [(x,) for x in identities])
    connection.executemany("DELETE FROM queue WHERE digest = ?", [(_digest(x),) for x in extracts])
    note_erasure(connection, ANY_MESSAGE)


def _digest(packed: bytes) -> bytes | None:
    try:
        return text_digest(Extract.unpack(packed))
    except InputError:
        return None  # damaged, and it must still be possible to forget it


def note_erasure(connection: Connection, subject: bytes) -> None:
    connection.execute(
        "INSERT INTO erasures VALUES (?, ?) "
        "ON CONFLICT (subject) DO UPDATE SET time = excluded.time",
        (subject, time.time()),
    )


def last_forgetting(database: Database) -> float:
    """When any process last forgot a message, or 0."""
    found = database.query("SELECT time FROM erasures WHERE subject = ?", (ANY_MESSAGE,))
    return float(found[0][0]) if found else 0.0


class QueueRows:
    """One owner's queue."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = owner

    def all(self) -> list[Waiting]:
        found = self._database.query(f"{_SELECT} WHERE owner = ?", (self._owner,))
        return list(map(Waiting._make, found))

    def find(self, identity: bytes) -> Waiting | None:
        found = self._database.query(
            f"{_SELECT} WHERE owner = ? AND identity = ?", (self._owner, identity)
        )
        return Waiting._make(found[0]) if found else None

    def put(self, arrivals: Iterable[Waiting]) -> None:
        with self._database.writing() as connection:
            insert(connection, arrivals)

    def remove(self, identities: Iterable[bytes]) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "DELETE FROM queue WHERE owner = ? AND identity = ?",
                [(self._owner, identity) for identity in identities],
            )

    def set_skipped(self, identity: bytes, is_skipped: bool) -> None:
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE queue SET log_odds = ? WHERE owner = ? AND identity = ?",
                (SKIPPED if is_skipped else 0.0, self._owner, identity),
            )

    def restore_skipped(self) -> None:
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE queue SET log_odds = 0 WHERE owner = ? AND log_odds = ?",
                (self._owner, SKIPPED),
            )

    def clear(self) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM queue WHERE owner = ?", (self._owner,))
        self._database.erase()
