"""Counts again, with each class judged by how badly all the others fit."""

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._tallies.moments import ratio
from bayesift.naive_bayes._tallies.tally import Sums
from bayesift.naive_bayes.multinomial import LinearLikelihood, MultinomialNB, log_frequencies


def _likelihood(sums: Array, alpha: Array, norm: bool) -> LinearLikelihood:
    weights = log_frequencies(sums.sum(axis=0) - sums, alpha)
    np.negative(weights, out=weights)
    if not alpha.all() and weights.max() == np.inf:  # a feature that no other class has
        own = np.isinf(weights)
        if norm:  # the limit as alpha goes to 0
            weights = np.where(own.any(axis=0), own, weights)
        else:  # it rules the other classes out
            weights = np.where(own, 0, np.where(own.any(axis=1, keepdims=True), -np.inf, weights))
    return LinearLikelihood(ratio(weights, weights.sum(axis=0)) if norm else weights)


@with_settings
class ComplementNB(MultinomialNB):
    """Complement naive Bayes, for classes of unequal size. As in scikit-learn, it has no prior.

    `norm` scales each class's weights to sum to 1.
    """

    norm: bool = False

    def _estimate(self, learned: Learned[Sums]) -> Deferred:
        return Deferred(_likelihood, learned.tally.sums, self._alpha(learned.n_features), self.norm)

    def _starting_score(self, learned: Learned[Sums], log_prior: Array) -> Array:
        return np.zeros(len(log_prior))

    @fitted
    def feature_all_(self) -> Array:
        return self.feature_count_.sum(axis=0)  # type: ignore[no-any-return]
