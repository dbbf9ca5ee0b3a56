"""The likelihood of categories, by how often each occurs in each class."""

import numpy as np

from bayesift.naive_bayes._arrays import logarithms
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import ONES, Array, Names, Rows, Sparse
from bayesift.naive_bayes._core.likelihood import Likelihood
from bayesift.naive_bayes._tallies.categories import Categories, keys_of, row_keys, salt


class CategoryLikelihood(Likelihood):
    """A table of log P(category | class). Its last row, of zeros, is for unknown values.

    `n_codes` is for each column the length of its list 0, 1, 2..., or 0 if it has none.
    """

    def __init__(self, tally: Categories, alpha: float, n_codes: Array, least: Array) -> None:
        width, self._n_classes = len(n_codes), len(tally.counts)
        self._salts = salt(np.arange(width))
        coded = np.repeat(np.arange(width), n_codes)
        codes = np.arange(len(coded)) - (n_codes.cumsum() - n_codes)[coded]
        self._index = Index(keys_of(codes, self._salts[coded]))
        slots = self._index.add(keys_of(tally.values, self._salts[tally.columns]))
        self.columns = np.append(coded, np.empty(self._index.size - len(coded), np.int64))
        self.columns[slots] = tally.columns
        self.counts = np.zeros((self._n_classes, self._index.size))
        self.counts[:, slots] = tally.counts
        self.sizes = np.maximum(np.bincount(self.columns, minlength=width), least)
        totals = np.array([np.bincount(tally.columns, row, width) for row in tally.counts]).T
        totals = totals + alpha * self.sizes[:, None]
        self.log_prob = logarithms.log_shares(
            self.counts, alpha, totals[self.columns], self.sizes[self.columns, None]
        )
        (table,) = logarithms.finite(np.vstack([self.log_prob, np.zeros(self._n_classes)]))
        self._table = np.ascontiguousarray(table)
        self._at_zero = self._table[self._index.find(self._salts)]
        self._empty = self._at_zero.sum(axis=0)

    @property
    def values(self) -> Array:
        values: Array = (self._index.keys ^ self._salts[self.columns]).view(np.float64)
        return values

    def _categories(self, values: Array, names: Names) -> Array:
        """Gives the category that each value stands for."""
        return values

    def score(self, rows: Rows, names: Names) -> Array:
        keys, starts = row_keys(rows.holding(self._categories(rows.values, names)), self._salts)
        sums = Sparse(ONES, self._index.find(keys), starts, len(self._table)).dot(self._table)
        if type(rows) is Sparse:  # the cells left out are the category 0
            sums += self._empty - rows.holding(ONES).dot(self._at_zero)
        return logarithms.restore(sums, self._n_classes)

    def by_cell(self, values: Array, names: Names) -> Array:
        keys = keys_of(self._categories(values, names), self._salts)
        slots = self._index.find(keys.ravel()).reshape(values.shape)
        scores = self.log_prob.take(slots, axis=0, mode="clip") if self._index.size else 0
        is_unknown = (slots == self._index.size)[..., None]
        return np.where(is_unknown, np.full(self._n_classes, np.nan), scores)
