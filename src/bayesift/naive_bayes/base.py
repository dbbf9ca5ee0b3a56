"""What every model shares: learning, priors, prediction and decisions."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, ClassVar, Generic, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from bayesift.errors import InputError
from bayesift.naive_bayes import cluster, explanation, files, inputs, loops
from bayesift.naive_bayes.explanation import Explanation, Terms
from bayesift.naive_bayes.learned import Learned, T
from bayesift.naive_bayes.rows import Array, Labels, Matrix, Names, Rows
from bayesift.naive_bayes.tallies import Tally
from bayesift.naive_bayes.threads import run_all, threads_for

NOT_NEGATIVE = Interval(Real, 0, None, closed="left")


class Likelihood(Protocol):
    """P(features | class), estimated from a tally.

    It also has `terms(row, names, features)`, whose sum is one row's score, unless its model
    overrides `_terms`.
    """

    def score(self, rows: Rows, names: Names) -> Array:
        """Gives a new array of log likelihoods: a row for each row, a column for each class."""


class NaiveBayes(ClassifierMixin, BaseEstimator, ABC, Generic[T]):  # type: ignore[misc]
    """A model says how to read input, what to tally, and how to estimate from the tally.

    Every model takes these settings:

    fit_prior: learn the classes' shares; if false they are equal.
    class_prior (`priors` in GaussianNB): given shares, in the order of `classes_`.
    prior_alpha: added to each class's count when the shares are learned.
    loss: `loss[i][j]` is the cost of deciding class j when the truth is class i. With it,
        `predict` gives the decision of least expected cost.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "fit_prior": ["boolean"],
        "class_prior": ["array-like", None],
        "prior_alpha": [NOT_NEGATIVE],
        "loss": ["array-like", None],
    }
    _tally_type: ClassVar[type[Tally]]
    _uses_prior: ClassVar[bool] = True
    _learned: Learned[T]
    _likelihood: Any

    def _read(self, X: Any) -> Matrix:
        return inputs.without_repeats(inputs.read_numbers(X))

    @abstractmethod
    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> T: ...

    @abstractmethod
    def _estimate(self, learned: Learned[T]) -> Likelihood: ...

    def _shared(self) -> Likelihood | None:
        """The part of the score that `_estimate` left out, since all classes have it alike."""
        return None

    def _given_prior(self) -> Any:
        return self.class_prior

    # Learning. A call that fails leaves the model as it was.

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
            for name in set(vars(self)) & {*_FITTED, "feature_names_in_"}:
                delattr(self, name)
            return self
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
        self._validate_params()
        return self._adopt(cluster.total(*parts) or self._fitted())

    def _count(self, X: Any, y: Any, weights: Any, check_columns: bool = False) -> Learned[T]:
        self._validate_params()
        if cluster.is_collection(X):
            return cluster.count(self._count, X, y, weights)  # type: ignore[no-any-return]
        matrix = self._read_known(X) if check_columns else self._read(X)
        height, width = matrix.cells.shape
        classes, codes = inputs.read_labels(y)
        if len(codes) != height:
            raise InputError(f"X has {height} rows, but y has {len(codes)} labels")
        labels = Labels(codes, inputs.read_weights(weights, height), len(classes))
        features = self._learned.feature_names if check_columns else self._names_in(X)
        tally = self._tally(matrix, labels, features)
        return Learned(classes, labels.totals(), width, features, tally)

    def _adopt(self, learned: Learned[T]) -> Self:
        if not learned.class_count.any():
            raise InputError("Sample weights must contain at least one non-zero number")
        n_classes = len(learned.classes)
        prior = self._prior(learned.class_count)
        loss = None if self.loss is None else np.array(self.loss, np.float64)
        if loss is not None and (loss.shape != (n_classes,) * 2 or not np.isfinite(loss).all()):
            raise InputError(
                f"loss must be {n_classes} rows of {n_classes} finite costs, one for each class"
            )
        self._likelihood = self._estimate(learned)
        self._learned, self._loss = learned, loss
        self.classes_, self.class_count_ = learned.classes, learned.class_count
        self.class_prior_ = prior
        with np.errstate(divide="ignore"):
            self.class_log_prior_ = self._log_prior = np.log(prior)
        self._offset = self.class_log_prior_ if self._uses_prior else np.zeros(n_classes)
        self.n_features_in_ = learned.n_features
        self.__dict__.pop("feature_names_in_", None)
        if learned.feature_names:
            self.feature_names_in_ = np.array(learned.feature_names, object)
        return self

    def _prior(self, class_count: Array) -> Array:
        if (given := self._given_prior()) is None:
            counts = class_count + self.prior_alpha if self.fit_prior else np.ones(len(class_count))
            return counts / counts.sum()  # type: ignore[no-any-return]
        prior = np.array(given, np.float64)
        if prior.shape != class_count.shape:
            raise InputError(
                f"Number of priors must match number of classes: {prior.size} priors, "
                f"{len(class_count)} classes. partial_fit can be told all `classes` at the start"
            )
        if not (prior.min() >= 0 and 0 < prior.sum() < np.inf):
            raise InputError("Priors must be non-negative, finite and not all 0")
        return prior

    # Prediction. One row and a million take the same path.

    def predict(self, X: Any) -> Array:
        """Gives the likeliest class, or the cheapest under `loss`. A tie goes to the first."""
        chosen = self._each_block(
            self._read_known(X), lambda joint: self._decide(self._posterior(joint))
        )
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Array:
        return self._each_block(self._read_known(X), self._posterior)

    def predict_log_proba(self, X: Any) -> Array:
        return self._each_block(
            self._read_known(X), lambda joint: self._posterior(joint, as_log=True)
        )

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Gives log P(class) + log P(row | class)."""
        matrix = self._read_known(X)
        joint = self._each_block(matrix, lambda joint: joint)
        if shared := self._shared():
            for span in matrix.spans():
                joint[span] += shared.score(matrix.rows(span), matrix.names)
        return joint

    def decide(self, probabilities: Any) -> Array:
        """Gives what `predict` does, from the result of `predict_proba`."""
        return self._fitted().classes[self._decide(np.asarray(probabilities))]

    def explain(self, X: Any, top: int | None = None) -> list[Explanation]:
        """Explains each row's prediction, by all its features or the `top` strongest."""
        if top is not None and top < 0:
            raise InputError("top cannot be negative")
        matrix = self._read_known(X)
        features = self._learned.feature_names or self._unnamed(self.n_features_in_)
        explanations = []
        for span in matrix.spans():
            joint = self._joint(matrix, span)
            chosen = self._decide(self._posterior(joint.copy())).tolist()
            posteriors = self._posterior(joint, as_log=True)
            terms = self._terms(matrix.rows(span), matrix.names, features)
            explanations += [
                explanation.explain(self.classes_, self._offset, *row, top)
                for row in zip(terms, posteriors, chosen, strict=True)
            ]
        return explanations

    def _terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        return (self._likelihood.terms(row, names, features) for row in rows.each_row())

    def _joint(self, matrix: Matrix, span: slice) -> Array:
        joint: Array = self._likelihood.score(matrix.rows(span), matrix.names)
        joint += self._offset
        return joint

    def _posterior(self, joint: Array, as_log: bool = False) -> Array:
        loops.normalize(joint, self._log_prior, as_log)
        return joint

    def _decide(self, posterior: Array) -> Array:
        loss = self._loss
        chosen: Array = posterior.argmax(1) if loss is None else posterior.dot(loss).argmin(1)
        return chosen

    def _each_block(self, matrix: Matrix, finish: Callable[[Array], Array]) -> Array:
        spans = matrix.spans()
        if len(spans) == 1:
            return finish(self._joint(matrix, spans[0]))
        sample = finish(np.empty((0, len(self._offset))))
        result = np.empty((matrix.cells.shape[0], *sample.shape[1:]), sample.dtype)

        def fill(span: slice) -> None:
            result[span] = finish(self._joint(matrix, span))

        run_all(fill, spans, 1 if matrix.names else threads_for(len(spans)))  # strings hold the GIL
        return result

    def _read_known(self, X: Any) -> Matrix:
        """Reads rows that must have the columns learned. scikit-learn words the complaints."""
        learned = self._fitted()
        if self._names_in(X) != learned.feature_names:
            if type(X) is dict and learned.feature_names:
                raise InputError(f"X must have the columns {learned.feature_names}, in that order")
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        matrix = self._read(X)
        if (width := matrix.cells.shape[1]) != learned.n_features:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{learned.n_features} features as input."
            )
        return matrix

    def _names_in(self, X: Any) -> list[str] | None:
        return inputs.feature_names(X)

    def _unnamed(self, n_features: int) -> list[str]:
        return [f"x{position}" for position in range(n_features)]

    def _fitted(self) -> Learned[T]:
        try:
            return self._learned
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet; call 'fit' first") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to a file for `bayesift.naive_bayes.load`. It is data, not a pickle."""
        files.write(path, type(self).__name__, self.get_params(), self._fitted())

    def __sklearn_is_fitted__(self) -> bool:
        return "_learned" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


_FITTED = (
    *("_learned", "_likelihood", "_loss", "_log_prior", "_offset", "n_features_in_"),
    *("classes_", "class_count_", "class_prior_", "class_log_prior_"),
)
