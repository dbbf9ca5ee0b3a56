"""Input as the models see it: blocks of rows of doubles, dense or sparse.

A block fits the processor's cache, so no input is ever converted or copied whole.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import loops

Array: TypeAlias = NDArray[Any]
Names: TypeAlias = Mapping[float, Any]  # the text or message that each of some doubles stands for

BLOCK_VALUES = 1 << 16
_FEWEST_ROWS = 256  # in a block, as fewer would starve a matrix product
FEW_CLASSES = 12  # with more, other ways of scoring are faster
ONES: Array = np.empty(0)  # the loops read an empty array of values or weights as all ones


class Labels(NamedTuple):
    """Each row's class, as a position among `n_classes`, and its weight."""

    codes: Array
    weights: Array
    n_classes: int

    def part(self, rows: slice | Array) -> "Labels":
        weights = self.weights[rows] if len(self.weights) else ONES
        return Labels(self.codes[rows], weights, self.n_classes)

    def share(self, number: int, n_shares: int) -> "Labels":
        """Deals the classes into shares, and gives no weight to the rows of the other shares."""
        if n_shares == 1:
            return self
        ours = self.codes % n_shares == number
        return self._replace(weights=ours * (self.weights if len(self.weights) else 1.0))

    def totals(self) -> Array:
        weights = self.weights if len(self.weights) else None
        return np.bincount(self.codes, weights, self.n_classes).astype(np.float64)

    def each_weight(self) -> Array:
        return self.weights if len(self.weights) else np.ones(len(self.codes))


@dataclass(slots=True)
class Dense:
    """A block with a value for every cell."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def holding(self, values: Array) -> "Dense":
        return Dense(np.asarray(values, np.float64))

    def add_to(self, sums: Array, labels: Labels) -> None:
        loops.add_dense(self.values, labels.codes, labels.weights, sums)

    def dot(self, table: Array) -> Array:
        product: Array = self.values.dot(table)
        return product

    def add_gaps(self, mean: Array, gaps: Array, squares: Array, labels: Labels) -> None:
        """Adds the values' gaps from their class's mean, and the squares of those."""
        loops.add_gaps(self.values, labels.codes, labels.weights, mean, gaps, squares)

    def take(self, columns: Array) -> Array:
        """Gives a new array of some columns."""
        return self.values.take(columns, axis=1)

    def each_row(self) -> Iterator[Array]:
        return iter(self.values)


@dataclass(slots=True)
class Sparse:
    """A block in compressed sparse row form. Cells left out are 0."""

    values: Array
    columns: Array
    starts: Array
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def holding(self, values: Array) -> "Sparse":
        return Sparse(np.asarray(values, np.float64), self.columns, self.starts, self.width)

    def add_to(self, sums: Array, labels: Labels) -> None:
        loops.add_sparse(self.values, self.columns, self.starts, labels.codes, labels.weights, sums)

    def dot(self, table: Array) -> Array:
        product = np.zeros((len(self.starts) - 1, table.shape[1]))
        loops.dot_sparse(self.values, self.columns, self.starts, table, product)
        return product

    def add_gaps(self, mean: Array, gaps: Array, squares: Array, labels: Labels) -> None:
        """Adds the stored values' gaps from their class's mean, and the squares of those."""
        gap = self.values - mean[np.repeat(labels.codes, np.diff(self.starts)), self.columns]
        gap[np.isnan(gap)] = 0
        self.holding(gap).add_to(gaps, labels)
        self.holding(np.square(gap, out=gap)).add_to(squares, labels)

    def take(self, columns: Array) -> Array:
        """Gives a new dense array of some columns."""
        whole = sparse.csr_array((self.values, self.columns, self.starts), (len(self), self.width))
        taken: Array = whole[:, columns].toarray(order="C")
        return taken

    def each_row(self) -> Iterator[Array]:
        for start, stop in pairwise(self.starts.tolist()):
            yield np.bincount(self.columns[start:stop], self.values[start:stop], self.width) * 1.0


Rows: TypeAlias = Dense | Sparse


@dataclass(slots=True)
class Matrix:
    """A whole input: a 2-D array of any numeric type and layout, or a CSR matrix."""

    cells: Any
    names: Names = field(default_factory=dict)

    def rows(self, span: slice) -> Rows:
        cells = self.cells
        if type(cells) is np.ndarray:
            return Dense(np.ascontiguousarray(cells[span], np.float64))
        starts = cells.indptr[span.start : span.stop + 1].astype(np.int64)
        first, last = starts.item(0), starts.item(-1)
        return Sparse(
            np.ascontiguousarray(cells.data[first:last], np.float64),
            np.ascontiguousarray(cells.indices[first:last], np.int32),
            starts - first if first else starts,
            cells.shape[1],
        )

    def values_per_row(self) -> int:
        return int(self.cells.size // self.cells.shape[0])

    def spans(self, n_scores: int = 0) -> list[slice]:
        """Cuts the rows into blocks, leaving room for `n_scores` results beside each."""
        height = self.cells.shape[0]
        if height <= _FEWEST_ROWS:
            return [slice(0, height)]
        per_row = max(self.values_per_row(), n_scores, 8)
        step = min(BLOCK_VALUES // per_row, height // 4)  # scratch space stays below the input's
        step = max(step, _FEWEST_ROWS)
        return [slice(start, start + step) for start in range(0, height, step)]

    def blocks(self, labels: Labels) -> Iterator[tuple[Rows, Labels]]:
        return ((self.rows(span), labels.part(span)) for span in self.spans())

    def column_blocks(self) -> Iterator[tuple[slice, Array]]:
        """Yields a few columns at a time, as doubles, with a row for each column."""
        height, width = self.cells.shape
        step = max(1, 8 * BLOCK_VALUES // height)
        is_dense = type(self.cells) is np.ndarray
        by_column = self.cells.T if is_dense else self.cells.T.tocsr()
        for start in range(0, width, step):
            block = by_column[span := slice(start, start + step)]
            yield span, np.ascontiguousarray(block if is_dense else block.toarray(), np.float64)


def split_missing(rows: Rows, *, signed: bool = True) -> tuple[Rows, Rows | None]:
    """Gives the rows with 0 for NaN and, if there is any, rows with 1 in its places."""
    special, negative = loops.special_values(rows.values.ravel().view(np.uint64))
    if negative and not signed and (rows.values < 0).any():
        raise InputError("Negative values in data passed to a model of counts; try GaussianNB")
    if not special:
        return rows, None
    refuse_infinity(rows.values)
    missing = np.isnan(rows.values)
    return rows.holding(np.where(missing, 0.0, rows.values)), rows.holding(missing)


def refuse_infinity(values: Array) -> None:
    if np.isinf(values).any():
        raise InputError("Input X contains infinity; write NaN for a value that is not known")
