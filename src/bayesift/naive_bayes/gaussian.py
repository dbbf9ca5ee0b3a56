"""Features are measurements, normally distributed within each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import ONES, Array, Labels, Matrix
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.estimator import Estimator
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred
from bayesift.naive_bayes._core.normal import NormalLikelihood
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._core.tallying import NaiveBayes
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._tallies.tally import Tally, check_part


@dataclass(frozen=True)
class Spreads(Tally):
    """scikit-learn scales `var_smoothing` by the unweighted variance, so that is kept as well."""

    weighted: Moments
    unweighted: Moments
    is_float32: bool = False  # whether all the rows were; results then keep that type

    def _each(self, change: Callable[..., Moments], *others: "Spreads") -> "Spreads":
        every = (self, *others)
        weighted = unweighted = change(*(each.weighted for each in every))
        if any(each.unweighted is not each.weighted for each in every):
            unweighted = change(*(each.unweighted for each in every))
        return Spreads(weighted, unweighted, all(each.is_float32 for each in every))

    def select(self, classes: Array) -> "Spreads":
        return self._each(lambda moments: moments.select(classes))

    def plus(self, other: "Spreads", sign: int) -> "Spreads":
        return self._each(lambda ours, theirs: ours.plus(theirs, sign), other)

    def plus_some(self, other: "Spreads", classes: Array, sign: int) -> "Spreads":
        return self._each(lambda ours, theirs: ours.plus_some(theirs, classes, sign), other)

    def check(self, n_classes: int, n_features: int) -> None:
        for moments in (self.weighted, self.unweighted):
            check_part(moments, Moments, n_classes, n_features)


class _VaryingFeatures(NormalLikelihood):
    """Constant features are left out: they say nothing, and their huge terms drown the others."""

    def __init__(self, spreads: Spreads, var_smoothing: float) -> None:
        _, overall = spreads.weighted.pooled()
        scale = (
            overall if spreads.unweighted is spreads.weighted else spreads.unweighted.pooled()[1]
        )
        self.epsilon = var_smoothing * scale.max()
        self.mean, variance = spreads.weighted.by_class()
        self.variance = variance + self.epsilon
        self.constant = overall == 0
        # With no smoothing a class may be a single point: give it a width too small to matter.
        super().__init__(self.mean, np.maximum(self.variance, 1e-32 * overall), ~self.constant)


@with_settings
class GaussianNB(Estimator[Spreads], NaiveBayes[Spreads]):
    """Naive Bayes for measurements.

    `var_smoothing` times the largest variance of any feature is added to every variance.

    >>> model = GaussianNB().fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[3.0], [7.0]]).tolist()
    ['low', 'high']
    """

    priors: Any = None
    var_smoothing: float = 1e-9

    class_prior: ClassVar[None] = None  # type: ignore[misc]  # `priors` takes its place
    _tally_type = Spreads

    def _given_prior(self) -> Any:
        if self.priors is not None and not np.isclose(np.sum(self.priors), 1):
            raise InputError("The sum of the priors should be 1")
        return self.priors

    def _tally(self, matrix: Matrix, labels: Labels) -> Spreads:
        weighted = unweighted = Moments.of(matrix, labels)
        if labels.weights is not ONES:
            unweighted = Moments.of(matrix, labels._replace(weights=ONES))
        return Spreads(weighted, unweighted, bool(matrix.cells.dtype == np.float32))

    @property
    def _precision(self) -> type:
        return np.float32 if self._learned.tally.is_float32 else np.float64

    def _result_type(self, matrix: Matrix) -> type:
        return self._precision if matrix.cells.dtype == np.float32 else np.float64

    def _estimate(self, learned: Learned[Spreads]) -> Deferred:
        return Deferred(_VaryingFeatures, learned.tally, self.var_smoothing)

    def _shared(self) -> NormalLikelihood | None:
        curves = self._likelihood
        constant = curves.constant & self._learned.tally.weighted.count.any(axis=0)
        return (
            NormalLikelihood(curves.mean, curves.variance, constant)
            if curves.epsilon and constant.any()
            else None
        )

    @fitted
    def theta_(self) -> Array:
        return self._likelihood.mean.astype(self._precision)  # type: ignore[no-any-return]

    @fitted
    def var_(self) -> Array:
        return self._likelihood.variance.astype(self._precision)  # type: ignore[no-any-return]

    @fitted
    def epsilon_(self) -> float:
        return float(self._likelihood.epsilon)
