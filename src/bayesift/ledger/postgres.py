"""The ledger's database, in PostgreSQL."""

from __future__ import annotations

import os
import socket
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from bayesift.errors import StoreError
from bayesift.ledger.schema import (
    FORMAT,
    TABLES,
    WAIT_SECONDS,
    Database,
    Dialect,
    check_format,
    missing_store,
)
from bayesift.ledger.url import malformed

_MOST_IDLE = 4
_RETRY_SECONDS = 0.05
_SCHEMA_LOCK, _WRITING_LOCK, _REFIT_LOCK = (0x42595346 << 8 | number for number in range(3))
TAKE_TURN = f"SELECT pg_advisory_xact_lock({_WRITING_LOCK})"

_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "fallback_application_name": "bayesift"}
# A node that freezes or vanishes must not keep its locks, and a commit must be on disk.
_SESSION = """
SET search_path = bayesift;
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '20s';
SET lock_timeout = '25s';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
"""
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


class Session:
    """A connection that takes `?` for parameters, and whose statements have a deadline."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.raw = psycopg.connect(**options, autocommit=True)
        self.deadline: float | None = None
        self.timed_out = self.has_stand_ins = False
        _watch(self)

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Any:
        with self._in_time():
            if not parameters:
                return self.raw.execute(sql)
            return self.raw.execute(_with_marks(sql), parameters, binary=True)

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Any:
        cursor = self.raw.cursor()
        with self._in_time():
            cursor.executemany(_with_marks(sql), rows)
        return cursor

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        self.deadline = time.monotonic() + WAIT_SECONDS
        try:
            yield
        finally:
            self.deadline = None

    def cut_off(self) -> None:
        """Ends the wait of the thread that uses it. No timeout of libpq's covers a hung server."""
        self.timed_out = True
        with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(self.raw.fileno())) as s:
            s.shutdown(socket.SHUT_RDWR)


def _with_marks(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


_sessions: list[weakref.ref[Session]] = []
_watchdogs: dict[int, threading.Thread] = {}


def _watch(session: Session) -> None:
    _sessions.append(weakref.ref(session, _sessions.remove))
    thread = threading.Thread(target=_cut_off_late_sessions, name="bayesift-deadline", daemon=True)
    if _watchdogs.setdefault(os.getpid(), thread) is thread:
        thread.start()


def _cut_off_late_sessions() -> None:
    while True:
        time.sleep(0.5)
        for reference in _sessions.copy():
            if (session := reference()) and time.monotonic() > (session.deadline or float("inf")):
                session.cut_off()
        session = None


def _let_go_of_inherited() -> None:
    """A child must neither speak on its parent's connections nor keep their locks alive."""
    with open(os.devnull) as nothing:
        for reference in _sessions.copy():
            if (session := reference()) and not session.raw.closed:
                with suppress(psycopg.Error):
                    os.dup2(nothing.fileno(), session.raw.fileno(), inheritable=False)
                session.deadline = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_of_inherited)


class PostgresDatabase(Database):
    """No thread waits for another's connection, so a hung one holds up only one."""

    def __init__(self, url: str, name: str, create: bool) -> None:
        try:
            given = conninfo_to_dict("postgresql://" + url.partition("://")[2])
        except (psycopg.Error, UnicodeError):
            given = None
        if given is None:
            raise malformed()  # out here, so that the error that quotes the URL is not chained
        self._options = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        self._name = name
        self.may_create = create
        self._idle: dict[int, list[Session]] = {}  # by process
        self._is_closed = False

    def _connect(self) -> Session:
        session = Session(self._options)
        try:
            session.execute(_SESSION)
            if not _tables(session):
                if not self.may_create:
                    raise missing_store(self._name)
                _create_tables(session)
            self.may_create = False  # a store that goes missing later may be awaiting its backup
            if not _is_whole(session):
                raise StoreError(f"the database {self._name} is being restored, or is incomplete")
            check_format(found := _format(session), self._name)
            if found < FORMAT:
                _upgrade(session)
        except BaseException:
            session.raw.close()
            raise
        return session

    @contextmanager
    def _session(
        self, first: str, parameters: Sequence[Any] = (), last: str = ""
    ) -> Iterator[tuple[Session, Any]]:
        """Yields a session and its answer to `first`, which may be sent twice."""
        if self._is_closed:
            raise StoreError("the filter is closed")
        idle = self._idle.setdefault(os.getpid(), [])
        session = None
        is_reusable = False
        try:
            while True:
                try:
                    session, is_new = idle.pop(), False
                except IndexError:
                    session, is_new = self._connect(), True
                try:
                    if session.has_stand_ins and _format(session) >= FORMAT:
                        session.raw.close()
                        continue
                    answer = session.execute(first, parameters)
                    break
                except psycopg.Error:
                    # An idle connection may have ended with a restart of the server.
                    if is_new or session.timed_out or not session.raw.broken:
                        raise
                    session.raw.close()
            yield session, answer
            if last:
                session.execute(last)
            is_reusable = True
        except psycopg.Error as error:
            # Only the main line: the detail may quote a row.
            said = " ".join((error.diag.message_primary or str(error)).split())
            if session and session.timed_out:
                said = f"no answer within {WAIT_SECONDS:.0f} seconds"
            raise StoreError(f"cannot use the database {self._name}: {said}") from None
        finally:
            if session and is_reusable and len(idle) < _MOST_IDLE and not self._is_closed:
                idle.append(session)
            elif session:
                session.raw.close()  # which rolls back, and frees its locks

    @contextmanager
    def transaction(self, begin: str = "BEGIN") -> Iterator[Session]:
        with self._session(begin, last="COMMIT") as (session, _):
            yield session

    def reading(self) -> AbstractContextManager[Session]:
        return self.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._session(sql, parameters) as (_, answer):
            return list(answer.fetchall())

    def writing(self) -> AbstractContextManager[Session]:
        return self.transaction(f"BEGIN; {TAKE_TURN}")

    @contextmanager
    def refit_lock(self, wait: bool) -> Iterator[bool]:
        attempt = f"SELECT pg_try_advisory_lock({_REFIT_LOCK})"
        with self._session(attempt, last="SELECT pg_advisory_unlock_all()") as (session, answer):
            while not (held := answer.fetchone()[0]) and wait:
                time.sleep(_RETRY_SECONDS)
                answer = session.execute(attempt)
            yield held

    def erase(self, compact: bool = False) -> None:
        """Only the server's administrator can reach its log and its free pages."""

    def close(self) -> None:
        self._is_closed = True
        idle = self._idle.get(os.getpid(), [])
        with suppress(IndexError):
            while True:
                idle.pop().raw.close()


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


def _format(session: Session) -> int:
    return int(session.execute("SELECT version FROM format").fetchone()[0])


def _upgrade(session: Session) -> None:
    from bayesift.ledger import migration

    try:
        session.execute(f"BEGIN; {TAKE_TURN}")
        if _format(session) < FORMAT:
            session.execute(f"UPDATE format SET version = {FORMAT}; ALTER TABLE format DROP ledger")
            migration.upgrade(session, _DIALECT)
        session.execute("COMMIT")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
        session.execute("ROLLBACK; BEGIN READ WRITE")
        migration.add_stand_ins(session, _DIALECT, "bayesift")
        session.execute("COMMIT; SET default_transaction_read_only = on")
        session.has_stand_ins = True
