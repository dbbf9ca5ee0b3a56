"""Writes lessons into the ledger: a few by their steps, and many by a refit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator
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


def learn(keeper: Keeper, lessons: Iterable[Lesson], progress: Progress | None) -> list[Outcome]:
    faults: list[Exception] = []
    lessons = _up_to_fault(lessons, faults)
    first = list(islice(lessons, 1001))
    outcomes: list[Outcome] = []
    users = {x.user for x in first}
    if len(first) <= 1 or len(first) <= min(
        1000, sum(keeper.store.ledger.state(keeper.owner(u))[1].fitted for u in users) // 50 + 1
    ):
        for batch in batches(first, _STEPPED_BATCH):
            steps = [keeper.read(keeper.owner(x.user), _step, keeper, x) for x in batch]
            outcomes += _add(keeper, batch, steps)
            keeper.settle()
    else:
        recipe = keeper.recipe()
        text = recipe.to_json()
        for batch in batches(chain(first, lessons)):
            outcomes += _add(keeper, batch, None)
            for lesson in batch:
                if lesson.recipe == text:
                    keeper.scans.keep(lesson.extract, recipe, lesson.tokens)
            if progress:
                progress("reading", len(outcomes), None)
        keeper.settle(inline=True, progress=progress)
        keeper.scans.clear()
    if faults:
        raise faults[0]
    return outcomes


def _step(stack: Stack, recipe: Recipe, keeper: Keeper, lesson: Lesson) -> int | None:
    if lesson.extract and lesson.recipe == recipe.to_json():
        keeper.scans.keep(lesson.extract, recipe, lesson.tokens)
    return recipe.method.step(stack.sums(lesson.tokens), stack, LABELS.index(lesson.label))


def _up_to_fault(lessons: Iterable[Lesson], faults: list[Exception]) -> Iterator[Lesson]:
    """Lets what came before bad input be learned."""
    try:
        yield from lessons
    except Exception as error:
        faults.append(error)


def _add(keeper: Keeper, batch: list[Lesson], steps: list[int | None] | None) -> list[Outcome]:
    now = time.time()
    rows = [
        Row(
            0,
            keeper.owner(x.user),
            x.identity,
            x.id,
            LABELS.index(x.label),
            int(x.by_person),
            now,
            step,
            x.extract,
        )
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
