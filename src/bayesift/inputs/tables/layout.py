"""Tells a table's data from its titles, header, totals and footnotes."""

import re
from collections import Counter
from statistics import median
from typing import NamedTuple

from bayesift.inputs.tables.rows import Cell, TableRow, cell_text, extent, is_blank

_MAX_TITLES = 50
_NUMBER = re.compile(r"[-+(]?[$€£¥￥]?\.?\d[\d.,:/ -]*([eE][-+]?\d+)?[%)]?")
SUBTOTAL = re.compile(
    r"\s*(.{1,30} Total|(?i:(sub-?|grand )total)"
    r"|.{0,10}([合总總小共]\s*[计計]|[汇匯][总總]))[:：]?\s*"
)
_MAY_BE_TOTAL = re.compile(r"(?i)\s*(totals?|average|sum|平均值?)[:：]?\s*")  # or a category
_FOOTNOTE = re.compile(
    r"(?i)\s*(\*+\s*\w"
    r"|(notes?|source|\w{0,4}([注註]|[说說]明|[来來]源|[制製]表人?|[单單]位))\s*\d?\s*[:：])"
)


class Layout(NamedTuple):
    titles: int  # how many rows stand above the header, or above the data where there is none
    has_header: bool


def guess_layout(rows: list[TableRow], has_header: bool | None = None) -> Layout:
    titles = _count_titles(rows)
    return Layout(titles, _is_header(rows[titles:]) if has_header is None else has_header)


def joined_header(rows: list[TableRow]) -> list[Cell] | None:
    """One name for each column, if the second row divides the first one's headings further."""
    if len(rows) < 3:
        return None
    upper, lower = rows[0].cells, rows[1].cells
    width = max(extent(upper), extent(lower))
    upper, lower = ([*cells, *[""] * width][: width + 1] for cells in (upper, lower))
    names: list[Cell] = []
    group = ""
    for index, (above, below) in enumerate(zip(upper[:width], lower, strict=False)):
        group = cell_text(above).strip() or group
        if not is_blank(above) and (is_blank(below) or below == above):
            names.append(above)
            group = ""
            continue
        is_spanned = is_blank(above) or (index + 1 < width and is_blank(upper[index + 1]))
        is_value = any(row.cells[index : index + 1] == [below] for row in rows[2:200])
        if not (group and is_spanned) or is_blank(below) or _is_number(below) or is_value:
            return None
        names.append(f"{group} {cell_text(below).strip()}")
    return None if names == upper[:width] else names


def is_total(cells: list[Cell], heading: re.Pattern[str] = SUBTOTAL) -> bool:
    """Whether a row has a heading such as 合计 near its start, and after that only numbers."""
    filled = [cell for cell in cells if not is_blank(cell)]
    ends = (end for end, cell in enumerate(filled[:3], 1) if heading.fullmatch(str(cell)))
    rest = filled[next(ends, len(filled)) :]
    return bool(rest) and all(_is_number(x) or str(x).strip() in "--/——" for x in rest)


def closing_rows(first: list[TableRow], last: list[TableRow]) -> list[TableRow]:
    """The totals and footnotes that end a table, given its first rows and its last."""
    usual = median(sum(not is_blank(cell) for cell in row.cells) for row in first)
    starts = Counter(x for cells in dict(first + last).values() for x in cells[:3])
    end = len(last)
    while end and usual >= 2:
        filled = [cell for cell in last[end - 1].cells if not is_blank(cell)]
        is_new = starts[filled[0]] == 1 and _MAY_BE_TOTAL.fullmatch(str(filled[0]))
        is_sum = is_new and is_total(filled, _MAY_BE_TOTAL)
        is_note = len(filled) < usual and _FOOTNOTE.match(str(filled[0]))
        is_sentence = len(filled) == 1 and usual >= 4 and not _is_number(filled[0])
        if not (is_note or is_sentence or is_sum or is_total(filled)):
            break
        end -= 1
    # Rows that go on in this way from further up are data.
    return last[end:] if end else []


def _count_titles(rows: list[TableRow]) -> int:
    filled = [sum(not is_blank(cell) for cell in row.cells) for row in rows]
    later = rows[len(rows) // 2 :]
    usual = Counter(extent(row.cells) for row in reversed(later)).most_common(1)[0][0]
    if 2 * sum(count > 1 for count in filled[len(rows) // 2 :]) < len(later):
        return 0
    start = 0
    for index, row in enumerate(rows[:_MAX_TITLES]):
        if filled[index] > 1 and extent(row.cells) >= usual:
            # Notes of several cells are told from short rows of data only by a header below.
            return index if _is_header(rows[index:]) else start
        if filled[index] == 1 and start == index and not _is_data(rows[index:]):
            start += 1
    return start


def _is_data(rows: list[TableRow]) -> bool:
    """Whether the first row has a number, or a value of a row below, as a title does not."""
    first = rows[0].cells
    numbers = any(cell_text(cell).isdecimal() and not _is_year(cell) for cell in first)
    return numbers or any(
        cell == other and not is_blank(cell)
        for row in rows[1:]
        if extent(row.cells) > 1 and row.cells != first
        for cell, other in zip(first, row.cells, strict=False)
    )


def _is_header(rows: list[TableRow]) -> bool:
    """Whether the first row names the columns. Each column votes, and a tie is a header."""
    if joined_header(rows):
        return True
    first = rows[0].cells
    # Files that were joined end to end repeat their header.
    below = [row.cells for row in rows[1:] if row.cells != first]
    if len(rows) > 1 and not below:
        return False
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
            heads_a_year = _is_year(cell) and column and not any(map(_is_year, column))
            votes -= 1 if (numeric or not column) and not heads_a_year else 0
        elif numeric or (column and 4 * len(set(column)) <= len(column)):
            votes += 2
    return votes >= 0 or _counts_columns(first, below)


def _counts_columns(first: list[Cell], below: list[list[Cell]]) -> bool:
    """Whether a row is the 0, 1, 2... that pandas writes over columns without names."""
    names = [cell_text(cell) for cell in first if not is_blank(cell)]
    counts = len(names) > 1 and names == [str(index) for index in range(len(names))]
    return counts and not all(_is_number(cell) for cells in below[:5] for cell in cells)


def _is_year(cell: Cell) -> bool:
    return re.fullmatch(r"(19|20)\d\d", cell_text(cell).strip()) is not None


def _is_number(cell: Cell) -> bool:
    """Dates and times count too."""
    return not isinstance(cell, str) or _NUMBER.fullmatch(cell.strip()) is not None
