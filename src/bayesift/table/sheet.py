"""A table that has been read once and can be gone through again, in bounded memory."""

import os
import pickle
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.inputs.tables.layout import SUBTOTAL, closing_rows, is_total
from bayesift.inputs.tables.table import (
    Cell,
    TableFile,
    TableRow,
    cell_text,
    is_blank,
    name_key,
    open_table,
)
from bayesift.naive_bayes.plain import Distinct, UnclearError
from bayesift.table.folder import folder_table
from bayesift.table.models import Array

MAX_COLUMNS = 16_000  # a worksheet has 16,384, and predictions need a few
_BLOCK_CELLS = 200_000
_BLOCK_CHARACTERS = 1 << 23
_HELD_IN_MEMORY = 1 << 23  # bytes; the rest goes to a private file that has no name
_MOST_CLOSING_ROWS = 20
_ADVICE = {"decimal": "--decimal . or --decimal ,", "dates": "--dates dmy or --dates mdy"}


class Block(NamedTuple):
    """Some rows. Most cells repeat, so each column keeps its distinct ones, to be handled once."""

    lines: Array
    columns: list[Distinct]
    is_data: Array  # unlike totals, footnotes, and the headers of files that were joined

    @classmethod
    def of(cls, rows: list[TableRow], header: list[str] | None) -> "Block":
        cells = zip_longest(*(row.cells for row in rows), fillvalue="")
        columns = list(map(_column, cells))
        return cls(np.array([row.line for row in rows]), columns, ~_repeating(header, columns))

    def only(self, rows: Array) -> "Block":
        """`rows` are in order."""
        if len(rows) == len(self.lines):
            return self
        columns = [column.take(rows) for column in self.columns]
        return Block(self.lines[rows], columns, self.is_data[rows])

    def empty_column(self) -> Distinct:
        return Distinct([""], np.zeros(len(self.lines), np.int32))


def _column(cells: Sequence[Cell]) -> Distinct:
    column = Distinct.of(cells)
    if set(map(type, column.cells)) == {str}:
        return column
    # 1, 1.0 and TRUE are equal, but must each be written out again as they were.
    return Distinct.of(list(zip(cells, map(type, cells), strict=True))).map(itemgetter(0))


def _repeating(header: list[str] | None, columns: list[Distinct]) -> Array:
    is_header = np.full(len(columns[0]), bool(header))
    for name, column in zip(header or (), columns, strict=False):
        if not is_header.any():
            break
        is_name = [cell_text(cell).strip().lstrip("\ufeff") == name for cell in column.cells]
        is_header &= np.array(is_name)[column.codes]
    return is_header


class Sheet:
    """Reading it all first settles the keys of JSON Lines, and finds a bad row before any work."""

    def __init__(self, table: TableFile, spool: IO[bytes], is_folder: bool) -> None:
        self.table, self.name, self._spool = table, table.name, spool
        self.is_folder = is_folder
        self.n_rows = self.width = self._n_blocks = 0
        self.note_lines: list[int] = []  # of totals and footnotes
        last: list[TableRow] = []
        for rows in _batches(table):
            block, last = Block.of(rows, table.header), (last + rows)[-_MOST_CLOSING_ROWS:]
            self.note_lines += _subtotals(rows, block)
            if len(block.columns) > max(table.width, table.header_cells):
                self._check_long_rows(rows)
            self.width = max(self.width, len(block.columns))
            pickle.dump(block, spool, pickle.HIGHEST_PROTOCOL)
            self.n_rows += len(rows)
            self._n_blocks += 1
        if not self.n_rows:
            raise InputError(f"{self.name} has no rows of data")
        closing = (row.line for row in closing_rows(table.sample, last))
        self.note_lines = [] if self.is_json or is_folder else sorted({*self.note_lines, *closing})

    @property
    def is_json(self) -> bool:
        return self.table.header is not None and self.table.header_line is None

    def _check_long_rows(self, rows: list[TableRow]) -> None:
        """In a text file, a cell too many means that the others may have slipped."""
        if not self.is_json and not self.table.sheets:
            width = max(self.table.width, self.table.header_cells)
            line, cells = next(row for row in rows if len(row.cells) > width)
            raise InputError(
                f"{self.name}:{line}: this row has {len(cells)} cells, but the table has "
                f"{width} columns; put quotes around a cell that holds the separator"
            )

    def __iter__(self) -> Iterator[Block]:
        position = 0
        for _ in range(self._n_blocks):
            self._spool.seek(position)
            block: Block = pickle.load(self._spool)  # written above, by this process
            position = self._spool.tell()
            block.columns.extend([block.empty_column()] * (self.width - len(block.columns)))
            yield block._replace(is_data=block.is_data & ~np.isin(block.lines, self.note_lines))

    def data(self) -> Iterator[Block]:
        return (block.only(np.flatnonzero(block.is_data)) for block in self if block.is_data.any())

    def formats(self) -> Iterator[list[str | None]]:
        """The number formats of the titles, the header and then each row, if the file has any."""
        above = [*(row.line for row in self.table.titles), self.table.header_line]
        lines = chain(above, chain.from_iterable(block.lines.tolist() for block in self))
        for line in lines:
            yield next((row for at, row in self.table.formats if at == line), []) if line else []

    def places(self, block: Block) -> list[Cell]:
        """Each row's line, or in a folder its file."""
        return list(block.columns[0] if self.is_folder else block.lines.tolist())

    def explained(self, error: UnclearError) -> InputError:
        """Names the line of a cell that a model could read in two ways, and the option."""
        at = self.table.column(error.column)
        blocks = (block for block in self if error.cell in block.columns[at].cells)
        lines = (block.lines[list(block.columns[at]).index(error.cell)] for block in blocks)
        return InputError(
            f"{self.name}:{next(lines, '')}: {error.cell!r} in the column {error.column!r} "
            f"can be read in two ways; give {_ADVICE[error.setting]}"
        )


def _subtotals(rows: list[TableRow], block: Block) -> list[int]:
    """Unlike a row of data, a subtotal leaves some cell empty."""
    starts = (x for column in block.columns[:3] for x in column.cells if isinstance(x, str))
    if not any(len(x) <= 40 and SUBTOTAL.fullmatch(x) for x in starts):
        return []
    return [line for line, cells in rows if any(map(is_blank, cells)) and is_total(cells)]


def _batches(rows: Iterable[TableRow]) -> Iterator[list[TableRow]]:
    batch: list[TableRow] = []
    n_cells = n_characters = 0
    for row in rows:
        if len(row.cells) > MAX_COLUMNS:
            raise InputError(f"row {row.line} has more than {MAX_COLUMNS:,} columns")
        batch.append(row)
        n_cells += len(row.cells)
        if len(batch) % 16 == 0:  # a sample of the rows is enough to bound a block's size
            n_characters += 16 * sum(len(x) for x in row.cells if isinstance(x, (str, bytes)))
        if n_cells >= _BLOCK_CELLS or n_characters >= _BLOCK_CHARACTERS:
            yield batch
            batch, n_cells, n_characters = [], 0, 0
    if batch:
        yield batch


@contextmanager
def open_sheet(
    path: str, *, sheet: str | None, header: bool | None, needed: list[str]
) -> Iterator[Sheet]:
    """If another sheet of a workbook has the `needed` columns, the error names it."""
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        if os.path.isdir(path):
            read = Sheet(folder_table(path), spool, is_folder=True)
        else:
            with open_table(path, sheet=sheet, header=header) as table:
                if os.path.isfile(path) and not _has(table, needed):
                    _point_to_sheet(table, header, needed)
                read = Sheet(table, spool, is_folder=False)
        try:
            yield read
        except UnclearError as error:
            raise read.explained(error) from None


def _has(table: TableFile, columns: list[str]) -> bool:
    present = {*map(name_key, table.names), *(str(n + 1) for n in range(table.width))}
    return present >= set(map(name_key, columns))


def _point_to_sheet(table: TableFile, header: bool | None, needed: list[str]) -> None:
    for name in table.sheets[1:]:
        with open_table(table.name, sheet=name, header=header) as other:
            if _has(other, needed):
                raise InputError(
                    f"the sheet {table.sheets[0]!r} of {table.name} lacks the column "
                    f"{next(x for x in needed if not _has(table, [x]))!r}, which the sheet "
                    f"{name!r} has; give --sheet {shlex.quote(name)}"
                )
