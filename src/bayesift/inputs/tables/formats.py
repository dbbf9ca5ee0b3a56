"""Tables in other containers: compressed files, Parquet, and formats that are only named."""

import datetime
import decimal
import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from bayesift.errors import InputError
from bayesift.inputs.lines import open_bytes
from bayesift.inputs.tables.rows import Cell, TableRow

_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
_UNREAD = {
    b"SQLite format 3\0": "an SQLite database",
    b"ARROW1\0": "an Arrow or Feather file",
    b"\x89HDF": "an HDF5 file",
    b"%PDF-": "a PDF document",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"RDX3\n": "an R data file",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
}
_PARQUET_BATCH = 4096


@contextmanager
def open_unpacked(path: str) -> Iterator[io.BufferedReader]:
    """Opens a file, or standard input for `-`, and undoes its compression."""
    with open_bytes(path) as stream:
        module = next((x for mark, x in _COMPRESSORS.items() if _starts(stream, mark)), None)
        if module:
            stream = io.BufferedReader(_Unpacker(import_module(module).open(stream), path))
        for mark, kind in _UNREAD.items():
            if _starts(stream, mark):
                raise InputError(f"{path} is {kind}; save the table as CSV, xlsx or Parquet")
        yield stream


def _starts(stream: io.BufferedReader, mark: bytes) -> bool:
    return stream.peek(len(mark)).startswith(mark)


class _Unpacker(io.RawIOBase):
    """Names the file in the errors of a decompressor, of which each has its own."""

    def __init__(self, unpacked: io.BufferedIOBase, name: str) -> None:
        self._unpacked, self._name = unpacked, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return self._unpacked.readinto(buffer)
        except Exception as error:
            raise InputError(f"{self._name} cannot be unpacked: {error}") from error


def is_parquet(stream: io.BufferedReader) -> bool:
    return _starts(stream, b"PAR1\x15")


def parquet_rows(stream: io.BufferedReader, name: str) -> Iterator[TableRow]:
    """The columns' names, and then the rows."""
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ModuleNotFoundError:
        raise InputError(f"{name} is a Parquet file; `pip install pyarrow` to read it") from None
    try:
        file = ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
        names = [x for x in file.schema_arrow.names if not x.startswith("__index_level_")]
        yield TableRow(1, [*names])
        number = 1
        for batch in file.iter_batches(_PARQUET_BATCH, columns=names):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                number += 1
                yield TableRow(number, [*map(_cell, values)])
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}") from error


def _cell(value: object) -> Cell:
    if value is None or value != value:
        return ""
    if isinstance(value, datetime.datetime):  # perhaps pandas', or with a zone, which no sheet has
        return datetime.datetime.combine(value.date(), value.time())
    if isinstance(value, decimal.Decimal):
        return float(value)
    return value if isinstance(value, Cell) else str(value)
