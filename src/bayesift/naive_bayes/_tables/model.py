"""What the two models for tables share: their settings, and the reading of cells."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Self

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import inputs
from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.rows import Labels, Matrix
from bayesift.naive_bayes._core.classifier import Classifier
from bayesift.naive_bayes._core.learned import Learned, S
from bayesift.naive_bayes._core.naming import pick_columns
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.kinds import LEFT_OUT, NUMERIC
from bayesift.naive_bayes._tables.notation import WAYS, Notation
from bayesift.naive_bayes._tables.profiles import Profiles
from bayesift.naive_bayes._tables.reading import Cells, TableMatrix, notations_of

Chunks = Iterable[tuple[Any, ...]]  # of (X, y) or (X, y, sample_weight)


@with_settings
class TableModel(Classifier[S]):
    """A model for a table whose columns are of different kinds. `kinds_` shows its choices.

    `kinds` overrides them, by column name or position, with "number", "count", "flag",
    "category", "text", "identifier" or "ignore". `decimal` ("." or ",") and `dates` ("dmy" or
    "mdy") say how to read 1,234 and 01/02/2024 where the table does not show it.
    """

    kinds: Mapping[Any, str] | None = None
    decimal: str | None = None
    dates: str | None = None
    alpha: float = 1.0

    def fit_chunks(self, chunks: Chunks) -> Self:
        """Gives the model that `fit` would on all the rows, in memory that does not grow with them.

        `chunks` yields (X, y) or (X, y, sample_weight). It is gone through more than once.
        """
        if isinstance(chunks, Iterator):
            raise InputError("chunks is gone through more than once, so it cannot be an iterator")
        self._check_settings()
        pieces = (X for X, *_ in chunks)
        if (first := next(pieces, None)) is None:
            raise InputError("there are no chunks")
        cells = Cells(first)
        features = self._names_in(first) or inputs.unnamed(cells.width)
        notations = notations_of(chain([cells], map(Cells, pieces)), features, self._given, None)
        return self._fit_chunks(chunks, notations)

    def _pieces(
        self, chunks: Chunks, notations: list[Notation] | None
    ) -> Iterator[tuple[TableMatrix, Labels, Learned[TableSums]]]:
        for X, y, *weights in chunks:
            table = self._read(X, notations)
            height, width = table.cells.shape
            classes, labels = self._labels(y, weights[0] if weights else None, height)
            sums = TableSums.of(table, labels)
            yield table, labels, Learned(classes, labels.totals(), width, self._names_in(X), sums)

    def _fit_chunks(self, chunks: Chunks, notations: list[Notation] | None) -> Self:
        raise NotImplementedError

    def _adopt(self, learned: Learned[Any]) -> Self:
        super()._adopt(learned)
        self._notations: list[Notation] = learned.tally.notations
        self._left_out = {name for name, kind in self.kinds_.items() if kind in LEFT_OUT}
        return self

    @property
    def _given(self) -> dict[str, str | None]:
        return {setting: getattr(self, setting) for setting in WAYS}

    def _read(self, X: Any, notations: list[Notation] | None = None) -> TableMatrix:
        cells = Cells(X)
        features = self._names_in(X) or inputs.unnamed(cells.width)
        return cells.read(features, self.kinds, self._given, notations)

    def _read_more(self, X: Any) -> TableMatrix:
        cells = Cells(X)
        self._check_width(cells.width)
        return cells.read(self._features(self._learned), self.kinds, self._given, self._notations)

    def _read_new(self, X: Any) -> Matrix:
        return self._read_known(self._own_columns(X))

    def _own_columns(self, X: Any) -> Any:
        return pick_columns(X, self._fitted().feature_names, self._left_out)

    def reading(self, pieces: Iterable[Any]) -> Self:
        """Gives a copy that reads each piece of a table as the whole shows it is written."""
        features, model = self._features(self._fitted()), copy.copy(self)
        own = map(self._own_columns, pieces)
        model._notations = notations_of(map(Cells, own), features, self._given, self._notations)
        return model

    def unread(self, X: Any) -> dict[str, Any]:
        """Gives, for each column of numbers that has any, the rows whose word counts as missing."""
        table = self._read_known(self._own_columns(X))
        words = {
            name: np.flatnonzero(is_name(table.cells[:, position]))
            for position, (name, kind) in enumerate(self.kinds_.items())
            if kind in NUMERIC and table.names
        }
        return {name: rows for name, rows in words.items() if len(rows)}

    def unlike(self, pieces: Iterable[Any]) -> list[str]:
        """Describes the columns of a table, given in pieces, that are unlike those learned."""
        return self._unlike(self._read_known(self._own_columns(X)) for X in pieces)

    def _unlike(self, tables: Iterable[Any]) -> list[str]:
        profiles: Profiles | None = self._likelihood.profiles
        return profiles.unlike(tables, self.kinds_, self._notations) if profiles else []

    @property
    def giveaways_(self) -> list[str]:
        """The columns that alone tell the class of nearly every row that was learned."""
        features, profiles = self._features(self._fitted()), self._likelihood.profiles
        return [features[position] for position in profiles.giveaways] if profiles else []

    def erase_identifiers(self) -> Self:
        """Erases the cells of the identifier columns, if the model keeps any."""
        return self

    @property
    def kinds_(self) -> dict[str, str]:
        """Each column's kind. "identifier", "empty" and "ignore" are left out of the model."""
        return dict(zip(self._features(self._fitted()), self._likelihood.kinds, strict=True))
