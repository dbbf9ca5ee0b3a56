"""How often each value of each column occurs in each class."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import (
    ONES,
    Array,
    Dense,
    Labels,
    Matrix,
    Names,
    Rows,
    Sparse,
    refuse_infinity,
)
from bayesift.naive_bayes._tallies.tally import ROUNDING, Tally, check_array, plus, require, select


def salt(columns: Array) -> Array:
    """Scatters column numbers over 64 bits. A category's key is its value's bits xor this."""
    scattered = (columns.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    salts: Array = (scattered ^ (scattered >> 29)) * np.uint64(0xBF58476D1CE4E5B9)
    return salts


def keys_of(values: Array, salts: Array) -> Array:
    keys: Array = (values + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
    keys ^= salts
    return keys


def row_keys(rows: Rows, salts: Array) -> tuple[Array, Array]:
    """Gives the keys of a block's stored values, and where each row's begin."""
    if isinstance(rows, Dense):
        keys = keys_of(rows.values, salts).ravel()
        return keys, np.arange(0, len(keys) + 1, len(salts), dtype=np.int64)
    return keys_of(rows.values, salts[rows.columns]), rows.starts


@dataclass(frozen=True)
class Categories(Tally):
    """Category i is `values[i]` in column `columns[i]`. `names` spells the strings, in order."""

    columns: Array
    values: Array
    counts: Array
    names: list[str]

    @classmethod
    def of(cls, matrix: Matrix, labels: Labels) -> "Categories":
        width = matrix.cells.shape[1]
        salts, index = salt(np.arange(width)), Index()
        columns, counts = np.zeros(0, np.int64), np.zeros((labels.n_classes, 0))
        for block, part in matrix.blocks(labels):
            known, (keys, starts) = index.size, row_keys(block, salts)
            slots = index.add(keys)
            if index.size > len(columns):  # the room doubles, so that it is seldom copied
                more = max(index.size - len(columns), len(columns))
                columns = np.append(columns, np.zeros(more, np.int64))
                counts = np.hstack([counts, np.zeros((len(counts), more))])
            if index.size > known:
                new = np.flatnonzero(slots >= known)
                columns[slots[new]] = block.columns[new] if type(block) is Sparse else new % width
            Sparse(ONES, slots, starts, index.size).add_to(counts, part)
        columns, counts = columns[: index.size], counts[:, : index.size]
        values = (index.keys ^ salts[columns]).view(np.float64)
        refuse_infinity(values)
        if not isinstance(block, Dense):  # the cells left out are the category 0
            totals = labels.totals()[:, None]
            zeros = totals - np.array([np.bincount(columns, row, width) for row in counts])
            counts = np.hstack([counts, np.where(zeros > ROUNDING * totals, zeros, 0)])
            columns = np.append(columns, np.arange(width))
            values = np.append(values, np.zeros(width))
        return _gathered(columns, values, np.where(np.isnan(values), 0, counts), matrix.names)

    @classmethod
    def spelled(cls, columns: Array, values: Array, counts: Array, names: Names) -> "Categories":
        strings = values[is_name(values)].tolist()
        return cls(columns, values, counts, [names.get(value, repr(value)) for value in strings])

    def only(self, chosen: Array) -> "Categories":
        counts = self.counts[:, chosen]
        return self.spelled(self.columns[chosen], self.values[chosen], counts, self.spellings)

    def of_columns(self, positions: Array) -> "Categories":
        """Keeps the columns at some sorted positions, and numbers them from 0."""
        kept = self.only(np.isin(self.columns, positions))
        return replace(kept, columns=positions.searchsorted(kept.columns))

    def column(self, position: int) -> "Categories":
        """As `of_columns` for one, in a time that does not depend on the others."""
        order, columns = self._by_column
        kept = self.only(order[slice(*columns.searchsorted([position, position + 1]))])
        return replace(kept, columns=np.zeros_like(kept.columns))

    @cached_property
    def _by_column(self) -> tuple[Array, Array]:
        order = self.columns.argsort(kind="stable")
        return order, self.columns[order]

    def renamed(self, values: Array) -> "Categories":
        """Gives each category a new value, and joins those that then meet."""
        return _gathered(self.columns, values, self.counts, self.spellings)

    def entries(self) -> tuple[Array, Labels]:
        """Gives weighted cells that would make this tally."""
        classes, slots = np.nonzero(self.counts)
        labels = Labels(classes.astype(np.int32), self.counts[classes, slots], len(self.counts))
        return self.values[slots], labels

    @cached_property
    def spellings(self) -> dict[float, str]:
        return dict(zip(self.values[is_name(self.values)].tolist(), self.names, strict=True))

    def select(self, classes: Array) -> "Categories":
        return replace(self, counts=select(self.counts, classes))

    def plus(self, other: "Categories", sign: int) -> "Categories":
        return _gathered(
            np.append(self.columns, other.columns),
            np.append(self.values, other.values),
            np.hstack([self.counts, other.counts]),
            self.spellings | other.spellings,
            None if sign > 0 else len(self.values),
        )

    def check(self, n_classes: int, n_features: int) -> None:
        size = len(self.values)
        check_array(self.columns, (size,), "i")
        check_array(self.values, (size,), signed=True)
        check_array(self.counts, (n_classes, size))
        require(self.columns.max(initial=0) < n_features)
        require(len(np.unique(keys_of(self.values, salt(self.columns)))) == size)
        require(all(type(name) is str for name in self.spellings.values()))


def _gathered(
    columns: Array, values: Array, counts: Array, names: Names, n_added: int | None = None
) -> Categories:
    """Sums the counts of equal categories, subtracting those after the first `n_added`.

    The result is in order of key, so that a tally does not depend on the order of its rows.
    """
    keys = keys_of(values, salt(columns))
    _, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.empty((len(counts), len(first)))
    for row, given in zip(sums, counts, strict=True):
        row[:] = np.bincount(slots[:n_added], given[:n_added], len(row))
        if n_added is not None:
            row[:] = plus(row, np.bincount(slots[n_added:], given[n_added:], len(row)), -1)
    is_left = sums.any(axis=0)
    kept = first[is_left]
    return Categories.spelled(columns[kept], values[kept], sums.compress(is_left, axis=1), names)
