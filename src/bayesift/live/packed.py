# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""A small layer's table in a fifth of the memory, so that thousands of users' layers stay at hand.

Most tokens of such a layer are in one message, and so have the same sums as its other tokens.
Each distinct set of sums is therefore kept once. Of a key, the top bits choose a bucket and the
next 32 are kept: a look-up mistakes one key for another about once in a thousand million.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython

from bayesift.model import sums as layout
from bayesift.model.layer import Layer, Stack

Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Sums: Any = cython.typedef(cython.longlong[::1])  # type: ignore
Words: Any = cython.typedef(cython.uint[::1])  # type: ignore
Shorts: Any = cython.typedef(cython.ushort[::1])
Cells: Any = cython.typedef(cython.int[::1])  # type: ignore

WIDTH = cython.declare(cython.int, layout.WIDTH)
_LOW_WORD = cython.declare(cython.ulonglong, 0xFFFFFFFF)
_MOST_DISTINCT = 1 << 16
_BUCKET_BITS = 2  # for two to four keys in each


def packed(layer: Layer) -> bool:
    """Makes a layer small and read-only, unless its sums are too varied. Says whether it did."""
    keys = layer.table.keys()
    table = PackedTable(keys, Stack([layer]).sums(keys))
    if table.is_sound:
        layer.table = table  # type: ignore[assignment]
    return bool(table.is_sound)


@cython.final
@cython.cclass
class PackedTable:
    is_sound = cython.declare(cython.bint, visibility="readonly")
    size = cython.declare(cython.longlong, visibility="readonly")  # in bytes
    bucket_shift: cython.int
    rest_shift: cython.int
    starts: Words  # where each bucket begins, and the last ends
    rests: Words
    kinds: Shorts  # which of the distinct sums each key has
    distinct: Cells

    def __init__(self, keys: Keys, sums: Sums) -> None:
        count: cython.Py_ssize_t = len(keys)
        bits = max(1, len(keys).bit_length() - _BUCKET_BITS)
        self.bucket_shift, self.rest_shift = 64 - bits, 32 - bits
        self.starts = array("I", [0]) * ((1 << bits) + 1)
        self.rests = array("I", [0]) * (count + 1)
        self.kinds = array("H", [0]) * (count + 1)
        kinds: Words = self._number_distinct(sums, count)
        at: cython.Py_ssize_t
        for at in range(count):
            self.starts[keys[at] >> self.bucket_shift] += 1
        for at in range(1, len(self.starts)):
            self.starts[at] += self.starts[at - 1]
        # Each bucket fills from its end, which leaves its entry in `starts` at its beginning.
        place: cython.uint
        for at in range(count if self.is_sound else 0):
            place = self.starts[keys[at] >> self.bucket_shift] - 1
            self.starts[keys[at] >> self.bucket_shift] = place
            self.rests[place] = keys[at] >> self.rest_shift & _LOW_WORD
            self.kinds[place] = kinds[at]
        arrays: list[Any] = [self.starts, self.rests, self.kinds, self.distinct]
        self.size = sum([each.itemsize * len(each) for each in arrays])

    @cython.cfunc
    def _number_distinct(self, sums: Sums, count: cython.Py_ssize_t) -> Any:
        """Fills `distinct`, and returns which of them each key has."""
        numbers: dict[tuple[int, ...], int] = {}
        found = array("I", [0]) * (count + 1)
        kinds: Words = found
        at: cython.Py_ssize_t
        cell: cython.Py_ssize_t  # noqa: F842 (Cython types the comprehension by it)
        for at in range(0, WIDTH * count, WIDTH):
            own = tuple([sums[at + cell] for cell in range(WIDTH)])
            kinds[at // WIDTH] = numbers.setdefault(own, len(numbers))
        self.distinct = array("i", [cell for own in numbers for cell in own] or [0])
        self.is_sound = len(numbers) <= _MOST_DISTINCT
        return found

    def add_to(self, sums: Sums, keys: Keys) -> None:
        """Adds each key's sums to its place in `sums`."""
        at: cython.Py_ssize_t
        bucket: cython.Py_ssize_t
        place: cython.Py_ssize_t
        cell: cython.Py_ssize_t
        rest: cython.uint
        for at in range(len(keys)):
            bucket = keys[at] >> self.bucket_shift
            rest = keys[at] >> self.rest_shift & _LOW_WORD
            for place in range(self.starts[bucket], self.starts[bucket + 1]):
                if self.rests[place] == rest:
                    for cell in range(WIDTH):
                        sums[WIDTH * at + cell] += self.distinct[WIDTH * self.kinds[place] + cell]
                    break
