"""A table whose columns are of different kinds."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import gammaln, xlogy

from bayesift.errors import InputError
from bayesift.naive_bayes import cells, inputs
from bayesift.naive_bayes.base import NOT_NEGATIVE, Likelihood, NaiveBayes
from bayesift.naive_bayes.categorical import Dice
from bayesift.naive_bayes.categories import Categories
from bayesift.naive_bayes.columns import KINDS, Cells, Column, Columns
from bayesift.naive_bayes.explanation import Terms
from bayesift.naive_bayes.gaussian import Bells
from bayesift.naive_bayes.kinds import choose
from bayesift.naive_bayes.learned import Learned
from bayesift.naive_bayes.moments import Moments, ratio
from bayesift.naive_bayes.rows import (
    ONES,
    Array,
    Dense,
    Labels,
    Matrix,
    Names,
    Rows,
    refuse_infinity,
)
from bayesift.naive_bayes.words import Bag

# Not 007, nor so many digits that a double would lose some: those are codes.
_NUMBER = re.compile(r"[-+]?(?!0\d|\d{16})(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.ASCII)
_WORDS = dict.fromkeys(["", "?", "-", "--", "na", "n/a", "#n/a", "nan", "null", "\\n"], math.nan)
_WORDS |= {"true": 1.0, "false": 0.0}


def interpret(text: str) -> float | str:
    """Finds the numbers and the gaps among strings, and makes one category of Red and red."""
    text = text.strip()
    if len(text) > 40:
        return text
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    if _NUMBER.fullmatch(text):
        return float(text)
    folded = text.lower()
    if len(text) == 2 and folded[0] == folded[1] and text.isalpha():
        return text  # AA, Aa and aa differ, as genotypes and credit ratings
    return _WORDS.get(folded, folded)


class Counts:
    """A negative binomial for each class: Poisson's law, widened as far as the data is."""

    def __init__(self, moments: Moments, alpha: float) -> None:
        mean, variance = (table[:, 0] for table in moments.by_class())
        count = moments.count[:, 0]
        self._mean = mean + (moments.pooled()[0] - mean) * ratio(alpha, count + alpha)
        self._mean = np.maximum(self._mean, 0)
        excess = np.maximum(variance - mean, 0)
        self._shape = np.clip(np.where(excess > 0, ratio(self._mean**2, excess), np.inf), 1e-6, 1e5)

    def score(self, rows: Rows, names: Names) -> Array:
        # Counts repeat, and gammaln is slow.
        distinct, slots = np.unique(rows.values[:, 0], return_inverse=True)
        known = distinct[:, None] >= 0
        x, mean, shape = np.where(known, distinct[:, None], 0), self._mean, self._shape
        ways = gammaln(x + shape) - gammaln(shape) - gammaln(x + 1)
        log_mass = ways - shape * np.log1p(mean / shape) + xlogy(x, mean / (mean + shape))
        return np.where(known, log_mass, 0).take(slots, axis=0)


class Product:
    """The columns' likelihoods multiplied. `parts` lacks the columns that are left out."""

    def __init__(self, kinds: list[str], parts: dict[int, Likelihood], n_classes: int) -> None:
        self.kinds, self._parts, self._n_classes = kinds, parts, n_classes

    def _columns(self, rows: Rows) -> Iterator[tuple[int, Likelihood, Dense]]:
        for position, values in enumerate(rows.each_column()):
            if self.kinds[position] in ("number", "count"):
                refuse_infinity(values)
                values = np.where(cells.is_name(values), np.nan, values)
            if part := self._parts.get(position):
                yield position, part, Dense(values[:, None])

    def score(self, rows: Rows, names: Names) -> Array:
        sums = np.zeros((len(rows), self._n_classes))
        for _, part, column in self._columns(rows):
            sums += part.score(column, names)
        return sums

    def each_rows_terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        """A text has a term for each token. Any other cell is one term: its column's score."""
        texts, positions, scores = [], [], [np.empty((len(rows), 0, self._n_classes))]
        for position, part, column in self._columns(rows):
            if isinstance(part, Bag):
                texts.append((position, part))
            else:
                positions.append(position)
                scores.append(part.score(column, names)[:, None])
        for row, table in zip(rows.each_row(), np.hstack(scores), strict=True):
            used = np.flatnonzero(table.any(axis=1))  # a cell that is left out scores 0
            tables = [table[used]]
            described = [
                (features[j], cells.spell(row[j], names)) for j in map(positions.__getitem__, used)
            ]
            for j, bag in texts:
                words = bag.terms(row[j : j + 1], names, features[j : j + 1])
                tables.append(words.log_likelihoods)
                described += map(words.describe, range(len(tables[-1])))
            yield Terms(np.concatenate(tables), described.__getitem__)


class MixedNB(NaiveBayes[Columns]):
    """Naive Bayes for a table, with a model to suit each column. `kinds_` shows the choices.

    `kinds` overrides them, by column name or position, with "number", "count", "flag",
    "category", "text", "identifier" or "ignore". `var_smoothing` is a share of each column's
    own variance.

    >>> rows = [[1.5, "red", True], [1.7, "red", True], [8.1, "blue", False], [7.9, "tan", False]]
    >>> MixedNB().fit(rows, ["a", "a", "b", "b"]).kinds_
    {'x0': 'number', 'x1': 'category', 'x2': 'flag'}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "kinds": [Mapping, None],
        "alpha": [NOT_NEGATIVE],
        "var_smoothing": [NOT_NEGATIVE],
    }
    _tally_type = Columns

    def __init__(
        self,
        *,
        kinds: Mapping[str | int, str] | None = None,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        self.kinds = kinds
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.loss = loss

    def _read(self, X: Any) -> Matrix:
        plain = None if cells.is_frame(X) else inputs.as_numeric(X)
        if plain is None or _may_lose_digits(plain):
            matrix = cells.read_cells(X, interpret)
            matrix.categorical = cells.categorical_columns(X)
            return matrix
        return inputs.without_repeats(Matrix(plain))

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> Columns:
        features = features or self._unnamed(matrix.cells.shape[1])
        asked = ["category" if j in matrix.categorical else None for j in range(len(features))]
        for key, kind in (self.kinds or {}).items():
            if kind not in KINDS:
                raise InputError(f"{kind!r} is not a kind of column; use {', '.join(KINDS)}")
            if key not in features and key not in range(len(features)):
                raise InputError(f"kinds names the column {key!r}, which X does not have")
            asked[features.index(key) if isinstance(key, str) else key] = kind
        columns = zip(matrix.each_column(), asked, strict=True)
        return Columns([Column.of(Cells(x, matrix.names, labels), kind) for x, kind in columns])

    def _estimate(self, learned: Learned[Columns]) -> Product:
        columns = learned.tally.columns
        names = learned.feature_names or self._unnamed(len(columns))
        kinds = [choose(column, name) for column, name in zip(columns, names, strict=True)]
        parts = {}
        for position, (column, kind) in enumerate(zip(columns, kinds, strict=True)):
            if kind == "count" and column.traits().negatives:
                raise InputError(f"{names[position]} has negative values, so it is not a count")
            if part := self._part(column, kind):
                parts[position] = part
        return Product(kinds, parts, len(learned.classes))

    def _part(self, column: Column, kind: str) -> Likelihood | None:
        if kind == "number":
            moments = column.moments()
            (mean, variance), overall = moments.by_class(), moments.pooled()[1]
            # A class seen at one value only is not thereby sure to have no other.
            doubt = ratio(self.alpha * overall, moments.count + self.alpha)
            variance = np.where(variance > 1e-24 * overall, variance, doubt)
            return Bells(mean, variance + max(self.var_smoothing, 1e-32) * overall, overall > 0)
        if kind == "count":
            return Counts(column.moments(), self.alpha)
        if kind == "text":
            return Bag(column.words(), self.alpha)
        if kind in ("flag", "category") and isinstance(column.content, Categories):
            return Dice(column.content, self.alpha, np.zeros(1, np.int64), np.zeros(1, np.int64))
        return None

    def _terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        return self._likelihood.each_rows_terms(rows, names, features)  # type: ignore[no-any-return]

    def erase_identifiers(self) -> Self:
        """Erases the cells of the identifier columns, and sets `kinds` to keep them out."""
        learned, kinds = self._fitted(), dict(self.kinds or {})
        columns = list(learned.tally.columns)
        nothing = Cells(
            np.full(1, np.nan), {}, Labels(np.zeros(1, np.int32), ONES, len(learned.classes))
        )
        for position, (name, kind) in enumerate(self.kinds_.items()):
            if kind == "identifier":
                kinds[name], columns[position] = kind, Column.of(nothing, kind)
        self.kinds = kinds or None
        return self._adopt(replace(learned, tally=Columns(columns)))

    @property
    def kinds_(self) -> dict[str, str]:
        """Each column's kind. "identifier", "empty" and "ignore" are left out of the model."""
        names = self._fitted().feature_names or self._unnamed(self.n_features_in_)
        return dict(zip(names, self._likelihood.kinds, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _may_lose_digits(plain: Any) -> bool:
    """As doubles, long identifiers would be rounded."""
    if type(plain) is not np.ndarray or plain.dtype.itemsize < 8:
        return False
    least, most = np.fmin.reduce(plain, axis=None), np.fmax.reduce(plain, axis=None)
    return bool(least <= -cells.EXACT or most >= cells.EXACT)
