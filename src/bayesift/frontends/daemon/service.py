"""The filter as the protocols see it: whatever is slow or can wait runs off the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from time import perf_counter
from typing import Any, TypeVar

from bayesift.errors import BayesiftError, InputError
from bayesift.filter import Filter, WouldWait
from bayesift.frontends.daemon.lanes import Lane, guarded
from bayesift.frontends.daemon.logs import log, log_verdict
from bayesift.frontends.daemon.metrics import Metrics
from bayesift.frontends.daemon.options import Setup
from bayesift.ledger.rows import Outcome
from bayesift.live.lesson import Lesson
from bayesift.mail.message import Item, as_message
from bayesift.model.verdict import Verdict
from bayesift.review.recorder import Recorder
from bayesift.senders.directory import MOST_RESCUED_AT_ONCE

# Up to this size, a message is judged in about the time that a thread takes to start on it.
SMALL = 128 << 10
_COST_OF_A_TEXT = 1 << 10
_TURNS_BEFORE_A_COMMIT = 12  # of the event loop, for requests that have arrived to join it
_FITS_AT_ONCE = 8

_Result = TypeVar("_Result")


class Service:
    """Every method raises only `BayesiftError`."""

    _recorder: Recorder

    def __init__(self, open_filter: Callable[[], Filter], setup: Setup, metrics: Metrics) -> None:
        self.settings, self.options = setup
        self.metrics = metrics
        self._open_filter = open_filter
        self._filter: Filter | None = None
        self._reader = Lane("reader")  # one thread bounds the memory that parsing takes
        self._asker = Lane("asker")
        self._writer = Lane("writer")
        self._fitter = Lane("fitter", _FITS_AT_ONCE)
        self._lanes = (self._reader, self._asker, self._writer, self._fitter)
        self._waiting: list[tuple[list[Lesson], asyncio.Future[list[Outcome]]]] = []
        self._committer: asyncio.Task[None] | None = None

    @property
    def filter(self) -> Filter:
        """Opened when first it can be: a worker with no store must still answer, to say so."""
        if self._filter is None:
            self._filter = guarded(self._open_filter)
            self._recorder = self._filter.recorder()
        return self._filter

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()
        if self._filter:
            self._recorder.close()
            self._filter.close()

    def is_stuck(self) -> bool:
        return any(lane.is_stuck() for lane in self._lanes)

    async def read(self, size: int, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Does work on `size` bytes: at once if that is little, and otherwise in a thread."""
        if size <= SMALL:
            return guarded(function, *arguments)
        return await self._reader.run(function, *arguments)

    async def ask(self, function: Callable[[], _Result]) -> _Result:
        """Reads from the store, which may have to wait."""
        return await self._asker.run(function)

    async def consult(self, function: Callable[[], _Result]) -> _Result:
        """Uses the model, which may have to be fitted first."""
        return await self._fitter.run(function)

    async def write(self, function: Callable[[], _Result]) -> _Result:
        return await self._writer.run(function)

    async def check(
        self,
        protocol: str,
        items: Sequence[Item],
        user: str | None,
        to: Sequence[str] = (),
        queue_id: str = "",
    ) -> list[Verdict]:
        spam_filter = self.filter
        judged: list[tuple[Verdict, float]] = []

        def judge_rest(wait: bool) -> None:
            for item in items[len(judged) :]:
                started = perf_counter()
                message = as_message(item)
                try:
                    verdict = spam_filter.check(message, user=user, recipients=to, wait=wait)
                except WouldWait:
                    return
                judged.append((verdict, perf_counter() - started))
                self._recorder.record(message, verdict, user, recipients=to, queue_id=queue_id)
                if self.options.log_verdicts:
                    log_verdict(protocol, queue_id, message, verdict, [user] if user else to)

        await self.read(_size(items), judge_rest, False)
        if len(judged) < len(items):
            await self._fitter.run(judge_rest, True)
        for verdict, seconds in judged:
            self.metrics.count("verdicts", protocol, verdict.label)
            self.metrics.time_check(seconds)
        return [verdict for verdict, _ in judged]

    async def learn(
        self,
        items: Sequence[Item],
        label: str,
        user: str | None,
        id: str | None = None,
        by_person: bool = True,
    ) -> list[Outcome]:
        """Returns once it is committed. What arrives during one commit shares the next."""
        preparer = guarded(partial(self.filter.preparer, user=user, by_person=by_person))
        lessons = (preparer.lesson(item, label, id) for item in items)
        done: asyncio.Future[list[Outcome]] = asyncio.get_running_loop().create_future()
        prepared: list[Lesson] = await self.read(_size(items), list, lessons)
        self._waiting.append((prepared, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit())
        return await done

    async def _commit(self) -> None:
        while self._waiting:
            for _ in range(_TURNS_BEFORE_A_COMMIT):
                await asyncio.sleep(0)
            # A rescue must not be taken for one of many examples because of its company.
            totals = accumulate(len(lessons) for lessons, _ in self._waiting)
            count = max(1, sum(total <= MOST_RESCUED_AT_ONCE for total in totals))
            waiting, self._waiting = self._waiting[:count], self._waiting[count:]
            together = [lesson for lessons, _ in waiting for lesson in lessons]
            try:
                outcomes = await self.write(partial(self.filter.learn_lessons, together))
            except BayesiftError as error:
                for _, done in waiting:
                    if not done.cancelled():
                        done.set_exception(error)
                continue
            for outcome in outcomes:
                self.metrics.count("lessons", outcome)
            start = 0
            for lessons, done in waiting:
                if not done.cancelled():
                    done.set_result(outcomes[start : start + len(lessons)])
                start += len(lessons)

    async def learn_kept(self, item: Item, user: str | None) -> Outcome | None:
        outcome = await self.write(partial(self.filter.learn_kept, item, user=user))
        if outcome:
            self.metrics.count("lessons", outcome)
        return outcome

    async def learn_sent(self, item: Item, user: str | None) -> bool:
        is_noted = await self.write(partial(self.filter.learn_sent, item, user=user))
        if is_noted:
            self.metrics.count("sent")
        return is_noted

    async def forget(self, item: Item | None, user: str | None, id: str | None) -> bool:
        return await self.write(partial(self.filter.forget, item, user=user, id=id))

    def note(self, protocol: str, error: BayesiftError, queue_id: str = "") -> None:
        """Counts a request that failed. The cause of a refusal may quote it, so is not logged."""
        if isinstance(error, InputError):
            self.metrics.count("refusals", protocol)
        else:
            self.metrics.count("faults", protocol)
            log.error("%s", ": ".join(filter(None, (protocol, queue_id, str(error)))))


def _size(items: Sequence[Item]) -> int:
    size = _COST_OF_A_TEXT * len(items)
    for item in items:
        size += len(item if isinstance(item, (bytes, str)) else str(item))
    return size
