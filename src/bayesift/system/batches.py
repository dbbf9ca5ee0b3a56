"""Cuts a stream into lists, as `itertools.batched` does from Python 3.12 on."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

_Thing = TypeVar("_Thing")


def batches(things: Iterable[_Thing], size: int) -> Iterator[list[_Thing]]:
    things = iter(things)
    while batch := list(islice(things, size)):
        yield batch
