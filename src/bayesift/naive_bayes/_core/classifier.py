"""What every model shares: priors, prediction, decisions, explanations and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes import explanation
from bayesift.naive_bayes._arrays import inputs, loops
from bayesift.naive_bayes._arrays.rows import FEW_CLASSES, Array, Dense, Labels, Matrix, Names, Rows
from bayesift.naive_bayes._arrays.threads import run_all, threads_for
from bayesift.naive_bayes._arrays.winners import UNSURE
from bayesift.naive_bayes._core import files
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned, S
from bayesift.naive_bayes._core.likelihood import Deferred, Likelihood
from bayesift.naive_bayes._core.settings import (
    RULES,
    Rule,
    costs,
    priors,
    settings_of,
    with_settings,
)
from bayesift.naive_bayes._tallies.tally import Stored
from bayesift.naive_bayes.explanation import Explanation


@with_settings
class Classifier(ABC, Generic[S]):
    """A model says how to read input, what to learn, and how to estimate from that.

    Every model takes these settings:

    fit_prior: learn the classes' shares; if false they are equal.
    class_prior (`priors` in GaussianNB): given shares, in the order of `classes_`.
    prior_alpha: added to each class's count when the shares are learned.
    loss: `loss[i][j]` is the cost of deciding class j when the truth is class i. With it,
        `predict` gives the decision of least expected cost.
    """

    fit_prior: bool = True
    class_prior: Any = None
    prior_alpha: float = 0.0
    loss: Any = None

    _rules: ClassVar[dict[str, Rule]] = RULES
    _tally_type: ClassVar[type[Stored]]
    _saved_as: ClassVar[str] = ""  # its name in a model file, if that is not the name of its class

    def _check_settings(self) -> None:
        for name, value in settings_of(self).items():
            expected, test = self._rules[name]
            if not test(value):
                raise InputError(f"{name} must be {expected}, not {value!r:.60}")

    def _read(self, X: Any) -> Matrix:
        return inputs.without_repeats(inputs.read_numbers(X))

    def _read_more(self, X: Any) -> Matrix:
        """Reads rows for a model that is fitted."""
        return self._read(X)

    @abstractmethod
    def _estimate(self, learned: Learned[S]) -> Likelihood | Deferred: ...

    @property
    def _likelihood(self) -> Any:
        estimate = self._estimated
        return estimate.likelihood if type(estimate) is Deferred else estimate

    def _shared(self) -> Likelihood | None:
        """The part of the score that `_estimate` left out, since all classes have it alike."""
        return None

    def _given_prior(self) -> Any:
        return self.class_prior

    def _starting_score(self, learned: Learned[S], log_prior: Array) -> Array:
        """Each class's score before any feature is seen."""
        return log_prior

    def _result_type(self, matrix: Matrix) -> type:
        return np.float64

    def _labels(self, y: Any, weights: Any, height: int) -> tuple[Array, Labels]:
        classes, codes = inputs.read_labels(y)
        if len(codes) != height:
            raise InputError(f"X has {height} rows, but y has {len(codes)} labels")
        return classes, Labels(codes, inputs.read_weights(weights, height), len(classes))

    def _adopt(self, learned: Learned[S]) -> Self:
        """Makes `learned` the model's. A call that fails leaves the model as it was."""
        learned.require_rows()
        counts = learned.class_count + self.prior_alpha
        counts = counts if self.fit_prior else np.ones(len(counts))
        prior = priors(self._given_prior(), counts, learned.classes)
        loss = costs(self.loss, learned.classes)
        self._estimated = self._estimate(learned)
        self._learned: Learned[S] = learned
        self._loss, self._class_prior = loss, prior
        with np.errstate(divide="ignore"):
            self._log_prior = np.log(prior)
        self._start = self._starting_score(learned, self._log_prior)
        self.classes_, self.n_features_in_ = learned.classes, learned.n_features
        self.__dict__.pop("feature_names_in_", None)
        if learned.feature_names:
            self.feature_names_in_ = np.array(learned.feature_names, object)
        return self

    def _forget(self) -> Self:
        self.__dict__ = settings_of(self)
        return self

    @fitted
    def class_count_(self) -> Array:
        return self._learned.class_count

    @fitted
    def class_prior_(self) -> Array:
        return self._class_prior

    @fitted
    def class_log_prior_(self) -> Array:
        return self._log_prior

    # Prediction. One row and a million take the same path.

    def predict(self, X: Any) -> Array:
        """Gives the likeliest class, or the cheapest under `loss`. A tie goes to the first."""
        matrix = self._read_new(X)
        spans = matrix.spans(len(self._start))
        chosen = np.empty(matrix.cells.shape[0], np.intp)

        def fill(span: slice) -> None:
            chosen[span] = self._choices(matrix.rows(span), matrix.names)

        _in_threads(fill, spans, matrix)
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> Array:
        return self._by_class(self._read_new(X), lambda joint, _: self._posterior(joint))

    def predict_log_proba(self, X: Any) -> Array:
        return self._by_class(self._read_new(X), lambda joint, _: self._log_posterior(joint))

    def predict_joint_log_proba(self, X: Any) -> Array:
        """Gives log P(class) + log P(row | class)."""
        matrix, shared = self._read_new(X), self._shared()

        def complete(joint: Array, rows: Rows) -> Array:
            return np.add(joint, shared.score(rows, matrix.names), out=joint) if shared else joint

        return self._by_class(matrix, complete)

    def decide(self, probabilities: Any, loss: Any = None) -> Array:
        """Gives what `predict` does, from the result of `predict_proba`, or under other costs."""
        classes = self._fitted().classes
        loss = self._loss if loss is None else costs(loss, classes)
        posterior = np.asarray(probabilities)
        chosen: Array = posterior.argmax(1) if loss is None else posterior.dot(loss).argmin(1)
        return self.classes_[chosen]

    def explain(self, X: Any, top: int | None = None, loss: Any = None) -> list[Explanation]:
        """Explains each row's prediction, by all its features or the `top` strongest.

        `loss` is as in `decide`.
        """
        if top is not None and top < 0:
            raise InputError("top cannot be negative")
        matrix, features = self._read_new(X), self._features(self._learned)
        explanations = []
        for span in matrix.spans(len(self._start)):
            joint = self._joint(rows := matrix.rows(span), matrix.names)
            decided = self.decide(self._posterior(joint.copy()), loss)
            chosen = self.classes_.searchsorted(decided).tolist()
            terms = self._likelihood.each_rows_terms(rows, matrix.names, features)
            explanations += [
                explanation.explain(self.classes_, self._start, *row, top)
                for row in zip(terms, self._log_posterior(joint), chosen, strict=True)
            ]
        return explanations

    def _joint(self, rows: Rows, names: Names) -> Array:
        joint: Array = self._likelihood.score(rows, names)
        joint += self._start
        return joint

    def _choices(self, rows: Rows, names: Names) -> Array:
        if self._loss is not None:
            expected = self._posterior(self._joint(rows, names)).dot(self._loss)
            return expected.argmin(1)  # type: ignore[no-any-return]
        chosen: Array | None = self._likelihood.quick_winners(rows, self._start)
        if chosen is None:
            return self._likeliest(self._joint(rows, names))
        if len(unsure := np.flatnonzero(chosen == UNSURE)):
            chosen[unsure] = self._likeliest(self._joint(Dense(rows.values[unsure]), names))
        return chosen

    # These three overwrite `joint`.

    def _posterior(self, joint: Array) -> Array:
        loops.subtract_best(joint, self._log_prior)
        loops.to_shares(np.exp(joint, out=joint))
        return joint

    def _log_posterior(self, joint: Array) -> Array:
        loops.subtract_best(joint, self._log_prior)
        joint -= np.log(np.exp(joint).dot(np.ones(joint.shape[1])))[:, None]
        return joint

    def _likeliest(self, joint: Array) -> Array:
        if joint.min() == -np.inf:  # where every class is impossible, the prior decides
            loops.subtract_best(joint, self._log_prior)
        chosen = np.empty(len(joint), np.intp)
        if joint.shape[1] <= FEW_CLASSES:
            loops.best_classes(joint, chosen)
        else:
            joint.argmax(1, out=chosen)
        return chosen

    def _by_class(self, matrix: Matrix, finish: Callable[[Array, Rows], Array]) -> Array:
        """Gives a column for each class. `finish` overwrites the joint scores of some rows."""
        spans, result_type = matrix.spans(len(self._start)), self._result_type(matrix)
        if len(spans) == 1:  # this saves a tenth of the time for one row
            rows = matrix.rows(spans[0])
            return finish(self._joint(rows, matrix.names), rows).astype(result_type, copy=False)
        result: Array = np.empty((matrix.cells.shape[0], len(self._start)), result_type)

        def fill(span: slice) -> None:
            rows = matrix.rows(span)
            result[span] = finish(self._joint(rows, matrix.names), rows)

        _in_threads(fill, spans, matrix)
        return result

    def _read_new(self, X: Any) -> Matrix:
        """Reads rows to predict."""
        return self._read_known(X)

    def _read_known(self, X: Any) -> Matrix:
        """Reads rows that must have the columns learned."""
        self._check_names(X)
        matrix = self._read_more(X)
        self._check_width(matrix.cells.shape[1])
        return matrix

    def _check_names(self, X: Any) -> None:
        """scikit-learn words the complaints."""
        if self._names_in(X) != (names := self._fitted().feature_names):
            if type(X) is dict and names:
                raise InputError(f"X must have the columns {names}, in that order")
            from sklearn.utils.validation import validate_data

            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)

    def _check_width(self, width: int) -> None:
        if width != self.n_features_in_:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _names_in(self, X: Any) -> list[str] | None:
        return inputs.feature_names(X)

    def _features(self, learned: Learned[Any]) -> list[str]:
        return learned.feature_names or inputs.unnamed(learned.n_features)

    def _fitted(self) -> Learned[S]:
        try:
            return self._learned
        except AttributeError:
            from sklearn.exceptions import NotFittedError

            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet; call 'fit' first") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model to a file for `bayesift.naive_bayes.load`. It is data, not a pickle."""
        files.write(path, self._saved_as or type(self).__name__, settings_of(self), self._fitted())

    def __sklearn_is_fitted__(self) -> bool:
        return "_learned" in vars(self)


def _in_threads(work: Callable[[slice], None], spans: list[slice], matrix: Matrix) -> None:
    run_all(work, spans, 1 if matrix.names else threads_for(len(spans)))  # strings hold the GIL
