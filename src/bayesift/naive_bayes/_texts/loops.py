# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Scores texts for each class, and learns from the errors. Callers check every shape.

A token's ratio is its naive Bayes log likelihood ratio for a class against the rest. Its strength
grows with the size of that ratio. A class's score is

    sum(strength * weight) / sqrt(1 + sum(strength ** 2)) + a small vote of the ratios alone

Each text moves its tokens' weights as far as its label was a surprise, by AdaGrad's rule.

Token t is in `totals[t]` texts. It has the `entries` from `rows[t]` up to `rows[t + 1]`, for the
`classes` at the same places, in order. A class without an entry has sums of 0. The row past the
last token's is empty.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import exp, fabs, log, sqrt

Ints: Any = cython.typedef(cython.const[cython.int][::1])
Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Starts: Any = cython.typedef(cython.const[cython.longlong][::1])
Doubles: Any = cython.typedef(cython.const[cython.double][::1])
Entries: Any = cython.typedef(cython.const[cython.float][:, ::1])  # type: ignore
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutDoubles: Any = cython.typedef(cython.double[::1])  # type: ignore
OutTable: Any = cython.typedef(cython.double[:, ::1])  # type: ignore
OutEntries: Any = cython.typedef(cython.float[:, ::1])  # type: ignore

ENTRY_FIELDS = ("count", "weight", "squares")  # the last sums the squares of the weight's steps
COUNT = cython.declare(cython.const[cython.int], 0)
WEIGHT = cython.declare(cython.const[cython.int], 1)
SQUARES = cython.declare(cython.const[cython.int], 2)


class Scoring(NamedTuple):
    """A model is saved with these, so that its scores stay as they were when these are improved.

    They and the constants below were chosen on parts of the training sets of banking77 and fbs,
    with 5, 20 and all texts of each class.
    """

    smoothing: float = 0.15
    least_strength: float = 0.7
    against: float = 0.5  # how much a ratio below 0 counts
    vote: float = 1.5
    vote_damping: float = 150.0
    not_words: float = 0.35  # how much pairs and groups of letters count, as they outnumber words


RATE = cython.declare(cython.double, 0.5)
DAMPING = cython.declare(cython.double, 0.01)  # keeps a small surprise from making a full step
# Classes compete for a text, which is best with few texts. With many, it helps that this part of
# the surprise is each class's own, against all the rest.
ALONE = cython.declare(cython.double, 0.1)
SMALLEST_STEP = cython.declare(cython.double, 1e-4)  # a smaller one is not worth its time

_WORD = cython.declare(cython.const[cython.int], 4)  # the three lowest bits of a word's hash
_TICKS = cython.declare(cython.const[cython.int], 16)  # logarithms are tabled for sixteenths
_TABLED = cython.declare(cython.const[cython.int], 2048)


@lru_cache(4)
def _tabled_logs(smoothing: float) -> Any:
    return np.log(np.arange(_TICKS * _TABLED + 1) / _TICKS + smoothing)


@cython.final
@cython.cclass
class ClassScorer:
    """It has working space, so each thread needs its own."""

    keys: Keys
    rows: Ints
    classes: Ints
    totals: Doubles
    entries: Entries
    balance: Doubles
    logs: Doubles
    smoothing: cython.double
    least_strength: cython.double
    against: cython.double
    vote: cython.double
    vote_damping: cython.double
    not_words: cython.double
    # For each class: the ratio and weight of the token in hand, and four sums over the text.
    ratios: OutDoubles
    weights: OutDoubles
    sums: OutTable
    fetched: cython.double  # never read; it keeps the compiler from dropping a loop

    def __init__(self, model: Any) -> None:
        self.keys, self.rows, self.classes = model.keys, model.rows, model.classes
        self.totals, self.entries = model.totals, model.entries
        self.smoothing, self.least_strength, self.against = model.scoring[:3]
        self.vote, self.vote_damping, self.not_words = model.scoring[3:]
        self.logs = _tabled_logs(self.smoothing)
        self.balance = np.log((model.messages.sum() - model.messages + 1) / (model.messages + 1))
        self.ratios, self.weights = np.empty((2, len(self.balance)))
        self.fetched = 0
        self.sums = np.empty((len(self.balance), 4))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _log(self, count: cython.double) -> cython.double:
        value: cython.double = (
            self.logs[max(0, cython.cast(cython.int, count * _TICKS + 0.5))]
            if count < _TABLED
            else log(count + self.smoothing)
        )
        return value

    @cython.cfunc
    def _sum(self, tokens: Ints, own: cython.int, times: cython.double) -> cython.void:
        """Sums over the tokens, as if a text of the class `own` were counted `times` less."""
        ratios: OutDoubles = self.ratios
        weights: OutDoubles = self.weights
        sums: OutTable = self.sums
        n_classes: cython.Py_ssize_t = len(ratios)
        least_strength: cython.double = self.least_strength
        against: cython.double = -self.against
        j: cython.Py_ssize_t
        at: cython.Py_ssize_t
        c: cython.Py_ssize_t
        for c in range(n_classes):
            sums[c, 0] = sums[c, 1] = sums[c, 2] = sums[c, 3] = 0
        # Fetching all the tokens' entries in one loop lets the waits for memory overlap.
        for j in range(len(tokens)):
            at = self.rows[tokens[j]]
            if at < len(self.classes):
                self.fetched += self.totals[tokens[j]] + self.entries[at, COUNT] + self.classes[at]
        for j in range(len(tokens)):
            total: cython.double = self.totals[tokens[j]] - times
            if total < 1e-6:
                continue
            start: cython.Py_ssize_t = self.rows[tokens[j]]
            end: cython.Py_ssize_t = self.rows[tokens[j] + 1]
            part: cython.double = 1 if self.keys[tokens[j]] & 7 == _WORD else self.not_words
            without_entry: cython.double = self.logs[0] - self._log(total)
            for c in range(n_classes if end - start < n_classes else 0):
                ratios[c], weights[c] = without_entry, 0
            for at in range(start, end):
                c = self.classes[at]
                count: cython.double = self.entries[at, COUNT] - times * (c == own)
                ratios[c] = self._log(count) - self._log(total - count)
                weights[c] = self.entries[at, WEIGHT]
            for c in range(n_classes):
                ratio: cython.double = ratios[c] + self.balance[c]
                size: cython.double = max(ratio, against * ratio)
                strength: cython.double = part * (least_strength + size)
                weight: cython.double = weights[c]
                sums[c, 0] += strength * weight
                sums[c, 1] += strength * strength
                sums[c, 2] += part * size * ratio
                sums[c, 3] += part * size * size

    @cython.cfunc
    def _scale(self, whole: OutTable, out: OutDoubles) -> cython.void:
        """Turns the sums into scores. `whole` are those of the whole text."""
        c: cython.Py_ssize_t
        for c in range(len(out)):
            vote: cython.double = self.vote * self.sums[c, 2] / (self.vote_damping + whole[c, 3])
            out[c] = self.sums[c, 0] / sqrt(1 + whole[c, 1]) + vote

    def score(self, slots: Ints, starts: Starts, out: OutTable) -> None:
        """Gives each text's score for each class."""
        i: cython.Py_ssize_t
        for i in range(len(out)):
            self._sum(slots[starts[i] : starts[i + 1]], -1, 0)
            self._scale(self.sums, out[i])

    def shares(self, tokens: Ints, out: OutTable) -> None:
        """Gives each token's part of one text's scores."""
        self._sum(tokens, -1, 0)
        whole: OutTable = np.array(self.sums)
        at: cython.Py_ssize_t
        for at in range(len(tokens)):
            self._sum(tokens[at : at + 1], -1, 0)
            self._scale(whole, out[at])

    def learn(
        self,
        slots: Ints,
        starts: Starts,
        labels: Ints,
        times: Doubles,
        texts: Starts,
        entries: OutEntries,
        out: OutTable,
    ) -> None:
        """Scores some `texts`, which are counted already, and moves the weights after each.

        `entries` are the scorer's own. `times` is the sample weight of each text.
        """
        steps: OutDoubles = np.empty(len(self.balance))
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        at: cython.Py_ssize_t
        for i in range(len(texts)):
            tokens: Ints = slots[starts[texts[i]] : starts[texts[i] + 1]]
            self._sum(tokens, labels[texts[i]], times[texts[i]])
            self._scale(self.sums, out[i])
            _surprises(out[i], labels[texts[i]], steps)
            size: cython.double = times[texts[i]] / sqrt(len(tokens) + 1)
            for j in range(len(tokens)):
                for at in range(self.rows[tokens[j]], self.rows[tokens[j] + 1]):
                    step: cython.double = size * steps[self.classes[at]]
                    if fabs(step) > SMALLEST_STEP:
                        entries[at, SQUARES] += step * step
                        entries[at, WEIGHT] += RATE * step / sqrt(entries[at, SQUARES] + DAMPING)


@cython.cfunc
def _surprises(scores: Doubles, label: cython.int, out: OutDoubles) -> cython.void:
    """Gives how far each class's probability falls short of the truth."""
    c: cython.Py_ssize_t
    total: cython.double = 0
    for c in range(len(scores)):
        out[c] = exp(max(-300.0, min(300.0, scores[c])))
        total += out[c]
    for c in range(len(scores)):
        out[c] = (c == label) - (1 - ALONE) * out[c] / total - ALONE * out[c] / (1 + out[c])


def merge(
    old_rows: Ints,
    old_classes: Ints,
    old: Entries,
    new_rows: Ints,
    new_classes: Ints,
    new_counts: Doubles,
    every_class: Ints,
    rows: OutInts,
    classes: OutInts,
    entries: OutEntries,
) -> None:
    """Writes into the zeros of `entries` the `old` entries, with new counts added.

    `every_class[t]` is the number of classes for a token that gets an entry in each, and else 0.
    """
    t: cython.Py_ssize_t
    size: cython.int = 0
    beyond: cython.int = 0x7FFFFFFF
    for t in range(len(every_class)):
        a: cython.int = old_rows[t]
        b: cython.int = new_rows[t]
        rows[t] = size
        while True:
            in_old: cython.int = old_classes[a] if a < old_rows[t + 1] else beyond
            in_new: cython.int = new_classes[b] if b < new_rows[t + 1] else beyond
            c: cython.int = (
                size - rows[t] if size - rows[t] < every_class[t] else min(in_old, in_new)
            )
            if c == beyond:
                break
            classes[size] = c
            if c == in_old:
                entries[size, COUNT] = old[a, COUNT]
                entries[size, WEIGHT], entries[size, SQUARES] = old[a, WEIGHT], old[a, SQUARES]
                a += 1
            if c == in_new:
                entries[size, COUNT] += new_counts[b]
                b += 1
            size += 1
    rows[len(every_class) :] = size
