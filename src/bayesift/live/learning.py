"""Writes lessons into the ledger: a few by their steps, and many by a refit."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice

from bayesift.ledger.change import Change
from bayesift.ledger.rows import Outcome, Progress, Row
from bayesift.live import policy
from bayesift.live.kept import KeptMail
from bayesift.live.lesson import Label, Lesson
from bayesift.live.model import LiveModel
from bayesift.live.scans import stored_extract
from bayesift.model.layer import LABELS, SPAM
from bayesift.senders.sender import Sender
from bayesift.system.batches import batches

BATCH = 2000  # rows in one transaction
_STEPPED_BATCH = 16  # messages whose steps may be worked out against the same model


def learn(
    live: LiveModel, lessons: Iterable[Lesson], progress: Progress | None = None
) -> list[Outcome]:
    return _Learning(live, lessons).run(progress)


def relabel(live: LiveModel, user: str | None, identity: bytes, label: Label) -> Outcome | None:
    """Gives a learned message a person's label. None if it is not learned."""
    row = live.store.ledger.find(live.owner(user), identity)
    if row is None:
        return None
    lesson = live.preparer(user).from_extract(stored_extract(row.extract), identity, label, row.id)
    return learn(live, [lesson.as_correction()])[0]


class _Learning:
    """One call's lessons. What came before bad input is learned, and then its error is raised."""

    def __init__(self, live: LiveModel, lessons: Iterable[Lesson]) -> None:
        self._live = live
        self._time = time.time()  # one for all, so that their order says nothing
        self._fault: Exception | None = None
        self._doubted: dict[tuple[bytes, str | None], Sender | None] = {}  # by identity and user
        self._rest = self._up_to_fault(lessons)
        self._first = list(islice(self._rest, policy.MOST_STEPPED + 1))
        self._outcomes: list[Outcome] = []

    def run(self, progress: Progress | None) -> list[Outcome]:
        if self._is_few():
            self._learn_by_steps()
        else:
            self._learn_by_refit(progress)
        if self._doubted:  # their words teach nothing, but they were kept
            self._live.senders.note_kept((x, *key) for key, x in self._doubted.items())
        if self._fault:
            raise self._fault
        return self._outcomes

    def _up_to_fault(self, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
        owner = cache(self._live.owner)  # which refuses a bad name
        kept = KeptMail(self._live)
        try:
            for lesson in lessons:
                owner(lesson.user)
                if lesson.is_kept and lesson.extract and kept.is_doubted(lesson):
                    self._doubted[lesson.identity, lesson.user] = lesson.sender
                    lesson = lesson._replace(extract=b"", id=None)
                elif lesson.extract:
                    self._live.scans.keep(lesson.extract, lesson.recipe, lesson.tokens)
                yield lesson
        except Exception as error:
            self._fault = error

    def _is_few(self) -> bool:
        if len(self._first) <= 1:
            return True
        owners = {self._live.name(lesson.user) for lesson in self._first}
        fitted = sum(self._live.store.local.state(owner)[1].fitted for owner in owners)
        return len(self._first) <= policy.most_stepped(fitted)

    def _learn_by_steps(self) -> None:
        live = self._live
        for batch in batches(self._first, _STEPPED_BATCH):
            steps = [
                live.step(x.user, x.extract, LABELS.index(x.label)) if x.extract else None
                for x in batch
            ]
            with live.change() as change:
                self._add(change, batch, steps)

    def _learn_by_refit(self, progress: Progress | None) -> None:
        with self._live.bulk(progress) as transaction:
            for batch in batches(chain(self._first, self._rest), BATCH):
                with transaction() as change:
                    self._add(change, batch, [None] * len(batch))
                if progress:
                    progress("reading", len(self._outcomes), None)

    def _add(self, change: Change, batch: list[Lesson], steps: list[int | None]) -> None:
        # An empty text under an id is written too, as it erases the earlier text of that id.
        pairs = zip(batch, steps, strict=True)
        outcomes = iter(change.add([self._row(x, step) for x, step in pairs if x.extract or x.id]))
        for lesson in batch:
            is_doubted = (lesson.identity, lesson.user) in self._doubted
            left_out: Outcome = "doubted" if is_doubted else "empty"
            self._outcomes.append(next(outcomes) if lesson.extract or lesson.id else left_out)

    def _row(self, lesson: Lesson, step: int | None) -> Row:
        live, label = self._live, LABELS.index(lesson.label)
        owner, sender = live.name(lesson.user), lesson.sender
        about = owner, label == SPAM, lesson.by_person, lesson.is_correction
        return Row(
            seq=0,
            owner=owner,
            identity=lesson.identity,
            id=lesson.id,
            label=label,
            by_person=int(lesson.by_person),
            time=self._time,
            step=step,
            extract=lesson.extract,
            senders=live.senders.of_lesson(sender, *about) if sender and sender.is_mail else (),
        )
