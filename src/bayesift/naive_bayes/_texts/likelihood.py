"""Scores texts by a table of their tokens."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayesift.naive_bayes._arrays import loops
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Names, Rows
from bayesift.naive_bayes._core.likelihood import Likelihood
from bayesift.naive_bayes._texts.counts import TokenTable, mask
from bayesift.naive_bayes._texts.fragments import by_word
from bayesift.naive_bayes._texts.items import hashed, hashes_of, items_of
from bayesift.naive_bayes.explanation import Terms


class TokenLikelihood(Likelihood):
    """A text's score is made from the rows of its known tokens. A subclass says how."""

    def __init__(self, table: TokenTable) -> None:
        self._table, self._index = table, Index(table.keys)

    def _score(self, slots: Array, starts: Array) -> Array:
        """Scores texts whose tokens' rows begin at `starts`."""
        raise NotImplementedError

    def _score_tokens(self, slots: Array) -> Array:
        """Gives each token's part of one text's score."""
        return self._score(slots, np.arange(len(slots) + 1))

    def sums(self, slots: Array, starts: Array, values: Array) -> Array:
        """Sums each text's rows of the table, with `values` in place of the table's own."""
        table = self._table
        sums = np.zeros((len(starts) - 1, table.n_classes))
        loops.add_table_rows(slots, starts, table.starts, table.classes, values, sums)
        return sums

    def look_up(self, items: list[Any]) -> Iterator[tuple[slice, Array, Array]]:
        """As `hashed`, with each token's row. An unknown token's is one past the last."""
        for span, hashes, starts in hashed(items):
            yield span, self._find(hashes), starts

    def _find(self, hashes: Array) -> Array:
        return self._index.find(hashes & mask(self._table.bits))

    def score(self, rows: Rows, names: Names) -> Array:
        scores = np.empty((len(rows), self._table.n_classes))
        for span, slots, starts in self.look_up(items_of(rows.values, names)):
            scores[span] = self._score(slots, starts)
        return scores

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        (item,) = items_of(row, names)
        slots = self._find(hashes := hashes_of(item))
        known = slots < self._index.size
        return by_word(item, hashes[known], self._score_tokens(slots)[known], features[0])


class MultinomialTokens(TokenLikelihood):
    """P(token | class) = (count + alpha) / (total + alpha * tokens), for distinct known tokens.

    Each known token scores what a count of 0 would, and the table holds the gain of a real count.
    """

    def __init__(self, counts: TokenTable, alpha: float) -> None:
        super().__init__(counts)
        totals, n_tokens = counts.totals(), max(len(counts.keys), 1)
        self._is_smoothed, self._has_texts = alpha > 0, totals > 0
        if self._is_smoothed:
            self._gains = counts.values / alpha
            np.log1p(self._gains, out=self._gains)
            self._floor = np.log(alpha / (totals + alpha * n_tokens))
        else:  # in a class without texts, all tokens are equally likely
            self._gains = np.log(counts.values)
            self._floor = -np.log(np.where(self._has_texts, totals, n_tokens))

    def _score(self, slots: Array, starts: Array) -> Array:
        unknown_before = np.flatnonzero(slots == self._index.size).searchsorted(starts)
        n_known = np.diff(starts - unknown_before)[:, None]
        scores: Array = self.sums(slots, starts, self._gains) + n_known * self._floor
        if not self._is_smoothed:
            n_seen = self.sums(slots, starts, np.ones(len(self._gains)))
            scores[(n_seen < n_known) & self._has_texts] = -np.inf
        return scores


def with_words(
    cells: Terms,
    texts: Mapping[int, TokenLikelihood],
    row: Array,
    names: Names,
    features: list[str],
) -> Terms:
    """Adds to the terms of a table's row one for each word in its columns of text."""
    if not texts:
        return cells
    parts = [cells, *(x.terms(row[j : j + 1], names, [features[j]]) for j, x in texts.items())]
    places = [(describe, term) for table, describe in parts for term in range(len(table))]

    def describe_any(term: int) -> tuple[str, Any]:
        describe, own_term = places[term]
        return describe(own_term)

    return Terms(np.concatenate([table for table, _ in parts]), describe_any)
