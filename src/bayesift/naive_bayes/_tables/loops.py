# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Counts the values of many columns at once. Callers check every shape; nothing here does."""

from typing import Any

import cython

Table: Any = cython.typedef(cython.const[cython.double][:, ::1])
Bits: Any = cython.typedef(cython.const[cython.ulonglong][:, ::1])
Doubles: Any = cython.typedef(cython.const[cython.double][::1])
Ints: Any = cython.typedef(cython.const[cython.int][::1])
Slots: Any = cython.typedef(cython.const[cython.int][:, ::1])
OutDoubles: Any = cython.typedef(cython.double[::1])  # type: ignore
OutTable: Any = cython.typedef(cython.double[:, ::1])  # type: ignore
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutSlots: Any = cython.typedef(cython.int[:, ::1])  # type: ignore


def number_values(
    columns: Table, bits: Bits, room: OutInts, buckets: OutInts, found: OutDoubles, slots: OutSlots
) -> int:
    """Lists each column's distinct values in `found`, and each cell's place there in `slots`.

    `bits` views `columns`. `room` says how many values each may have, and becomes how many it has,
    or -1 for one with more, whose values are not listed. `buckets` and `slots` start as all -1.
    """
    j: cython.Py_ssize_t
    i: cython.Py_ssize_t
    size: cython.int = 0
    mask: cython.Py_ssize_t = len(buckets) - 1
    golden: cython.ulonglong = 0x9E3779B97F4A7C15
    word: cython.ulonglong = 0xFFFFFFFFFFFFFFFF
    with cython.nogil:
        for j in range(len(columns)):
            first: cython.int = size  # a bucket that points before this is free
            for i in range(columns.shape[1]):
                value: cython.double = columns[j, i]
                if value != value:
                    continue
                key: cython.ulonglong = cython.cast(cython.ulonglong, bits[j, i]) if value else 0
                place: cython.Py_ssize_t = ((((key ^ (key >> 32)) * golden) & word) >> 32) & mask
                while buckets[place] >= first and found[buckets[place]] != value:
                    place = (place + 1) & mask
                if buckets[place] < first:
                    buckets[place], found[size] = size, value if value else 0.0  # not -0
                    size += 1
                    if size - first > room[j]:
                        break
                slots[j, i] = buckets[place]
            if size - first > room[j]:
                size, room[j] = first, -1
                slots[j, :] = -1
                buckets[:] = -1
            else:
                room[j] = size - first
    return size


def count_slots(slots: Slots, labels: Ints, weights: Doubles, counts: OutTable) -> None:
    """Adds each row's weight to its class's count of each of its cells that has a slot."""
    j: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for j in range(len(slots)):
            for i in range(len(labels)):
                if slots[j, i] >= 0:
                    counts[labels[i], slots[j, i]] += weights[i]
