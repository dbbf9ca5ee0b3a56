"""Handles requests that arrive together as a batch.

Lessons that arrive together share one write to disk. Checks gain too: running one step for all
requests before the next step keeps that step's code and tables in the processor's caches.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import NamedTuple

from bayesift.errors import BayesiftError
from bayesift.ledger.rows import Outcome
from bayesift.live.lesson import Lesson

_TURNS = 12  # of the event loop; each accepts one connection, and takes microseconds


class Gathering:
    """Makes a request wait until the requests that arrived just after it have been read."""

    def __init__(self) -> None:
        self._released: asyncio.Future[None] | None = None

    def wait(self) -> Awaitable[None]:
        if self._released is None or self._released.done():
            self._released = asyncio.get_running_loop().create_future()
            _release_after(_TURNS, self._released)
        return self._released


def _release_after(turns: int, released: asyncio.Future[None]) -> None:
    if turns:
        released.get_loop().call_soon(_release_after, turns - 1, released)
    elif not released.cancelled():
        released.set_result(None)


class _Request(NamedTuple):
    lessons: list[Lesson]
    done: asyncio.Future[list[Outcome]]


class GroupCommit:
    """Writes lessons in groups: all that arrive during one commit go into the next."""

    def __init__(self, commit: Callable[[list[Lesson]], Awaitable[list[Outcome]]]) -> None:
        self._commit = commit
        self._waiting: list[_Request] = []
        self._task: asyncio.Task[None] | None = None

    def add(self, lessons: list[Lesson]) -> Awaitable[list[Outcome]]:
        request = _Request(lessons, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return request.done

    async def _run(self) -> None:
        while self._waiting:
            await Gathering().wait()
            group, self._waiting = self._waiting, []
            try:
                outcomes = iter(await self._commit([x for each in group for x in each.lessons]))
            except BayesiftError as error:
                for request in group:
                    if not request.done.cancelled():
                        request.done.set_exception(error)
            else:
                for lessons, done in group:
                    own = list(islice(outcomes, len(lessons)))
                    if not done.cancelled():
                        done.set_result(own)
