"""The settings of the models that estimate probabilities from counts."""

import warnings
from typing import Any, ClassVar

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._core.classifier import NOT_NEGATIVE
from bayesift.naive_bayes._core.learned import T
from bayesift.naive_bayes._core.tallying import NaiveBayes

_LEAST_ALPHA = 1e-10  # scikit-learn's floor under force_alpha=False


class SmoothedNB(NaiveBayes[T]):
    """`alpha` is added to every count: 0 is maximum likelihood, 1 is Laplace's rule."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "alpha": [NOT_NEGATIVE, "array-like"],
        "force_alpha": ["boolean"],
    }

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.loss = loss

    def _alpha(self, n_features: int) -> Array:
        """Gives one value, or one for each feature."""
        alpha = np.array(self.alpha, np.float64)
        if alpha.shape not in ((), (n_features,)):
            raise InputError(f"alpha must be one number, or one for each of {n_features} features")
        if not 0 <= (least := alpha.min()) <= alpha.max() < np.inf:
            raise InputError("alpha must be finite and not negative")
        if least < _LEAST_ALPHA and not self.force_alpha:
            warnings.warn("alpha too small, so force_alpha=False sets it to 1e-10", stacklevel=2)
            alpha = np.maximum(alpha, _LEAST_ALPHA)
        return alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the checks' continuous data
        return tags
