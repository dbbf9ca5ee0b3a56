"""What is known of who writes: the allow and block lists, sent mail, and lessons' senders."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bayesift.ledger import revisions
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
        counter = revisions.read_counter(connection)
        numbered = [(seq, *fact) for seq, fact in enumerate(facts, counter + 1)]
        connection.executemany(_INSERT, numbered)
        revisions.advance(connection, counter, counter + len(facts))


def drop_lessons(connection: Connection, lessons: Iterable[tuple[str, bytes]]) -> None:
    """Each lesson is an owner and an identity."""
    _drop(connection, "owner = ? AND source = ?", list(lessons))


def drop_listed(connection: Connection, owner: str, key: bytes) -> bool:
    return _drop(connection, "owner = ? AND source = ? AND key = ?", [(owner, LISTED, key)])


def drop_owner(connection: Connection, owner: str) -> None:
    _drop(connection, "owner = ?", [(owner,)])


def drop_seen_before(connection: Connection, time: float) -> None:
    _drop(connection, "source = ? AND time < ?", [(SEEN, time)])


def _drop(connection: Connection, condition: str, rows: Sequence[Sequence[object]]) -> bool:
    """Deletes what meets the condition with any of the rows of parameters."""
    if not rows:
        return False
    counter = revisions.read_counter(connection)
    noted = connection.executemany(
        f"INSERT INTO senders_dropped SELECT {counter + 1}, seq FROM senders WHERE {condition}",
        rows,
    )
    if not noted.rowcount:
        return False
    connection.executemany(f"DELETE FROM senders WHERE {condition}", rows)
    revisions.advance(connection, counter, counter + 1)
    return True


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
    if after:
        dropped = source.execute("SELECT target FROM senders_dropped WHERE seq > ?", (after,))
        mirror.executemany("DELETE FROM senders WHERE seq = ?", dropped.fetchall())
    while page := source.execute(
        f"SELECT seq, {_COLUMNS} FROM senders WHERE seq > ? ORDER BY seq LIMIT {_PAGE}", (after,)
    ).fetchall():
        mirror.executemany(_INSERT, page)
        after = page[-1][0]
