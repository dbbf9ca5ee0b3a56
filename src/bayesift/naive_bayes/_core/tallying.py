"""Learning by sums, which can be added, merged and taken back."""

from abc import abstractmethod
from typing import Any, Self

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import inputs
from bayesift.naive_bayes._arrays.rows import Labels, Matrix
from bayesift.naive_bayes._core import cluster
from bayesift.naive_bayes._core.classifier import Classifier
from bayesift.naive_bayes._core.learned import Learned, T


class NaiveBayes(Classifier[T]):
    """A textbook model: it keeps a tally of its rows, and estimates from that alone."""

    @abstractmethod
    def _tally(self, matrix: Matrix, labels: Labels) -> T: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns from the rows alone. `X` may be a Dask array or frame."""
        return self._adopt(self._count(X, y, sample_weight))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns more rows. `classes` is optional: a new label becomes a new class."""
        fitted = self.__sklearn_is_fitted__()
        learned = self._count(X, y, sample_weight, check_columns=fitted)
        if classes is not None:
            learned = learned.including(inputs.read_labels(classes)[0])
        return self._adopt(self._learned.plus(learned) if fitted else learned)

    def unlearn(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Takes back rows that were learned, with the weights they had."""
        before = self._fitted()
        after = before.plus(self._count(X, y, sample_weight, check_columns=True), -1)
        if not after.class_count.any():
            return self._forget()
        if self._given_prior() is None and self.loss is None:  # those need every class to stay
            declared = before.with_classes(after.classes).class_count == 0
            after = after.with_classes(after.classes[(after.class_count > 0) | declared])
        return self._adopt(after)

    def merge(self, *others: Self) -> Self:
        """Learns all that other models of the same kind have learned. They stay unchanged."""
        parts = [self._learned] if self.__sklearn_is_fitted__() else []
        for other in others:
            if type(other) is not type(self):
                raise InputError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
            for name in ("binarize", "kinds"):  # the settings that change what is counted
                if getattr(self, name, None) != getattr(other, name, None):
                    raise InputError(f"cannot merge models that differ in {name}")
            parts.append(other._fitted())
        self._check_settings()
        return self._adopt(cluster.total(*parts) or self._fitted())

    def _count(self, X: Any, y: Any, weights: Any, check_columns: bool = False) -> Learned[T]:
        self._check_settings()
        if cluster.is_collection(X):
            return cluster.count(self._count, X, y, weights)  # type: ignore[no-any-return]
        matrix = self._read_known(X) if check_columns else self._read(X)
        height, width = matrix.cells.shape
        classes, labels = self._labels(y, weights, height)
        features = self._learned.feature_names if check_columns else self._names_in(X)
        return Learned(classes, labels.totals(), width, features, self._tally(matrix, labels))
