"""Writes rows so that a spreadsheet shows each cell as it was, and runs none."""

import csv
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TextIO, TypeAlias

from bayesift.errors import InputError
from bayesift.inputs.tables.table import Cell, cell_text
from bayesift.naive_bayes.plain import Distinct
from bayesift.system.files import saving
from bayesift.system.terminal import printable
from bayesift.table.sheet import Sheet

Rows: TypeAlias = Iterable[Sequence[Cell]]
Blocks: TypeAlias = Iterable[list[Distinct]]  # the columns of some rows at a time

FORMATS = (".xlsx", ".csv", ".tsv", ".jsonl")
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767  # Excel's limits

# What Excel would make a number or a date of, and lose: 007, long ids, +86..., 12E3, 1-2.
_CODE = r" *(?:[-+]?0\d+|-?\d{12,}|\+\d{7,}|\d+[eE]\d+|\d\d?[-/]\d\d?) *\Z"
_FORMULA = r"(?! *[-+][$€£¥]?[\d.,]*(?:[eE][-+]?\d+)?%? *\Z)\s*[-+=@＝＋－＠]"
_AT_RISK = re.compile(rf"(?P<code>{_CODE})|{_FORMULA}")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,10})(?:\.\d+)?", re.ASCII)
_NOT_IN_SHEET_NAME = re.compile(r"[][:*?/\\]|^'|'$")  # OpenDocument allows these
_CELL_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def check_format(path: str) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(f"cannot tell what to write to {path}; end it in {', '.join(FORMATS)}")
    return suffix


def write(path: str | None, source: Sheet, header: list[str], blocks: Blocks) -> None:
    """Writes the format that the name ends in, or CSV to standard output."""

    titles: Rows = [row.cells for row in source.table.titles]

    def everything(written: Callable[[Cell], Cell]) -> Rows:
        above = ([*map(written, row)] for row in (*titles, header))
        return chain(above, _rows([x.map(written) for x in block] for block in blocks))

    if path is None and sys.stdout.isatty():
        shown = everything(lambda cell: printable(cell_text(cell)))
        csv.writer(sys.stdout, lineterminator="\n").writerows(shown)
    elif path is None:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        _write_delimited(sys.stdout, everything(_guarded), ",")
    elif (suffix := check_format(path)) == ".xlsx":
        with saving(path) as saved:
            _write_workbook(saved, everything(_number_if_plain), source)
    else:
        with (
            saving(path) as saved,
            open(saved.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file,
        ):
            if suffix == ".jsonl":
                _write_json_lines(file, header, _rows(blocks))
            else:
                _write_delimited(file, everything(_guarded), "," if suffix == ".csv" else "\t")


def _rows(blocks: Blocks) -> Rows:
    return chain.from_iterable(zip(*columns, strict=True) for columns in blocks)


def _write_delimited(file: TextIO, rows: Rows, separator: str) -> None:
    file.write("\ufeff")  # without this mark, Excel reads UTF-8 as the local code page
    # Every cell is quoted, as Excel splits at semicolons in some countries, which could
    # otherwise start a formula in the middle of a cell.
    csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)


def _guarded(cell: Cell) -> str:
    """CSV has no types. A tab before a code keeps it text; an apostrophe disarms a formula."""
    text = cell if type(cell) is str else cell_text(cell)
    if risk := _AT_RISK.match(text):
        return ("\t" if risk["code"] else "'") + text
    return text


def _write_json_lines(file: TextIO, header: list[str], rows: Rows) -> None:
    keys: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        keys[name if name and name not in keys else f"{name} {number}".strip()] = None
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    file.writelines(encode(dict(zip(keys, row, strict=True))) + "\n" for row in rows)


def _write_workbook(file: BinaryIO, rows: Rows, source: Sheet) -> None:
    from xlsxwriter import Workbook

    with TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with Workbook(file, options) as book:
            name = source.table.sheets[0] if source.table.sheets else ""
            sheet = book.add_worksheet(_NOT_IN_SHEET_NAME.sub("_", name[:31]) or None)
            styled = cache(lambda code: book.add_format({"num_format": code}))
            for y, (row, formats) in enumerate(zip(rows, source.formats(), strict=True)):
                if y == _SHEET_ROWS:
                    raise InputError(f"a worksheet holds {_SHEET_ROWS:,} rows; write CSV instead")
                for x, cell in enumerate(row):
                    if cell != "":
                        code = formats[x] if x < min(len(formats), source.width) else None
                        code = _plain_format(cell) if code in (None, "General") else code
                        _write_cell(sheet, y, x, cell, styled(code) if code else None)


def _number_if_plain(cell: Cell) -> Cell:
    """A worksheet keeps 15 digits."""
    is_plain = isinstance(cell, str) and len(cell) <= 16 and _PLAIN_NUMBER.fullmatch(cell)
    return float(cell) if is_plain else cell  # type: ignore[arg-type]


def _plain_format(cell: Cell) -> str | None:
    if isinstance(cell, int | float) and 1e11 <= abs(cell) < 1e21 and cell % 1 == 0:
        return "0"  # or it would show as 1.2E+11
    return _CELL_FORMATS.get(type(cell))


def _write_cell(sheet: Any, y: int, x: int, cell: Cell, style: Any) -> None:
    if isinstance(cell, str):
        if len(cell) > _CELL_CHARACTERS:
            raise InputError(
                f"row {y + 1} has a cell longer than the {_CELL_CHARACTERS:,} characters that a "
                "worksheet holds; write CSV instead"
            )
        elif cell.startswith("<r>"):  # XlsxWriter would take this for its own markup
            sheet.write_rich_string(y, x, cell[0], cell[1], cell[2:])
        else:
            sheet.write_string(y, x, cell, style)
    elif isinstance(cell, bool):
        sheet.write_boolean(y, x, cell)
    elif not isinstance(cell, int | float):
        sheet.write_datetime(y, x, cell, style)
    elif (isinstance(cell, int) and abs(cell) >= 10**15) or not math.isfinite(cell):
        sheet.write_string(y, x, str(cell))
    else:
        sheet.write_number(y, x, cell, style)
