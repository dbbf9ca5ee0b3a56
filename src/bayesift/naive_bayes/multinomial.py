"""Features are counts of events, such as words."""

from typing import Any

import numpy as np

from bayesift.naive_bayes._arrays import inputs, logarithms
from bayesift.naive_bayes._arrays.cells import spell
from bayesift.naive_bayes._arrays.rows import (
    FEW_CLASSES,
    Array,
    Labels,
    Matrix,
    Names,
    Rows,
    split_missing,
)
from bayesift.naive_bayes._arrays.threads import run_all, threads_for
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred
from bayesift.naive_bayes._core.smoothed import SmoothedNB
from bayesift.naive_bayes._tallies.tally import Sums
from bayesift.naive_bayes.explanation import Terms


class LinearLikelihood:
    """A row's score is the sum of its counts times `weights[feature, class]`.

    Sparse rows are scored as fast as the table can be fetched from memory. So for few classes it
    holds only the gaps from the first, whose own weights are `shared` by all.
    """

    def __init__(self, weights: Array) -> None:
        self._n_classes = weights.shape[1]
        self.shared: LinearLikelihood | None = None
        if 1 < self._n_classes <= FEW_CLASSES and weights.min() > -np.inf:
            self.shared = LinearLikelihood(weights[:, :1])
            table = weights[:, 1:] - weights[:, :1]
        else:
            (table,) = logarithms.finite(weights)
        self._table = np.ascontiguousarray(table)

    def score(self, rows: Rows, names: Names) -> Array:
        known, _ = split_missing(rows)
        return self._widen(known.dot(self._table))

    def _widen(self, sums: Array) -> Array:
        if not self.shared:
            return logarithms.restore(sums, self._n_classes)
        scores = np.zeros((len(sums), self._n_classes))
        scores[:, 1:] = sums
        return scores

    def log_likelihoods(self, used: Array | slice, counts: Array | float) -> Array:
        scores = self._widen(counts * self._table[used])
        return scores + self.shared.log_likelihoods(used, counts) if self.shared else scores

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        used = np.flatnonzero(np.nan_to_num(row))
        return Terms(
            self.log_likelihoods(used, row[used, None]),
            lambda term: (features[used[term]], spell(row[used[term]], names)),
        )


def log_frequencies(counts: Array, alpha: Array | float) -> Array:
    """Turns `counts[class, event]` into smoothed log P(event | class), a row for each event."""
    n_events = counts.shape[1]
    totals = counts.sum(axis=1) + np.broadcast_to(alpha, n_events).sum()
    return logarithms.log_shares(counts, alpha, totals, n_events)


def _likelihood(counts: Array, alpha: Array) -> LinearLikelihood:
    return LinearLikelihood(log_frequencies(counts, alpha))


class MultinomialNB(SmoothedNB[Sums]):
    """Naive Bayes for counts: P(feature | class) = (count + alpha) / (total + alpha * features).

    >>> model = MultinomialNB(alpha=0).fit([[1, 0], [0, 1]], ["ham", "spam"])
    >>> model.predict_proba([[0, 3], [1, 1]]).tolist()
    [[0.0, 1.0], [0.5, 0.5]]
    """

    _tally_type = Sums

    def _read(self, X: Any) -> Matrix:
        return inputs.read_numbers(X)

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> Sums:
        sums = np.zeros((labels.n_classes, matrix.cells.shape[1]))
        # Sparse adds wait for memory. A thread takes whole classes, so no sum changes its order.
        is_sparse = type(matrix.cells) is not np.ndarray
        n_threads = min(threads_for(len(matrix.spans())), labels.n_classes) if is_sparse else 1

        def add(thread: int) -> None:
            for block, part in matrix.blocks(labels):
                known, _ = split_missing(block, signed=False)
                known.add_to(sums, part.share(thread, n_threads))

        run_all(add, range(n_threads), n_threads)
        return Sums(sums)

    def _estimate(self, learned: Learned[Sums]) -> Deferred:
        return Deferred(_likelihood, learned.tally.sums, self._alpha(learned.n_features))

    def _shared(self) -> LinearLikelihood | None:
        return self._likelihood.shared  # type: ignore[no-any-return]

    @fitted
    def feature_count_(self) -> Array:
        return self._fitted().tally.sums

    @fitted
    def feature_log_prob_(self) -> Array:
        return self._likelihood.log_likelihoods(slice(None), 1.0).T  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
