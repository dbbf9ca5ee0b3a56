"""Each feature takes one of a set of values."""

from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import inputs
from bayesift.naive_bayes._arrays.cells import EXACT, spell
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix
from bayesift.naive_bayes._core.attributes import fitted
from bayesift.naive_bayes._core.frequencies import CategoryLikelihood
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.settings import with_settings
from bayesift.naive_bayes._core.smoothed import SmoothedNB
from bayesift.naive_bayes._tallies.categories import Categories

MAX_CODE = 1 << 20  # a larger whole number is a name, not a position in a list
MAX_CELLS = 1 << 24  # of classes times categories that are declared, not seen


@with_settings
class CategoricalNB(SmoothedNB[Categories]):
    """Naive Bayes for categories: P(value | class) = (count + alpha) / (rows + alpha * values).

    Values are strings or numbers; one not seen in fitting is left out. As in scikit-learn, a
    column of whole numbers from 0 up has every category to its largest, or `min_categories` if
    that is more. With `codes=False` such a column has just the values seen.

    >>> model = CategoricalNB().fit([["rain"], ["rain"], ["sun"]], ["stay", "stay", "go"])
    >>> model.predict([["sun"], ["fog"]]).tolist()
    ['go', 'stay']
    """

    min_categories: Any = None
    codes: bool = True

    _tally_type = Categories

    def _read(self, X: Any) -> Matrix:
        return inputs.without_repeats(inputs.read_categories(X))

    def _tally(self, matrix: Matrix, labels: Labels) -> Categories:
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
        names, likelihood = self._fitted().tally.spellings, self._likelihood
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
