"""The textbook model for a table whose columns are of different kinds."""

from dataclasses import replace
from functools import reduce
from typing import Self

from bayesift.naive_bayes._arrays.rows import Labels, Matrix
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._core.tallying import NaiveBayes
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.model import Chunks, TableModel
from bayesift.naive_bayes._tables.notation import Notation
from bayesift.naive_bayes._tables.reading import TableMatrix
from bayesift.naive_bayes._tables.textbook import MixedLikelihood


@with_settings
class MixedModel(TableModel[TableSums], NaiveBayes[TableSums]):
    var_smoothing: float = 1e-9

    _saved_as = "MixedNB"
    _tally_type = TableSums

    def _tally(self, matrix: Matrix, labels: Labels) -> TableSums:
        assert isinstance(matrix, TableMatrix)
        return TableSums.of(matrix, labels)

    def _fit_chunks(self, chunks: Chunks, notations: list[Notation] | None) -> Self:
        pieces = self._pieces(chunks, notations)
        return self._adopt(reduce(Learned.plus, (learned for _, _, learned in pieces)))

    def _estimate(self, learned: Learned[TableSums]) -> MixedLikelihood:
        return MixedLikelihood(learned, self._features(learned), self.alpha, self.var_smoothing)

    def erase_identifiers(self) -> Self:
        """Erases the cells of the identifier columns, and sets `kinds` to keep them out."""
        found = {
            j: name for j, (name, kind) in enumerate(self.kinds_.items()) if kind == "identifier"
        }
        self.kinds = {**(self.kinds or {}), **dict.fromkeys(found.values(), "identifier")} or None
        erased = self._learned.tally.erasing(list(found), "identifier")
        return self._adopt(replace(self._learned, tally=erased))
