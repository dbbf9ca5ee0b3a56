"""Threads for work that would block the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident
from time import monotonic
from typing import Any, TypeVar

from bayesift.errors import BayesiftError
from bayesift.frontends.daemon.logs import log

STUCK_SECONDS = 300  # far longer than any wait for the store

_Result = TypeVar("_Result")


class UnexpectedError(BayesiftError):
    """A bug. The original error's text may quote mail, so it is kept out of replies and logs."""


class Threads:
    """Runs jobs of one kind, so that they delay no other kind. Notices a job that never ends."""

    def __init__(self, name: str, count: int = 1) -> None:
        self._pool = ThreadPoolExecutor(count, name)
        self._busy_since: dict[int, float] = {}

    async def run(self, function: Callable[..., _Result], *values: Any, **named: Any) -> _Result:
        def timed() -> _Result:
            self._busy_since[get_ident()] = monotonic()
            try:
                return guarded(function, *values, **named)
            finally:
                del self._busy_since[get_ident()]

        return await asyncio.get_running_loop().run_in_executor(self._pool, timed)

    def is_stuck(self) -> bool:
        return any(monotonic() - x > STUCK_SECONDS for x in self._busy_since.copy().values())

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def guarded(function: Callable[..., _Result], *values: Any, **named: Any) -> _Result:
    """Calls `function`, and turns any unexpected error into a `BayesiftError`."""
    try:
        return function(*values, **named)
    except BayesiftError:
        raise
    except BaseException as error:  # a Rust library's panic is not an Exception
        log.exception("a request failed")
        raise UnexpectedError(f"{type(error).__name__} in the daemon; see its log") from None
