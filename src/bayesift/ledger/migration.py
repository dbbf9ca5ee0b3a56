"""Brings a ledger of format 1 to the present format, in either database."""

from __future__ import annotations

import os
from contextlib import suppress

from bayesift.errors import InputError
from bayesift.ledger.digests import DAMAGED, checksum, text_digest
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import TABLES, Connection, Dialect
from bayesift.mail.extract import Extract

_FIRST_TABLES = ("state", "layers", "messages", "removals", "queue", "tallies")
_NEW_TABLES = [script for name, script in TABLES.items() if name not in _FIRST_TABLES]
_NEW_COLUMNS = """
ALTER TABLE {messages} ADD checksum {integer};
ALTER TABLE queue ADD digest {blob};
CREATE INDEX queue_by_digest ON queue (digest);
CREATE INDEX queue_by_identity ON queue (identity)"""
_QUEUE_PADDING = 8192
_PAGE = 2000


def upgrade(connection: Connection, dialect: Dialect) -> None:
    """Runs in the caller's transaction, so a crash leaves format 1 as it was."""
    dialect.run(connection, _NEW_COLUMNS, *_NEW_TABLES)
    connection.execute("INSERT INTO revisions SELECT counter, ? FROM state", (os.urandom(8).hex(),))
    _add_checksums(connection, dialect)
    _add_queue_digests(connection)


def add_stand_ins(connection: Connection, dialect: Dialect, schema: str) -> None:
    """Lets one connection read a ledger that it cannot upgrade, such as one on a full disk."""
    view = f"CREATE TEMP VIEW messages AS SELECT *, NULL + 0 AS checksum FROM {schema}.messages"
    tables = (script.replace("CREATE TABLE", "CREATE TEMP TABLE") for script in _NEW_TABLES)
    dialect.run(connection, view, *tables)


def _add_checksums(connection: Connection, dialect: Dialect) -> None:
    last = 0
    while page := connection.execute(
        "SELECT seq, owner, identity, id, label, by_person, time, step, extract FROM messages "
        f"WHERE seq > ? ORDER BY seq LIMIT {_PAGE}",
        (last,),
    ).fetchall():
        rows = [Row(*fields) for fields in page]
        connection.executemany(
            f"UPDATE {dialect.messages} SET checksum = ? WHERE seq = ?",
            [(checksum(row) if _unpacked(row.extract) else DAMAGED, row.seq) for row in rows],
        )
        last = rows[-1].seq


def _add_queue_digests(connection: Connection) -> None:
    waiting = connection.execute(
        f"SELECT owner, identity, substr(extract, {_QUEUE_PADDING + 1}) FROM queue"
    )
    connection.executemany(
        "UPDATE queue SET digest = ? WHERE owner = ? AND identity = ?",
        [
            (text_digest(extract), owner, identity)
            for owner, identity, packed in waiting.fetchall()
            if (extract := _unpacked(packed))
        ],
    )


def _unpacked(packed: object) -> Extract | None:
    with suppress(InputError):
        return Extract.unpack(packed) if isinstance(packed, bytes) else None
    return None
