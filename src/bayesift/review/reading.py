"""Helps a page read stored messages: it skips damaged ones, and stops when time is up."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from bayesift.errors import InputError
from bayesift.ledger.queue import Waiting
from bayesift.ledger.rows import Row
from bayesift.mail.extract import Extract

BUDGET_SECONDS = 0.08  # for the part of a page whose work grows with the store

_Stored = TypeVar("_Stored", Row, Waiting)


def readable(rows: Iterable[_Stored]) -> Iterator[tuple[_Stored, Extract]]:
    """Yields each row with its extract. Damaged rows are skipped, and `status` reports them."""
    for row in rows:
        try:
            yield row, Extract.unpack(row.extract)
        except InputError:
            continue


def start_budget() -> Callable[[], bool]:
    """Returns a function that tells whether the time is up."""
    deadline = time.monotonic() + BUDGET_SECONDS
    return lambda: time.monotonic() > deadline
