"""Turns cells of any type into doubles, so that one set of loops serves every table.

A string becomes a tiny negative number made from its hash, the same on every machine.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from hashlib import blake2b
from itertools import compress, count
from numbers import Integral, Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe, is_pandas_series

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array, Matrix, Names

Interpret: TypeAlias = Callable[[str], float | str]

EXACT = 2**53  # whole numbers from here on lose digits as doubles
_EPOCH = datetime(1899, 12, 30)  # as in spreadsheets, whose dates may arrive as bare numbers
_IS_FRAME: dict[type, bool] = {dict: True}
_DAY = timedelta(days=1)
_FEW_ROWS = 100
_NAME_MARK = 0x81  # the top byte of a double that stands for a string
_MISSHAPEN = "X must have one or more columns, all of one length and not empty"


def is_frame(X: Any) -> bool:
    """Knows pandas, Polars and their kin, and a dict of columns."""
    if (known := _IS_FRAME.get(type(X))) is None:  # asking takes longer than scoring a row
        known = _IS_FRAME[type(X)] = is_into_dataframe(X)
    return known


def column_names(frame: Any) -> list[Any]:
    if type(frame) is dict:
        return list(frame)
    names = _usable(frame).columns
    return names if isinstance(names, list) else names.tolist()


def column_of(frame: Any, name: Any) -> Any:
    return frame[name] if type(frame) is dict else _usable(frame)[name]


def _usable(frame: Any) -> Any:
    """Gives other libraries' frames the methods that those of pandas and Polars share."""
    is_native = type(frame).__module__.startswith(("pandas", "polars"))
    return frame if is_native else nw.from_native(frame, eager_only=True)


def frame_as_array(frame: Any) -> Array | None:
    """Gives a frame as one array, unless that would make an object of each of many cells."""
    if type(frame) is dict:
        return None
    frame = _usable(frame)
    if len(frame) > _FEW_ROWS and frame.head(1).to_numpy().dtype.kind == "O":
        return None
    array: Array = frame.to_numpy()
    return array


def categorical_columns(frame: Any) -> tuple[int, ...]:
    if is_pandas_dataframe(frame):
        return tuple(j for j, dtype in enumerate(frame.dtypes) if dtype.name == "category")
    return ()  # in other libraries, categories are strings


@dataclass(slots=True, eq=False)
class Distinct:
    """A column of objects: row i holds `cells[codes[i]]`. So each is read once."""

    cells: list[Any]
    codes: Array

    @classmethod
    def of(cls, column: Sequence[Any]) -> "Distinct":
        """Equal cells are one, also 1, 1.0 and True."""
        positions: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(positions.__getitem__, column), np.int32, len(column))
        return cls(list(positions), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.cells[self.codes[row]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.cells.__getitem__, self.codes.tolist())

    def take(self, rows: Array) -> "Distinct":
        codes, is_kept = self.codes[rows], np.zeros(len(self.cells), bool)
        is_kept[codes] = True
        kept = list(compress(self.cells, is_kept.tolist()))
        return Distinct(kept, is_kept.cumsum(dtype=np.int32)[codes] - 1)

    def map(self, change: Callable[[Any], Any]) -> "Distinct":
        return Distinct([change(cell) for cell in self.cells], self.codes)


def columns_of(X: Any) -> list[Array | Distinct]:
    """Splits a frame or rows of mixed types. Columns of numbers or times stay arrays."""
    if type(X) is dict:
        columns = [_pandas_column(x) if is_pandas_series(x) else _column(x) for x in X.values()]
    elif is_pandas_dataframe(X):
        columns = [_pandas_column(column) for _, column in X.items()]
    elif is_frame(X):
        columns = [_column(column.to_numpy()) for column in _usable(X).iter_columns()]
    else:
        columns = [_column(x) for x in (X if type(X) is np.ndarray else np.asarray(X, object)).T]
    heights = set(map(len, columns))
    if len(heights) != 1 or 0 in heights:
        raise InputError(_MISSHAPEN)
    return columns


def _pandas_column(column: Any) -> Array | Distinct:
    if len(column) > _FEW_ROWS and column.dtype.name in ("str", "string", "category"):
        codes, cells = column.factorize()  # with no object made for each row
        return Distinct([*cells.tolist(), None], codes)  # a gap's code is -1
    return _column(column.to_numpy())


def _column(cells: Any) -> Array | Distinct:
    if isinstance(cells, Distinct):
        return cells
    if not isinstance(cells, list | tuple):
        array = np.asarray(cells, None if hasattr(cells, "dtype") else object)
        if array.ndim != 1 or not array.size:
            raise InputError(_MISSHAPEN)
        kind = array.dtype.kind
        if kind in "fbmM" or (kind in "iu" and -EXACT < array.min() <= array.max() < EXACT):
            return array
        cells = array.tolist()
    try:
        return Distinct.of(cells)
    except TypeError as error:
        raise TypeError(f"each argument must be a string or a number in X: {error}") from None


def read_cells(X: Any, interpret: Interpret) -> Matrix:
    """Reads a frame or rows of mixed types. `interpret` may find a number in a string."""
    columns, coder = columns_of(X), Coder()
    values = np.empty((len(columns[0]), len(columns)), order="F")
    for position, column in enumerate(columns):
        values[:, position] = coder.read(column, interpret)
    return Matrix(values, coder.names)


class Coder:
    """Gives the doubles for columns of cells. `names` gathers the strings that some stand for."""

    def __init__(self) -> None:
        self.names: dict[float, str] = {}

    def read(self, column: Array | Distinct, interpret: Interpret) -> Array:
        if isinstance(column, Distinct):
            values = [self.code(_value(cell, interpret)) for cell in column.cells]
            return np.array(values)[column.codes]
        if (kind := column.dtype.kind) in "mM":
            span = column.astype("M8[us]") - np.datetime64(_EPOCH) if kind == "M" else column
            days: Array = span / np.timedelta64(1, "D")
            return days
        return column

    def code(self, value: float | str) -> float:
        if not isinstance(value, str):
            return value
        digest = blake2b(value.encode(errors="surrogatepass"), digest_size=7).digest()
        code: float = struct.unpack("<d", digest + _NAME_MARK.to_bytes())[0]
        self.names[code] = str(value)
        return code


def _value(cell: Any, interpret: Interpret) -> float | str:
    if isinstance(cell, str):
        return interpret(cell)
    if type(cell) is float:
        return cell
    if is_missing(cell):
        return math.nan
    if isinstance(cell, Integral) and abs(int(cell)) >= EXACT:
        return interpret(str(cell))
    if isinstance(cell, Real | Decimal | np.bool_):
        return float(cell)
    if isinstance(cell, date):
        return serial_day(cell)
    if isinstance(cell, timedelta):
        return cell / _DAY
    return interpret(cell.decode() if isinstance(cell, bytes) else str(cell))


def serial_day(when: date) -> float:
    if not isinstance(when, datetime):
        when = datetime(when.year, when.month, when.day)
    elif when.tzinfo:
        when = when.astimezone(UTC).replace(tzinfo=None)
    return (when - _EPOCH) / _DAY


def is_missing(cell: Any) -> bool:
    """Knows None, NaN, NaT, and pandas' NA, which is neither equal nor unequal to itself."""
    same = cell == cell
    return cell is None or not (same is True or same is np.True_)


def is_name(values: Array) -> Array:
    """Tells which doubles stand for strings."""
    named: Array = values.view(np.uint64) >> 56 == _NAME_MARK
    return named


def spell(value: float, names: Names) -> float | str:
    """Gives back the cell that a double stands for."""
    value = float(value)
    number = int(value) if value.is_integer() and abs(value) < EXACT else value
    cell: float | str = names.get(value, number)
    return cell


def number_only(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(
            f"could not convert string to float: {text[:40]!r}; "
            "CategoricalNB and the table and text models take strings"
        ) from None
