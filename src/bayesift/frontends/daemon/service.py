"""The filter as the protocols see it: whatever is slow or can wait runs off the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.filter import Filter
from bayesift.frontends.daemon.logs import log
from bayesift.frontends.daemon.metrics import Metrics
from bayesift.frontends.daemon.options import Options
from bayesift.ledger.rows import Outcome
from bayesift.live.lesson import Lesson, prepare
from bayesift.mail.message import as_message
from bayesift.model.verdict import Verdict
from bayesift.review import Recorder

# Up to this size, a message is judged in about the time that a thread takes to start on it.
SMALL = 128 << 10
_COST_OF_A_TEXT = 1 << 10
_TURNS_BEFORE_A_COMMIT = 12  # of the event loop, for requests that have arrived to join it

_Result = TypeVar("_Result")
_Waiting = list[tuple[list[Lesson], "asyncio.Future[list[Outcome]]"]]


class Fault(BayesiftError):
    """Something that should not happen did. Its own words stay out of replies and logs."""


class Service:
    """Every method raises only `BayesiftError`."""

    def __init__(self, spam_filter: Filter, options: Options, metrics: Metrics) -> None:
        self.filter = spam_filter
        self.options = options
        self.metrics = metrics
        self._recorder = Recorder(spam_filter)
        # One thread for large messages bounds the memory that parsing takes.
        self._reader = ThreadPoolExecutor(1, "reader")
        self._writer = ThreadPoolExecutor(1, "writer")
        self._asker = ThreadPoolExecutor(1, "asker")
        self._waiting: dict[str | None, _Waiting] = {}
        self._committer: asyncio.Task[None] | None = None

    def close(self) -> None:
        for threads in (self._reader, self._asker, self._writer):
            threads.shutdown(cancel_futures=True)
        self._recorder.close()

    async def read(self, size: int, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Does work on `size` bytes: at once if that is little, and otherwise in a thread."""
        if size <= SMALL:
            return _guarded(function, *arguments)
        return await _in_thread(self._reader, function, *arguments)

    async def ask(self, function: Callable[[], _Result]) -> _Result:
        """Reads from the store, which may have to wait."""
        return await _in_thread(self._asker, function)

    async def write(self, function: Callable[[], _Result]) -> _Result:
        return await _in_thread(self._writer, function)

    async def check(
        self, protocol: str, items: Sequence[bytes | str], user: str | None
    ) -> list[Verdict]:
        judged = await self.read(_size(items), self._judge, items, user)
        for verdict, seconds in judged:
            self.metrics.count("verdicts", protocol, verdict.label)
            self.metrics.time_check(seconds)
            if self.options.log_verdicts:
                log.info("%s: %s %.4f for %s", protocol, *verdict[:2], user or "the site")
        return [verdict for verdict, _ in judged]

    def _judge(self, items: Sequence[bytes | str], user: str | None) -> list[tuple[Verdict, float]]:
        judged = []
        for item in items:
            started = perf_counter()
            message = as_message(item)
            verdict = self.filter.check(message, user=user)
            judged.append((verdict, perf_counter() - started))
            self._recorder.record(message, verdict, user)
        return judged

    async def learn(
        self, items: Sequence[bytes | str], label: str, user: str | None, id: str | None = None
    ) -> list[Outcome]:
        """Returns once it is committed. What arrives during one commit shares the next."""
        self.filter.owner(user)  # a bad name fails here, alone
        lessons = await self.read(_size(items), self._prepare, items, label, id)
        done: asyncio.Future[list[Outcome]] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(user, []).append((lessons, done))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit())
        return await done

    def _prepare(self, items: Sequence[bytes | str], label: str, id: str | None) -> list[Lesson]:
        tokenizer = self.filter.recipe.tokenizer
        return [prepare(item, label, tokenizer, id) for item in items]

    async def _commit(self) -> None:
        while self._waiting:
            for _ in range(_TURNS_BEFORE_A_COMMIT):
                await asyncio.sleep(0)
            user = next(iter(self._waiting))
            waiting = self._waiting.pop(user)
            together = [lesson for lessons, _ in waiting for lesson in lessons]
            try:
                outcomes = await self.write(partial(self.filter.learn_each, together, user=user))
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

    async def learn_kept(self, item: bytes | str, user: str | None) -> Outcome | None:
        outcome = await self.write(partial(self.filter.learn_kept, item, user=user))
        if outcome:
            self.metrics.count("lessons", outcome)
        return outcome

    async def forget(self, item: bytes | str | None, user: str | None, id: str | None) -> bool:
        return await self.write(partial(self.filter.forget, item, user=user, id=id))

    def note(self, protocol: str, error: BayesiftError) -> None:
        """Counts a request that failed. The cause of a refusal may quote it, so is not logged."""
        if isinstance(error, InputError):
            self.metrics.count("refusals", protocol)
        else:
            self.metrics.count("faults", protocol)
            if isinstance(error, StoreError):
                log.error("%s: %s", protocol, error)


def _size(items: Sequence[bytes | str]) -> int:
    return sum(map(len, items)) + _COST_OF_A_TEXT * len(items)


async def _in_thread(
    threads: ThreadPoolExecutor, function: Callable[..., _Result], *arguments: Any
) -> _Result:
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(threads, partial(_guarded, function, *arguments))


def _guarded(function: Callable[..., _Result], *arguments: Any) -> _Result:
    try:
        return function(*arguments)
    except BayesiftError:
        raise
    except BaseException as error:  # a panic in a library is no Exception
        log.exception("a request failed")
        raise Fault(f"{type(error).__name__} in the daemon; see its log") from None
