"""Turns cells of any type into doubles, so that one set of loops serves every table.

A string becomes a tiny negative number made from its hash, the same on every machine.
"""

import math
import struct
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe

from bayesift.errors import InputError
from bayesift.naive_bayes.rows import Array, Matrix, Names

Interpret: TypeAlias = Callable[[str], float | str]

EXACT = 2**53  # whole numbers from here on lose digits as doubles
_EPOCH = datetime(1899, 12, 30)  # as in spreadsheets, whose dates may arrive as bare numbers
_IS_FRAME: dict[type, bool] = {dict: True}
_DAY = timedelta(days=1)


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


def _usable(frame: Any) -> Any:
    """Gives other libraries' frames the methods that those of pandas and Polars share."""
    is_native = type(frame).__module__.startswith(("pandas", "polars"))
    return frame if is_native else nw.from_native(frame, eager_only=True)


def frame_as_array(frame: Any) -> Array | None:
    """Gives a frame as one array, unless that would make an object of each of many cells."""
    if type(frame) is dict:
        return None
    frame = _usable(frame)
    if len(frame) > 100 and frame.head(1).to_numpy().dtype.kind == "O":
        return None
    array: Array = frame.to_numpy()
    return array


def categorical_columns(frame: Any) -> tuple[int, ...]:
    if is_pandas_dataframe(frame):
        return tuple(j for j, dtype in enumerate(frame.dtypes) if dtype.name == "category")
    return ()  # in other libraries, categories are strings


def read_cells(X: Any, interpret: Interpret) -> Matrix:
    """Reads a frame or rows of mixed types. `interpret` may find a number in a string."""
    if type(X) is dict:
        columns = [np.asarray(x, None if hasattr(x, "dtype") else object) for x in X.values()]
    elif is_pandas_dataframe(X):
        columns = [column.to_numpy() for _, column in X.items()]
    elif is_frame(X):
        columns = [column.to_numpy() for column in _usable(X).iter_columns()]
    else:
        columns = list((X if type(X) is np.ndarray else np.asarray(X, object)).T)
    if len({x.shape for x in columns}) != 1 or columns[0].ndim != 1 or not columns[0].size:
        raise InputError("X must have one or more columns, all of one length and not empty")
    coder = _Coder(interpret)
    values = np.empty((len(columns[0]), len(columns)), order="F")
    for position, column in enumerate(columns):
        values[:, position] = coder.read(column)
    return Matrix(values, coder.names)


class _Coder(dict[Any, float]):
    """Remembers the double for each distinct cell."""

    def __init__(self, interpret: Interpret) -> None:
        self.interpret = interpret
        self.names: dict[float, str] = {}

    def read(self, column: Array) -> Array:
        kind = column.dtype.kind
        if kind in "fb" or (kind in "iu" and -EXACT < column.min() <= column.max() < EXACT):
            return column
        if kind in "mM":
            span = column.astype("M8[us]") - np.datetime64(_EPOCH) if kind == "M" else column
            days: Array = span / np.timedelta64(1, "D")
            return days
        try:
            return np.fromiter(map(self.__getitem__, column.tolist()), np.float64, len(column))
        except TypeError as error:
            raise TypeError(f"each argument must be a string or a number in X: {error}") from None

    def __missing__(self, cell: Any) -> float:
        value = self.interpret(cell) if isinstance(cell, str) else self._plain(cell)
        if isinstance(value, str):
            digest = blake2b(value.encode(errors="surrogatepass"), digest_size=7).digest()
            (code,) = struct.unpack("<d", digest + b"\x81")
            self.names[code] = str(value)
            value = code
        self[cell] = value
        return float(value)

    def _plain(self, cell: Any) -> float | str:
        if is_missing(cell):
            return math.nan
        if isinstance(cell, Integral) and abs(int(cell)) >= EXACT:
            return self.interpret(str(cell))
        if isinstance(cell, Real | Decimal | np.bool_):
            return float(cell)
        if isinstance(cell, date):
            return serial_day(cell)
        if isinstance(cell, timedelta):
            return cell / _DAY
        return self.interpret(cell.decode() if isinstance(cell, bytes) else str(cell))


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
    named: Array = values.view(np.uint64) >> 56 == 0x81
    return named


def spell(value: float, names: Names) -> float | str:
    """Gives back the cell that a double stands for."""
    value = float(value)
    return names.get(value, int(value) if value.is_integer() and abs(value) < EXACT else value)


def number_only(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(
            f"could not convert string to float: {text[:40]!r}; "
            "CategoricalNB, MixedNB and TextNB take strings"
        ) from None
