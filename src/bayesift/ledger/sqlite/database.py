"""Transactions on a SQLite file, and the erasing of what they deleted."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from bayesift.errors import StoreError
from bayesift.ledger.schema import WAIT_SECONDS, Connection, Database
from bayesift.ledger.sqlite.channel import Channel
from bayesift.ledger.sqlite.tables import MEMORY, PAGE_BYTES
from bayesift.system import forks

_CHECKPOINT_SECONDS = 0.1  # writers wait while a checkpoint waits for readers
_LEAST_WASTE = 4 << 20
_MOST_COMPACTED_IN_MEMORY = 128 << 20


class SqliteDatabase(Database):
    """Unless `durable`, a power cut may lose the last transactions."""

    def __init__(self, path: str, *, durable: bool = True) -> None:
        self._path = path
        self._writer = Channel(path, forks.WRITING, durable)
        # With its own connection, a reader never waits behind a writer that waits its turn.
        self._reader = self._writer if path == MEMORY else Channel(path, forks.READING, durable)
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
            # The texts that were overwritten still take up this much room.
            waste = connection.execute("SELECT bytes FROM waste").fetchone()[0]
            size = connection.execute("PRAGMA page_count").fetchone()[0] * PAGE_BYTES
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


def _compact(connection: sqlite3.Connection, size: int) -> None:
    connection.execute("DELETE FROM texts WHERE id NOT IN (SELECT extract FROM entries)")
    try:
        if size > _MOST_COMPACTED_IN_MEMORY:
            connection.execute("PRAGMA temp_store = FILE")
        connection.execute("VACUUM")
    finally:
        connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("UPDATE waste SET bytes = 0")
