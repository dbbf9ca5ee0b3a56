"""Each feature takes one of a set of values."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import inputs, logarithms
from bayesift.naive_bayes._arrays.cells import EXACT, spell
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import ONES, Array, Labels, Matrix, Names, Rows, Sparse
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.classifier import NOT_NEGATIVE
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.smoothed import SmoothedNB
from bayesift.naive_bayes._tallies.categories import Categories, keys_of, row_keys, salt
from bayesift.naive_bayes.explanation import Terms, cell_terms

MAX_CODE = 1 << 20  # a larger whole number is a name, not a position in a list
MAX_CELLS = 1 << 24  # of classes times categories that are declared, not seen


class CategoryLikelihood:
    """A table of log P(category | class). Its last row, of zeros, is for unknown values.

    `n_codes` is for each column the length of its list 0, 1, 2..., or 0 if it has none.
    """

    def __init__(self, tally: Categories, alpha: float, n_codes: Array, least: Array) -> None:
        width, self._n_classes = len(n_codes), len(tally.counts)
        self._salts = salt(np.arange(width))
        coded = np.repeat(np.arange(width), n_codes)
        codes = np.arange(len(coded)) - (n_codes.cumsum() - n_codes)[coded]
        self._index = Index(keys_of(codes, self._salts[coded]))
        slots = self._index.add(keys_of(tally.values, self._salts[tally.columns]))
        self.columns = np.append(coded, np.empty(self._index.size - len(coded), np.int64))
        self.columns[slots] = tally.columns
        self.counts = np.zeros((self._n_classes, self._index.size))
        self.counts[:, slots] = tally.counts
        self.sizes = np.maximum(np.bincount(self.columns, minlength=width), least)
        totals = np.array([np.bincount(tally.columns, row, width) for row in tally.counts]).T
        totals = totals + alpha * self.sizes[:, None]
        self.log_prob = logarithms.log_shares(
            self.counts, alpha, totals[self.columns], self.sizes[self.columns, None]
        )
        (table,) = logarithms.finite(np.vstack([self.log_prob, np.zeros(self._n_classes)]))
        self._table = np.ascontiguousarray(table)
        self._at_zero = self._table[self._index.find(self._salts)]
        self._empty = self._at_zero.sum(axis=0)

    @property
    def values(self) -> Array:
        values: Array = (self._index.keys ^ self._salts[self.columns]).view(np.float64)
        return values

    def _categories(self, values: Array, names: Names) -> Array:
        """Gives the category that each value stands for."""
        return values

    def score(self, rows: Rows, names: Names) -> Array:
        keys, starts = row_keys(rows.holding(self._categories(rows.values, names)), self._salts)
        sums = Sparse(ONES, self._index.find(keys), starts, len(self._table)).dot(self._table)
        if type(rows) is Sparse:  # the cells left out are the category 0
            sums += self._empty - rows.holding(ONES).dot(self._at_zero)
        return logarithms.restore(sums, self._n_classes)

    def by_cell(self, values: Array, names: Names) -> Array:
        keys = keys_of(self._categories(values, names), self._salts)
        slots = self._index.find(keys.ravel()).reshape(values.shape)
        scores = self.log_prob.take(slots, axis=0, mode="clip") if self._index.size else 0
        is_unknown = (slots == self._index.size)[..., None]
        return np.where(is_unknown, np.full(self._n_classes, np.nan), scores)

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        return cell_terms(self.by_cell(row, names), row, names, features)


class CategoricalNB(SmoothedNB[Categories]):
    """Naive Bayes for categories: P(value | class) = (count + alpha) / (rows + alpha * values).

    Values are strings or numbers; one not seen in fitting is left out. As in scikit-learn, a
    column of whole numbers from 0 up has every category to its largest, or `min_categories` if
    that is more. With `codes=False` such a column has just the values seen.

    >>> model = CategoricalNB().fit([["rain"], ["rain"], ["sun"]], ["stay", "stay", "go"])
    >>> model.predict([["sun"], ["fog"]]).tolist()
    ['go', 'stay']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SmoothedNB._parameter_constraints,
        "alpha": [NOT_NEGATIVE],
        "min_categories": [Interval(Integral, 1, None, closed="left"), "array-like", None],
        "codes": ["boolean"],
    }
    _tally_type = Categories

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        codes: bool = True,
        prior_alpha: float = 0.0,
        loss: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            force_alpha=force_alpha,
            fit_prior=fit_prior,
            class_prior=class_prior,
            prior_alpha=prior_alpha,
            loss=loss,
        )
        self.min_categories = min_categories
        self.codes = codes

    def _read(self, X: Any) -> Matrix:
        return inputs.without_repeats(inputs.read_categories(X))

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> Categories:
        tally = Categories.of(matrix, labels)
        if np.abs(tally.values).max(initial=0) >= EXACT:
            raise InputError("X holds numbers too long to tell apart; pass them as strings")
        return tally

    def _estimate(self, learned: Learned[Categories]) -> CategoryLikelihood:
        tally, width = learned.tally, learned.n_features
        least = np.asarray(0 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (width,)):
            raise InputError(f"min_categories must be one whole number, or {width} of them")
        too_many = InputError(
            f"classes times unseen categories exceed {MAX_CELLS:,}; if whole numbers in X are "
            "names rather than positions in a list, set codes=False"
        )
        if least.max() > MAX_CELLS:
            raise too_many
        least, n_codes = least.astype(np.int64), np.zeros(width, np.int64)
        if self.codes:
            is_code = (tally.values >= 0) & (tally.values < MAX_CODE) & (tally.values % 1 == 0)
            np.maximum.at(n_codes, tally.columns[is_code], tally.values[is_code].astype(int) + 1)
            n_codes = np.where(n_codes > 0, np.maximum(n_codes, least), 0)
            n_codes[tally.columns[~is_code]] = 0
            if (n_codes.sum() - len(tally.values)) * len(learned.classes) > MAX_CELLS:
                raise too_many
        return CategoryLikelihood(tally, self._alpha(width).item(), n_codes, least)

    def _by_column(self) -> list[tuple[list[Any], Array]]:
        """Gives each column's categories in order, numbers first, and their rows in the tables."""
        names, likelihood = self._fitted().tally.spellings(), self._likelihood
        columns: list[list[tuple[bool, Any, int]]] = [[] for _ in likelihood.sizes]
        for slot, (column, value) in enumerate(
            zip(likelihood.columns, likelihood.values, strict=True)
        ):
            columns[column].append((value in names, spell(value, names), slot))
        return [
            ([entry[1] for entry in column], np.array([entry[2] for entry in column], int))
            for column in map(sorted, columns)
        ]

    @fitted
    def categories_(self) -> list[list[Any]]:
        return [values for values, _ in self._by_column()]

    @fitted
    def n_categories_(self) -> Array:
        return self._likelihood.sizes  # type: ignore[no-any-return]

    @fitted
    def category_count_(self) -> tuple[Array, ...]:
        return tuple(self._likelihood.counts[:, slots] for _, slots in self._by_column())

    @fitted
    def feature_log_prob_(self) -> tuple[Array, ...]:
        return tuple(self._likelihood.log_prob[slots].T for _, slots in self._by_column())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
