"""The textbook model for a table whose columns are of different kinds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Self

from bayesift.naive_bayes._arrays.rows import Labels, Matrix
from bayesift.naive_bayes._core.classifier import NOT_NEGATIVE
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.tallying import NaiveBayes
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.model import TableModel
from bayesift.naive_bayes._tables.reading import Table
from bayesift.naive_bayes._tables.textbook import MixedLikelihood


class MixedNB(TableModel[TableSums], NaiveBayes[TableSums]):
    """Naive Bayes for a table, with a model to suit each column.

    `var_smoothing` is a share of each column's own variance.

    >>> rows = [[1.5, "red", True], [1.7, "red", True], [8.1, "blue", False], [7.9, "tan", False]]
    >>> MixedNB().fit(rows, ["a", "a", "b", "b"]).kinds_
    {'x0': 'number', 'x1': 'category', 'x2': 'flag'}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TableModel._parameter_constraints,
        "alpha": [NOT_NEGATIVE],
        "var_smoothing": [NOT_NEGATIVE],
    }
    _tally_type = TableSums

    def __init__(
        self,
        *,
        kinds: Mapping[str | int, str] | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        self.kinds = kinds
        self.decimal = decimal
        self.dates = dates
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.loss = loss

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> TableSums:
        assert isinstance(matrix, Table)
        return TableSums.of(matrix, labels)

    def _fit_pieces(self, pieces: Iterable[tuple[Table, Labels, Learned[TableSums]]]) -> Self:
        return self._adopt(reduce(Learned.plus, (learned for _, _, learned in pieces)))

    def _estimate(self, learned: Learned[TableSums]) -> MixedLikelihood:
        return MixedLikelihood(
            learned.tally, self._features(learned), self.alpha, self.var_smoothing
        )

    def erase_identifiers(self) -> Self:
        """Erases the cells of the identifier columns, and sets `kinds` to keep them out."""
        found = {
            j: name for j, (name, kind) in enumerate(self.kinds_.items()) if kind == "identifier"
        }
        self.kinds = {**(self.kinds or {}), **dict.fromkeys(found.values(), "identifier")} or None
        erased = self._learned.tally.erasing(list(found), "identifier")
        return self._adopt(replace(self._learned, tally=erased))
