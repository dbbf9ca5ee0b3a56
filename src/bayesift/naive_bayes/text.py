"""Texts with any labels, split by the filter's tokenizer."""

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix
from bayesift.naive_bayes._core.estimator import Estimator
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.settings import is_amount
from bayesift.naive_bayes._core.smoothed import SmoothedNB
from bayesift.naive_bayes._texts.classes import ClassWeights
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.items import as_column, hashed, occurrences, read_items
from bayesift.naive_bayes._texts.likelihood import MultinomialTokens
from bayesift.naive_bayes._texts.model import TextModel


class TextClassifier(Estimator[ClassWeights], TextModel):
    """Sorts Chinese or English texts, mail as bytes, or `Message`s, with calibrated probabilities.

    >>> texts = ["明天开会", "meeting agenda", "球队赢了", "the team won"]
    >>> model = TextClassifier().fit(texts, ["work", "work", "sport", "sport"])
    >>> model.predict(["球队输了"]).tolist()
    ['sport']
    """

    def __sklearn_tags__(self) -> Any:
        return _tag_as_text(super().__sklearn_tags__())


class TextNB(SmoothedNB[TokenTable]):
    """Multinomial naive Bayes on raw Chinese or English texts. A token counts once in a text.

    >>> model = TextNB().fit(["明天开会", "meeting agenda", "球队赢了"], ["work", "work", "sport"])
    >>> model.predict(["球队输了"]).tolist()
    ['sport']
    """

    _tally_type = TokenTable

    def _read(self, X: Any) -> Matrix:
        return as_column(read_items(X))

    def _names_in(self, X: Any) -> None:
        return None

    def _features(self, learned: Learned[Any]) -> list[str]:
        return ["text"]

    def _tally(self, matrix: Matrix, labels: Labels) -> TokenTable:
        return TokenTable.count(list(matrix.names.values()), labels)

    def _estimate(self, learned: Learned[TokenTable]) -> MultinomialTokens:
        return MultinomialTokens(learned.tally, self._alpha(1).item())

    def __sklearn_tags__(self) -> Any:
        return _tag_as_text(super().__sklearn_tags__())


class TokenVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into a sparse matrix with a 1 for each token, for any scikit-learn model.

    There is a column for each token that `fit` saw in at least `min_df` texts. A float is a share
    of the texts.
    """

    def __init__(self, *, min_df: float = 1) -> None:
        self.min_df = min_df

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        is_count = isinstance(self.min_df, Integral)
        if not is_amount(self.min_df) or not (self.min_df >= 1 if is_count else self.min_df <= 1):
            raise InputError("min_df must be a whole number of texts, or a share from 0.0 to 1.0")
        texts, index = read_items(X), Index()
        fewest = self.min_df if is_count else self.min_df * len(texts)
        matrix = _matrix([(index.add(keys), starts) for _, keys, starts in hashed(texts)], index)
        kept = np.flatnonzero(np.bincount(matrix.indices, minlength=index.size) >= fewest)
        if not len(kept):
            raise InputError(f"no token is in {fewest:g} or more of the texts")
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
        return _tag_as_text(super().__sklearn_tags__())


def _tag_as_text(tags: Any) -> Any:
    tags.input_tags.string = tags.input_tags.one_d_array = True
    tags.input_tags.two_d_array = tags.input_tags.sparse = False
    return tags


def _matrix(blocks: list[tuple[Array, Array]], index: Index) -> Any:
    """Joins blocks of columns and row starts, without the tokens that `index` lacks."""
    if not blocks:
        return sparse.csr_matrix((0, index.size))
    columns = np.concatenate([columns for columns, _ in blocks])
    ends = np.concatenate([np.diff(starts) for _, starts in blocks]).cumsum()
    known = np.flatnonzero(columns < index.size)
    starts = np.append(0, known.searchsorted(ends))
    return sparse.csr_matrix((np.ones(len(known)), columns[known], starts), (len(ends), index.size))
