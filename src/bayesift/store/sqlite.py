"""The ledger's database, in SQLite."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from bayesift import forks
from bayesift.errors import StoreError
from bayesift.store.schema import FORMAT, Connection, Database, check_format, statements

_APPLICATION_ID = 0x42595346
_BUSY_SECONDS = 60
_RETRY_SECONDS = 0.02


class _Channel:
    """A connection for one thread at a time. SQLite's file locks do not survive a fork."""

    def __init__(self, path: str, rank: int) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._guard = forks.ForkLock(rank, None if path == ":memory:" else self.disconnect)
        self.is_closed = False

    def disconnect(self) -> None:
        with self._guard.lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self.is_closed:
            raise StoreError("the filter is closed")
        if self._path != ":memory:" and not os.path.exists(self._path):
            raise StoreError(f"the ledger {self._path} is gone")
        connection = sqlite3.connect(
            self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # Forgotten text is overwritten, and no temporary file gets a copy of it.
        for pragma in ("synchronous = FULL", "secure_delete = ON", "temp_store = MEMORY"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    @contextmanager
    def use(self, begin: str = "") -> Iterator[sqlite3.Connection]:
        with self._guard.lock:
            try:
                connection = self._connection = self._connection or self._connect()
                with connection:
                    if begin:
                        connection.execute(begin)
                    yield connection
            except sqlite3.Error as error:
                raise StoreError(f"cannot use the ledger {self._path}: {error}") from error


class SqliteDatabase(Database):
    def __init__(self, path: str) -> None:
        self._path = path
        self._writer = _Channel(path, forks.WRITING)
        # With its own connection, a reader never waits behind a writer that waits its turn.
        self._reader = self._writer if path == ":memory:" else _Channel(path, forks.READING)
        with self.reading() as connection:
            found = self._format(connection)
        check_format(found or self._create(), path)

    def _format(self, connection: Connection) -> int:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        if application == _APPLICATION_ID:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
        if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise StoreError(f"{self._path} is another program's database")
        return 0

    def _create(self) -> int:
        with self._writer.use() as connection:
            connection.execute("PRAGMA page_size = 8192")
            # Changing the journal ignores the busy timeout.
            for _ in range(int(_BUSY_SECONDS / _RETRY_SECONDS)):
                if _unless_busy(connection, "PRAGMA journal_mode = WAL"):
                    break
                time.sleep(_RETRY_SECONDS)
        with self._writer.use("BEGIN IMMEDIATE") as connection:
            if found := self._format(connection):
                return found
            for statement in statements(integer="INTEGER", blob="BLOB"):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        return FORMAT

    def reading(self) -> AbstractContextManager[Connection]:
        return self._reader.use("BEGIN")

    def writing(self) -> AbstractContextManager[Connection]:
        return self._writer.use("BEGIN IMMEDIATE")

    def erase(self) -> None:
        with self._writer.use() as connection:
            # Another process's checkpoint makes this one give up at once.
            deadline = time.monotonic() + _BUSY_SECONDS
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"unlearned, but a program that is reading {self._path} keeps the text "
                        "in its write-ahead log; close that program and run `bayesift rebuild`"
                    )
                time.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        for channel in (self._reader, self._writer):
            channel.is_closed = True
            channel.disconnect()


def _unless_busy(connection: sqlite3.Connection, statement: str) -> bool:
    try:
        connection.execute(statement)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


_file_locks: set[sqlite3.Connection] = set()


@contextmanager
def file_lock(path: str, wait: bool) -> Iterator[bool]:
    """SQLite's lock on an empty file: it holds between threads and processes, on any system."""
    try:
        connection = sqlite3.connect(path, 0, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise StoreError(f"cannot lock {path}: {error}") from error
    _file_locks.add(connection)
    try:
        try:
            while not (
                held := _unless_busy(connection, "PRAGMA journal_mode = OFF")
                and _unless_busy(connection, "BEGIN IMMEDIATE")
            ):
                if not wait:
                    break
                time.sleep(_RETRY_SECONDS)
        except sqlite3.Error as error:
            raise StoreError(f"cannot lock {path}: {error}") from error
        yield held
    finally:
        _file_locks.discard(connection)
        connection.close()


def _drop_inherited_locks() -> None:
    while _file_locks:
        with suppress(sqlite3.Error):
            _file_locks.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited_locks)
