# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The hash table behind `Index`. Its layout is in the first release's pickles, so it stays."""

from typing import Any

import cython

Ints: Any = cython.typedef(cython.const[cython.int][::1])
Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
OutInts: Any = cython.typedef(cython.int[::1])  # type: ignore
OutKeys: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _place(buckets: Ints, keys: Keys, key: cython.ulonglong) -> cython.Py_ssize_t:
    """Finds the bucket that holds `key`, or the empty one where it belongs."""
    mask: cython.Py_ssize_t = len(buckets) - 1
    golden: cython.ulonglong = 0x9E3779B97F4A7C15
    word: cython.ulonglong = 0xFFFFFFFFFFFFFFFF
    place: cython.Py_ssize_t = ((((key ^ (key >> 32)) * golden) & word) >> 32) & mask
    while buckets[place] >= 0 and keys[buckets[place]] != key:
        place = (place + 1) & mask
    return place


def find(buckets: Ints, keys: Keys, wanted: Keys, absent: cython.int, slots: OutInts) -> None:
    """Gives each wanted key's slot, or `absent`."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(len(wanted)):
            key: cython.ulonglong = cython.cast(cython.ulonglong, wanted[i])
            slot: cython.int = buckets[_place(buckets, keys, key)]
            slots[i] = slot if slot >= 0 else absent


def insert(
    buckets: OutInts, keys: OutKeys, size: cython.int, wanted: Keys, slots: OutInts
) -> tuple[int, int]:
    """Gives new keys the next slots until `keys` is full. Returns how many are done, and held."""
    i: cython.Py_ssize_t
    known_buckets: Ints = buckets
    known_keys: Keys = keys
    for i in range(len(wanted)):
        key: cython.ulonglong = cython.cast(cython.ulonglong, wanted[i])
        place: cython.Py_ssize_t = _place(known_buckets, known_keys, key)
        if buckets[place] < 0:
            if size == len(keys):
                return i, size
            buckets[place] = size
            keys[size] = key
            size += 1
        slots[i] = buckets[place]
    return len(wanted), size
