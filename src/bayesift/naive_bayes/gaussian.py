"""Features are measurements, normally distributed within each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import loops
from bayesift.naive_bayes._arrays.rows import (
    FEW_CLASSES,
    ONES,
    Array,
    Dense,
    Labels,
    Matrix,
    Names,
    Rows,
    Sparse,
    split_missing,
)
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.classifier import NOT_NEGATIVE
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred
from bayesift.naive_bayes._core.tallying import NaiveBayes
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._tallies.tally import Tally, check_part
from bayesift.naive_bayes.explanation import Terms, cell_terms

_FAR = 1000  # in log density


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


class _Expansion(NamedTuple):
    """The log densities as polynomials in the gap from a centre, to be summed by matrix products.

    That loses digits where a class is far from the centre, so the `far` columns are left out.
    """

    centre: Array
    at_centre: Array
    linear: Array
    quadratic: Array
    all_at_centre: Array
    far: Array
    far_curves: Array


def _expand(curves: Array, around_zero: bool) -> _Expansion:
    """Around 0, a sparse row costs only what it holds. Else the narrowest class is the centre."""
    mean, precision, peak = curves.T
    centre = mean[np.arange(len(mean)), precision.argmax(axis=1)] * (not around_zero)
    mean = mean - centre[:, None]
    far = (mean**2 * precision > _FAR).any(axis=1)
    at_centre, linear, quadratic = (
        np.ascontiguousarray(np.where(far[:, None], 0, table))
        for table in (peak - mean**2 * precision, 2 * mean * precision, -precision)
    )
    far_curves = np.ascontiguousarray(curves[:, far])
    return _Expansion(
        centre, at_centre, linear, quadratic, at_centre.sum(axis=0), np.flatnonzero(far), far_curves
    )


class NormalLikelihood:
    """A normal curve for each class and feature. Features that are not `used` score 0."""

    def __init__(self, mean: Array, variance: Array, used: Array) -> None:
        variance = np.maximum(variance, 1e-300)
        self._curves = np.stack([mean, 0.5 / variance, -0.5 * np.log(2 * np.pi * variance)], axis=2)
        self._curves[:, ~used] = 0
        self._expansions: dict[type, _Expansion] = {}  # made on first use

    def score(self, rows: Rows, names: Names) -> Array:
        known, missing = split_missing(rows)
        if isinstance(rows, Dense) and len(self._curves) <= FEW_CLASSES:
            return _log_normal(rows.values, self._curves)
        if (expansion := self._expansions.get(type(rows))) is None:
            expansion = self._expansions[type(rows)] = _expand(self._curves, type(rows) is Sparse)
        if isinstance(rows, Dense):
            gaps = known.values - expansion.centre
            known = known.holding(gaps if missing is None else gaps * (1 - missing.values))
        sums = known.dot(expansion.linear)
        sums += known.holding(known.values**2).dot(expansion.quadratic)
        sums += expansion.all_at_centre
        if missing is not None:
            sums -= missing.dot(expansion.at_centre)
        if len(expansion.far):
            sums += _log_normal(rows.take(expansion.far), expansion.far_curves)
        return sums

    def by_cell(self, values: Array, names: Names) -> Array:
        mean, precision, peak = self._curves.T
        scores: Array = peak - (values[..., None] - mean) ** 2 * precision
        return scores

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        return cell_terms(self.by_cell(row, names), row, names, features)


def _log_normal(values: Array, curves: Array) -> Array:
    sums = np.empty((len(values), len(curves)))
    loops.log_normal(values, curves, sums)
    return sums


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


class GaussianNB(NaiveBayes[Spreads]):
    """Naive Bayes for measurements.

    `var_smoothing` times the largest variance of any feature is added to every variance.

    >>> model = GaussianNB().fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[3.0], [7.0]]).tolist()
    ['low', 'high']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "priors": ["array-like", None],
        "var_smoothing": [NOT_NEGATIVE],
    }
    del _parameter_constraints["class_prior"]
    _tally_type = Spreads

    def __init__(
        self,
        *,
        priors: Any = None,
        var_smoothing: float = 1e-9,
        fit_prior: bool = True,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.fit_prior = fit_prior
        self.prior_alpha = prior_alpha
        self.loss = loss

    def _given_prior(self) -> Any:
        if self.priors is not None and not np.isclose(np.sum(self.priors), 1):
            raise InputError("The sum of the priors should be 1")
        return self.priors

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> Spreads:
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
