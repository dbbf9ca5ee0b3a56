"""Brings a ledger of format 1 or 2 to the present format, in either database."""

from __future__ import annotations

import os
import struct
from collections import defaultdict
from contextlib import suppress

from bayesift.errors import InputError
from bayesift.ledger.digests import text_digest
from bayesift.ledger.records import DAMAGED, checksum
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import TABLES, Connection, Dialect
from bayesift.ledger.senders import Fact
from bayesift.mail.extract import Extract

_FIRST_TABLES = ("state", "layers", "messages", "removals", "queue", "tallies")
# For each old format, the tables that it lacks. They are made in their present form.
_NEW_TABLES = {1: [script for name, script in TABLES.items() if name not in _FIRST_TABLES], 2: []}
# For each old format, the columns that its own tables lack: table, name, type and value.
_NEW_COLUMNS = {
    1: [
        ("state", "due", "DOUBLE PRECISION", "0"),
        ("state", "claimed", "DOUBLE PRECISION", "0"),
        ("state", "failure", "TEXT", "''"),
        ("layers", "shares", "INTEGER", "0"),
        ("messages", "checksum", "{integer}", "NULL"),
        ("queue", "digest", "{blob}", "NULL"),
    ],
    2: [
        ("history", "terms", "TEXT", "''"),
        ("history", "checks", "TEXT", "''"),
        ("senders", "checksum", "{integer}", "NULL"),
    ],
}
_NEW_INDEXES = """
CREATE INDEX queue_by_digest ON queue (digest);
CREATE INDEX queue_by_identity ON queue (identity)"""
_QUEUE_PADDING = 8192
_PAGE = 2000


def upgrade(connection: Connection, dialect: Dialect, old_format: int) -> None:
    """Runs in the caller's transaction, so a crash leaves the old format as it was."""
    for table, name, kind, value in _NEW_COLUMNS[old_format]:
        stored_in = dialect.messages if table == "messages" else table
        default = "" if value == "NULL" else f"NOT NULL DEFAULT {value}"
        dialect.run(connection, f"ALTER TABLE {stored_in} ADD {name} {kind} {default}")
    dialect.run(connection, *_NEW_TABLES[old_format])
    if old_format == 1:
        dialect.run(connection, _NEW_INDEXES)
        _add_checksums(connection, dialect)
        _add_queue_digests(connection)
    _add_fact_checksums(connection)
    # A new name makes every mirror start afresh, as the old formats did not note deleted lessons.
    connection.execute("DELETE FROM revisions WHERE counter = (SELECT counter FROM state)")
    connection.execute("INSERT INTO revisions SELECT counter, ? FROM state", (os.urandom(8).hex(),))
    # Format 2 noted for each user the setting at their latest lesson.
    latest = "SELECT shares FROM layers WHERE owner <> '' ORDER BY changed DESC LIMIT 1"
    connection.execute(f"UPDATE layers SET shares = coalesce(({latest}), 0) WHERE owner = ''")
    connection.execute("UPDATE layers SET shares = 0 WHERE owner <> ''")


def add_stand_ins(connection: Connection, dialect: Dialect, old_format: int, schema: str) -> None:
    """Lets one connection read a ledger that it cannot upgrade, such as one on a full disk."""
    added: dict[str, str] = defaultdict(str)
    for table, name, kind, value in _NEW_COLUMNS[old_format]:
        added[table] += f", CAST({value} AS {kind}) AS {name}"
    for table, columns in added.items():
        view = f"CREATE TEMP VIEW {table} AS SELECT *{columns} FROM {schema}.{table}"
        dialect.run(connection, view)
    for script in _NEW_TABLES[old_format]:
        dialect.run(connection, script.replace("CREATE TABLE", "CREATE TEMP TABLE"))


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


def _add_fact_checksums(connection: Connection) -> None:
    found = connection.execute("SELECT seq, owner, key, fact, source, time, who FROM senders")
    checksums = []
    for seq, *fields in found:
        with suppress(TypeError, struct.error):  # it is damaged, and reading it will show that
            checksums.append((Fact(*fields).checksum(), seq))
    connection.executemany("UPDATE senders SET checksum = ? WHERE seq = ?", checksums)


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
