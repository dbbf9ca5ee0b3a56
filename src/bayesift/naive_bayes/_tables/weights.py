"""Fits a weight of at least 0 to each estimate of each column, for the least log loss."""

from functools import partial

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array, Labels
from bayesift.naive_bayes._arrays.threads import one_blas_thread
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.estimates import MOST_ESTIMATES, ColumnEstimator
from bayesift.naive_bayes._tables.kinds import LEFT_OUT
from bayesift.naive_bayes._tables.profiles import Profiles
from bayesift.naive_bayes._tables.sample import Sample
from bayesift.naive_bayes._tables.scores import TableScores
from bayesift.naive_bayes._tallies.moments import ratio

_USUAL_WEIGHT = 0.3  # of a column, to which it is drawn; plain naive Bayes gives each 1
_PULL = 3.0
_CHANCE_PULL = 30.0
_BIAS_PULL = 0.01  # only so that a class without rows has a finite bias
_ROWS_FOR_BIAS = 10  # with fewer for each class, the classes keep their shares
_MOST_RATIOS = 1 << 23  # of estimates times classes times rows
_FEWEST_ROWS = 100
_CURVATURE = 0.15  # about p (1 - p), for scaling the unknowns alike
_TOLERANCE = 1e-6
_MOST_STEPS = 100


def weigh(
    learned: Learned[TableSums], kinds: list[str], sample: Sample, alpha: float, are_counts: bool
) -> TableScores:
    used = [j for j, kind in enumerate(kinds) if kind not in LEFT_OUT]
    n_classes, most_estimates = len(learned.classes), MOST_ESTIMATES * max(len(used), 1)
    trial = sample.reduced(max(_FEWEST_ROWS, _MOST_RATIOS // (most_estimates * n_classes)))
    estimator = ColumnEstimator(
        learned.tally, learned.class_count, learned.classes, sample, trial, alpha, are_counts
    )

    # Only differences between classes matter, so the ratios are taken against the first.
    ratios = np.empty((most_estimates, n_classes - 1, len(trial.lots)))
    columns, spans = [], [slice(0, 0)]
    for position in used:
        column, estimates = estimator.column(position, kinds[position])
        columns.append(column)
        spans.append(slice(spans[-1].stop, spans[-1].stop + len(estimates)))
        for held_out, place in zip(estimates, ratios[spans[-1]], strict=True):
            np.subtract(held_out[1:], held_out[0], out=place)

    usual = _USUAL_WEIGHT * np.array([share for column in columns for share in column.shares()])
    labels = _representative(trial.labels_among(learned.classes), learned.class_count)
    with one_blas_thread():  # NumPy's and SciPy's would wait busily for each other's cores
        weights, bias = _fit(ratios[: len(usual)], usual, labels, learned.class_count)
    weighted = [x.weighted(weights[span]) for x, span in zip(columns, spans[1:], strict=True)]
    profiles = Profiles.of(kinds, learned.tally.notations, estimator.listing)
    return TableScores(kinds, learned.tally.notations, weighted, bias, profiles)


def _representative(labels: Labels, class_count: Array) -> Labels:
    """Weighs sampled rows so that the classes have their shares of the whole table."""
    scale = ratio(class_count, labels.totals())[labels.codes]
    return labels._replace(weights=labels.weights * scale / scale.min())


def _fit(ratios: Array, usual: Array, labels: Labels, class_count: Array) -> tuple[Array, Array]:
    """Gives the weights and each class's bias. `ratios[estimate, class, row]` is overwritten."""
    n_estimates, n_others, _ = ratios.shape
    if not n_estimates or not n_others:
        return usual, np.zeros(n_others + 1)
    has_bias = labels.weights.sum() >= _ROWS_FOR_BIAS * len(class_count)
    means = has_bias * (ratios @ labels.weights) / labels.weights.sum()
    ratios -= means[:, :, None]  # which frees the weights from the bias, and halves the steps
    flat = ratios.reshape(n_estimates, -1)
    log_counts = np.log(np.maximum(class_count, 1e-9 * class_count.max()))
    prior = log_counts[1:] - log_counts[0]
    regress = partial(_regress, prior=prior, labels=labels, has_bias=bool(has_bias))

    # First one factor for all, as the columns together may say far less than their number.
    together = (usual @ flat)[None] / _USUAL_WEIGHT
    common, _ = regress(together, np.full(1, _USUAL_WEIGHT), _PULL)
    usual = usual * min(1, common.item() / _USUAL_WEIGHT)
    # With few rows for each estimate, an estimate that fits them may do so by chance.
    pull = _PULL + _CHANCE_PULL * n_estimates / labels.weights.sum()
    weights, intercept = regress(flat, usual, pull)
    return weights, np.append(0, intercept - weights @ means - prior)


def _regress(
    ratios: Array, usual: Array, pull: float, prior: Array, labels: Labels, has_bias: bool
) -> tuple[Array, Array]:
    """Logistic regression by L-BFGS-B, with the weights drawn to `usual` and not below 0."""
    from scipy.optimize import Bounds, minimize  # slow to import, and predicting does without it

    n_estimates, n_others, row_weights = len(usual), len(prior), labels.weights
    truth = (labels.codes == np.arange(1, n_others + 1)[:, None]) * row_weights
    start, pulls = np.append(usual, prior), np.repeat([pull, _BIAS_PULL], [n_estimates, n_others])
    spread = np.einsum("ij,ij,j->i", ratios, ratios, np.tile(row_weights, n_others))
    scale = 1 / np.sqrt(_CURVATURE * np.append(spread, truth.sum(axis=1)) + pulls)

    def loss_and_slope(scaled: Array) -> tuple[float, Array]:
        unknowns = scaled * scale
        scores = (unknowns[:n_estimates] @ ratios).reshape(n_others, -1) + unknowns[
            n_estimates:, None
        ]
        best = scores.max(axis=0, initial=0)
        odds = np.exp(scores - best)
        total = odds.sum(axis=0) + np.exp(-best)
        errors = odds * (row_weights / total) - truth
        strain = pulls * (unknowns - start)
        loss = (np.log(total) + best) @ row_weights - np.vdot(scores, truth)
        slope = np.append(ratios @ errors.ravel(), errors.sum(axis=1)) + strain
        return loss + strain @ (unknowns - start) / 2, slope * scale

    leeway = np.inf if has_bias else 0
    least = np.append(np.zeros(n_estimates), prior - leeway) / scale
    most = np.append(np.full(n_estimates, np.inf), prior + leeway) / scale
    found = minimize(
        loss_and_slope,
        start / scale,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(least, most),
        options={"ftol": _TOLERANCE, "maxiter": _MOST_STEPS},
    )
    unknowns = found.x * scale
    return unknowns[:n_estimates], unknowns[n_estimates:]
