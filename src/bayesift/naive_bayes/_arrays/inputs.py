"""Checks what callers pass. Plain cases skip scikit-learn's checks, which cost more than a row."""

from typing import Any

import numpy as np
from scipy import sparse

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import cells, loops
from bayesift.naive_bayes._arrays.rows import ONES, Array, Matrix, Sparse

_CSR = (sparse.csr_array, sparse.csr_matrix)


def feature_names(X: Any) -> list[str] | None:
    """Gives a frame's column names, if they are all strings."""
    if not cells.is_frame(X):
        return None
    names = cells.column_names(X)
    return names if set(map(type, names)) == {str} else None


def unnamed(n_features: int) -> list[str]:
    return [f"x{position}" for position in range(n_features)]


def read_numbers(X: Any) -> Matrix:
    """Takes an array, sparse matrix, frame or list of rows. NaN, None and NA are missing."""
    plain = as_numeric(X)
    return cells.read_cells(X, cells.number_only) if plain is None else Matrix(plain)


def read_categories(X: Any) -> Matrix:
    """As `read_numbers`, and takes strings too."""
    plain = as_numeric(X)
    return cells.read_cells(X, str) if plain is None else Matrix(plain)


def as_numeric(X: Any) -> Any:
    """Gives `X` as a numeric array or CSR matrix, or None if it holds other things."""
    if type(X) is not np.ndarray and type(X) not in _CSR:
        if sparse.issparse(X):
            X = X.tocsr()
        elif isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        elif not cells.is_frame(X):
            # As an array of strings, every cell would be as long as the longest.
            first = X[0] if isinstance(X, list | tuple) and X else None
            has_text = isinstance(first, list | tuple) and str in map(type, first)
            X = np.asarray(X, object if has_text else None)
        elif (X := cells.frame_as_array(X)) is None:
            return None
    kind, shape = X.dtype.kind, X.shape
    if len(shape) != 2 or 0 in shape or kind == "c":
        from sklearn.utils.validation import check_array

        check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)  # raises
        raise InputError("X must be a table: one row for each sample, one column for each feature")
    return X if kind in "fiub" else None


def without_repeats(matrix: Matrix) -> Matrix:
    """Sums a sparse matrix's repeated entries, for models that are not linear in a value."""
    X = matrix.cells
    if type(X) is np.ndarray or X.has_canonical_format:
        return matrix
    for span in matrix.spans():  # unsorted columns alone are common, and need no copy
        rows = matrix.rows(span)
        assert isinstance(rows, Sparse)
        if loops.repeats_a_column(rows.columns, rows.starts, np.full(rows.width, -1, np.int32)):
            X = X.copy()
            X.sum_duplicates()
            return Matrix(X)
    return matrix


def read_labels(y: Any) -> tuple[Array, Array]:
    """Gives the sorted classes, and each label's position among them."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        # NumPy would turn a NaN or a number among strings into a string.
        _sorted_classes(set(np.asarray(y, object).ravel().tolist()))
    if labels.ndim != 1:
        from sklearn.utils.validation import column_or_1d

        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind in "iu" and len(labels) and 0 <= labels.min() <= labels.max() < 4096:
        codes = labels.astype(np.int32)
        seen = np.zeros(codes.max() + 1, bool)
        seen[codes] = True
        if not seen.all():
            codes = (seen.cumsum(dtype=np.int32) - 1)[codes]
        return np.flatnonzero(seen).astype(labels.dtype), codes
    if labels.dtype.kind == "O":
        items = labels.tolist()
        ordered = _sorted_classes(set(items))
        position = {label: code for code, label in enumerate(ordered)}
        codes = np.fromiter(map(position.__getitem__, items), np.int32, len(items))
        classes = np.array(ordered)
    else:
        classes = np.unique(labels)
        codes = classes.searchsorted(labels).astype(np.int32)
    if classes.dtype.kind not in "iubU":
        from sklearn.utils.multiclass import check_classification_targets

        _sorted_classes(set(classes.tolist()))
        if classes.dtype.kind == "f" and np.isinf(classes).any():
            raise InputError("Input y contains infinity")
        check_classification_targets(classes.repeat(3))  # it warns of labels that are all distinct
    return classes, codes


def _sorted_classes(labels: set[Any]) -> list[Any]:
    if any(map(cells.is_missing, labels)):
        raise InputError("Input y contains NaN or None; leave out the rows that have no label")
    try:
        return sorted(labels)
    except TypeError:
        raise InputError("Unknown label type: y mixes strings with other labels") from None


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return ONES
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise InputError("sample_weight must be finite and not negative")
    return np.ascontiguousarray(weights)
