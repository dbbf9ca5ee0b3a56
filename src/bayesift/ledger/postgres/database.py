"""A pool of connections, and transactions on them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from bayesift.errors import StoreError
from bayesift.ledger.postgres import tables
from bayesift.ledger.postgres.session import Session
from bayesift.ledger.postgres.url import malformed
from bayesift.ledger.schema import FORMAT, WAIT_SECONDS, Database

_MOST_IDLE = 4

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
        self._create = create
        self._idle: dict[int, list[Session]] = {}  # by process
        self._is_closed = False

    def _connect(self) -> Session:
        session = Session(self._options)
        try:
            session.execute(_SESSION)
            tables.see_to_format(session, self._name, self._create)
            self._create = False  # a store that goes missing later may be awaiting its backup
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
                    if session.has_stand_ins and tables.read_format(session) >= FORMAT:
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
        return self.transaction(f"BEGIN; {tables.TAKE_TURN}")

    def close(self) -> None:
        self._is_closed = True
        idle = self._idle.get(os.getpid(), [])
        with suppress(IndexError):
            while True:
                idle.pop().raw.close()
