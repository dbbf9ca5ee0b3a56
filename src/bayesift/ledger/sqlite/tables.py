"""Makes, checks and upgrades the tables in SQLite."""

from __future__ import annotations

import sqlite3
from contextlib import closing

from bayesift.errors import StoreError
from bayesift.ledger.schema import FORMAT, TABLES, Connection, Dialect, check_format

_APPLICATION_ID = 0x42595346
MEMORY = ":memory:"
PAGE_BYTES = 8192
# The bytes of the file's header that choose its journal, which a database in memory cannot set.
_JOURNAL_VERSIONS, _WRITE_AHEAD_LOG = slice(18, 20), b"\2\2"

# Deleting rows makes SQLite move their neighbours, and even `secure_delete` leaves copies of the
# moved ones behind. So texts stand in a table that only grows, and are overwritten where they lie.
_TEXTS = """
CREATE TABLE texts (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE waste AS SELECT 0 AS bytes"""
_MESSAGES = (
    """CREATE VIEW messages AS
    SELECT seq, owner, identity, id, label, by_person, time, step, prior_boundary,
        (SELECT data FROM texts WHERE texts.id = entries.extract) AS extract, checksum
    FROM entries""",
    # An error ends the whole transaction. Without `OR FAIL`, or with a call of `last_insert_rowid`,
    # SQLite would copy each page that a row touches, to be able to undo that row alone.
    """CREATE TRIGGER adding INSTEAD OF INSERT ON messages BEGIN
        INSERT OR FAIL INTO texts (data) VALUES (new.extract);
        INSERT OR FAIL INTO entries VALUES (new.seq, new.owner, new.identity, new.id, new.label,
            new.by_person, new.time, new.step, new.prior_boundary, (SELECT max(id) FROM texts),
            new.checksum);
    END""",
    """CREATE TRIGGER erasing INSTEAD OF DELETE ON messages BEGIN
        UPDATE texts SET data = zeroblob(length(data))
        WHERE id = (SELECT extract FROM entries WHERE seq = old.seq);
        UPDATE waste SET bytes = bytes + coalesce(length(old.extract), 0);
        DELETE FROM entries WHERE seq = old.seq;
    END""",
)
_DIALECT = Dialect(integer="INTEGER", blob="BLOB", messages="entries", extract="INT")


def see_to_format(connection: sqlite3.Connection, path: str, only_reads: bool) -> bool:
    """Returns whether the connection has got stand-ins, as the ledger could not be upgraded."""
    if path == MEMORY:
        _create_tables(connection)
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StoreError(f"{path} is another program's database")
    check_format(_read_format(connection), path)
    if is_current(connection):
        return False
    from bayesift.ledger import migration

    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if not is_current(connection):
                migration.upgrade(connection, _DIALECT, _read_format(connection))
                connection.execute("DROP VIEW messages")
                _finish_tables(connection)
    except sqlite3.OperationalError:
        if not only_reads:
            raise
        migration.add_stand_ins(connection, _DIALECT, _read_format(connection), "main")
        return True
    return False


def is_current(connection: Connection) -> bool:
    return _read_format(connection) >= FORMAT


def _read_format(connection: Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _create_tables(connection: Connection) -> None:
    _DIALECT.run(connection, *TABLES.values(), _TEXTS)
    _finish_tables(connection)


def _finish_tables(connection: Connection) -> None:
    for statement in _MESSAGES:
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def empty_ledger() -> bytes:
    """A new ledger's file. It appears whole, so that an empty file is always damage."""
    with closing(sqlite3.connect(MEMORY, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        _create_tables(connection)
        content = bytearray(connection.serialize())
    content[_JOURNAL_VERSIONS] = _WRITE_AHEAD_LOG
    return bytes(content)
