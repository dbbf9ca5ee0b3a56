"""What each column held when it was learned, by which new cells are seen to be unlike it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Names
from bayesift.naive_bayes._tables.columns import Listing
from bayesift.naive_bayes._tables.kinds import CATEGORICAL, LEFT_OUT, NUMERIC
from bayesift.naive_bayes._tables.notation import DATES, Notation
from bayesift.naive_bayes._tables.reading import TableMatrix
from bayesift.naive_bayes._tables.synonyms import as_numbers
from bayesift.naive_bayes._tallies.categories import keys_of, salt
from bayesift.naive_bayes._tallies.tally import Stored, check_array, require

_N_EXAMPLES = 4
_ROWS_CHECKED = 1000  # of each piece, as more would tell the shares little better
_CELLS_CHECKED = 1 << 18
_LEAST_RISE = 0.05  # in the share of odd or of empty cells
_CHANCE = 1e-3  # a rise that chance makes more often than this is passed over
_MOST_BINS = 100
_ROWS_A_BIN = 5
_GIVEN_AWAY = 0.1  # of the errors that always guessing the commonest class makes
_FEWEST_ERRORS = 20  # of that guess
_LAST_DAY = 2_958_465  # 9999-12-31


@dataclass(frozen=True)
class Profiles(Stored):
    """A cell is odd if it is a category that is not `known`, a word among numbers, or a number
    beyond its column's `bounds`: the least, the greatest, and the nearest to 0.

    `shares` are those of odd cells and of empty ones that new rows are expected to have.
    """

    known: Array
    bounds: Array
    shares: Array
    examples: list[str]
    giveaways: list[int]  # the columns that alone tell the class of nearly every row

    @classmethod
    def of(
        cls, kinds: list[str], notations: list[Notation], listing: Callable[[int], Listing]
    ) -> "Profiles":
        width = len(kinds)
        bounds, shares, examples = np.zeros((3, width)), np.ones((2, width)), [""] * width
        known, giveaways, salts = [np.empty(0, np.uint64)], [], salt(np.arange(width))
        for j in (j for j, kind in enumerate(kinds) if kind not in LEFT_OUT):
            column = listing(j)
            values, slots = np.unique(column.values, return_inverse=True)
            sizes = np.bincount(slots, column.labels.weights)
            n_odd, is_number = 0.0, ~is_name(values)
            if kinds[j] in CATEGORICAL:
                known.append(keys_of(as_numbers(values, column.names), salts[j]))
                n_odd = sizes[sizes <= 1].sum()  # each of these was new when it came
                shown = values[np.argsort(-sizes, kind="stable")[:_N_EXAMPLES]]
            elif kinds[j] in NUMERIC and is_number.any():
                bounds[:, j] = _bounds(values[is_number], sizes[is_number])
                n_odd = sizes[_is_beyond(values, bounds[:, j])].sum()
                shown = np.unique(_quantiles(values[is_number], sizes[is_number], [0.1, 0.5, 0.9]))
                if len(values) > (n_bins := min(_MOST_BINS, sizes.sum() // _ROWS_A_BIN)):
                    slots = ((sizes.cumsum() - sizes) * n_bins // sizes.sum()).astype(int)[slots]
            else:
                shown, slots = values[:0], np.zeros_like(slots)
            n_rows = column.totals.sum()
            shares[:, j] = (np.array([n_odd, max(0, n_rows - sizes.sum())]) + 1) / (n_rows + 2)
            examples[j] = _listed(shown, column.names, notations[j])
            if _gives_away(slots, column):
                giveaways.append(j)
        return cls(np.unique(np.concatenate(known)), bounds, shares, examples, giveaways)

    @cached_property
    def _index(self) -> Index:
        return Index(self.known)

    def unlike(
        self, pieces: Iterable[TableMatrix], kinds: dict[str, str], notations: list[Notation]
    ) -> list[str]:
        """Describes each column that has far more odd or empty cells than were learned."""
        features, salts = list(kinds), salt(np.arange(len(kinds)))
        is_category, is_numeric = (
            np.array([kind in sort for kind in kinds.values()]) for sort in (CATEGORICAL, NUMERIC)
        )
        counts, n_rows, n_checked = np.zeros(self.shares.shape), 0, 0
        most, found = np.zeros(len(kinds)), {}
        for piece in pieces:
            height = piece.cells.shape[0]
            values = piece.rows(_spread(height, len(kinds))).values
            keys = keys_of(as_numbers(values, piece.names), salts).ravel()
            is_new = (self._index.find(keys) == self._index.size).reshape(values.shape)
            is_empty = np.isnan(values)
            is_odd = is_category & is_new & ~is_empty | is_numeric & _is_beyond(values, self.bounds)
            counts += np.array([is_odd.mean(axis=0), is_empty.mean(axis=0)]) * height
            n_rows, n_checked = n_rows + height, n_checked + len(values)
            for j in np.flatnonzero(is_odd.sum(axis=0) > most).tolist():
                most[j], found[j] = is_odd[:, j].sum(), (values[is_odd[:, j], j], piece.names)
        shares, usual = np.minimum(counts / max(n_rows, 1), 1), self.shares
        has_risen = shares > usual + np.maximum(_LEAST_RISE, np.minimum(usual, (1 - usual) / 2))
        # By Chernoff's bound, chance makes such a rise at most exp(-surprise) of the time.
        surprise = n_checked * (rel_entr(shares, usual) + rel_entr(1 - shares, 1 - usual))
        remarks = []
        for j, of_empty in np.argwhere((has_risen & (surprise > -np.log(_CHANCE))).T).tolist():
            start = f"{features[j]!r} is unlike what was learned: {shares[of_empty, j]:.0%} of its"
            if of_empty:
                remarks.append(f"{start} cells are empty, where {usual[1, j]:.0%} were")
            else:
                odd = np.array(
                    [x for x, _ in Counter(found[j][0].tolist()).most_common(_N_EXAMPLES)]
                )
                remarks.append(
                    f"{start} cells are such as {_listed(odd, found[j][1], notations[j])}, "
                    f"and those learned were such as {self.examples[j]}"
                )
        return remarks

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.known, (len(self.known),), "u")
        check_array(self.bounds, (3, n_features), signed=True)
        check_array(self.shares, (2, n_features))
        require(len(self.examples) == n_features and self.shares.max() <= 1)
        require(all(type(j) is int and 0 <= j < n_features for j in self.giveaways))


def _spread(height: int, width: int) -> Array:
    """Picks rows from all over a piece. Steps of the golden ratio keep time with no pattern."""
    size = max(1, min(_ROWS_CHECKED, _CELLS_CHECKED // width))
    if height <= size:
        return np.arange(height)
    return np.array(np.arange(size) * (5**0.5 - 1) / 2 % 1 * height, int)


def _quantiles(ordered: Array, sizes: Array, shares: list[float]) -> Array:
    places: Array = sizes.cumsum().searchsorted(sizes.sum() * np.array(shares))
    return ordered[places]


def _bounds(ordered: Array, sizes: Array) -> list[float]:
    """They are wide, so that another unit lies beyond them, but another month's rows do not."""
    low, high = _quantiles(ordered, sizes, [0.01, 0.99])
    reach = (high - low) or (ordered[-1] - ordered[0])
    order = np.abs(ordered).argsort()[int(0 in ordered) :]
    (small,) = _quantiles(np.abs(ordered[order]), sizes[order], [0.01]) if len(order) else [0]
    return [low - reach, high + reach, small / 3]


def _is_beyond(values: Array, bounds: Array) -> Array:
    is_tiny = (np.abs(values) < bounds[2]) & (values != 0)
    beyond: Array = (values < bounds[0]) | (values > bounds[1]) | is_tiny | is_name(values)
    return beyond


def _gives_away(slots: Array, column: Listing) -> bool:
    """Guesses each row's class from the other rows in its slot. Empty cells are a slot too."""
    codes, weights, n_classes = column.labels
    size = (slots.max(initial=0) + 1) * n_classes
    counts = np.bincount(slots * n_classes + codes, weights, size).reshape(-1, n_classes)
    best = np.vstack([counts, column.totals - counts.sum(axis=0)]).max(axis=1)
    n_rows = column.totals.sum()
    errors, without_column = n_rows - best[best > 1].sum(), n_rows - column.totals.max()
    return bool(without_column >= _FEWEST_ERRORS and errors <= _GIVEN_AWAY * without_column)


def _listed(values: Array, names: Names, notation: Notation) -> str:
    def shown(value: float) -> str:
        if value in names:
            return repr(names[value][:40])
        if notation.holds in DATES and 1 < value < _LAST_DAY:
            return str(date(1899, 12, 30) + timedelta(value))
        number = np.format_float_positional(value * 100 if notation.percent else value, 6, trim="-")
        return number + "%" * notation.percent

    return ", ".join(map(shown, values.tolist()))
