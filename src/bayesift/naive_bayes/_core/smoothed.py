"""The settings of the models that estimate probabilities from counts."""

import warnings
from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._core.estimator import Estimator
from bayesift.naive_bayes._core.learned import T
from bayesift.naive_bayes._core.settings import RULES, is_amount, with_settings
from bayesift.naive_bayes._core.tallying import NaiveBayes

_LEAST_ALPHA = 1e-10  # scikit-learn's floor under force_alpha=False
ALPHA_FOR_EACH_FEATURE = RULES | {
    "alpha": ("a number of 0 or more, or a list of them", lambda x: is_amount(x) or np.ndim(x) > 0)
}


@with_settings
class SmoothedNB(Estimator[T], NaiveBayes[T]):
    """`alpha` is added to every count: 0 is maximum likelihood, 1 is Laplace's rule."""

    alpha: Any = 1.0
    force_alpha: bool = True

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
