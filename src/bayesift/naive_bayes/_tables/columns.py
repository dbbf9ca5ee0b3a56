"""What is kept of a table: enough for any kind of model that a column may turn out to need.

The kind is chosen only when estimating, so it does not depend on how the rows were split.
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix, Names, refuse_infinity
from bayesift.naive_bayes._tables import loops
from bayesift.naive_bayes._tables.notation import Notation
from bayesift.naive_bayes._tables.reading import KINDS, UNUSED, TableMatrix
from bayesift.naive_bayes._tallies.categories import Categories
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._tallies.tally import Tally, check_array, check_part, plus, require
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.items import items_of

MAX_VALUES = 10_000  # distinct ones, past which only a column's moments and tokens are kept

_ALWAYS_LISTED = ("category", "flag")
_CODE = re.compile(r"\A(?=[!-~]*[\d@])[!-~]+\Z", re.ASCII)  # as A-1023, a hash or an address
_WORDY = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff].{5}")


class Traits(NamedTuple):
    """The weight of each column's cells of each sort."""

    numbers: Array
    fractions: Array
    negatives: Array
    strings: Array
    codes: Array
    wordy: Array


class Listing(NamedTuple):
    """A column's cells that are not empty, their labels, and the classes' totals over all rows."""

    values: Array
    labels: Labels
    names: Names
    totals: Array


class Sorter:
    """Tells the sorts of cells whose strings are among `names`."""

    def __init__(self, names: Names) -> None:
        self._index = Index(np.array(list(names), np.float64).view(np.uint64))
        self._matches = [
            np.array([*(bool(pattern.search(text)) for text in names.values()), False])
            for pattern in (_CODE, _WORDY)
        ]

    def traits(self, columns: Array, weights: Array) -> Array:
        """Gives `Traits` as an array. `columns` has a row for each."""
        strings, is_number = is_name(columns), columns == columns
        is_number &= ~strings
        sorts = [is_number, is_number & (columns != np.rint(columns)), is_number & (columns < 0)]
        if strings.any():
            slots = self._index.find(columns.ravel().view(np.uint64)).reshape(columns.shape)
            sorts += [strings, *(matches[slots] for matches in self._matches)]
        traits = np.zeros((len(Traits._fields), len(columns)))
        traits[: len(sorts)] = [sort.dot(weights) for sort in sorts]
        return traits


def moments_of(columns: Array, labels: Labels) -> Moments:
    if (strings := is_name(columns)).any():
        columns = np.where(strings, np.nan, columns)
    return Moments.of(Matrix(columns.T), labels)


def texts_in(values: Array, names: Names, asked: str | None) -> list[str]:
    """Gives a column's cells as texts. Unless it was asked to be text, numbers and codes are
    blank, lest every such column fill a vocabulary.
    """
    if asked == "text":
        return items_of(values, names)
    texts = (names.get(value, "") for value in values.tolist())
    return ["" if _CODE.search(text) else text for text in texts]


def _tokens(values: Array, names: Names, labels: Labels, asked: str | None) -> TokenTable:
    rows = np.flatnonzero(values == values if asked == "text" else is_name(values))
    return TokenTable.count(texts_in(values[rows], names, asked), labels.part(rows)).bounded()


def _listed(columns: Array, room: Array, labels: Labels) -> tuple[Array, Array]:
    """Gives the columns' distinct values and their counts. `room` becomes how many each has."""
    buckets = np.full(4 << int(room.max()).bit_length(), -1, np.int32)
    found, slots = np.empty(room.sum() + 1), np.full(columns.shape, -1, np.int32)
    size = loops.number_values(columns, columns.view(np.uint64), room, buckets, found, slots)
    counts = np.zeros((labels.n_classes, size))
    loops.count_slots(slots, labels.codes, labels.each_weight(), counts)
    return found[:size], counts


@dataclass(frozen=True)
class TableSums(Tally):
    """`filled` counts the cells that are not missing. `values` lists those of most columns; the
    columns at the positions `unlisted` have too many, and have `tokens` instead.
    """

    asked: list[str | None]
    notations: list[Notation]
    filled: Array
    traits: Array
    moments: Moments
    values: Categories
    unlisted: list[int]
    tokens: list[TokenTable]

    @classmethod
    def of(cls, table: TableMatrix, labels: Labels) -> "TableSums":
        asked, names = table.asked, table.names
        counted = np.flatnonzero(labels.each_weight())
        is_whole, labels = len(counted) == len(labels.codes), labels.part(counted)
        unused = np.array([kind in UNUSED for kind in asked])
        most = min(len(counted), MAX_VALUES)
        sizes = np.array([len(counted) if kind in _ALWAYS_LISTED else most for kind in asked], "i4")
        sorter, parts, tokens = Sorter(names), [], []
        for span, columns in table.column_blocks():
            if unused[span].any() or not is_whole:
                columns = np.where(unused[span, None], np.nan, columns).take(counted, axis=1)
            refuse_infinity(columns)
            filled = (columns == columns).sum(axis=1) * 1.0
            traits = sorter.traits(columns, labels.each_weight())
            moments = moments_of(columns, labels)
            parts.append((filled, traits, *moments.tables, *_listed(columns, sizes[span], labels)))
            for j in np.flatnonzero(sizes[span] < 0):
                tokens.append(_tokens(columns[j], names, labels, asked[span.start + j]))
        whole = parts[0] if len(parts) == 1 else map(np.hstack, zip(*parts, strict=True))
        filled, traits, count, mean, squares, values, counts = whole
        owners = np.arange(len(asked)).repeat(np.maximum(sizes, 0))
        return cls(
            asked,
            [
                each if n else Notation()
                for each, n in zip(table.notations, filled.tolist(), strict=True)
            ],
            filled,
            traits,
            Moments(count, mean, squares),
            Categories.spelled(owners, values, counts, names),
            np.flatnonzero(sizes < 0).tolist(),
            tokens,
        )

    def n_values(self) -> Array:
        """Counts each column's distinct values. Too many to list is infinity."""
        counts = np.bincount(self.values.columns, minlength=len(self.asked)).astype(np.float64)
        counts[self.unlisted] = np.inf
        return counts

    def listing(self, position: int, totals: Array) -> Listing:
        column = self.values.column(position)
        return Listing(*column.entries(), column.spellings, totals)

    def tokens_of(self, position: int) -> TokenTable:
        if position in self.unlisted:
            return self.tokens[self.unlisted.index(position)]
        column = self.values.column(position)
        values, labels = column.entries()
        return _tokens(values, column.spellings, labels, self.asked[position])

    def erasing(self, positions: list[int], kind: str) -> "TableSums":
        """Gives the sums that asking `kind`, one that is not used, of these columns would have."""
        kept = ~np.isin(np.arange(len(self.asked)), positions)
        tokens = {j: each for j, each in zip(self.unlisted, self.tokens, strict=True) if kept[j]}
        return TableSums(
            [asked if keep else kind for asked, keep in zip(self.asked, kept, strict=True)],
            self.notations,
            self.filled * kept,
            self.traits * kept,
            Moments(*(table * kept for table in self.moments.tables)),
            self.values.only(kept[self.values.columns]),
            list(tokens),
            list(tokens.values()),
        )

    def select(self, classes: Array) -> "TableSums":
        return replace(
            self,
            moments=self.moments.select(classes),
            values=self.values.select(classes),
            tokens=[each.select(classes) for each in self.tokens],
        )

    def plus(self, other: "TableSums", sign: int) -> "TableSums":
        if self.asked != other.asked:
            raise InputError("kinds has changed since the model was fitted; fit it anew")
        unlisted = sorted({*self.unlisted, *other.unlisted})
        ours, theirs = self._unlisting(unlisted), other._unlisting(unlisted)
        total = TableSums(
            self.asked,
            list(map(Notation.joined, self.notations, other.notations)),
            np.maximum(self.filled + sign * other.filled, 0),
            plus(self.traits, other.traits, sign),
            self.moments.plus(other.moments, sign),
            ours.values.plus(theirs.values, sign),
            unlisted,
            [a.plus(b, sign).bounded() for a, b in zip(ours.tokens, theirs.tokens, strict=True)],
        )
        crowded = np.flatnonzero(total.n_values() > MAX_VALUES).tolist()
        return total._unlisting([j for j in crowded if self.asked[j] not in _ALWAYS_LISTED])

    def _unlisting(self, positions: list[int]) -> "TableSums":
        if positions == self.unlisted:
            return self
        values = self.values.only(~np.isin(self.values.columns, positions))
        tokens = list(map(self.tokens_of, positions))
        return replace(self, values=values, unlisted=positions, tokens=tokens)

    def check(self, n_classes: int, n_features: int) -> None:
        require(all(type(each) is list for each in (self.asked, self.unlisted, self.tokens)))
        require(len(self.asked) == len(self.notations) == n_features)
        require(all(kind in (None, *KINDS) for kind in self.asked))
        require(all(type(j) is int and 0 <= j < n_features for j in self.unlisted))
        require(
            self.unlisted == sorted(set(self.unlisted)) and len(self.tokens) == len(self.unlisted)
        )
        check_array(self.filled, (n_features,))
        check_array(self.traits, (len(Traits._fields), n_features))
        check_part(self.moments, Moments, n_classes, n_features)
        check_part(self.values, Categories, n_classes, n_features)
        for notation in self.notations:
            check_part(notation, Notation, n_classes)
        for tokens in self.tokens:
            check_part(tokens, TokenTable, n_classes)
