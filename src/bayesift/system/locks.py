"""A lock between threads and processes, on any system. It is released if its holder dies."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bayesift.errors import StoreError

_RETRY_SECONDS = 0.02
_held: set[sqlite3.Connection] = set()


@contextmanager
def file_lock(path: str, wait: float) -> Iterator[bool]:
    """Uses SQLite's lock on an empty file. Yields whether it got the lock within `wait` seconds."""
    deadline = time.monotonic() + wait
    connection = None
    try:
        try:
            connection = sqlite3.connect(
                path, timeout=0, isolation_level=None, check_same_thread=False
            )
            _held.add(connection)
            while not (is_had := _take(connection)) and time.monotonic() < deadline:
                time.sleep(_RETRY_SECONDS)
        except sqlite3.Error as error:
            raise StoreError(f"cannot lock {path}: {error}") from error
        yield is_had
    finally:
        if connection:
            _held.discard(connection)
            connection.close()


def _take(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
        return False
    return True


def _drop_inherited() -> None:
    while _held:
        with suppress(sqlite3.Error):
            _held.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited)
