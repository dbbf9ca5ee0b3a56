"""Texts with any labels, split by the filter's tokenizer."""

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix
from bayesift.naive_bayes._core.classifier import NOT_NEGATIVE
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.smoothed import SmoothedNB
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.items import (
    as_column,
    hashed,
    occurrences,
    read_items,
    tag_as_text,
)
from bayesift.naive_bayes._texts.likelihood import MultinomialTokens


class TextNB(SmoothedNB[TokenTable]):
    """Multinomial naive Bayes on raw Chinese or English texts. A token counts once in a text.

    >>> model = TextNB().fit(["明天开会", "meeting agenda", "球队赢了"], ["work", "work", "sport"])
    >>> model.predict(["球队输了"]).tolist()
    ['sport']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SmoothedNB._parameter_constraints,
        "alpha": [NOT_NEGATIVE],
    }
    _tally_type = TokenTable

    def _read(self, X: Any) -> Matrix:
        return as_column(read_items(X))

    def _names_in(self, X: Any) -> None:
        return None

    def _features(self, learned: Learned[Any]) -> list[str]:
        return ["text"]

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> TokenTable:
        return TokenTable.count(list(matrix.names.values()), labels)

    def _estimate(self, learned: Learned[TokenTable]) -> MultinomialTokens:
        return MultinomialTokens(learned.tally, self._alpha(1).item())

    def __sklearn_tags__(self) -> Any:
        return tag_as_text(super().__sklearn_tags__())


class TokenVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into a sparse matrix with a 1 for each token, for any scikit-learn model.

    There is a column for each token that `fit` saw in at least `min_df` texts.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "min_df": [Interval(Integral, 1, None, closed="left")]
    }

    def __init__(self, *, min_df: int = 1) -> None:
        self.min_df = min_df

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        self._validate_params()
        texts, index = read_items(X), Index()
        matrix = _matrix([(index.add(keys), starts) for _, keys, starts in hashed(texts)], index)
        kept = np.flatnonzero(np.bincount(matrix.indices, minlength=index.size) >= self.min_df)
        if not len(kept):
            raise InputError(f"no token is in {self.min_df} or more of the texts")
        # Spelling is slow, so only the texts that brought a new token are spelled.
        _, first = np.unique(matrix.indices, return_index=True)
        spelled: dict[int, str] = {}
        for row in np.unique(matrix.indptr.searchsorted(first[kept], "right") - 1)[::-1]:
            spelled.update((x.token, x.spelling) for x in reversed(occurrences(texts[row])))
        self._index = Index(index.keys[kept])
        self.tokens_ = np.array([spelled[key] for key in self._index.keys.tolist()], object)
        return matrix[:, kept]

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        index = self._index
        blocks = [(index.find(keys), starts) for _, keys, starts in hashed(read_items(X))]
        return _matrix(blocks, index)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Spells each token. Those spelled alike, as a word and its letters are, get numbers."""
        check_is_fitted(self)
        seen: Counter[str] = Counter()
        names = []
        for spelling in self.tokens_.tolist():
            seen[spelling] += 1
            # No spelling has two spaces in a row.
            names.append(spelling if seen[spelling] == 1 else f"{spelling}  #{seen[spelling]}")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        return tag_as_text(super().__sklearn_tags__())


def _matrix(blocks: list[tuple[Array, Array]], index: Index) -> Any:
    """Joins blocks of columns and row starts, without the tokens that `index` lacks."""
    if not blocks:
        return sparse.csr_matrix((0, index.size))
    columns = np.concatenate([columns for columns, _ in blocks])
    ends = np.concatenate([np.diff(starts) for _, starts in blocks]).cumsum()
    known = np.flatnonzero(columns < index.size)
    starts = np.append(0, known.searchsorted(ends))
    return sparse.csr_matrix((np.ones(len(known)), columns[known], starts), (len(ends), index.size))
