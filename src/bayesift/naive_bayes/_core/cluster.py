"""Fits on Dask collections: each partition is tallied where it lies, and the tallies are merged."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._core.learned import Learned

_FAN_IN = 8


def is_collection(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "to_delayed")


def total(*parts: Learned[Any] | None) -> Learned[Any] | None:
    present = [part for part in parts if part is not None]
    return reduce(Learned.plus, present) if present else None


def count(count_rows: Callable[..., Learned[Any]], X: Any, y: Any, weights: Any) -> Any:
    """Runs on the current Dask scheduler. Only the merged tally comes back to the caller."""
    from dask.delayed import delayed

    counter = delayed(count_rows, traverse=False)  # sent once, not with every task
    parts = [delayed(_count_piece)(counter, *piece) for piece in Partitions(X, y, weights).pieces]
    while len(parts) > 1:
        parts = [delayed(total)(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    if (learned := parts[0].compute()) is None:
        raise InputError("X has no rows")
    return learned


class Partitions:
    """A collection's rows as (X, y, weights), computed one partition at a time."""

    def __init__(self, X: Any, y: Any, weights: Any) -> None:
        self.pieces = list(zip(_pieces(X), _alongside(X, y), _alongside(X, weights), strict=True))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        from dask.base import compute

        computed = (compute(*piece) for piece in self.pieces)
        return (piece for piece in computed if piece[0].shape[0])


def _count_piece(count_rows: Callable[..., Learned[Any]], X: Any, y: Any, weights: Any) -> Any:
    return count_rows(X, y, weights) if X.shape[0] or np.size(y) else None


def _pieces(data: Any) -> list[Any]:
    if not hasattr(data, "chunks"):
        return list(data.to_delayed())
    return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().ravel())


def _alongside(X: Any, column: Any) -> list[Any]:
    """Cuts labels or weights where `X` is cut."""
    is_array = hasattr(X, "chunks")
    n_pieces = X.numblocks[0] if is_array else X.npartitions
    if column is None or np.isscalar(column):
        return [column] * n_pieces
    lengths = X.chunks[0] if is_array else (np.nan,)
    if is_collection(column):
        if hasattr(column, "chunks") and sum(lengths) == sum(column.chunks[0]):
            column = column.rechunk({0: lengths})
        if len(pieces := _pieces(column)) != n_pieces:
            raise InputError("y and sample_weight must have the same rows and partitions as X")
        return pieces
    if np.isnan(sum(lengths)):
        lengths = (
            X.copy().compute_chunk_sizes().chunks[0]
            if is_array
            else X.map_partitions(len).compute()
        )
    column = np.asarray(column)
    if len(column) != sum(lengths):
        raise InputError(f"X has {sum(lengths)} rows, but y or sample_weight has {len(column)}")
    return [column[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]
