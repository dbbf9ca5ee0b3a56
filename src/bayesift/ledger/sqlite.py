"""The ledger's database, in SQLite."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

from bayesift.errors import MissingStoreError, StoreError
from bayesift.ledger.schema import (
    FORMAT,
    TABLES,
    WAIT_SECONDS,
    Connection,
    Database,
    Dialect,
    check_format,
)
from bayesift.system import forks
from bayesift.system.locks import file_lock as file_lock

_APPLICATION_ID = 0x42595346
_MEMORY = ":memory:"
_PAGE_BYTES = 8192
# The bytes of the file's header that choose its journal, which a database in memory cannot set.
_JOURNAL_VERSIONS, _WRITE_AHEAD_LOG = slice(18, 20), b"\2\2"
_CHECKPOINT_SECONDS = 0.1  # writers wait while a checkpoint waits for readers
_LEAST_WASTE = 4 << 20
_MOST_COMPACTED_IN_MEMORY = 128 << 20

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
    """CREATE TRIGGER adding INSTEAD OF INSERT ON messages BEGIN
        INSERT INTO texts (data) VALUES (new.extract);
        INSERT INTO entries VALUES (new.seq, new.owner, new.identity, new.id, new.label,
            new.by_person, new.time, new.step, new.prior_boundary, last_insert_rowid(),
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


class _Channel:
    """A connection for one thread at a time. SQLite's file locks do not survive a fork."""

    def __init__(self, path: str, rank: int, durable: bool) -> None:
        self._path = path
        self._only_reads = rank == forks.READING
        self._durable = durable
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._has_stand_ins = False
        self._guard = forks.ForkLock(rank, None if path == _MEMORY else self.disconnect)
        self.is_closed = False

    def disconnect(self) -> None:
        with self._guard.lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connected(self) -> sqlite3.Connection:
        if self.is_closed:
            raise StoreError("the filter is closed")
        # SQLite would go on with a file that was deleted or replaced, and lose what it learns.
        file = None if self._path == _MEMORY else _file_id(self._path)
        is_upgraded = self._has_stand_ins and self._connection and _is_current(self._connection)
        if file != self._file or is_upgraded:
            self.disconnect()
            self._file = file
        if self._connection:
            return self._connection
        try:
            self._connection = self._open("mode=rw")
        except sqlite3.OperationalError:
            if not self._only_reads or _size(f"{self._path}-wal"):
                raise
            # A read-only or full disk has no room for the log's index. With an empty log the
            # file is whole, but such a connection sees no change, so it is not kept.
            return self._open("immutable=1")
        return self._connection

    def _open(self, option: str) -> sqlite3.Connection:
        path = self._path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
        connection = sqlite3.connect(
            _MEMORY if path == _MEMORY else f"file:{'//' * path.startswith('/')}{path}?{option}",
            WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        # A damaged name must fail its row's checksum, and not every query that meets it.
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        try:
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            # Forgotten text is overwritten, and no temporary file gets a copy of it.
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA temp_store = MEMORY")
            self._see_to_format(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _see_to_format(self, connection: sqlite3.Connection) -> None:
        """On each new connection, as the file may have been replaced by an old backup."""
        self._has_stand_ins = False
        if self._path == _MEMORY:
            _create_tables(connection)
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self._path} is another program's database")
        check_format(connection.execute("PRAGMA user_version").fetchone()[0], self._path)
        if _is_current(connection):
            return
        from bayesift.ledger import migration

        try:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not _is_current(connection):
                    migration.upgrade(connection, _DIALECT)
                    connection.execute("DROP VIEW messages")
                    _finish_tables(connection)
        except sqlite3.OperationalError:
            if not self._only_reads:
                raise
            migration.add_stand_ins(connection, _DIALECT, "main")
            self._has_stand_ins = True

    @contextmanager
    def use(self, begin: str = "", wait: float | None = None) -> Iterator[sqlite3.Connection]:
        """The wait for other threads and then for other processes is `WAIT_SECONDS` in all."""
        if not self._guard.lock.acquire(blocking=False):
            deadline = time.monotonic() + WAIT_SECONDS
            if not self._guard.lock.acquire(timeout=WAIT_SECONDS):
                raise self._busy()
            wait = min(wait or WAIT_SECONDS, deadline - time.monotonic())
        connection = None
        try:
            with (connection := self._connected()):
                if wait is not None:
                    _set_wait(connection, wait)
                if begin:
                    connection.execute(begin)
                yield connection
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                raise self._busy() from error
            raise StoreError(f"cannot use the ledger {self._path}: {error}") from error
        finally:
            try:
                if connection and connection is not self._connection:
                    connection.close()
                elif connection and wait is not None:
                    _set_wait(connection, WAIT_SECONDS)
            finally:
                self._guard.lock.release()

    def _busy(self) -> StoreError:
        return StoreError(
            f"the ledger {self._path} stayed locked for {WAIT_SECONDS:.0f} seconds; "
            "look for a process that is stopped or hung"
        )


def _set_wait(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")


def _is_current(connection: Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0] >= FORMAT)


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
    with closing(sqlite3.connect(_MEMORY, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        _create_tables(connection)
        content = bytearray(connection.serialize())
    content[_JOURNAL_VERSIONS] = _WRITE_AHEAD_LOG
    return bytes(content)


def _file_id(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except FileNotFoundError as error:
        raise MissingStoreError(f"cannot use the ledger {path}: {error.strerror}") from error
    except OSError as error:
        raise StoreError(f"cannot use the ledger {path}: {error.strerror}") from error
    if not status.st_size:  # SQLite would take it for a new database, and delete its log
        raise StoreError(
            f"the ledger {path} is damaged: the file is empty. Delete it, and then restore a "
            "backup with `bayesift import`"
        )
    return status.st_dev, status.st_ino


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


class SqliteDatabase(Database):
    """Unless `durable`, a power cut may lose the last transactions."""

    def __init__(self, path: str, *, durable: bool = True) -> None:
        self._path = path
        self._writer = _Channel(path, forks.WRITING, durable)
        # With its own connection, a reader never waits behind a writer that waits its turn.
        self._reader = self._writer if path == _MEMORY else _Channel(path, forks.READING, durable)
        try:
            with self._reader.use():
                pass  # connecting finds out whether it is a ledger
        except StoreError:
            self.close()
            raise

    def reading(self) -> AbstractContextManager[Connection]:
        return self._reader.use("BEGIN")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._reader.use() as connection:
            return connection.execute(sql, parameters).fetchall()

    def writing(self) -> AbstractContextManager[Connection]:
        return self._writer.use("BEGIN IMMEDIATE")

    def erase(self, compact: bool = False) -> None:
        with self._writer.use() as connection:
            waste = wasted_bytes(connection)
            size = connection.execute("PRAGMA page_count").fetchone()[0] * _PAGE_BYTES
            if compact or waste > max(_LEAST_WASTE, size // 3):
                with suppress(sqlite3.OperationalError):  # as on a full disk; the text is erased
                    _compact(connection, size)
        deadline = time.monotonic() + WAIT_SECONDS
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise StoreError(
                    f"unlearned, but a program that is reading {self._path} keeps the text "
                    "in its write-ahead log; close that program and run `bayesift rebuild`"
                )
            time.sleep(_CHECKPOINT_SECONDS)

    def _empty_log(self) -> bool:
        with self._writer.use(wait=_CHECKPOINT_SECONDS) as connection:
            is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_blocked

    def verify(self) -> str:
        with self._reader.use() as connection:
            try:
                (report,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            except sqlite3.DatabaseError as error:
                report = str(error)
        return "" if report == "ok" else " ".join(report.split())

    def close(self) -> None:
        for channel in (self._reader, self._writer):
            channel.is_closed = True
            channel.disconnect()


def wasted_bytes(connection: Connection) -> int:
    """The size of the texts that were overwritten and still take up room."""
    return int(connection.execute("SELECT bytes FROM waste").fetchone()[0])


def _compact(connection: sqlite3.Connection, size: int) -> None:
    connection.execute("DELETE FROM texts WHERE id NOT IN (SELECT extract FROM entries)")
    try:
        if size > _MOST_COMPACTED_IN_MEMORY:
            connection.execute("PRAGMA temp_store = FILE")
        connection.execute("VACUUM")
    finally:
        connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("UPDATE waste SET bytes = 0")
