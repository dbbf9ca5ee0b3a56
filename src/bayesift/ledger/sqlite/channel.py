"""One connection to SQLite, which follows its file when that is replaced."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller

from bayesift.errors import MissingStoreError, StoreError
from bayesift.ledger.schema import WAIT_SECONDS
from bayesift.ledger.sqlite import tables
from bayesift.ledger.sqlite.tables import MEMORY
from bayesift.system import forks

_WRITER_CACHE_KIB = 16_000  # so that a batch of lessons writes each page once


class DamagedFileError(StoreError):
    """SQLite cannot make sense of the file."""


class Channel:
    """A connection for one thread at a time. SQLite's file locks do not survive a fork."""

    def __init__(self, path: str, rank: int, durable: bool) -> None:
        self._path = path
        self._only_reads = rank == forks.READING
        self._durable = durable
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._has_stand_ins = False
        self._guard = forks.ForkLock(rank, None if path == MEMORY else self.disconnect)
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
        file = None if self._path == MEMORY else _file_id(self._path)
        is_upgraded = (
            self._has_stand_ins and self._connection and tables.is_current(self._connection)
        )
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
            MEMORY if path == MEMORY else f"file:{'//' * path.startswith('/')}{path}?{option}",
            timeout=WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        # A damaged name must fail its row's checksum, and not every query that meets it.
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        try:
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            # Forgotten text is overwritten, and no temporary file gets a copy of it.
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA temp_store = MEMORY")
            if not self._only_reads:
                connection.execute(f"PRAGMA cache_size = -{_WRITER_CACHE_KIB}")
            # On each new connection, as the file may have been replaced by an old backup.
            self._has_stand_ins = tables.see_to_format(connection, self._path, self._only_reads)
        except BaseException as error:
            connection.close()
            if isinstance(error, UnicodeDecodeError):  # of SQLite's words about a damaged table
                raise _damaged(self._path, "its list of tables cannot be read") from error
            raise
        return connection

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
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith("SQLITE_BUSY"):
                raise self._busy() from error
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise _damaged(self._path, str(error)) from error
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


def _damaged(path: str, cause: str) -> DamagedFileError:
    return DamagedFileError(
        f"the ledger {path} is damaged: {cause}. Move it away, and then restore a backup with "
        "`bayesift import`"
    )


def _set_wait(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")


def _file_id(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except FileNotFoundError as error:
        raise MissingStoreError(f"cannot use the ledger {path}: {error.strerror}") from error
    except OSError as error:
        raise StoreError(f"cannot use the ledger {path}: {error.strerror}") from error
    if not status.st_size:  # SQLite would take it for a new database, and delete its log
        raise _damaged(path, "the file is empty")
    return status.st_dev, status.st_ino


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0
