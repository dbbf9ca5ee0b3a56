"""What a table is made of, whichever format it came in."""

import datetime
from typing import NamedTuple

Cell = str | int | float | bool | datetime.date | datetime.time | datetime.timedelta


class TableRow(NamedTuple):
    line: int  # where the row starts, from 1; in a workbook, its row number
    cells: list[Cell]  # an empty cell is ""


def cell_text(cell: Cell) -> str:
    """Returns a cell as it is shown: a workbook stores 1 as 1.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    return str(cell)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def extent(cells: list[Cell]) -> int:
    """The number of cells up to the last that holds something."""
    end = len(cells)
    while end and is_blank(cells[end - 1]):
        end -= 1
    return end
