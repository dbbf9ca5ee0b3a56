"""Counting by 64-bit key, for categories and tokens alike."""

import numpy as np

from bayesift.naive_bayes._arrays import hashing
from bayesift.naive_bayes._arrays.rows import ONES, Array, Labels, Sparse
from bayesift.naive_bayes._tallies.tally import plus


class Index:
    """Numbers distinct keys from 0, in order of arrival."""

    def __init__(self, keys: Array | None = None) -> None:
        self._hold(np.empty(0, np.uint64) if keys is None else keys, spare=0)

    def _hold(self, keys: Array, spare: int) -> None:
        room = max(len(keys) + spare, 128)
        self._keys = np.zeros(room, np.uint64)
        # While it fits the cache, extra probes cost most: each is a mispredicted branch.
        sparseness = 4 if room < 1 << 15 else 2
        self._buckets = np.full(sparseness << (room - 1).bit_length(), -1, np.int32)
        self.size = 0
        self.add(keys)

    @property
    def keys(self) -> Array:
        return self._keys[: self.size]

    def add(self, keys: Array) -> Array:
        """Gives each key's number, numbering the new ones."""
        slots = np.empty(len(keys), np.int32)
        start = 0
        while True:
            done, self.size = hashing.insert(
                self._buckets, self._keys, self.size, keys[start:], slots[start:]
            )
            start += done
            if start == len(keys):
                return slots
            self._hold(self.keys, spare=self.size)

    def find(self, keys: Array) -> Array:
        """Gives each key's number, or `size` for one that is not held."""
        slots = np.empty(len(keys), np.int32)
        hashing.find(self._buckets, self._keys, keys, self.size, slots)
        return slots


class KeyCounter:
    """Sums the weight of the rows that hold each key, class by class."""

    def __init__(self, n_classes: int) -> None:
        self.index = Index()
        self._counts = np.zeros((n_classes, 0))

    def add(self, keys: Array, starts: Array, labels: Labels) -> Array:
        """Counts rows whose keys begin at `starts`, and gives each key's number."""
        slots = self.index.add(keys)
        n_classes, room = self._counts.shape
        if self.index.size > room:
            grown = np.zeros((n_classes, max(self.index.size, 2 * room)))
            grown[:, :room] = self._counts
            self._counts = grown
        Sparse(ONES, slots, starts, self.index.size).add_to(self._counts, labels)
        return slots

    @property
    def counts(self) -> Array:
        return self._counts[:, : self.index.size]


def gather(keys: Array, counts: Array, n_added: int | None = None) -> tuple[Array, Array]:
    """Sums the counts of equal keys, subtracting those after the first `n_added`.

    Gives one position in `keys` for each key that is left with a count, in order of key, so that
    a tally does not depend on the order of its rows; and those counts.
    """
    distinct, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.empty((len(counts), len(distinct)))
    for row, values in zip(sums, counts, strict=True):
        row[:] = np.bincount(slots[:n_added], values[:n_added], len(row))
        if n_added is not None:
            row[:] = plus(row, np.bincount(slots[n_added:], values[n_added:], len(row)), -1)
    kept = sums.any(axis=0)
    return first[kept], sums.compress(kept, axis=1)
