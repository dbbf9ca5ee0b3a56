"""Texts and mail messages, and their tokens."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bayesift import tokens
from bayesift.errors import InputError
from bayesift.mail.message import Message, as_extract
from bayesift.naive_bayes._arrays import cells
from bayesift.naive_bayes._arrays.rows import BLOCK_VALUES, Array, Matrix, Names

MESSAGES = (bytes, bytearray, memoryview, Message, Mapping)

_HASH_BYTES = 8
_TOKENIZER = tokens.Tokenizer()


def read_items(X: Any, also: tuple[type, ...] = ()) -> list[Any]:
    """Takes one column of texts, or of the types `also`. A missing text is empty."""
    if type(X) is dict and len(X) == 1 and not isinstance(column := next(iter(X.values())), str):
        X = column
    if isinstance(X, (str, *MESSAGES)):
        raise InputError("X must be a list of texts; put a single text in a list")
    if len(getattr(X, "shape", ())) > 1:
        if X.shape[1:] != (1,):
            raise InputError("X must be one column of texts; WeightedNB takes several columns")
        X = np.asarray(X, object).ravel()
    items = X.tolist() if hasattr(X, "tolist") else list(X)
    for position, item in enumerate(items):
        if type(item) is not str and not isinstance(item, also):
            if not isinstance(item, str) and not cells.is_missing(item):
                raise InputError(f"text {position} is of type {type(item).__name__}, not str")
            items[position] = str(item) if isinstance(item, str) else ""
    return items


def as_column(items: list[Any]) -> Matrix:
    """Gives a matrix of one column whose cells stand for the items."""
    if not items:
        raise InputError("X has no texts")
    return Matrix(np.arange(len(items))[:, None], dict(enumerate(items)))


def items_of(values: Array, names: Names) -> list[Any]:
    """Gives back the cells of a column of text. A missing one is empty."""
    return [
        names.get(value) or ("" if value in names or value != value else f"{value:.15g}")
        for value in values.ravel().tolist()
    ]


def hashed(items: Sequence[Any], size: int = BLOCK_VALUES) -> Iterator[tuple[slice, Array, Array]]:
    """Yields blocks of about `size` tokens: the items' span, the hashes, and where each's begin."""
    first = 0
    buffer, starts = bytearray(), [0]
    for end, item in enumerate(items, 1):
        if item:  # a missing one has no tokens, not even for its length
            buffer += _TOKENIZER.hashes(as_extract(item))
        starts.append(len(buffer) // _HASH_BYTES)
        if starts[-1] >= size or end == len(items):
            yield slice(first, end), np.frombuffer(buffer, np.uint64), np.array(starts, np.int64)
            first, buffer, starts = end, bytearray(), [0]


def occurrences(item: Any) -> list[tokens.Occurrence]:
    return _TOKENIZER.occurrences(as_extract(item)) if item else []


def hashes_of(item: Any) -> Array:
    return next(hashed([item]))[1]
