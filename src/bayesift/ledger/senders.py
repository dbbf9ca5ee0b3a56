"""What is known of who writes: the allow and block lists, sent mail, and lessons' senders."""

import struct
from binascii import crc32
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

from bayesift.ledger import revisions
from bayesift.ledger.schema import SITE, Connection, Database

# The sources of a fact, apart from a lesson, which is named by its identity.
LISTED = b"listed"
SEEN = b"seen"  # in mail that was sent or checked

# The two facts that the ledger itself must know. The site has the second for any user's first.
WRITTEN_TO = "written to"
WRITTEN_TO_BY_SOMEBODY = "written to by somebody"

COLUMNS = "owner, key, fact, source, time, who"
_INTO = f"INSERT INTO senders (seq, {COLUMNS}, checksum)"
INSERT = (
    f"{_INTO} VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (owner, source, key, fact) "
    "DO UPDATE SET seq = excluded.seq, time = excluded.time, checksum = excluded.checksum"
)
_KEYS_AT_ONCE = 500


class Fact(NamedTuple):
    """`key` is a digest. Only the allow and block lists spell out `who`."""

    owner: str
    key: bytes
    fact: str
    source: bytes
    time: float
    who: str = ""

    def checksum(self) -> int:
        """A part of the format."""
        names = f"{self.owner}\n{self.fact}\n{self.who}\n".encode()
        return crc32(names + self.key + self.source + struct.pack("<d", self.time))


class Report(NamedTuple):
    seq: int
    key: bytes
    time: float


def insert(connection: Connection, next_number: Callable[[], int], facts: Sequence[Fact]) -> None:
    if facts:
        connection.executemany(INSERT, [(next_number(), *x, x.checksum()) for x in facts])


def add(connection: Connection, facts: Sequence[Fact]) -> None:
    """A fact that is already there gets the new time."""
    if facts:
        counter = revisions.read_counter(connection)
        insert(connection, count(counter + 1).__next__, facts)
        revisions.advance(connection, counter, counter + len(facts))


def merge(connection: Connection, next_number: Callable[[], int], facts: Sequence[Fact]) -> None:
    """Adds facts from elsewhere. Of two about one key, such as allow and block, the later stays.

    A fact that came from a lesson is added only if that very lesson is here.
    """
    taught = [x for x in facts if x.source not in (LISTED, SEEN)]
    connection.executemany(
        f"{_INTO} SELECT ?, ?, ?, ?, ?, ?, ?, ? FROM messages "
        "WHERE owner = ? AND identity = ? AND time = ? ON CONFLICT DO NOTHING",
        [(next_number(), *x, x.checksum(), x.owner, x.source, x.time) for x in taught],
    )
    for fact in (x for x in facts if x.source in (LISTED, SEEN)):
        condition = "owner = ? AND source = ? AND key = ?"
        subject: tuple[object, ...] = (fact.owner, fact.source, fact.key)
        if fact.source != LISTED:  # one key has several such facts
            condition, subject = f"{condition} AND fact = ?", (*subject, fact.fact)
        rival = connection.execute(f"SELECT max(time) FROM senders WHERE {condition}", subject)
        (said_at,) = rival.fetchone()
        if said_at is not None and said_at < fact.time:
            _drop(connection, next_number(), condition, [subject])
        if said_at is None or said_at < fact.time:
            insert(connection, next_number, [fact])


def drop_listed(connection: Connection, owner: str, key: bytes) -> bool:
    counter = revisions.read_counter(connection)
    condition = "owner = ? AND source = ? AND key = ?"
    if was_listed := _drop(connection, counter + 1, condition, [(owner, LISTED, key)]):
        revisions.advance(connection, counter, counter + 1)
    return was_listed


def drop_lessons(connection: Connection, seq: int, lessons: Sequence[tuple[str, bytes]]) -> None:
    """Each lesson is an owner and an identity."""
    _drop(connection, seq, "owner = ? AND source = ?", lessons)


def drop_owner(connection: Connection, seq: int, owner: str) -> None:
    _drop(connection, seq, "owner = ?", [(owner,)])


def drop_shared_by(connection: Connection, seq: int, owner: str) -> None:
    """Deletes the site's note of each address that only this user wrote to."""
    written = "SELECT key FROM senders WHERE source = ? AND fact = ? AND owner"
    condition = f"owner = ? AND fact = ? AND key IN ({written} = ? EXCEPT {written} <> ?)"
    _drop(
        connection, seq, condition, [(SITE, WRITTEN_TO_BY_SOMEBODY, *(SEEN, WRITTEN_TO, owner) * 2)]
    )


def drop_seen_before(connection: Connection, seq: int, time: float) -> None:
    _drop(connection, seq, "source = ? AND time < ?", [(SEEN, time)])


def _drop(
    connection: Connection, seq: int, condition: str, rows: Sequence[Sequence[object]]
) -> bool:
    """As the change `seq`, deletes what meets the condition with any row of parameters."""
    noted = connection.executemany(
        f"INSERT INTO senders_dropped SELECT ?, seq FROM senders WHERE {condition}",
        [(seq, *row) for row in rows],
    )
    if noted.rowcount:
        connection.executemany(f"DELETE FROM senders WHERE {condition}", rows)
    return bool(noted.rowcount)


def about(
    database: Database, owner: str, keys: Sequence[bytes]
) -> list[tuple[bytes, str, float, int]]:
    """Each key, fact and time, and how often they occur together."""
    found = []
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        wanted = keys[start : start + _KEYS_AT_ONCE]
        found += database.query(
            "SELECT key, fact, time, count(*) FROM senders "
            f"WHERE owner = ? AND key IN ({', '.join('?' * len(wanted))}) GROUP BY key, fact, time",
            (owner, *wanted),
        )
    return found


def of_everybody(database: Database, key: bytes) -> list[tuple[str, str, float]]:
    """Each owner and fact about a key, and its first time. The index is read owner by owner."""
    return database.query(
        "WITH RECURSIVE owners (name) AS (SELECT min(owner) FROM senders UNION ALL "
        "SELECT (SELECT min(owner) FROM senders WHERE owner > name) FROM owners "
        "WHERE name IS NOT NULL) "
        "SELECT owner, fact, min(time) FROM senders WHERE owner IN (SELECT name FROM owners) "
        "AND key = ? GROUP BY owner, fact",
        (key,),
    )


def newest(database: Database) -> int:
    """The number of the latest fact."""
    return int(database.query("SELECT max(seq) FROM senders")[0][0] or 0)


def reports(database: Database, fact: str, after: int, since: float, most: int) -> list[Report]:
    """The latest facts of one kind that follow a number and a time, oldest first."""
    found = database.query(
        "SELECT seq, key, time FROM senders WHERE seq > ? AND fact = ? AND time > ? "
        "ORDER BY seq DESC LIMIT ?",
        (after, fact, since, most),
    )
    return list(map(Report._make, reversed(found)))


def owners_of(database: Database, made: Sequence[Report]) -> list[str]:
    """Whose the reports are, of those that are still there."""
    marks = ", ".join("?" * len(made))
    found = database.query(
        f"SELECT owner, seq, key, time FROM senders WHERE seq IN ({marks})", [x.seq for x in made]
    )
    wanted = set(made)
    return [owner for owner, *report in found if Report(*report) in wanted]


def has_owner(connection: Connection, owner: str) -> bool:
    found = connection.execute("SELECT 1 FROM senders WHERE owner = ? LIMIT 1", (owner,))
    return bool(found.fetchall())


def has_source(database: Database, owner: str, source: bytes) -> bool:
    sql = "SELECT 1 FROM senders WHERE owner = ? AND source = ? LIMIT 1"
    return bool(database.query(sql, (owner, source)))


def from_source(database: Database, owner: str, source: bytes) -> list[Fact]:
    sql = f"SELECT {COLUMNS} FROM senders WHERE owner = ? AND source = ?"
    return list(map(Fact._make, database.query(sql, (owner, source))))


def of_owner(connection: Connection, owner: str) -> list[Fact]:
    found = connection.execute(f"SELECT {COLUMNS} FROM senders WHERE owner = ?", (owner,))
    return list(map(Fact._make, found))


def between(connection: Connection, after: int, last: int) -> list[Fact | None]:
    """The facts whose numbers are in a range, with None for each that is damaged."""
    sql = f"SELECT {COLUMNS}, checksum FROM senders WHERE seq > ? AND seq <= ? ORDER BY seq"
    return list(map(_sound_fact, connection.execute(sql, (after, last))))


def _sound_fact(record: Sequence[Any]) -> Fact | None:
    fact, expected = Fact(*record[:-1]), record[-1]
    try:
        return fact if expected in (fact.checksum(), None) else None
    except (TypeError, struct.error):  # SQLite keeps each value's type beside it
        return None
