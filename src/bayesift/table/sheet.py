"""A table that has been read once and can be gone through again, in bounded memory."""

import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.tables.table import Cell, Row, Table, cell_text, open_table
from bayesift.naive_bayes import UnclearError
from bayesift.table.folder import folder_table

MAX_COLUMNS = 16_000  # a worksheet has 16,384, and predictions need a few
_BLOCK_CELLS = 200_000
_BLOCK_CHARACTERS = 1 << 23
_HELD_IN_MEMORY = 1 << 23  # bytes; the rest goes to a private file that has no name
_ADVICE = {"decimal": "--decimal . or --decimal ,", "dates": "--dates dmy or --dates mdy"}


class Block(NamedTuple):
    lines: list[int]
    columns: list[tuple[Cell, ...]]

    def only(self, rows: list[int]) -> "Block":
        if len(rows) == len(self.lines):
            return self
        columns = [tuple(map(column.__getitem__, rows)) for column in self.columns]
        return Block([self.lines[row] for row in rows], columns)


class Sheet:
    """Reading it all first settles the keys of JSON Lines, and finds a bad row before any work."""

    def __init__(self, table: Table, spool: IO[bytes], is_folder: bool) -> None:
        self.table, self.name, self._spool = table, table.name, spool
        self.is_folder = is_folder
        self.n_rows = self.width = self._n_blocks = 0
        for rows in _batches(table):
            cells = zip_longest(*(row.cells for row in rows), fillvalue="")
            block = Block([row.line for row in rows], list(cells))
            if len(block.columns) > max(table.width, table.header_cells):
                self._check_long_rows(rows)
            self.width = max(self.width, len(block.columns))
            pickle.dump(block, spool, pickle.HIGHEST_PROTOCOL)
            self.n_rows += len(rows)
            self._n_blocks += 1
        if not self.n_rows:
            raise InputError(f"{self.name} has no rows of data")

    @property
    def is_json(self) -> bool:
        return self.table.header is not None and self.table.header_line is None

    def _check_long_rows(self, rows: list[Row]) -> None:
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
            block.columns.extend([("",) * len(block.lines)] * (self.width - len(block.columns)))
            yield block

    def places(self, block: Block) -> Sequence[Cell]:
        """Each row's line, or in a folder its file."""
        return block.columns[0] if self.is_folder else block.lines

    def explained(self, error: UnclearError) -> InputError:
        """Names the line of a cell that a model could read in two ways, and the option."""
        at = self.table.column(error.column)
        lines = (
            x.lines[x.columns[at].index(error.cell)] for x in self if error.cell in x.columns[at]
        )
        return InputError(
            f"{self.name}:{next(lines, '')}: {error.cell!r} in the column {error.column!r} "
            f"can be read in two ways; give {_ADVICE[error.setting]}"
        )

    def is_header(self, block: Block, row: int) -> bool:
        """Files that were joined end to end repeat their header."""
        header = self.table.header
        return bool(header) and all(
            cell_text(column[row]).strip().lstrip("\ufeff") == name
            for name, column in zip(header or (), block.columns, strict=False)
        )


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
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
def open_sheet(path: str, *, sheet: str | None, header: bool | None) -> Iterator[Sheet]:
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        if os.path.isdir(path):
            read = Sheet(folder_table(path), spool, is_folder=True)
        else:
            with open_table(path, sheet=sheet, header=header) as table:
                read = Sheet(table, spool, is_folder=False)
        try:
            yield read
        except UnclearError as error:
            raise read.explained(error) from None
