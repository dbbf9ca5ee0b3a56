"""What the three protocols ask of the filter. Slow work runs in threads, off the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any, TypeVar

from bayesift.errors import BayesiftError, InputError
from bayesift.filter import Filter, WouldWait
from bayesift.frontends.daemon.batching import Gathering, GroupCommit
from bayesift.frontends.daemon.logs import log, log_verdict
from bayesift.frontends.daemon.metrics import Metrics
from bayesift.frontends.daemon.options import Setup
from bayesift.frontends.daemon.threads import Threads, guarded
from bayesift.ledger.rows import Outcome
from bayesift.ledger.users import without_suffix
from bayesift.live.lesson import Lesson
from bayesift.mail.message import Item, as_extract, as_message
from bayesift.model.explanation import Explanation
from bayesift.model.verdict import Verdict
from bayesift.review.recorder import Recorder

# Up to this size, a message is judged in about the time that a thread takes to start on it.
SMALL = 128 << 10
_COST_OF_A_TEXT = 1 << 10
_FITS_AT_ONCE = 8

_Result = TypeVar("_Result")


class Service:
    """Every method raises only `BayesiftError`."""

    _recorder: Recorder

    def __init__(self, open_filter: Callable[[], Filter], setup: Setup, metrics: Metrics) -> None:
        self.settings, self.options, self._aliases = setup
        self.metrics = metrics
        self._open_filter = open_filter
        self._filter: Filter | None = None
        self._large_work = Threads("large work")  # only one thread, to limit memory use
        self.reads = Threads("reads")
        self.writes = Threads("writes")
        self.fits = Threads("fits", _FITS_AT_ONCE)  # for work that may have to fit a model
        self._threads = (self._large_work, self.reads, self.writes, self.fits)
        self._gathering = Gathering()
        self._commits = GroupCommit(self._commit)

    @property
    def filter(self) -> Filter:
        """It is opened on first use, so that a worker without a store can still report that."""
        if self._filter is None:
            self._filter = guarded(self._open_filter)
            self._recorder = self._filter.internal.recorder()
        return self._filter

    def close(self) -> None:
        for threads in self._threads:
            threads.close()
        if self._filter:
            self._recorder.close()
            self._filter.close()

    def is_stuck(self) -> bool:
        return any(threads.is_stuck() for threads in self._threads)

    async def compute(
        self, size: int, function: Callable[..., _Result], *arguments: Any
    ) -> _Result:
        """Does work on `size` bytes: at once if that is little, and otherwise in a thread."""
        if size <= SMALL:
            return guarded(function, *arguments)
        return await self._large_work.run(function, *arguments)

    async def check(
        self,
        protocol: str,
        items: Sequence[Item],
        user: str | None,
        to: Sequence[str] = (),
        queue_id: str = "",
    ) -> list[Verdict]:
        """`to` has the recipients of outside mail. If there is only one, their own model judges.

        Each `sleep(0)` lets the other requests of the batch reach the same step (see `batching`).
        """
        spam_filter = self.filter
        readers = guarded(self._readers, to)
        names = [name for name, _ in readers]
        if len(readers) == 1:
            user, to = readers[0][0], [readers[0][1]]  # the history shows the alias too
        else:
            to = names
        judged: list[tuple[Verdict, float]] = []
        size, reading_seconds = _size(items), 0.0

        def judge_rest(wait: bool) -> None:
            for item in items[len(judged) :]:
                started = perf_counter()
                message = as_message(item)
                try:
                    verdict = spam_filter.internal.check(
                        message, user=user, recipients=names, wait=wait
                    )
                except WouldWait:
                    return
                judged.append((verdict, perf_counter() - started + reading_seconds / len(items)))
                self._recorder.record(message, verdict, user, recipients=to, queue_id=queue_id)
                if self.options.log_verdicts:
                    log_verdict(protocol, queue_id, message, verdict, [user] if user else to)

        if size <= SMALL:  # large messages are parsed one at a time, to save memory
            await self._gathering.wait()
            started = perf_counter()
            items = guarded(list, map(as_message, items))
            reading_seconds = perf_counter() - started
            await asyncio.sleep(0)
        await self.compute(size, judge_rest, False)
        if len(judged) < len(items):
            await self.fits.run(judge_rest, True)
        for verdict, seconds in judged:
            self.metrics.count("verdicts", protocol, verdict.label)
            self.metrics.time_check(seconds)
        await asyncio.sleep(0)
        return [verdict for verdict, _ in judged]

    def _readers(self, recipients: Sequence[str]) -> list[tuple[str, str]]:
        """Each user who gets a message, with the address that it was sent to."""
        readers = {}
        for address in (recipient.strip("<> ") for recipient in recipients):
            for name in self._aliases.readers(address):
                with suppress(InputError):  # an odd address must not get mail past the filter
                    readers[self.filter.internal.owner(name)] = name, address
        return list(readers.values())

    async def explain(self, item: Item, user: str | None) -> Explanation:
        extract = await self.compute(_size([item]), as_extract, item)
        return await self.fits.run(self.filter.explain, extract, user=user)

    async def learn(
        self,
        items: Sequence[Item],
        label: str,
        user: str | None,
        id: str | None = None,
        is_correction: bool = True,
    ) -> list[Outcome]:
        """Returns once it is on disk."""
        await self._gathering.wait()
        preparer = guarded(self.filter.internal.preparer, user=user)
        lessons = (
            preparer.lesson(x, label, id)._replace(is_correction=is_correction) for x in items
        )
        return await self._commits.add(await self.compute(_size(items), list, lessons))

    async def _commit(self, lessons: list[Lesson]) -> list[Outcome]:
        outcomes = await self.writes.run(self.filter.internal.learn_lessons, lessons)
        for outcome in outcomes:
            self.metrics.count("lessons", outcome)
        return outcomes

    async def learn_kept(self, item: Item, user: str | None) -> Outcome | None:
        outcome = await self.writes.run(self.filter.learn_kept, item, user=user)
        if outcome:
            self.metrics.count("lessons", outcome)
        return outcome

    async def learn_sent(self, item: Item, user: str | None, sender: str = "") -> bool:
        """Notes the recipients for `user`, and for `sender` if it is an alias such as `sales@`."""
        spam_filter = self.filter

        def note() -> bool:
            with suppress(InputError):  # there is no sender
                alias = without_suffix(spam_filter.internal.owner(sender))
                # A client can claim any sender, so it must not change a real user's contacts.
                if alias != spam_filter.internal.owner(user) and not _has_lessons(
                    spam_filter, alias
                ):
                    spam_filter.learn_sent(item, user=alias)
            return spam_filter.learn_sent(item, user=user)

        is_noted = await self.writes.run(note)
        if is_noted:
            self.metrics.count("sent")
        return is_noted

    async def forget(self, item: Item | None, user: str | None, id: str | None) -> bool:
        return await self.writes.run(self.filter.forget, item, user=user, id=id)

    def note(self, protocol: str, error: BayesiftError, queue_id: str = "") -> None:
        """Counts a failed request. Errors about bad input may quote mail, so are not logged."""
        if isinstance(error, InputError):
            self.metrics.count("refusals", protocol)
        else:
            self.metrics.count("faults", protocol)
            log.error("%s", ": ".join(filter(None, (protocol, queue_id, str(error)))))


def _has_lessons(spam_filter: Filter, user: str) -> bool:
    status = spam_filter.status(user=user, quick=True)
    return status.ham + status.spam > 0


def _size(items: Sequence[Item]) -> int:
    size = _COST_OF_A_TEXT * len(items)
    for item in items:
        size += len(item if isinstance(item, (bytes, str)) else str(item))
    return size
