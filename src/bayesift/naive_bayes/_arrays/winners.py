"""Finds each row's best class in single precision, which is twice as fast, where that is sure."""

from functools import cached_property

import numpy as np

from bayesift.naive_bayes._arrays.rows import FEW_CLASSES, Array, Dense, Rows

UNSURE = -1

_ROUNDING = np.finfo(np.float32).eps / 2
_LEAST_LEAD = 1e-9  # above what underflow, or rounding in double precision, could change
_FEWEST_ROWS = 64  # with fewer, the checks cost more than they save
_WIDEST = 2048  # the possible error grows with the width, until few rows are sure


class QuickWinners:
    """For scores that are a start plus a row times `table[feature, class]`."""

    def __init__(self, table: Array) -> None:
        self._exact = table

    @cached_property
    def _table(self) -> Array:
        """Taking out what all classes share changes no rank, and leaves less to round."""
        table: Array = (self._exact - self._exact.mean(axis=1, keepdims=True)).astype(np.float32)
        return table

    @cached_property
    def _doubt_per_length(self) -> float:
        """The standard bound on a sum of products, for two scores, with room for conversions."""
        longest = np.linalg.norm(self._table, axis=0).max()
        return float(2 * _ROUNDING * (len(self._table) + 8) * longest)

    def suit(self, rows: Rows, n_classes: int) -> bool:
        width, n_columns = self._exact.shape  # a table that counts impossibilities has more
        is_large = len(rows) >= _FEWEST_ROWS and n_columns == n_classes > FEW_CLASSES
        return is_large and type(rows) is Dense and width <= _WIDEST

    @np.errstate(all="ignore")
    def of(self, values: Array, start: Array) -> Array:
        """Gives `UNSURE` where rounding could change the winner, or a value is not finite."""
        single, start = values.astype(np.float32), (start - start.max()).astype(np.float32)
        scores = single.dot(self._table)
        scores += start
        rows, winners = np.arange(len(scores)), scores.argmax(axis=1)
        best = scores[rows, winners]
        scores[rows, winners] = -np.inf
        lead = best - scores[rows, scores.argmax(axis=1)]
        doubt = self._doubt_per_length * np.sqrt(np.vecdot(single, single))
        doubt += _LEAST_LEAD - 8 * _ROUNDING * start[np.isfinite(start)].min()
        return np.where(lead > doubt, winners, UNSURE)
