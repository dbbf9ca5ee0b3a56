"""Makes a model a scikit-learn estimator.

Importing scikit-learn takes over a second, so the models themselves do without it.
"""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from bayesift.naive_bayes._core.classifier import Classifier
from bayesift.naive_bayes._core.learned import S


class Estimator(ClassifierMixin, BaseEstimator, Classifier[S]):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
