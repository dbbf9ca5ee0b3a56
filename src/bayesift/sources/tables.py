"""Tables as people save them: CSV, TSV, JSON Lines and workbooks.

    with open_table("people.csv") as table:
        age = table.column("age")
        for line, cells in table:
            ...

The format is told from the content. Cells of CSV and TSV are the text as written; those of JSON
Lines and workbooks keep their type. Rows stream, and can be gone through once.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

from bayesift.errors import InputError
from bayesift.sources.delimited import delimited_rows
from bayesift.sources.json_lines import is_json, json_rows
from bayesift.sources.lines import decode_lines, open_bytes
from bayesift.sources.rows import Cell, Row, cell_text, is_blank
from bayesift.sources.workbook import is_workbook, workbook_rows

__all__ = ["Cell", "Row", "Table", "cell_text", "is_blank", "name_key", "open_table"]

# The layout is told from the start of the file: this many lines or rows, or characters.
_SAMPLE_ITEMS = 1000
_SAMPLE_SIZE = 1 << 22
_MAX_TITLES = 50
_NUMBER = re.compile(r"[-+(]?[$€£¥￥]?\.?\d[\d.,:/ -]*([eE][-+]?\d+)?[%)]?")
_Item = TypeVar("_Item")


class Table:
    """The rows below the header, without the empty ones.

    Each row has at least `width` cells. It has more only where the file has something there.
    """

    name: str
    header: list[str] | None  # in JSON Lines it grows when a later object brings a new key
    header_line: int | None  # None without a header, and in JSON Lines
    titles: list[Row]  # the rows above the header
    width: int
    sample: list[Row]  # the first rows, to look at before going through them all
    sheets: list[str]  # of a workbook: the one being read, then the others

    def __init__(
        self,
        name: str,
        rows: Iterator[Row],
        *,
        header: bool | list[str] | None = None,
        sheets: list[str] | None = None,
    ) -> None:
        self.name, self.sheets = name, sheets or []
        self.header, self.header_line, self.titles = None, None, []
        self._rest = (row for row in rows if not all(map(is_blank, row.cells)))
        sample = _take(self._rest, lambda row: sum(len(str(cell)) + 1 for cell in row.cells))
        if isinstance(header, list):
            self.header = header
        elif sample:
            start = _first_row(sample)
            self.titles, sample = sample[:start], sample[start:]
            if _is_header(sample) if header is None else header:
                self.header_line, cells = sample.pop(0)
                self.header = [cell_text(cell).strip() for cell in cells[: _extent(cells)]]
        self.width = len(self.header or ()) or max(
            (_extent(row.cells) for row in sample), default=0
        )
        self.sample = [self._fitted(row) for row in sample]

    @classmethod
    def from_lines(cls, name: str, lines: Iterator[str], *, header: bool | None = None) -> "Table":
        head = _take(lines, len)
        if is_json(head):
            keys: list[str] = []
            return cls(name, json_rows(chain(head, lines), name, keys), header=keys)
        return cls(name, delimited_rows(head, lines, name), header=header)

    def __iter__(self) -> Iterator[Row]:
        return chain(self.sample, map(self._fitted, self._rest))

    @property
    def names(self) -> list[str]:
        """A name for each column: its heading, or else its number, counted from 1."""
        return [name or str(n) for n, name in enumerate(self.header or [""] * self.width, 1)]

    def column(self, name: str) -> int:
        """Returns the index of the column with this name or number. Case and spacing are free."""
        names = self.names
        found = [index for index, each in enumerate(names) if each == name] or [
            index for index, each in enumerate(names) if name_key(each) == name_key(name)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{self.name} has {len(found)} columns {name!r}; give its number")
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return int(name) - 1
        raise InputError(f"{self.name} has no column {name!r}; it has {', '.join(names[:50])}")

    def _fitted(self, row: Row) -> Row:
        cells = row.cells
        if len(cells) < self.width:
            cells.extend([""] * (self.width - len(cells)))
        elif len(cells) > self.width:
            del cells[max(self.width, _extent(cells)) :]
        return row


@contextmanager
def open_table(
    path: str, *, sheet: str | None = None, header: bool | None = None
) -> Iterator[Table]:
    """Opens a table, or standard input for `-`.

    `sheet` is a name or a number from 1; by default it is the first visible sheet with any cell.
    `header` says whether a row names the columns; by default one does, unless it looks like data.
    """
    with open_bytes(path) as stream:
        if is_workbook(stream):
            sheets, rows = workbook_rows(stream, path, sheet)
            yield Table(path, rows, header=header, sheets=sheets)
        elif sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
        else:
            yield Table.from_lines(path, decode_lines(stream, path), header=header)


def name_key(name: str) -> str:
    """Returns what is left of a column's name without case, character width and spacing."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _take(items: Iterator[_Item], size_of: Callable[[_Item], int]) -> list[_Item]:
    taken = []
    size = 0
    for item in items:
        taken.append(item)
        size += size_of(item)
        if len(taken) >= _SAMPLE_ITEMS or (size > _SAMPLE_SIZE and len(taken) > 3):
            break
    return taken


def _extent(cells: list[Cell]) -> int:
    """The number of cells up to the last that holds something."""
    end = len(cells)
    while end and is_blank(cells[end - 1]):
        end -= 1
    return end


def _first_row(rows: list[Row]) -> int:
    """Returns the index of the first row that is no title or note."""
    filled = [sum(not is_blank(cell) for cell in row.cells) for row in rows]
    later = rows[len(rows) // 2 :]
    usual = Counter(_extent(row.cells) for row in reversed(later)).most_common(1)[0][0]
    if 2 * sum(count > 1 for count in filled[len(rows) // 2 :]) < len(later):
        return 0
    start = 0
    for index, row in enumerate(rows[:_MAX_TITLES]):
        if filled[index] > 1 and _extent(row.cells) >= usual:
            # Notes of several cells are told from short rows of data only by a header below.
            return index if _is_header(rows[index:]) else start
        if filled[index] == 1 and start == index and not _recurs(rows[index:]):
            start += 1
    return start


def _recurs(rows: list[Row]) -> bool:
    """Whether the first row shares a value with a row below, as data does and a title does not."""
    first = rows[0].cells
    return any(
        cell == other and not is_blank(cell)
        for row in rows[1:]
        if _extent(row.cells) > 1 and row.cells != first
        for cell, other in zip(first, row.cells, strict=False)
    )


def _is_header(rows: list[Row]) -> bool:
    """Whether the first row names the columns. Each column votes, and a tie is a header."""
    first = rows[0].cells
    # Files that were joined end to end repeat their header.
    below = [row.cells for row in rows[1:] if row.cells != first]
    votes = 0
    for index, cell in enumerate(first):
        column = [cells[index] for cells in below if index < len(cells)]
        column = [each for each in column[:200] if not is_blank(each)]
        if is_blank(cell):
            continue
        numeric = 2 * sum(map(_is_number, column)) > len(column)
        if cell in column:
            votes -= 2
        elif _is_number(cell):
            votes -= 1 if numeric or not column else 0
        elif numeric or (column and 4 * len(set(column)) <= len(column)):
            votes += 2
    return votes >= 0 or _counts_columns(first, below)


def _counts_columns(first: list[Cell], below: list[list[Cell]]) -> bool:
    """Whether a row is the 0, 1, 2... that pandas writes over columns without names."""
    names = [cell_text(cell) for cell in first if not is_blank(cell)]
    counts = len(names) > 1 and names == [str(index) for index in range(len(names))]
    return counts and not all(_is_number(cell) for cells in below[:5] for cell in cells)


def _is_number(cell: Cell) -> bool:
    """Dates and times count too."""
    return not isinstance(cell, str) or _NUMBER.fullmatch(cell.strip()) is not None
