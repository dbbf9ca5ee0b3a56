"""Numbers 64-bit keys, for categories and tokens alike."""

import numpy as np

from bayesift.naive_bayes._arrays import hashing
from bayesift.naive_bayes._arrays.rows import Array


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
