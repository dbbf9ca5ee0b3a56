# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Applies the filter's method to each class against the rest. Callers check every shape.

Token t has the entries from `rows[t]` up to `rows[t + 1]`, in order of class, and is in `totals[t]`
texts. A class without an entry has sums of 0. The row past the last token's is empty.
"""

from typing import Any

import cython
import numpy as np

from bayesift.model import sums as layout
from bayesift.model.methods import surprise

Ints: Any = cython.typedef(cython.const[cython.int][::1])
Starts: Any = cython.typedef(cython.const[cython.longlong][::1])
Doubles: Any = cython.typedef(cython.const[cython.double][::1])
Entries: Any = cython.typedef(cython.const[cython.int][:, ::1])
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutSums: Any = cython.typedef(cython.longlong[::1])  # type: ignore
OutDoubles: Any = cython.typedef(cython.double[::1])  # type: ignore
OutTable: Any = cython.typedef(cython.double[:, ::1])  # type: ignore
OutEntries: Any = cython.typedef(cython.int[:, ::1])  # type: ignore

# The fields of an entry.
CLASS = cython.declare(cython.const[cython.int], 0)
COUNT = cython.declare(cython.const[cython.int], 1)
STEPS = cython.declare(cython.const[cython.int], 2)
SQUARES = cython.declare(cython.const[cython.int], 3)
ENTRY_FIELDS = ("class", "count", "steps", "squares")

_OTHERS = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
_OWN = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
_STEPS = cython.declare(cython.Py_ssize_t, layout.STEPS)
_SQUARES = cython.declare(cython.Py_ssize_t, layout.SQUARES)
_WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
_CACHED = cython.declare(cython.const[cython.int], 8192)  # tokens times classes gathered at once
_LARGEST = cython.declare(cython.const[cython.longlong], 0x7FFFFFFF)


@cython.final
@cython.cclass
class Scorer:
    """Scores texts of up to `longest` tokens. It has working space, so a thread needs its own."""

    rows: Ints
    totals: Ints
    entries: Entries
    messages: Doubles
    n_messages: cython.double
    every_class: Ints
    sums: OutSums
    sizes: OutDoubles
    placed: Ints  # the classes in hand
    places: OutInts  # each class's place among those, or -1

    def __init__(self, rows: Any, totals: Any, entries: Any, messages: Any, longest: int) -> None:
        self.rows, self.totals, self.entries = rows, totals, entries
        self.messages, self.n_messages = messages, messages.sum()
        self.every_class = np.arange(len(messages), dtype=np.int32)
        self.sums = np.empty(_WIDTH * max(longest, _CACHED), np.int64)
        self.sizes = np.empty(len(messages))
        self.placed, self.places = self.every_class, np.arange(len(messages), dtype=np.int32)

    @cython.cfunc
    def _place(self, classes: Ints) -> cython.void:
        k: cython.Py_ssize_t
        for k in range(len(self.placed)):
            self.places[self.placed[k]] = -1
        for k in range(len(classes)):
            self.places[classes[k]] = k
        self.placed = classes

    @cython.cfunc
    def _gather(self, slots: Ints, classes: Ints, own: cython.int) -> OutSums:
        """Gives the sums for some classes in order. A text of the class `own` is not counted."""
        sums: OutSums = self.sums
        entries: Entries = self.entries
        stride: cython.Py_ssize_t = _WIDTH * len(slots)
        others: cython.Py_ssize_t = _OTHERS
        in_class: cython.Py_ssize_t = _OWN
        steps: cython.Py_ssize_t = _STEPS
        squares: cython.Py_ssize_t = _SQUARES
        at: cython.Py_ssize_t
        k: cython.Py_ssize_t
        nth: cython.Py_ssize_t
        entry: cython.Py_ssize_t
        place: cython.Py_ssize_t
        count: cython.longlong
        self._place(classes)
        for at in range(len(slots)):
            total: cython.longlong = self.totals[slots[at]] - (own >= 0)
            start: cython.Py_ssize_t = self.rows[slots[at]]
            end: cython.Py_ssize_t = self.rows[slots[at] + 1]
            is_full: cython.bint = end - start == len(self.every_class)
            for k in range(0 if is_full else len(classes)):
                place = _WIDTH * at + k * stride
                sums[place + others] = total
                sums[place + in_class] = sums[place + steps] = sums[place + squares] = 0
            for nth in range(len(classes) if is_full else end - start):
                entry = start + (classes[nth] if is_full else nth)
                k = nth if is_full else self.places[entries[entry, CLASS]]
                if k >= 0:
                    place = _WIDTH * at + k * stride
                    count = entries[entry, COUNT] - (entries[entry, CLASS] == own)
                    sums[place + others], sums[place + in_class] = total - count, count
                    sums[place + steps] = entries[entry, STEPS]
                    sums[place + squares] = entries[entry, SQUARES]
        return sums[: stride * len(classes)]

    @cython.cfunc
    def _score(self, slots: Ints, classes: Ints, own: cython.int, out: OutDoubles) -> cython.void:
        group: cython.Py_ssize_t = max(1, _CACHED // max(1, len(slots)))
        at: cython.Py_ssize_t
        for at in range(len(classes)):
            self.sizes[at] = self.messages[classes[at]]
        at = 0
        while at < len(classes):
            end: cython.Py_ssize_t = min(at + group, len(classes))
            sums: OutSums = self._gather(slots, classes[at:end], own)
            surprise.log_odds_of_classes(sums, self.sizes[at:end], self.n_messages, out[at:end])
            at = end

    def score(self, slots: Ints, starts: Starts, out: OutTable) -> None:
        """Gives each text's log odds of each class against the rest."""
        i: cython.Py_ssize_t
        for i in range(len(out)):
            self._score(slots[starts[i] : starts[i + 1]], self.every_class, -1, out[i])

    def shares(self, slots: Ints) -> list[list[float]]:
        """Gives, for each class, each token's part of one text's log odds."""
        found: list[list[float]] = [[] for _ in range(len(self.messages))]
        c: cython.Py_ssize_t
        for c in range(len(self.messages)):
            sums: OutSums = self._gather(slots, self.every_class[c : c + 1], -1)
            surprise.log_odds(sums, self.n_messages - self.messages[c], self.messages[c], found[c])
        return found

    def learn(
        self,
        slots: Ints,
        starts: Starts,
        labels: Ints,
        texts: Starts,
        classes: Entries,
        entries: OutEntries,
        out: OutTable,
    ) -> None:
        """Scores some `texts`, which are counted already, each for its row of `classes`. Each one's
        steps are added to `entries`, the scorer's own, before the next is scored.
        """
        width: cython.Py_ssize_t = classes.shape[1]
        steps: OutInts = np.empty(width, np.int32)
        squares: OutInts = np.empty(width, np.int32)
        places: OutInts = self.places
        i: cython.Py_ssize_t
        at: cython.Py_ssize_t
        entry: cython.Py_ssize_t
        k: cython.Py_ssize_t
        nth: cython.Py_ssize_t
        for i in range(len(texts)):
            tokens: Ints = slots[starts[texts[i]] : starts[texts[i] + 1]]
            label: cython.int = labels[texts[i]]
            self._score(tokens, classes[i], label, out[i])
            self._place(classes[i])
            surprise.steps_of_classes(out[i], places[label], len(tokens), steps, squares)
            for at in range(len(tokens)):
                start: cython.Py_ssize_t = self.rows[tokens[at]]
                end: cython.Py_ssize_t = self.rows[tokens[at] + 1]
                is_full: cython.bint = end - start == len(self.every_class)
                for nth in range(width if is_full else end - start):
                    entry = start + (classes[i, nth] if is_full else nth)
                    k = nth if is_full else places[entries[entry, CLASS]]
                    if k >= 0:
                        entries[entry, STEPS] = _added(entries[entry, STEPS], steps[k])
                        entries[entry, SQUARES] = _added(entries[entry, SQUARES], squares[k])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _added(total: cython.longlong, more: cython.longlong) -> cython.int:
    return max(-_LARGEST, min(_LARGEST, total + more))


def merge(
    old_rows: Ints,
    old: Entries,
    new_rows: Ints,
    new_classes: Ints,
    new_counts: Doubles,
    every_class: Ints,
    rows: OutInts,
    entries: OutEntries,
) -> None:
    """Writes into `rows` and the zeros of `entries` the `old` entries, with new counts added.

    `every_class[t]` is the number of classes for a token that gets an entry in each, and else 0.
    """
    t: cython.Py_ssize_t
    size: cython.int = 0
    beyond: cython.int = _LARGEST
    for t in range(len(every_class)):
        a: cython.int = old_rows[t]
        b: cython.int = new_rows[t]
        rows[t] = size
        while True:
            in_old: cython.int = old[a, CLASS] if a < old_rows[t + 1] else beyond
            in_new: cython.int = new_classes[b] if b < new_rows[t + 1] else beyond
            c: cython.int = (
                size - rows[t] if size - rows[t] < every_class[t] else min(in_old, in_new)
            )
            if c == beyond:
                break
            entries[size, CLASS] = c
            if c == in_old:
                entries[size, COUNT] = old[a, COUNT]
                entries[size, STEPS], entries[size, SQUARES] = old[a, STEPS], old[a, SQUARES]
                a += 1
            if c == in_new:
                entries[size, COUNT] += cython.cast(cython.int, new_counts[b])
                b += 1
            size += 1
    rows[len(every_class) :] = size
