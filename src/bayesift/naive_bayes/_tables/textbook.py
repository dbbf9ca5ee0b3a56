"""MixedNB's likelihood: a textbook model for each kind of column, multiplied."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import gammaln, xlogy

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import (
    BLOCK_VALUES,
    ONES,
    Array,
    Dense,
    Labels,
    Names,
    Rows,
    Sparse,
    refuse_infinity,
)
from bayesift.naive_bayes._core.frequencies import CategoryLikelihood
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Likelihood
from bayesift.naive_bayes._core.normal import NormalLikelihood
from bayesift.naive_bayes._tables.columns import Listing, TableSums, Traits
from bayesift.naive_bayes._tables.kinds import CATEGORICAL, NUMERIC, choose
from bayesift.naive_bayes._tables.profiles import Profiles
from bayesift.naive_bayes._tables.synonyms import as_numbers, unify
from bayesift.naive_bayes._tallies.categories import row_keys, salt
from bayesift.naive_bayes._tallies.moments import Moments, ratio
from bayesift.naive_bayes._texts.likelihood import MultinomialTokens, with_words
from bayesift.naive_bayes.explanation import Terms, cell_terms


class _NegativeBinomial(Likelihood):
    """For counts: Poisson's law, widened as far as the data is."""

    def __init__(self, moments: Moments, alpha: float) -> None:
        mean, variance = moments.by_class()
        drawn = mean + (moments.pooled()[0] - mean) * ratio(alpha, moments.count + alpha)
        self._mean = np.maximum(drawn, 0).T
        excess = np.maximum(variance - mean, 0).T
        self._shape = np.clip(np.where(excess > 0, ratio(self._mean**2, excess), np.inf), 1e-6, 1e5)
        self._salts = salt(np.arange(len(excess)))

    def _log_mass(self, columns: Array, values: Array) -> Array:
        known = values[..., None] >= 0
        x, mean, shape = (
            np.where(known, values[..., None], 0),
            self._mean[columns],
            self._shape[columns],
        )
        ways = gammaln(x + shape) - gammaln(shape) - gammaln(x + 1)
        log_mass = ways - shape * np.log1p(mean / shape) + xlogy(x, mean / (mean + shape))
        return np.where(known, log_mass, 0)

    def score(self, rows: Rows, names: Names) -> Array:
        # Counts repeat, and gammaln is slow.
        keys, starts = row_keys(rows, self._salts)
        slots = (index := Index()).add(keys)
        cell = np.empty(index.size, np.intp)
        cell[slots] = np.arange(len(slots))
        table = self._log_mass(cell % len(self._salts), rows.values.ravel()[cell])
        return Sparse(ONES, slots, starts, index.size).dot(table)

    def by_cell(self, values: Array, names: Names) -> Array:
        scores = self._log_mass(np.arange(values.shape[-1]), values)
        return np.where(values[..., None] >= 0, scores, np.nan)


def _normal(moments: Moments, alpha: float, var_smoothing: float) -> NormalLikelihood:
    (mean, variance), overall = moments.by_class(), moments.pooled()[1]
    # A class seen at one value only is not thereby sure to have no other.
    doubt = ratio(alpha * overall, moments.count + alpha)
    variance = np.where(variance > 1e-24 * overall, variance, doubt)
    return NormalLikelihood(mean, variance + max(var_smoothing, 1e-32) * overall, overall > 0)


class _UnifiedCategories(CategoryLikelihood):
    def __init__(self, sums: TableSums, positions: Array, alpha: float) -> None:
        listed, self._suits = unify(sums.values.of_columns(positions), len(positions))
        none = np.zeros(len(positions), np.int64)
        super().__init__(listed, alpha, none, none)

    def _categories(self, values: Array, names: Names) -> Array:
        return np.where(self._suits, as_numbers(values, names), values)


class MixedLikelihood(Likelihood):
    """Each part scores the columns at some positions. The others are left out."""

    def __init__(
        self, learned: Learned[TableSums], features: list[str], alpha: float, var_smoothing: float
    ):
        self._learned, sums = learned, learned.tally
        self.kinds = choose(sums, features)
        self._n_classes = len(sums.moments.count)
        kinds, moments = np.array(self.kinds), sums.moments
        self._is_numeric = np.isin(kinds, NUMERIC)
        counts = np.flatnonzero(kinds == "count")
        for position in counts[Traits(*sums.traits).negatives[counts] > 0]:
            raise InputError(f"{features[position]} has negative values, so it is not a count")
        numbers = np.flatnonzero((kinds == "number") & (moments.pooled()[1] > 0))
        categories = np.flatnonzero(np.isin(kinds, CATEGORICAL))
        self._texts = {
            j: MultinomialTokens(sums.tokens_of(j), alpha)
            for j in np.flatnonzero(kinds == "text").tolist()
        }
        parts: list[tuple[Array, Likelihood]] = []
        if len(numbers):
            parts.append((numbers, _normal(moments.of_columns(numbers), alpha, var_smoothing)))
        if len(counts):
            parts.append((counts, _NegativeBinomial(moments.of_columns(counts), alpha)))
        if len(categories):
            parts.append((categories, _UnifiedCategories(sums, categories, alpha)))
        self._parts = parts

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles.of(self.kinds, self._learned.tally.notations, self._listing)

    def _listing(self, position: int) -> Listing:
        sums, totals = self._learned.tally, self._learned.class_count
        if position not in sums.unlisted:
            return sums.listing(position, totals)
        # Only its moments are known. The mean stands in for it, with three extremes that are rare.
        mean, variance = (each[position] for each in sums.moments.pooled())
        values = np.array([mean, mean - 3 * variance**0.5, mean + 3 * variance**0.5, mean / 300])
        sizes = sums.filled[position] * np.array([0.94, 0.02, 0.02, 0.02])
        n_rows = np.maximum(totals.sum(keepdims=True), sizes.sum())
        return Listing(values, Labels(np.zeros(4, np.int32), sizes, 1), {}, n_rows)

    def _cells(self, values: Array, positions: Array) -> Array:
        cells = values.take(positions, axis=1)
        if self._is_numeric[positions[0]]:
            refuse_infinity(cells)
            cells[is_name(cells)] = np.nan
        return cells

    def score(self, rows: Rows, names: Names) -> Array:
        sums = np.zeros((len(rows), self._n_classes))
        for position, text in self._texts.items():
            sums += text.score(Dense(rows.values[:, position]), names)
        for positions, part in self._parts:
            sums += part.score(Dense(self._cells(rows.values, positions)), names)
        return sums

    def each_rows_terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        step = max(1, BLOCK_VALUES // (len(features) * self._n_classes))
        for start in range(0, len(rows), step):
            values = rows.values[start : start + step]
            scores = np.full((*values.shape, self._n_classes), np.nan)
            for positions, part in self._parts:
                scores[:, positions] = part.by_cell(self._cells(values, positions), names)
            for row, own in zip(values, scores, strict=True):
                cells = cell_terms(own, row, names, features)
                yield with_words(cells, self._texts, row, names, features)
