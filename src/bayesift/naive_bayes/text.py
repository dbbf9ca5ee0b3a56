"""Texts with any labels, split by the filter's tokenizer."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from bayesift import tokens
from bayesift.errors import InputError
from bayesift.naive_bayes.base import NOT_NEGATIVE
from bayesift.naive_bayes.cells import is_missing
from bayesift.naive_bayes.keys import Index
from bayesift.naive_bayes.learned import Learned
from bayesift.naive_bayes.rows import Array, Labels, Matrix
from bayesift.naive_bayes.smoothed import SmoothedNB
from bayesift.naive_bayes.words import Bag, Words, hashed


def _read_texts(X: Any) -> list[str]:
    if isinstance(X, str | bytes | dict):
        raise InputError("X must be a list of texts; put a single text in a list")
    if len(getattr(X, "shape", ())) > 1:
        if X.shape[1:] != (1,):
            raise InputError("X must be one column of texts; MixedNB takes several columns")
        X = np.asarray(X, object).ravel()
    texts = X.tolist() if hasattr(X, "tolist") else list(X)
    for position, text in enumerate(texts):
        if type(text) is not str:
            if not isinstance(text, str) and not is_missing(text):
                raise InputError(f"text {position} is of type {type(text).__name__}, not str")
            texts[position] = str(text) if isinstance(text, str) else ""
    return texts


def _for_text(tags: Any) -> Any:
    tags.input_tags.string = tags.input_tags.one_d_array = True
    tags.input_tags.two_d_array = tags.input_tags.sparse = False
    return tags


class TextNB(SmoothedNB[Words]):
    """Multinomial naive Bayes on raw Chinese or English texts. A token counts once in a text.

    >>> model = TextNB().fit(["明天开会", "meeting agenda", "球队赢了"], ["work", "work", "sport"])
    >>> model.predict(["球队输了"]).tolist()
    ['sport']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SmoothedNB._parameter_constraints,
        "alpha": [NOT_NEGATIVE],
    }
    _tally_type = Words

    def _read(self, X: Any) -> Matrix:
        if not (texts := _read_texts(X)):
            raise InputError("X has no texts")
        return Matrix(np.arange(len(texts))[:, None], dict(enumerate(texts)))

    def _names_in(self, X: Any) -> None:
        return None

    def _unnamed(self, n_features: int) -> list[str]:
        return ["text"]

    def _tally(self, matrix: Matrix, labels: Labels, features: list[str] | None) -> Words:
        return Words.of(list(matrix.names.values()), labels)

    def _estimate(self, learned: Learned[Words]) -> Bag:
        return Bag(learned.tally, self._alpha(1).item())

    def __sklearn_tags__(self) -> Any:
        return _for_text(super().__sklearn_tags__())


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
        texts, index = _read_texts(X), Index()
        matrix = _matrix([(index.add(keys), starts) for _, keys, starts in hashed(texts)], index)
        kept = np.flatnonzero(np.bincount(matrix.indices, minlength=index.size) >= self.min_df)
        if not len(kept):
            raise InputError(f"no token is in {self.min_df} or more of the texts")
        # Spelling is slow, so only the texts that brought a new token are spelled.
        _, first = np.unique(matrix.indices, return_index=True)
        spelled: dict[int, str] = {}
        for row in np.unique(matrix.indptr.searchsorted(first[kept], "right") - 1)[::-1]:
            spelled.update(tokens.spell_text(texts[row]))
        self._index = Index(index.keys[kept])
        self.tokens_ = np.array([spelled[key] for key in self._index.keys.tolist()], object)
        self.tokenizer_version_ = tokens.VERSION
        return matrix[:, kept]

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        if self.tokenizer_version_ != tokens.VERSION:
            raise InputError("this was fitted with another version of the tokenizer; fit it again")
        index = self._index
        blocks = [(index.find(keys), starts) for _, keys, starts in hashed(_read_texts(X))]
        return _matrix(blocks, index)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return self.tokens_

    def __sklearn_tags__(self) -> Any:
        return _for_text(super().__sklearn_tags__())


def _matrix(blocks: list[tuple[Array, Array]], index: Index) -> Any:
    """Joins blocks of columns and row starts, without the tokens that `index` lacks."""
    if not blocks:
        return sparse.csr_matrix((0, index.size))
    columns = np.concatenate([columns for columns, _ in blocks])
    ends = np.concatenate([np.diff(starts) for _, starts in blocks]).cumsum()
    known = np.flatnonzero(columns < index.size)
    starts = np.append(0, known.searchsorted(ends))
    return sparse.csr_matrix((np.ones(len(known)), columns[known], starts), (len(ends), index.size))
