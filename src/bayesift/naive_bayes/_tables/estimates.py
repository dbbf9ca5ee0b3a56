"""Each column's log likelihood ratios, as naive Bayes finds them, estimated in one or more ways.

An estimate also gives each sampled row's ratios as they would be had that row not been counted.
Weights fitted to those reward a column for what it says of new rows, not for what it has memorised.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix, Names
from bayesift.naive_bayes._tables.columns import Listing, TableSums, texts_in
from bayesift.naive_bayes._tables.kinds import CATEGORICAL
from bayesift.naive_bayes._tables.sample import Sample
from bayesift.naive_bayes._tables.scores import UNSEEN, ColumnScores, Slots, damping
from bayesift.naive_bayes._tables.synonyms import unify
from bayesift.naive_bayes._tallies.categories import Categories
from bayesift.naive_bayes._tallies.moments import ratio
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.likelihood import TokenLikelihood

MOST_ESTIMATES = 3

_BINS = 64
_COMMON_VALUE = 10  # a number in this many rows, and one in a thousand, has a bin of its own
_BANDWIDTH = 0.3  # in standard deviations, of ranks mapped to a normal curve
_LEAST_VARIANCE = 0.05  # likewise
# Rows of no preference that each count is joined by, times alpha.
_DOUBT = 2.0
_BIN_DOUBT = 8.0
_TOKEN_DOUBTS = (0.2, 2.0)


class ColumnEstimate(NamedTuple):
    table: Array  # a row for each slot, or the values of a table of tokens
    held_out: Array  # a row for each class, a column for each sampled row


class Unweighted(NamedTuple):
    """A column, and the tables of its estimates: first those of its slots, then of its tokens."""

    position: int
    slots: Slots
    slot_tables: Array
    tokens: TokenTable | None
    token_tables: Array

    def shares(self) -> list[float]:
        """Each estimate's part of the column's weight, before any is learned."""
        return [1 / len(tables) for tables in (self.slot_tables, self.token_tables) for _ in tables]

    def weighted(self, weights: Array) -> ColumnScores:
        of_slots, of_tokens = np.split(weights, [len(self.slot_tables)])
        scores = np.tensordot(of_slots, self.slot_tables, 1)
        tokens = self.tokens and replace(self.tokens, values=of_tokens @ self.token_tables)
        return ColumnScores(self.position, float(weights.sum()), self.slots, scores, tokens)


def _log_ratios(counts: Array, totals: Array, whole: float, doubt: float) -> Array:
    """Gives log P(value | class), but for a term that all classes share.

    Each count is joined by `doubt` rows, dealt in the classes' shares `totals / whole`.
    """
    ratios: Array = np.log1p(np.maximum(counts, 0) * ratio(whole / doubt, totals))
    return ratios


@dataclass(frozen=True)
class _Rows:
    """The sampled rows. Where weights count repeated rows, only one copy is held out."""

    codes: Array
    own: Array
    own_cells: Array  # each row's place for its own class, in a flat `held_out`

    @classmethod
    def of(cls, labels: Labels, are_counts: bool) -> "_Rows":
        height = len(labels.codes)
        codes = labels.codes.astype(np.intp)
        own = np.minimum(labels.weights, 1) if are_counts else labels.weights
        return cls(codes, own, codes * height + np.arange(height))

    def estimate(self, table: Array, slots: Array, for_own_class: Array) -> ColumnEstimate:
        held_out = table.T.take(slots, axis=1)
        held_out.put(self.own_cells, for_own_class)
        return ColumnEstimate(table, held_out)

    def counted(self, counts: Array, totals: Array, slots: Array, doubt: float) -> ColumnEstimate:
        others = counts.take(slots * len(totals) + self.codes) - self.own
        own = _log_ratios(others, totals.take(self.codes) - self.own, totals.sum(), doubt)
        return self.estimate(_log_ratios(counts, totals, totals.sum(), doubt), slots, own)


class ColumnEstimator:
    """Gives the estimates of a table's columns, on the rows of `trial`, a part of `sample`."""

    def __init__(
        self,
        sums: TableSums,
        totals: Array,
        classes: Array,
        sample: Sample,
        trial: Sample,
        alpha: float,
        are_counts: bool,
    ) -> None:
        self._sums, self._totals, self._alpha = sums, totals, alpha
        self._sample, self._sample_labels = sample, sample.labels_among(classes)
        self._trial, self._rows = trial, _Rows.of(trial.labels_among(classes), are_counts)

    def column(self, position: int, kind: str) -> tuple[Unweighted, list[Array]]:
        """Gives the column, and the held-out ratios of each of its estimates."""
        cells, names = np.ascontiguousarray(self._trial.cells[:, position]), self._trial.names
        tokens = None
        token_estimates: list[ColumnEstimate] = []
        if kind in CATEGORICAL:
            slots, counts, totals = self._categories(position, kind)
        elif kind == "text":
            tokens, token_estimates = self._tokens(position, cells, names)
            slots, counts, totals = self._presence(position)
        else:
            slots, counts, totals = self._bins(position, kind)
        empty = totals - counts.sum(axis=0)
        counts = np.vstack(
            [counts, np.zeros(len(totals)), np.where(empty > 1e-9 * totals, empty, 0)]
        )
        found = slots.find(cells, names)
        if kind in CATEGORICAL or kind == "text":
            is_telling = int(counts.any(axis=1).sum()) > 1
            estimates = [
                self._rows.counted(counts, totals, found, _DOUBT * self._alpha)
            ] * is_telling
        else:
            estimates = self._ordered(counts, totals, found)
        slot_tables = np.reshape([estimate.table for estimate in estimates], (-1, *counts.shape))
        token_tables = np.array([estimate.table for estimate in token_estimates])
        column = Unweighted(position, slots, slot_tables, tokens, token_tables)
        return column, [estimate.held_out for estimate in estimates + token_estimates]

    def listing(self, position: int) -> Listing:
        """The sample stands in for a column that has too many values to list."""
        if position not in self._sums.unlisted:
            return self._sums.listing(position, self._totals)
        values, labels = self._sample.cells[:, position], self._sample_labels
        filled = np.flatnonzero(values == values)
        return Listing(values[filled], labels.part(filled), self._sample.names, labels.totals())

    def _categories(self, position: int, kind: str) -> tuple[Slots, Array, Array]:
        listed, totals = self._sums.values.column(position), self._totals
        if position in self._sums.unlisted:
            values, labels, _, totals = self.listing(position)
            if len(values):
                listed = Categories.of(Matrix(values[:, None], self._sample.names), labels)
        listed, suits = unify(listed, 1)
        order = listed.values.argsort()
        return Slots(kind, listed.values[order], suits.item()), listed.counts.T[order], totals

    def _presence(self, position: int) -> tuple[Slots, Array, Array]:
        _, labels, _, totals = self.listing(position)
        return Slots("text", np.empty(0)), labels.totals()[None], totals

    def _bins(self, position: int, kind: str) -> tuple[Slots, Array, Array]:
        values, labels, _, totals = self.listing(position)
        numbers = np.flatnonzero(~is_name(values))
        values, labels = values[numbers], labels.part(numbers)
        slots = Slots(kind, _edges(values, labels.weights))
        cells = slots.find(values, {}) * labels.n_classes + labels.codes
        counts = np.bincount(cells, labels.weights, (len(slots.marks) + 1) * labels.n_classes)
        return slots, counts.reshape(-1, labels.n_classes), totals

    def _ordered(self, counts: Array, totals: Array, slots: Array) -> list[ColumnEstimate]:
        """Takes numbers bin by bin, with their neighbours, and as a normal curve for each class."""
        rows, binned = self._rows, counts[:UNSEEN]
        sizes = binned.sum(axis=1)
        ranks = ratio(sizes.cumsum() - sizes / 2, sizes.sum(keepdims=True))
        places = ndtri(np.clip(ranks, 1e-4, 1 - 1e-4))
        nearness = np.exp(-0.5 * ((places[:, None] - places) / _BANDWIDTH) ** 2)
        smoothed = np.vstack([nearness @ binned, counts[UNSEEN:]])

        filled = binned.sum(axis=0)
        gaps = (places[:, None] - ratio(places @ binned, filled)) ** 2
        variance = (gaps * binned).sum() / max(filled.sum(), 1) + _LEAST_VARIANCE
        normal = np.zeros_like(counts)
        normal[:UNSEEN] = -gaps / (2 * variance)
        # Without a row, its class's mean lies further from it.
        own_filled = filled.take(rows.codes)
        stretch = ratio(own_filled, own_filled - rows.own) ** 2
        own = normal.take(slots * len(totals) + rows.codes) * np.minimum(stretch, 4)
        return [
            rows.counted(counts, totals, slots, _BIN_DOUBT * self._alpha),
            rows.counted(smoothed, totals, slots, _DOUBT * self._alpha),
            rows.estimate(normal, slots, own),
        ]

    def _tokens(
        self, position: int, cells: Array, names: Names
    ) -> tuple[TokenTable, list[ColumnEstimate]]:
        counts, rows = self._sums.tokens_of(position), self._rows
        lookup, totals = TokenLikelihood(counts), counts.totals()
        by_token = sparse.vstack([counts.matrix, sparse.csr_array((1, len(totals)))], "csr")
        doubts = [doubt * self._alpha for doubt in _TOKEN_DOUBTS]
        estimates = [
            ColumnEstimate(
                _log_ratios(counts.values, totals[counts.classes], totals.sum(), doubt),
                np.empty((len(totals), len(cells))),
            )
            for doubt in doubts
        ]
        for span, slots, starts in lookup.look_up(
            texts_in(cells, names, self._sums.asked[position])
        ):
            lengths, codes, own = np.diff(starts), rows.codes[span], rows.own[span]
            row_of = np.arange(len(lengths)).repeat(lengths)
            others = by_token[slots, codes[row_of]] - own[row_of] if len(slots) else slots
            other_totals = (totals[codes] - own * lengths)[row_of]
            for estimate, doubt in zip(estimates, doubts, strict=True):
                scores = lookup.sums(slots, starts, estimate.table)
                ratios = _log_ratios(others, other_totals, totals.sum(), doubt)
                scores[np.arange(len(codes)), codes] = np.bincount(row_of, ratios, len(codes))
                estimate.held_out[:, span] = scores.T * damping(starts)
        return counts, estimates


def _edges(values: Array, weights: Array) -> Array:
    """Cuts numbers into bins of about equal weight, midway between neighbours."""
    distinct, slots = np.unique(values, return_inverse=True)
    cuts = np.arange(1, len(distinct))  # the values that start a bin
    if len(distinct) > _BINS:
        sizes = np.bincount(slots, weights)
        total = sizes.sum()
        quantiles = sizes.cumsum().searchsorted(total * np.arange(1, _BINS) / _BINS, "right")
        common = np.flatnonzero(sizes >= max(_COMMON_VALUE, total / 1000))
        cuts = np.intersect1d(cuts, np.concatenate([quantiles, common, common + 1]))
    edges: Array = distinct[cuts - 1] / 2 + distinct[cuts] / 2
    return edges
