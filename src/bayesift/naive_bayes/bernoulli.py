"""Features are present or absent, and absence is evidence too."""

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import logarithms
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix, Names, Rows, split_missing
from bayesift.naive_bayes._arrays.winners import QuickWinners
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.likelihood import Deferred, Likelihood
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._core.smoothed import ALPHA_FOR_EACH_FEATURE, SmoothedNB
from bayesift.naive_bayes._tallies.tally import ROUNDING, Sums


def _flags(rows: Rows, threshold: float | None) -> tuple[Rows, Rows | None]:
    """Gives the rows as 0 and 1, and their missing places."""
    known, missing = split_missing(rows)
    if threshold is not None:
        return known.holding(known.values > threshold), missing
    if known.values.min(initial=0) < 0 or known.values.max(initial=0) > 1:
        raise InputError("with binarize=None, X must lie between 0 and 1")
    return known, missing


class FlagLikelihood(Likelihood):
    """Starts from the score of a row with nothing present, so a sparse row costs what it holds."""

    def __init__(self, present: Array, absent: Array, threshold: float | None) -> None:
        self._n_classes = present.shape[1]
        self._threshold = None if threshold is None else float(threshold)
        self._gain, self._absent = logarithms.finite(present, absent)
        self._gain -= self._absent
        self._empty = self._absent.sum(axis=0)
        self._winners = QuickWinners(self._gain)

    def quick_winners(self, rows: Rows, start: Array) -> Array | None:
        if not self._winners.suit(rows, self._n_classes):
            return None
        flags, missing = _flags(rows, self._threshold)
        return self._winners.of(flags.values, start + self._empty) if missing is None else None

    def score(self, rows: Rows, names: Names) -> Array:
        flags, missing = _flags(rows, self._threshold)
        sums = flags.dot(self._gain)
        sums += self._empty
        if missing is not None:
            sums -= missing.dot(self._absent)
        return logarithms.restore(sums, self._n_classes)

    def log_likelihoods(self, flags: Array | float) -> Array:
        return logarithms.restore(self._absent + flags * self._gain, self._n_classes)

    def by_cell(self, values: Array, names: Names) -> Array:
        flags = values if self._threshold is None else values > self._threshold
        return np.where(np.isnan(values)[:, None], np.nan, self.log_likelihoods(flags[:, None]))


def _likelihood(learned: Learned[Sums], alpha: Array, threshold: float | None) -> FlagLikelihood:
    tally = learned.tally
    totals = known = learned.class_count[:, None]
    if tally.missing is not None:
        known = np.where(totals - tally.missing > ROUNDING * totals, totals - tally.missing, 0)
    absent = known - tally.sums
    absent[absent <= ROUNDING * totals] = 0
    smoothed = (known + 2 * alpha).T
    present, absent = (logarithms.log_shares(x, alpha, smoothed, 2) for x in (tally.sums, absent))
    return FlagLikelihood(present, absent, threshold)


@with_settings
class BernoulliNB(SmoothedNB[Sums]):
    """Naive Bayes for flags: P(present | class) = (count + alpha) / (rows + 2 alpha).

    A value above `binarize` is present. With None, the values are already 0 and 1.
    """

    binarize: float | None = 0.0

    _rules = ALPHA_FOR_EACH_FEATURE
    _tally_type = Sums

    def _tally(self, matrix: Matrix, labels: Labels) -> Sums:
        present, lacking = np.zeros((labels.n_classes, matrix.cells.shape[1])), None
        for block, part in matrix.blocks(labels):
            flags, missing = _flags(block, self.binarize)
            flags.add_to(present, part)
            if missing is not None:
                lacking = np.zeros_like(present) if lacking is None else lacking
                missing.add_to(lacking, part)
        return Sums(present, lacking)

    def _estimate(self, learned: Learned[Sums]) -> Deferred:
        return Deferred(_likelihood, learned, self._alpha(learned.n_features), self.binarize)

    @fitted
    def feature_count_(self) -> Array:
        return self._fitted().tally.sums

    @fitted
    def feature_log_prob_(self) -> Array:
        return self._likelihood.log_likelihoods(1.0).T  # type: ignore[no-any-return]
