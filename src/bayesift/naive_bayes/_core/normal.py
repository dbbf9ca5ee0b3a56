"""The likelihood of measurements, by a normal curve for each class and feature."""

from typing import NamedTuple

import numpy as np

from bayesift.naive_bayes._arrays import loops
from bayesift.naive_bayes._arrays.rows import (
    FEW_CLASSES,
    Array,
    Dense,
    Names,
    Rows,
    Sparse,
    split_missing,
)
from bayesift.naive_bayes._core.likelihood import Likelihood

_FAR = 1000  # in log density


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


class NormalLikelihood(Likelihood):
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


def _log_normal(values: Array, curves: Array) -> Array:
    sums = np.empty((len(values), len(curves)))
    loops.log_normal(values, curves, sums)
    return sums
