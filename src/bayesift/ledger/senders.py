"""What is known of who writes: the allow and block lists, sent mail, and lessons' senders."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bayesift.ledger.schema import Connection, Database

# The sources of a fact, apart from a lesson, which is named by its identity.
LISTED = b"listed"
SEEN = b"seen"  # in mail that was sent or checked

_COLUMNS = "owner, key, fact, source, time, who"
_INSERT = (
    f"INSERT INTO senders (seq, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?) "
    "ON CONFLICT (owner, source, key, fact) DO UPDATE SET seq = excluded.seq, time = excluded.time"
)
_PAGE = 5000


class Fact(NamedTuple):
    """`key` is a digest. Only the allow and block lists spell out `who`."""

    owner: str
    key: bytes
    fact: str
    source: bytes
    time: float
    who: str = ""


def add(connection: Connection, facts: Sequence[Fact]) -> None:
    """A fact that is already there gets the new time."""
    if facts:
        first = _count_changes(connection, len(facts))
        connection.executemany(_INSERT, [(seq, *fact) for seq, fact in enumerate(facts, first)])


def drop_lessons(connection: Connection, lessons: Iterable[tuple[str, bytes]]) -> None:
    """Each lesson is an owner and an identity."""
    for lesson in lessons:
        _drop(connection, "owner = ? AND source = ?", lesson)


def drop_listed(connection: Connection, owner: str, key: bytes) -> bool:
    return _drop(connection, "owner = ? AND source = ? AND key = ?", (owner, LISTED, key))


def drop_owner(connection: Connection, owner: str) -> None:
    _drop(connection, "owner = ?", (owner,))


def drop_seen_before(connection: Connection, time: float) -> None:
    _drop(connection, "source = ? AND time < ?", (SEEN, time))


def _drop(connection: Connection, condition: str, parameters: Sequence[object]) -> bool:
    if not connection.execute(f"DELETE FROM senders WHERE {condition}", parameters).rowcount:
        return False
    connection.execute("UPDATE senders_dropped SET seq = ?", (_count_changes(connection, 1),))
    return True


def _count_changes(connection: Connection, count: int) -> int:
    """Tells readers of changes, and returns the number of the first."""
    (counter,) = connection.execute("SELECT counter FROM state").fetchone()
    connection.execute("UPDATE state SET counter = ?", (counter + count,))
    return int(counter + 1)


def about(
    database: Database, owner: str, keys: Sequence[bytes]
) -> list[tuple[bytes, str, float, int]]:
    """Each key, fact and time, and how often they occur together."""
    return database.query(
        "SELECT key, fact, time, count(*) FROM senders "
        f"WHERE owner = ? AND key IN ({', '.join('?' * len(keys))}) GROUP BY key, fact, time",
        (owner, *keys),
    )


def has_source(database: Database, owner: str, source: bytes) -> bool:
    sql = "SELECT 1 FROM senders WHERE owner = ? AND source = ? LIMIT 1"
    return bool(database.query(sql, (owner, source)))


def from_source(database: Database, owner: str, source: bytes) -> list[Fact]:
    sql = f"SELECT {_COLUMNS} FROM senders WHERE owner = ? AND source = ?"
    return list(map(Fact._make, database.query(sql, (owner, source))))


def apart_from_lessons(database: Database) -> Iterator[Fact]:
    for (owner,) in database.query("SELECT DISTINCT owner FROM senders ORDER BY owner"):
        for source in (LISTED, SEEN):
            yield from from_source(database, owner, source)


def copy_changes(source: Connection, mirror: Connection, after: int) -> None:
    """Brings a mirror up to date that has the changes up to `after`."""
    if not after:
        mirror.execute("DELETE FROM senders")
    newest = after
    while page := source.execute(
        f"SELECT seq, {_COLUMNS} FROM senders WHERE seq > ? ORDER BY seq LIMIT {_PAGE}", (newest,)
    ).fetchall():
        mirror.executemany(_INSERT, page)
        newest = page[-1][0]
    # Only the time of the last deletion is recorded, as more would be a trace of what is gone.
    if after and source.execute("SELECT seq FROM senders_dropped").fetchone()[0] > after:
        numbers = "SELECT seq FROM senders"
        gone = set(mirror.execute(numbers)) - set(source.execute(numbers))
        mirror.executemany("DELETE FROM senders WHERE seq = ?", gone)
