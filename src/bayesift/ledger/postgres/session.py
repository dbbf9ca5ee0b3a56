"""One connection to PostgreSQL, which no hung server and no fork can hold up."""

from __future__ import annotations

import os
import socket
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from bayesift.ledger.schema import WAIT_SECONDS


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
