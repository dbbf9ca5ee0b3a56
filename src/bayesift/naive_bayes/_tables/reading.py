"""Turns a table's cells into doubles, each column by its notation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import cells, inputs
from bayesift.naive_bayes._arrays.cells import Coder, Distinct
from bayesift.naive_bayes._arrays.rows import Array, Dense, Matrix
from bayesift.naive_bayes._tables.detector import NotationDetector, settle
from bayesift.naive_bayes._tables.notation import Notation, UnclearError

UNUSED = ("identifier", "ignore")
KINDS = ("number", "count", "flag", "category", "text", *UNUSED)

_UNSEEN, _NUMBERS = Notation(), Notation("numbers")
_NAMES_CODES = re.compile(
    r"(?i)(^|[\W_])(zip|(zip|post|postal)[\W_]?code|plz)$|[邮郵](政)?[编編][码碼]?$|[联聯][系繫絡]方式$"
)


@dataclass(slots=True)
class TableMatrix(Matrix):
    """`asked` is the kind that the settings or the frame give each column, if any."""

    notations: list[Notation] = field(default_factory=list)
    asked: list[str | None] = field(default_factory=list)

    def rows(self, span: slice | Array) -> Dense:
        block = self.cells[span]
        block = block if type(block) is np.ndarray else block.toarray()
        return Dense(np.ascontiguousarray(block, np.float64))

    def values_per_row(self) -> int:
        return int(self.cells.shape[1])


class Cells:
    """A table as it was given: one array of numbers, or else its columns."""

    def __init__(self, X: Any) -> None:
        self._plain = _plain(X)
        self._columns = [] if self._plain is not None else cells.columns_of(X)
        self._categorical = cells.categorical_columns(X)
        self.width: int = len(self._columns) or self._plain.shape[1]

    def show(self, detectors: defaultdict[int, NotationDetector]) -> None:
        for position, column in enumerate(self._columns):
            if isinstance(column, Distinct) or column.dtype.kind == "M":
                detectors[position].see(column)

    def read(
        self,
        features: list[str],
        kinds: Mapping[str | int, str] | None,
        given: Mapping[str, str | None],
        known: list[Notation] | None,
    ) -> TableMatrix:
        """Reads by the `known` notations, as revised by the settings and by these cells."""
        notations = notations_of([self], features, given, known)
        asked = _asked(kinds or {}, features, self._categorical)
        columns = self._columns
        if self._plain is not None:
            if type(self._plain) is not np.ndarray or not any(x.mends_numbers for x in notations):
                plain = inputs.without_repeats(Matrix(self._plain)).cells
                return TableMatrix(plain, {}, notations, asked)
            columns = list(self._plain.T)
        coder = Coder()
        values = np.full((len(columns[0]), self.width), np.nan, order="F")
        for position, column in enumerate(columns):
            try:
                if asked[position] not in UNUSED:
                    values[:, position] = notations[position].read(column, coder)
            except UnclearError as error:
                raise UnclearError(error.cell, error.setting, features[position]) from None
        return TableMatrix(values, coder.names, notations, asked)


def notations_of(
    pieces: Iterable[Cells],
    features: list[str],
    given: Mapping[str, str | None],
    known: list[Notation] | None,
) -> list[Notation]:
    """Settles how the columns of a table are written, from all its pieces."""
    detectors: defaultdict[int, NotationDetector] = defaultdict(NotationDetector)
    for piece in pieces:
        if piece.width != len(features):
            raise InputError("every chunk must have the same columns")
        piece.show(detectors)
    if known is not None:
        return settle(detectors, known, given) if detectors else known
    notations = [_UNSEEN if j in detectors else _NUMBERS for j in range(len(features))]
    notations = settle(detectors, notations, given) if detectors else notations
    for position, name in enumerate(features):
        if not name[-1:].isdigit() and _NAMES_CODES.search(name):  # most of very many end so
            notations[position] = replace(notations[position], holds="codes")
    return notations


def _plain(X: Any) -> Any:
    """Gives `X` as a numeric array or CSR matrix, if that loses nothing."""
    if cells.is_frame(X) and not is_pandas_dataframe(X):  # Polars would make numbers of dates
        return None
    plain: Array | None = inputs.as_numeric(X)
    if type(plain) is np.ndarray and plain.dtype.itemsize >= 8:
        least, most = np.fmin.reduce(plain, axis=None), np.fmax.reduce(plain, axis=None)
        if least <= -cells.EXACT or most >= cells.EXACT:  # long identifiers would be rounded
            return None
    return plain


def _asked(
    kinds: Mapping[str | int, str], features: list[str], categorical: Iterable[int]
) -> list[str | None]:
    asked: list[str | None] = [None] * len(features)
    for position in categorical:
        asked[position] = "category"
    positions = {name: position for position, name in enumerate(features)} if kinds else {}
    for key, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of column; use {', '.join(KINDS)}")
        if key not in positions and key not in range(len(features)):
            raise InputError(f"kinds names the column {key!r}, which X does not have")
        asked[positions[key] if isinstance(key, str) else key] = kind
    return asked
