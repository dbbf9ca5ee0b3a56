"""Makes, checks and upgrades the tables in PostgreSQL."""

from __future__ import annotations

import psycopg

from bayesift.errors import StoreError
from bayesift.ledger.postgres.session import Session
from bayesift.ledger.schema import FORMAT, TABLES, Dialect, check_format, missing_store

_SCHEMA_LOCK, _WRITING_LOCK = (0x42595346 << 8 | number for number in range(2))
TAKE_TURN = f"SELECT pg_advisory_xact_lock({_WRITING_LOCK})"
# Parts come compressed.
_OWN_TABLES = """
CREATE TABLE format (version INTEGER NOT NULL);
CREATE TABLE snapshots (
    name TEXT NOT NULL, part INTEGER NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (name, part)
);
ALTER TABLE snapshots ALTER data SET STORAGE EXTERNAL;
ALTER TABLE messages ALTER extract SET STORAGE MAIN
"""
_DIALECT = Dialect(integer="BIGINT", blob="BYTEA", messages="messages", extract="BYTEA")


def see_to_format(session: Session, name: str, create: bool) -> None:
    if not _tables(session):
        if not create:
            raise missing_store(name)
        _create_tables(session)
    if not _is_whole(session):
        raise StoreError(f"the database {name} is being restored, or is incomplete")
    check_format(found := read_format(session), name)
    if found < FORMAT:
        _upgrade(session)


def _tables(session: Session) -> dict[str, bool]:
    """Whether each has an index."""
    listing = "SELECT tablename, hasindexes FROM pg_tables WHERE schemaname = 'bayesift'"
    return {name: has for name, has in session.execute(listing) if name in (*TABLES, "format")}


def _is_whole(session: Session) -> bool:
    """A dump is loaded table by table, and each table gets its primary key after its rows."""
    tables = _tables(session)
    return (
        {"format", "state"} <= tables.keys()
        and all(has or "PRIMARY KEY" not in TABLES.get(name, "") for name, has in tables.items())
        and session.execute("SELECT 1 FROM format, state").fetchone() is not None
    )


def _create_tables(session: Session) -> None:
    # Taken outside the transaction, which then sees a schema that another node has just made.
    session.execute(f"SELECT pg_advisory_lock({_SCHEMA_LOCK})")
    session.execute("BEGIN")
    if not _tables(session):
        # An administrator may have made the schema, for a role that could not.
        if not session.execute("SELECT to_regnamespace('bayesift')").fetchone()[0]:
            session.execute("CREATE SCHEMA bayesift")
        _DIALECT.run(session, *TABLES.values(), _OWN_TABLES)
        session.execute("INSERT INTO format VALUES (?)", (FORMAT,))
    session.execute("COMMIT; SELECT pg_advisory_unlock_all()")


def read_format(session: Session) -> int:
    return int(session.execute("SELECT version FROM format").fetchone()[0])


def _upgrade(session: Session) -> None:
    from bayesift.ledger import migration

    try:
        session.execute(f"BEGIN; {TAKE_TURN}")
        if (found := read_format(session)) < FORMAT:
            session.execute(f"UPDATE format SET version = {FORMAT}")
            session.execute("ALTER TABLE format DROP IF EXISTS ledger")  # only format 1 has it
            migration.upgrade(session, _DIALECT, found)
        session.execute("COMMIT")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
        session.execute("ROLLBACK; BEGIN READ WRITE")
        migration.add_stand_ins(session, _DIALECT, read_format(session), "bayesift")
        session.execute("COMMIT; SET default_transaction_read_only = on")
        session.has_stand_ins = True
