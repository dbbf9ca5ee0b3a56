"""Features are counts of events, such as words."""

from typing import Any

import numpy as np

from bayesift.naive_bayes._arrays import inputs, logarithms
from bayesift.naive_bayes._arrays.cells import spell
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix, Names, Rows, split_missing
from bayesift.naive_bayes._arrays.threads import run_all, threads_for
from bayesift.naive_bayes._arrays.winners import QuickWinners
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred, Likelihood
from bayesift.naive_bayes._core.smoothed import ALPHA_FOR_EACH_FEATURE, SmoothedNB
from bayesift.naive_bayes._tallies.tally import Sums
from bayesift.naive_bayes.explanation import Terms


class LinearLikelihood(Likelihood):
    """A row's score is the sum of its counts times `weights[feature, class]`."""

    def __init__(self, weights: Array) -> None:
        self._n_classes = weights.shape[1]
        self._table = np.ascontiguousarray(logarithms.finite(weights)[0])
        self._winners = QuickWinners(self._table)

    def quick_winners(self, rows: Rows, start: Array) -> Array | None:
        suit = self._winners.suit(rows, self._n_classes)
        return self._winners.of(rows.values, start) if suit else None

    @np.errstate(invalid="ignore")
    def score(self, rows: Rows, names: Names) -> Array:
        """Leaves out NaN. It spoils a whole row of the product, which is quick to search."""
        product = rows.dot(self._table)
        if not np.isfinite(product[:, 0]).all():
            product = split_missing(rows)[0].dot(self._table)
        return logarithms.restore(product, self._n_classes)

    def log_likelihoods(self, used: Array | slice, counts: Array | float) -> Array:
        return logarithms.restore(counts * self._table[used], self._n_classes)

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

    _rules = ALPHA_FOR_EACH_FEATURE
    _tally_type = Sums

    def _read(self, X: Any) -> Matrix:
        return inputs.read_numbers(X)

    def _tally(self, matrix: Matrix, labels: Labels) -> Sums:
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
