"""Counts again, with each class judged by how badly all the others fit."""

from typing import Any, ClassVar

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred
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


class ComplementNB(MultinomialNB):
    """Complement naive Bayes, for classes of unequal size. As in scikit-learn, it has no prior.

    `norm` scales each class's weights to sum to 1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MultinomialNB._parameter_constraints,
        "norm": ["boolean"],
    }

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            force_alpha=force_alpha,
            fit_prior=fit_prior,
            class_prior=class_prior,
            prior_alpha=prior_alpha,
            loss=loss,
        )
        self.norm = norm

    def _estimate(self, learned: Learned[Sums]) -> Deferred:
        return Deferred(_likelihood, learned.tally.sums, self._alpha(learned.n_features), self.norm)

    def _starting_score(self, learned: Learned[Sums], log_prior: Array) -> Array:
        return np.zeros(len(log_prior))

    @fitted
    def feature_all_(self) -> Array:
        return self.feature_count_.sum(axis=0)  # type: ignore[no-any-return]
