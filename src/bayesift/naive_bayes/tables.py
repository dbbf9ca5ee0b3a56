"""The estimators for a table whose columns are of different kinds."""

import warnings
from typing import Any, Self

from bayesift.naive_bayes._arrays.rows import Matrix
from bayesift.naive_bayes._core.estimator import Estimator
from bayesift.naive_bayes._core.learned import S
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.labels import doubts
from bayesift.naive_bayes._tables.mixed import MixedModel
from bayesift.naive_bayes._tables.model import TableModel
from bayesift.naive_bayes._tables.scores import TableScores
from bayesift.naive_bayes._tables.weighted import WeightedModel


class DataWarning(UserWarning):
    """The data can be used, but the answers may be wrong. The message says why."""


def _warn(remarks: list[str]) -> None:
    for remark in remarks:
        warnings.warn(remark, DataWarning, stacklevel=4)


class _TableEstimator(Estimator[S], TableModel[S]):
    def _read_new(self, X: Any) -> Matrix:
        table = super()._read_new(X)
        _warn(self._unlike([table]))
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


class WeightedNB(_TableEstimator[TableScores], WeightedModel):
    """Columns that say the same thing count once, so its probabilities can be taken at their word.

    That a cell is empty is evidence. `alpha` scales the smoothing of every count.

    >>> X = {"metres": [1, 2, 3, 7, 8, 9], "feet": [3.3, 6.6, 9.8, 23.0, 26.2, 29.5]}
    >>> model = WeightedNB().fit(X, ["low", "low", "low", "high", "high", "high"])
    >>> model.predict({"metres": [2.5], "feet": [None]}).tolist()
    ['low']
    """

    def _fit_chunks(self, *arguments: Any) -> Self:
        super()._fit_chunks(*arguments)
        _warn(doubts(self.classes_.tolist(), self.giveaways_))
        return self


class MixedNB(_TableEstimator[TableSums], MixedModel):
    """Naive Bayes for a table, with a model to suit each column.

    `var_smoothing` is a share of each column's own variance.

    >>> rows = [[1.5, "red", True], [1.7, "red", True], [8.1, "blue", False], [7.9, "tan", False]]
    >>> MixedNB().fit(rows, ["a", "a", "b", "b"]).kinds_
    {'x0': 'number', 'x1': 'category', 'x2': 'flag'}
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        _warn(doubts(self.classes_.tolist(), []))
        return self
