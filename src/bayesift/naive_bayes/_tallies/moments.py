"""The count, mean and spread of each feature in each class."""

from dataclasses import dataclass

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import ONES, Array, Labels, Matrix, Sparse, split_missing
from bayesift.naive_bayes._tallies.tally import ROUNDING, Tally, check_array, plus, replaced, select

_RESOLUTION = 4 * np.finfo(np.float64).eps  # a smaller spread, relative to the mean, is rounding


@dataclass(frozen=True)
class Moments(Tally):
    """`squares` sums squared gaps from the mean, which keeps digits that raw squares lose."""

    count: Array
    mean: Array
    squares: Array

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, matrix: Matrix, labels: Labels) -> "Moments":
        """Takes two passes: one for the mean, one for the gaps from it, which also refine it."""
        shape = (labels.n_classes, matrix.cells.shape[1])
        sums, absent, stored, gaps, squares = np.zeros((5, *shape))
        for block, part in matrix.blocks(labels):
            known, missing = split_missing(block)
            known.add_to(sums, part)
            if missing is not None:
                missing.add_to(absent, part)
        totals = labels.totals()[:, None]
        count = totals - absent
        count[count <= ROUNDING * totals] = 0
        mean = ratio(sums, count)
        for block, part in matrix.blocks(labels):
            block.add_gaps(mean, gaps, squares, part)
            if isinstance(block, Sparse):
                block.holding(ONES).add_to(stored, part)
        if isinstance(block, Sparse):
            zeros = np.where(totals - stored > ROUNDING * totals, totals - stored, 0)
            gaps -= zeros * mean
            squares += zeros * mean**2
        if not np.isfinite(squares).all():
            raise InputError("X holds numbers too large to square; scale them down")
        shift = ratio(gaps, count)
        return cls(count, mean + shift, np.maximum(squares - shift * gaps, 0))

    @property
    def tables(self) -> tuple[Array, Array, Array]:
        return self.count, self.mean, self.squares

    def of_columns(self, positions: Array) -> "Moments":
        return Moments(*(table.take(positions, axis=1) for table in self.tables))

    def select(self, classes: Array) -> "Moments":
        return Moments(*(select(table, classes) for table in self.tables))

    def plus(self, other: "Moments", sign: int) -> "Moments":
        """The pairwise update of Chan, Golub and LeVeque, which also runs backwards."""
        count = plus(self.count, other.count, sign)
        share = sign * ratio(other.count, count)
        gap = other.mean - self.mean
        squares = self.squares + sign * other.squares + gap**2 * share * self.count
        squares[(squares <= ROUNDING / 100 * self.squares) | (count == 0)] = 0
        return Moments(count, np.where(count > 0, self.mean + gap * share, 0), squares)

    def plus_some(self, other: "Moments", classes: Array, sign: int) -> "Moments":
        shared = np.flatnonzero(classes >= 0)
        pairs = zip(self.tables, self.select(shared).plus(other, sign).tables, strict=True)
        return Moments(*(replaced(table, shared, rows) for table, rows in pairs))

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.count, (n_classes, n_features))
        check_array(self.mean, (n_classes, n_features), signed=True)
        check_array(self.squares, (n_classes, n_features))

    def pooled(self) -> tuple[Array, Array]:
        """Gives each feature's mean and variance over all classes. A constant's variance is 0."""
        count = self.count.sum(axis=0)
        origin = self.mean[self.count.argmax(axis=0), np.arange(len(count))]
        mean = origin + ratio((self.count * (self.mean - origin)).sum(axis=0), count)
        variance = ratio((self.squares + self.count * (self.mean - mean) ** 2).sum(axis=0), count)
        variance[np.sqrt(variance) <= _RESOLUTION * np.abs(mean)] = 0
        return mean, variance

    def by_class(self) -> tuple[Array, Array]:
        """Gives means and variances. A class that never had a feature takes the pooled ones."""
        mean, variance = self.mean, ratio(self.squares, self.count)
        if not (seen := self.count > 0).all():
            pooled_mean, pooled_variance = self.pooled()
            return np.where(seen, mean, pooled_mean), np.where(seen, variance, pooled_variance)
        return mean, variance


def ratio(above: Array | float, below: Array) -> Array:
    """Divides, giving 0 where `below` is 0."""
    quotient = np.zeros(np.broadcast(above, below).shape)
    np.divide(above, below, out=quotient, where=below > 0)
    return quotient
