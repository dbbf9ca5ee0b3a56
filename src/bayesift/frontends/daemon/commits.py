"""Lets lessons that arrive together share one write to disk."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from itertools import accumulate, islice
from typing import NamedTuple

from bayesift.errors import BayesiftError
from bayesift.ledger.rows import Outcome
from bayesift.live.lesson import Lesson
from bayesift.senders.directory import MOST_RESCUED_AT_ONCE

_TURNS_BEFORE_A_COMMIT = 12  # of the event loop, for requests that have arrived to join it


class _Request(NamedTuple):
    lessons: list[Lesson]
    done: asyncio.Future[list[Outcome]]


class GroupCommit:
    """What arrives during one commit shares the next."""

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
            for _ in range(_TURNS_BEFORE_A_COMMIT):
                await asyncio.sleep(0)
            group = self._take_group()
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

    def _take_group(self) -> list[_Request]:
        # A rescue must not be taken for one of many examples because of its company.
        totals = accumulate(len(request.lessons) for request in self._waiting)
        count = max(1, sum(total <= MOST_RESCUED_AT_ONCE for total in totals))
        group, self._waiting = self._waiting[:count], self._waiting[count:]
        return group
