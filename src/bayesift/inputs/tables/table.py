"""Tables as people save them: CSV, TSV, JSON, Parquet and workbooks, compressed or not.

    with open_table("people.csv") as table:
        age = table.column("age")
        for line, cells in table:
            ...

The format is told from the content. Cells of CSV and TSV are the text as written; those of the
other formats keep their type. Rows stream, and can be gone through once.
"""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TypeVar

from bayesift.errors import InputError
from bayesift.inputs.lines import decode_lines
from bayesift.inputs.tables.delimited import delimited_rows
from bayesift.inputs.tables.formats import is_parquet, open_unpacked, parquet_rows
from bayesift.inputs.tables.json_records import is_json, json_rows
from bayesift.inputs.tables.layout import Layout, guess_layout, joined_header
from bayesift.inputs.tables.rows import Cell, TableRow, cell_text, extent, is_blank
from bayesift.inputs.tables.workbook import Formats, is_workbook, workbook_rows

__all__ = ["Cell", "TableFile", "TableRow", "cell_text", "is_blank", "name_key", "open_table"]

# The layout is told from the start of the file: this many lines or rows, or characters.
_SAMPLE_ITEMS = 1000
_SAMPLE_SIZE = 1 << 22
_Item = TypeVar("_Item")


class TableFile:
    """The rows below the header, without the empty ones.

    Each row has at least `width` cells. It has more only where the file has something there.
    """

    name: str
    header: list[str] | None  # in JSON Lines it grows when a later object brings a new key
    header_line: int | None  # None without a header, and in JSON Lines
    header_cells: int  # with the empty ones at its end, which stand over columns without names
    titles: list[TableRow]  # the rows above the header
    width: int
    sample: list[TableRow]  # the first rows, to look at before going through them all
    sheets: list[str]  # of a workbook: the one being read, then the others
    formats: Formats  # of an xlsx file

    def __init__(
        self,
        name: str,
        rows: Iterator[TableRow],
        *,
        layout: Callable[[list[TableRow]], Layout] = guess_layout,
        keys: list[str] | None = None,
        sheets: list[str] | None = None,
        formats: Formats | None = None,
    ) -> None:
        self.name, self.sheets, self.formats = name, sheets or [], formats or iter(())
        self.header, self.header_line, self.header_cells, self.titles = keys, None, 0, []
        self._rest = (row for row in rows if str(row[1][0]).strip() or extent(row[1]))
        sample = _take(self._rest, lambda row: sum(len(str(cell)) + 1 for cell in row.cells))
        if sample and keys is None:
            start, has_header = layout(sample)
            self.titles, sample = sample[:start], sample[start:]
            if has_header:
                self.header_line, cells = sample[0]
                joined = joined_header(sample)
                cells, sample = (joined, sample[2:]) if joined else (cells, sample[1:])
                self.header_cells = len(cells)
                self.header = [cell_text(cell).strip() for cell in cells[: extent(cells)]]
        self.width = len(self.header or ()) or max((extent(row.cells) for row in sample), default=0)
        self.sample = [self._fitted(row) for row in sample]

    @classmethod
    def from_binary(
        cls,
        name: str,
        stream: io.BufferedReader,
        sheet: str | None,
        layout: Callable[[list[TableRow]], Layout],
    ) -> "TableFile | None":
        """None if the stream is text."""
        if is_workbook(stream, name, sheet):
            sheets, rows, formats = workbook_rows(stream, name, sheet)
            return cls(name, rows, layout=layout, sheets=sheets, formats=formats)
        if is_parquet(stream):
            return cls(name, parquet_rows(stream, name), layout=lambda _: Layout(0, True))
        return None

    @classmethod
    def from_lines(
        cls, name: str, lines: Iterator[str], layout: Callable[[list[TableRow]], Layout]
    ) -> "TableFile":
        head = _take(lines, len)
        if is_json(head):
            keys: list[str] = []
            return cls(name, json_rows(chain(head, lines), name, keys), keys=keys)
        return cls(name, delimited_rows(head, lines, name), layout=layout)

    def __iter__(self) -> Iterator[TableRow]:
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

    def _fitted(self, row: TableRow) -> TableRow:
        cells = row.cells
        if len(cells) == self.width:
            return row
        if self.header:
            self.width = len(self.header)
        if len(cells) < self.width:
            cells.extend([""] * (self.width - len(cells)))
        else:
            del cells[max(self.width, extent(cells)) :]
        return row


@contextmanager
def open_table(
    path: str, *, sheet: str | None = None, header: bool | None = None
) -> Iterator[TableFile]:
    """Opens a table, or standard input for `-`.

    `sheet` is a name or a number from 1; by default it is the first visible sheet with any cell.
    `header` says whether a row names the columns; by default one does, unless it looks like data.
    """
    layout = partial(guess_layout, has_header=header)
    with open_unpacked(path) as stream:
        table = TableFile.from_binary(path, stream, sheet, layout)
        yield table or TableFile.from_lines(path, decode_lines(stream, path), layout)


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
