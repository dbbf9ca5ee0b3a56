"""Numbers that a method keeps in a layer's table, so that they travel with its snapshot.

Each record is a pair, held as the two counts of an odd key. One that is missing reads as (0, 0).
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from bayesift.model.layer import Layer, Stack
from bayesift.tokens.scanner import hash_word

_ODD = 0x9E3779B97F4A7C15


def record_keys(name: str, start: int, count: int) -> array[int]:
    first = hash_word(name)
    return array("Q", [(first + n * _ODD) % 2**64 | 1 for n in range(start, start + count)])


def write_records(layer: Layer, name: str, pairs: Sequence[tuple[int, int]]) -> None:
    for key, pair in zip(record_keys(name, 0, len(pairs)), pairs, strict=True):
        layer.table.add_record(key, *pair)


def read_records(layer: Layer, keys: array[int]) -> list[tuple[int, int]]:
    return Stack([layer]).counts(keys)
