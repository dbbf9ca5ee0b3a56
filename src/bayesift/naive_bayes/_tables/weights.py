"""Fits a weight of at least 0 to each view of each column, for the least log loss."""

from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, minimize

from bayesift.naive_bayes._arrays.rows import Array, Labels
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.kinds import CATEGORICAL, NUMERIC
from bayesift.naive_bayes._tables.sample import Sample
from bayesift.naive_bayes._tables.scores import TableScores
from bayesift.naive_bayes._tables.views import MOST_VIEWS, Viewer
from bayesift.naive_bayes._tallies.moments import ratio

_USUAL_WEIGHT = 0.3  # of a column, to which it is drawn; plain naive Bayes gives each 1
_PULL = 3.0
_BIAS_PULL = 0.01  # only so that a class without rows has a finite bias
_MOST_RATIOS = 1 << 24  # of views times classes times rows
_FEWEST_ROWS = 100
_CURVATURE = 0.15  # about p (1 - p), for scaling the unknowns alike
_TOLERANCE = 1e-6


def weigh(
    learned: Learned[TableSums], kinds: list[str], sample: Sample, alpha: float
) -> TableScores:
    used = [j for j, kind in enumerate(kinds) if kind in (*NUMERIC, *CATEGORICAL, "text")]
    n_classes, most_views = len(learned.classes), MOST_VIEWS * max(len(used), 1)
    trial = sample.reduced(max(_FEWEST_ROWS, _MOST_RATIOS // (most_views * n_classes)))
    viewer = Viewer(learned.tally, learned.class_count, learned.classes, sample, trial, alpha)

    # Only differences between classes matter, so the ratios are taken against the first.
    ratios = np.empty((most_views, n_classes - 1, len(trial.lots)))
    columns, usual = [], []
    for position in used:
        column, slot_views, token_views = viewer.column(position, kinds[position])
        for views in (slot_views, token_views):
            for view in views:
                np.subtract(view.held_out[1:], view.held_out[0], out=ratios[len(usual)])
                usual.append(_USUAL_WEIGHT / len(views))
        columns.append((column, *([view.table for view in v] for v in (slot_views, token_views))))

    labels = _representative(trial.labels_among(learned.classes), learned.class_count)
    weights, bias = _fit(ratios[: len(usual)], np.array(usual), labels)

    weighted, unspent = [], iter(weights.tolist())
    for column, slot_tables, token_tables in columns:
        slot_weights, token_weights = (
            [next(unspent) for _ in t] for t in (slot_tables, token_tables)
        )
        scores = sum(map(np.multiply, slot_weights, slot_tables), column.scores)
        tokens = column.tokens and column.tokens.holding(np.dot(token_weights, token_tables))
        weight = float(sum(slot_weights + token_weights))
        weighted.append(replace(column, weight=weight, scores=scores, tokens=tokens))
    return TableScores(kinds, learned.tally.notations, weighted, bias)


def _representative(labels: Labels, class_count: Array) -> Labels:
    """Weighs sampled rows so that the classes have their shares of the whole table."""
    scale = ratio(class_count, labels.totals())[labels.codes]
    return labels._replace(weights=labels.weights * scale / scale.min())


def _fit(ratios: Array, usual: Array, labels: Labels) -> tuple[Array, Array]:
    """Gives each view's weight and each class's bias. `ratios[view, class, row]` is overwritten."""
    n_views, n_others, _ = ratios.shape
    if not n_views or not n_others:
        return usual, np.zeros(n_others + 1)
    means = ratios @ labels.weights / labels.weights.sum()
    ratios -= means[:, :, None]  # which frees the weights from the bias, and halves the steps
    flat = ratios.reshape(n_views, -1)
    log_prior = np.log(np.maximum(labels.totals(), 1e-9))
    prior = log_prior[1:] - log_prior[0]

    weights, intercept = _regress(flat, usual, np.full(n_views, _PULL), prior, labels)
    return weights, np.append(0, intercept - weights @ means - prior)


def _regress(
    ratios: Array, usual: Array, pull: Array, prior: Array, labels: Labels
) -> tuple[Array, Array]:
    """Logistic regression by L-BFGS-B, with the weights drawn to `usual` and not below 0."""
    n_views, n_others, row_weights = len(usual), len(prior), labels.weights
    truth = (labels.codes == np.arange(1, n_others + 1)[:, None]) * row_weights
    start, pull = np.append(usual, prior), np.append(pull, np.full(n_others, _BIAS_PULL))
    spread = np.einsum("ij,ij,j->i", ratios, ratios, np.tile(row_weights, n_others))
    scale = 1 / np.sqrt(_CURVATURE * np.append(spread, truth.sum(axis=1)) + pull)

    def loss_and_slope(scaled: Array) -> tuple[float, Array]:
        unknowns = scaled * scale
        scores = (unknowns[:n_views] @ ratios).reshape(n_others, -1) + unknowns[n_views:, None]
        best = scores.max(axis=0, initial=0)
        odds = np.exp(scores - best)
        total = odds.sum(axis=0) + np.exp(-best)
        errors = odds * (row_weights / total) - truth
        strain = pull * (unknowns - start)
        loss = (np.log(total) + best) @ row_weights - np.vdot(scores, truth)
        slope = np.append(ratios @ errors.ravel(), errors.sum(axis=1)) + strain
        return loss + strain @ (unknowns - start) / 2, slope * scale

    least = np.append(np.zeros(n_views), np.full(n_others, -np.inf))
    found = minimize(
        loss_and_slope,
        start / scale,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(least, np.inf),
        options={"ftol": _TOLERANCE, "maxiter": 200},
    )
    unknowns = found.x * scale
    return unknowns[:n_views], unknowns[n_views:]
