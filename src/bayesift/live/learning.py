"""Writes lessons into the ledger: a few by their steps, and many by a refit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from bayesift.ledger import Address
from bayesift.ledger.rows import Outcome, Row
from bayesift.live.keeper import Keeper
from bayesift.live.lesson import Lesson
from bayesift.live.refit import Progress
from bayesift.model.layer import LABELS, Stack
from bayesift.model.recipe import Recipe

BATCH = 500  # rows in one transaction
_STEPPED_BATCH = 16  # messages whose steps may be worked out against the same model

_Thing = TypeVar("_Thing")


def batches(things: Iterable[_Thing], size: int = BATCH) -> Iterator[list[_Thing]]:
    things = iter(things)
    while batch := list(islice(things, size)):
        yield batch


def learn_each(
    keeper: Keeper, lessons: Sequence[Lesson], owner: str, by_person: bool
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for batch in batches(lessons, _STEPPED_BATCH):
        steps = keeper.read(owner, _steps, batch)
        outcomes += _add(keeper, batch, steps, owner, by_person)
        keeper.settle()
    return outcomes


def _steps(stack: Stack, recipe: Recipe, batch: list[Lesson]) -> list[int | None]:
    return [recipe.method.step(stack.sums(x.tokens), stack, x.label) for x in batch]


def learn_bulk(
    keeper: Keeper,
    lessons: Iterable[Lesson],
    scanned_by: Recipe,
    owner: str,
    by_person: bool,
    progress: Progress | None,
) -> dict[str, Counter[Outcome]]:
    done: dict[str, Counter[Outcome]] = {label: Counter() for label in LABELS}

    def count(batch: list[Lesson], outcomes: list[Outcome]) -> None:
        for lesson, outcome in zip(batch, outcomes, strict=True):
            done[LABELS[lesson.label]][outcome] += 1

    # A few messages in a large store are not worth a refit.
    few = min(1000, keeper.store.ledger.state(owner)[1].fitted // 50 + 1)
    faults: list[Exception] = []
    lessons = _up_to_fault(lessons, faults)
    first = list(islice(lessons, few + 1))
    if len(first) <= few:
        count(first, learn_each(keeper, first, owner, by_person))
    else:
        for batch in batches(chain(first, lessons)):
            count(batch, _add(keeper, batch, None, owner, by_person))
            for lesson in batch:
                keeper.scans.keep(lesson.extract, scanned_by, lesson.tokens)
            if progress:
                progress("reading", sum(map(Counter.total, done.values())), None)
    keeper.settle(inline=len(first) > few, progress=progress)
    keeper.scans.clear()
    if faults:
        raise faults[0]
    return done


def _up_to_fault(lessons: Iterable[Lesson], faults: list[Exception]) -> Iterator[Lesson]:
    """Lets what came before bad input be learned."""
    try:
        yield from lessons
    except Exception as error:
        faults.append(error)


def _add(
    keeper: Keeper, batch: list[Lesson], steps: list[int | None] | None, owner: str, by_person: bool
) -> list[Outcome]:
    now = time.time()
    rows = [
        Row(0, owner, x.identity, x.id, x.label, int(by_person), now, step, x.extract)
        for x, step in zip(batch, steps or [None] * len(batch), strict=True)
        if x.extract
    ]
    with keeper.change(subtract=steps is not None) as change:
        outcomes = iter(change.add(rows))
    return [next(outcomes) if lesson.extract else "empty" for lesson in batch]


def import_file(keeper: Keeper, path: Address, progress: Progress | None) -> Counter[Outcome]:
    from bayesift.ledger.transfer import open_export

    outcomes: Counter[Outcome] = Counter()
    with open_export(path) as (recipe, rows, total):
        if not any(keeper.store.ledger.state()[1].counts):
            keeper.rebuild(recipe, None)  # first, so that an import that is cut short has it too
        for batch in batches(rows):
            with keeper.change(subtract=False) as change:
                outcomes.update(change.add(batch, keep_newer=True))
            if progress:
                progress("importing", outcomes.total(), total)
    keeper.settle(inline=True, progress=progress)
    return outcomes
