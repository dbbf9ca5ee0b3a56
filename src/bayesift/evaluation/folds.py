"""Divides cases into folds: by time, or with all repeats of a message in the same one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from bayesift.evaluation.cases import Case

_LEAST_DATED = 0.9
_LEAST_ON_A_SIDE = 0.2  # of a class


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
    """Gives each class's messages to the folds in turn, so that all folds have the same mix."""
    dealt = [0, 0]
    folds: list[int] = []
    for row, first in enumerate(first_copies(cases)):
        label = cases[row].label
        folds.append(dealt[label] % count if first == row else folds[first])
        dealt[label] += first == row
    return folds


def even_and_odd(cases: Sequence[Case]) -> list[int]:
    """Rows 0, 2, 4, ... are fold 0. Empty if spam and ham alternate, as the halves would differ."""
    firsts = first_copies(cases)
    sizes = Counter((cases[row].label, row % 2) for row in set(firsts))
    if any(size > 3 * sizes[label, 1 - side] for (label, side), size in sizes.items()):
        return []
    return [first % 2 for first in firsts]


def are_dated(cases: Sequence[Case]) -> bool:
    times = [case.time for case in cases if case.time is not None]
    # If most messages have the same time, it comes from an export, and tells us no order.
    return len(times) >= _LEAST_DATED * len(cases) and 2 * len(set(times)) > len(times)


def earlier_and_later(cases: Sequence[Case], *, by_class: bool) -> list[int]:
    """The earlier half is fold 0. A case without a time is taken to follow the one before it."""
    times = [0.0]
    for case in cases:
        times.append(times[-1] if case.time is None else case.time)
    groups: dict[int, list[int]] = {}
    for row in sorted(range(len(cases)), key=times[1:].__getitem__):
        groups.setdefault(cases[row].label if by_class else 0, []).append(row)
    later = {row for rows in groups.values() for row in rows[len(rows) // 2 :]}
    return [int(row in later) for row in range(len(cases))]


def has_both_classes_on_both_sides(cases: Sequence[Case], sides: Sequence[int]) -> bool:
    sizes = Counter((case.label, side) for case, side in zip(cases, sides, strict=True))
    totals = Counter(case.label for case in cases)
    return all(sizes[x, side] >= _LEAST_ON_A_SIDE * totals[x] for x in totals for side in (0, 1))
