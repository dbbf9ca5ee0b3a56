"""What MixedNB keeps of a table: enough for any kind of model that a column may turn out to need.

The kind is chosen only when estimating, so it does not depend on how the rows were split.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes.categories import Categories
from bayesift.naive_bayes.cells import is_name
from bayesift.naive_bayes.moments import Moments
from bayesift.naive_bayes.rows import ONES, Array, Labels, Matrix, Names
from bayesift.naive_bayes.tallies import Tally, check_array, plus, require
from bayesift.naive_bayes.words import Words, texts_of

UNUSED = ("identifier", "ignore")
KINDS = ("number", "count", "flag", "category", "text", *UNUSED)
MAX_VALUES = 10_000  # distinct ones, past which a column is kept as a summary

_CODE = re.compile(r"\A(?=[!-~]*[\d@])[!-~]+\Z", re.ASCII)  # as A-1023, a hash or an address
_WORDY = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff].{5}")


class Traits(NamedTuple):
    """The weight of a column's cells of each sort."""

    numbers: float
    fractions: float
    negatives: float
    strings: float
    codes: float
    wordy: float


class Cells(NamedTuple):
    """Some cells of one column, none of them missing."""

    values: Array
    names: Names
    labels: Labels

    @classmethod
    def counted_in(cls, tally: Categories) -> "Cells":
        classes, slots = np.nonzero(tally.counts)
        labels = Labels(classes.astype(np.int32), tally.counts[classes, slots], len(tally.counts))
        return cls(tally.values[slots], tally.spellings(), labels)

    def only(self, chosen: Array) -> "Cells":
        codes, weights, n_classes = self.labels
        labels = Labels(codes[chosen], weights[chosen] if len(weights) else ONES, n_classes)
        return Cells(self.values[chosen], self.names, labels)

    def _matching(self, pattern: re.Pattern[str]) -> Array:
        test = pattern.search
        matches = is_name(self.values)
        matches[matches] = [bool(test(self.names[x])) for x in self.values[matches].tolist()]
        return matches

    def traits(self) -> Array:
        strings = is_name(self.values)
        numbers = np.where(strings, 0, self.values)
        sorts = [~strings, numbers != np.rint(numbers), numbers < 0, strings]
        sorts += [self._matching(_CODE), self._matching(_WORDY)]
        weights = self.labels.weights
        return np.array(
            [weights[sort].sum() if len(weights) else sort.sum() * 1.0 for sort in sorts]
        )

    def moments(self) -> Moments:
        numbers = np.where(is_name(self.values), np.nan, self.values)
        return Moments.of(Matrix(numbers[:, None]), self.labels)

    def words(self) -> Words:
        """Leaves out numbers and codes, lest every such column fill a vocabulary."""
        prose = self.only(is_name(self.values) & ~self._matching(_CODE))
        return prose.all_words()

    def all_words(self) -> Words:
        return Words.of(texts_of(self.values, self.names), self.labels).bounded()


@dataclass(frozen=True)
class Summary(Tally):
    """A column with too many values to keep each."""

    traits: Array
    moments: Moments
    words: Words

    @classmethod
    def of(cls, cells: Cells, is_text: bool = False) -> "Summary":
        return cls(cells.traits(), cells.moments(), cells.all_words() if is_text else cells.words())

    def select(self, classes: Array) -> "Summary":
        return Summary(self.traits, self.moments.select(classes), self.words.select(classes))

    def plus(self, other: "Summary", sign: int) -> "Summary":
        return Summary(
            plus(self.traits, other.traits, sign),
            self.moments.plus(other.moments, sign),
            self.words.plus(other.words, sign).bounded(),
        )

    def check(self, n_classes: int, n_features: int) -> None:
        require(type(self.moments) is Moments and type(self.words) is Words)
        check_array(self.traits, (len(Traits._fields),))
        self.moments.check(n_classes, 1)
        self.words.check(n_classes, 1)


@dataclass(frozen=True)
class Column(Tally):
    """`filled` counts the cells that are not missing. `kind` is the one asked for, if any."""

    filled: int
    kind: str | None
    content: Categories | Summary

    @classmethod
    def of(cls, cells: Cells, kind: str | None) -> "Column":
        weights = cells.labels.weights
        used = ~np.isnan(cells.values) & (weights > 0 if len(weights) else True)
        cells = cells.only(used & (kind not in UNUSED))
        if not len(cells.values):
            counts = np.empty((cells.labels.n_classes, 0))
            return cls(0, kind, Categories(np.empty(0, np.int64), np.empty(0), counts, []))
        # A look at the first cells spares counting the values of what is plainly a measurement.
        head = cells.values[: 2 * MAX_VALUES]
        if len(head) > MAX_VALUES and _too_many(len(np.unique(head)), kind):
            return cls(len(cells.values), kind, Summary.of(cells, kind == "text"))
        values = Categories.of(Matrix(cells.values[:, None], cells.names), cells.labels)
        return cls(len(cells.values), kind, values)._bounded()

    def _bounded(self) -> "Column":
        if isinstance(self.content, Categories) and _too_many(len(self.content.values), self.kind):
            return Column(self.filled, self.kind, self._summary())
        return self

    def _summary(self) -> Summary:
        if isinstance(self.content, Summary):
            return self.content
        return Summary.of(Cells.counted_in(self.content), self.kind == "text")

    def traits(self) -> Traits:
        if isinstance(self.content, Summary):
            return Traits(*self.content.traits.tolist())
        return Traits(*Cells.counted_in(self.content).traits().tolist())

    def moments(self) -> Moments:
        if isinstance(self.content, Summary):
            return self.content.moments
        return Cells.counted_in(self.content).moments()

    def words(self) -> Words:
        return self._summary().words

    def select(self, classes: Array) -> "Column":
        return Column(self.filled, self.kind, self.content.select(classes))

    def plus(self, other: "Column", sign: int) -> "Column":
        if self.kind != other.kind:
            raise InputError("kinds has changed since the model was fitted; fit it anew")
        ours, theirs = self.content, other.content
        filled = max(0, self.filled + sign * other.filled)
        if isinstance(ours, Categories) and isinstance(theirs, Categories):
            return Column(filled, self.kind, ours.plus(theirs, sign))._bounded()
        return Column(filled, self.kind, self._summary().plus(other._summary(), sign))

    def check(self, n_classes: int, n_features: int) -> None:
        require(type(self.filled) is int and self.filled >= 0 and self.kind in (None, *KINDS))
        require(type(self.content) in (Categories, Summary))
        self.content.check(n_classes, 1)


def _too_many(n_values: int, kind: str | None) -> bool:
    return n_values > MAX_VALUES and kind not in ("category", "flag")


@dataclass(frozen=True)
class Columns(Tally):
    columns: list[Column]

    def select(self, classes: Array) -> "Columns":
        return Columns([column.select(classes) for column in self.columns])

    def plus(self, other: "Columns", sign: int) -> "Columns":
        pairs = zip(self.columns, other.columns, strict=True)
        return Columns([ours.plus(theirs, sign) for ours, theirs in pairs])

    def check(self, n_classes: int, n_features: int) -> None:
        require(type(self.columns) is list and len(self.columns) == n_features)
        for column in self.columns:
            require(type(column) is Column)
            column.check(n_classes, 1)
