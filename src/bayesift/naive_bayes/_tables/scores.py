"""WeightedNB's likelihood: for each column, a table of what each of its cells adds to a class."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesift.naive_bayes._arrays.cells import is_name, spell
from bayesift.naive_bayes._arrays.rows import Array, Dense, Names, Rows, refuse_infinity
from bayesift.naive_bayes._core.likelihood import Likelihood
from bayesift.naive_bayes._tables.kinds import CATEGORICAL, LEFT_OUT, NUMERIC
from bayesift.naive_bayes._tables.notation import Notation
from bayesift.naive_bayes._tables.profiles import Profiles
from bayesift.naive_bayes._tables.reading import KINDS
from bayesift.naive_bayes._tables.synonyms import as_numbers
from bayesift.naive_bayes._tallies.tally import Stored, check_array, check_part, require
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.likelihood import TokenLikelihood, with_words
from bayesift.naive_bayes.explanation import Terms

EMPTY, UNSEEN = -1, -2  # the last two slots of every column


@dataclass(frozen=True)
class Slots(Stored):
    """Sorts a column's cells. `marks` are the edges of its bins, or its categories, in order.

    A text's only slot says that it is there. `unified` tells whether `as_numbers` applies.
    """

    kind: str
    marks: Array
    unified: bool = False

    def __len__(self) -> int:
        return len(self.marks) + (self.kind not in CATEGORICAL) + len((EMPTY, UNSEEN))

    def find(self, values: Array, names: Names) -> Array:
        is_empty = np.isnan(values)
        if self.unified:
            values = as_numbers(values, names)
        slots: Array = self.marks.searchsorted(values)
        if self.kind in NUMERIC:
            refuse_infinity(values)
            is_empty |= is_name(values)
        elif self.kind in CATEGORICAL:
            slots[np.append(self.marks, np.nan)[slots] != values] = len(self) + UNSEEN
        slots[is_empty] = len(self) + EMPTY
        return slots

    def check(self, n_classes: int, n_features: int) -> None:
        require(self.kind in (*NUMERIC, *CATEGORICAL, "text"))
        check_array(self.marks, (len(self.marks),), signed=True)


@dataclass(frozen=True)
class ColumnScores(Stored):
    """`scores` has a row for each slot. `weight` is already in it, and in `tokens`."""

    position: int
    weight: float
    slots: Slots
    scores: Array
    tokens: TokenTable | None

    def check(self, n_classes: int, n_features: int) -> None:
        require(type(self.position) is int and 0 <= self.position < n_features)
        require(type(self.weight) is float)
        check_part(self.slots, Slots, n_classes)
        check_array(self.scores, (len(self.slots), n_classes), signed=True)
        if self.tokens is not None:
            check_part(self.tokens, TokenTable, n_classes)


@dataclass(frozen=True)
class TableScores(Stored):
    """`bias` is added to the log prior. `columns` lacks those that are left out."""

    kinds: list[str]
    notations: list[Notation]
    columns: list[ColumnScores]
    bias: Array
    profiles: Profiles | None = None  # files before format 3 have none

    def check(self, n_classes: int, n_features: int) -> None:
        require(len(self.kinds) == len(self.notations) == n_features)
        require(all(kind in (*KINDS, *LEFT_OUT) for kind in self.kinds))
        check_array(self.bias, (n_classes,), signed=True)
        if self.profiles is not None:
            check_part(self.profiles, Profiles, n_classes, n_features)
        for notation in self.notations:
            check_part(notation, Notation, n_classes)
        for column in self.columns:
            check_part(column, ColumnScores, n_classes, n_features)


def damping(starts: Array) -> Array:
    """A text's words say much the same, so its score grows as the root of their number."""
    return 1 / np.sqrt(np.maximum(np.diff(starts), 1))


class _DampedTokens(TokenLikelihood):
    def _score(self, slots: Array, starts: Array) -> Array:
        return self.sums(slots, starts, self._table.values) * damping(starts)[:, None]

    def _score_tokens(self, slots: Array) -> Array:
        return super()._score_tokens(slots) * damping(np.array([0, len(slots)]))


class WeightedLikelihood(Likelihood):
    def __init__(self, table: TableScores) -> None:
        self.kinds, self._n_classes = table.kinds, len(table.bias)
        self.profiles = table.profiles
        self._columns = [column for column in table.columns if column.weight]
        self._texts = {
            column.position: _DampedTokens(column.tokens)
            for column in self._columns
            if column.tokens is not None
        }

    def score(self, rows: Rows, names: Names) -> Array:
        sums = np.zeros((len(rows), self._n_classes))
        by_column = np.ascontiguousarray(rows.values.T)
        for column in self._columns:
            values = by_column[column.position]
            sums += column.scores.take(column.slots.find(values, names), axis=0)
        for position, text in self._texts.items():
            sums += text.score(Dense(by_column[position]), names)
        return sums

    def each_rows_terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        """A cell is one term, unless it says nothing. A text also has one for each word."""
        slots = np.empty((len(rows), len(self._columns)), np.intp)
        for at, column in enumerate(self._columns):
            slots[:, at] = column.slots.find(rows.values[:, column.position].copy(), names)
        firsts = np.cumsum([0, *(len(column.scores) for column in self._columns)])[:-1]
        for row, places in zip(rows.values, slots + firsts, strict=True):
            scores = self._all_scores[places]
            used = np.flatnonzero(scores.any(axis=1))
            cells = Terms(scores[used], partial(self._describe, row, used, names, features))
            yield with_words(cells, self._texts, row, names, features)

    @cached_property
    def _all_scores(self) -> Array:
        return np.vstack([np.empty((0, self._n_classes)), *(x.scores for x in self._columns)])

    def _describe(
        self, row: Array, used: Array, names: Names, features: list[str], term: int
    ) -> tuple[str, Any]:
        position = self._columns[used[term]].position
        if np.isnan(row[position]):
            return features[position], None
        is_text = position in self._texts
        return features[position], "(any text)" if is_text else spell(row[position], names)
