"""Divides cases into folds, with all repeats of a message in the same one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from bayesift.evaluation.cases import Case


def first_copies(cases: Sequence[Case]) -> list[int]:
    """For each case, the row of the first one that it repeats, directly or through others."""
    earlier = list(range(len(cases)))

    def first(row: int) -> int:
        while earlier[row] != row:
            earlier[row] = earlier[earlier[row]]
            row = earlier[row]
        return row

    seen: dict[bytes, int] = {}
    for row, case in enumerate(cases):
        for key in (case.identity, case.wording):
            low, high = sorted((first(seen.setdefault(key, row)), first(row)))
            earlier[high] = low
    return [first(row) for row in range(len(cases))]


def stratified(cases: Sequence[Case], count: int) -> list[int]:
    """Deals each class's messages round the folds."""
    dealt = [0, 0]
    folds: list[int] = []
    for row, first in enumerate(first_copies(cases)):
        label = cases[row].label
        folds.append(dealt[label] % count if first == row else folds[first])
        dealt[label] += first == row
    return folds


def even_and_odd(cases: Sequence[Case]) -> list[int] | None:
    """Rows 0, 2, 4, ... are fold 0. None if labels take turns, which would skew the halves."""
    firsts = first_copies(cases)
    sizes = Counter((cases[row].label, row % 2) for row in set(firsts))
    if any(size > 3 * sizes[label, 1 - side] for (label, side), size in sizes.items()):
        return None
    return [first % 2 for first in firsts]
