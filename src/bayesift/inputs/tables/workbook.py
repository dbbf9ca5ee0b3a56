"""Rows of a spreadsheet: xlsx, and also xls, xlsb and ods."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bayesift.errors import InputError
from bayesift.inputs.tables.rows import Cell, TableRow

if TYPE_CHECKING:
    from zipfile import ZipFile

    from python_calamine import CalamineSheet

# Each row's number and its cells' number formats. They are read only if they are asked for.
Formats = Iterator[tuple[int, list[str | None]]]

MAX_UNPACKED = 1 << 31  # bytes; a sheet is held in memory while it is read
MAX_CELLS = 100_000_000
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(stream: io.BufferedReader, name: str, sheet: str | None) -> bool:
    found = stream.peek(4).startswith((_ZIP, _OLE))
    if sheet is not None and not found:
        raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}")
    return found


def workbook_rows(
    stream: io.BufferedReader, name: str, sheet: str | None
) -> tuple[list[str], Iterator[TableRow], Formats]:
    """Returns the names of the sheets, the chosen one first, and that one's rows and formats."""
    import zipfile
    import zlib

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file = io.BytesIO(stream.read())
    is_ods = b"opendocument" in file.getvalue()[:100]
    is_xlsx = False
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                _check_size(archive, name)
                is_xlsx = "xl/workbook.xml" in archive.namelist()
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [each.name for each in sheets]
            if sheet is None:
                wanted = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            else:
                wanted = [_sheet_named(sheet, names, name)]
            # OpenDocument is the one format whose merged cells the library cannot tell.
            loaded = (book.get_sheet_by_name(each, load_merged_cells=not is_ods) for each in wanted)
            chosen = next((each for each in loaded if each.end), None)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}); save it as xlsx or CSV, "
            "without a password"
        ) from error
    if chosen is None:
        return wanted[:1], iter(()), iter(())
    names.remove(chosen.name)
    formats = _formats(file, chosen.name, (chosen.start or (0, 0))[1]) if is_xlsx else iter(())
    return [chosen.name, *names], _rows(chosen), formats


def _formats(file: io.BytesIO, sheet: str, first_column: int) -> Formats:
    """calamine is many times as fast as openpyxl, but does not tell these."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # of features that it would drop on saving
            cells = load_workbook(file, read_only=True)[sheet]
        cells.reset_dimensions()  # some programs write wrong ones
        for number, row in enumerate(cells.iter_rows(min_col=first_column + 1), 1):
            yield number, [cell.number_format for cell in row]
    except (ValueError, TypeError, LookupError):
        return  # it is stricter than calamine, and the values are whole without their formats


def _rows(sheet: "CalamineSheet") -> Iterator[TableRow]:
    """A merged cell holds for each of its rows that has anything else in it."""
    first_column = (sheet.start or (0, 0))[1]
    starting: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top and left >= first_column:
            starting.setdefault(top, []).append((left - first_column, bottom))
    merged: dict[int, tuple[int, Cell]] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        if merged:
            merged = {column: held for column, held in merged.items() if held[0] >= number}
            if any(cell != "" for cell in cells):
                for column, (_, cell) in merged.items():
                    cells[column] = cell
        for column, bottom in starting.get(number, ()):
            if column < len(cells):
                merged[column] = bottom, cells[column]
        yield TableRow(number + 1, cells)


def _check_size(archive: "ZipFile", name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise InputError(f"{name} unpacks to more than 2 GiB; save it as CSV")
    # calamine allocates the whole rectangle of a sheet, and ends the process if it cannot.
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner:
                letters = reversed(corner[1])
                width = sum((letter - 64) * 26**place for place, letter in enumerate(letters))
                if width * int(corner[2]) > MAX_CELLS:
                    raise InputError(
                        f"{name} has a sheet that reaches to {corner[1].decode()}{int(corner[2])}, "
                        f"over {MAX_CELLS:,} cells; delete the unused rows and columns"
                    )


def _sheet_named(sheet: str, names: list[str], name: str) -> str:
    for each in names:
        if each.strip().casefold() == sheet.strip().casefold():
            return each
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{name} has no sheet {sheet!r}; its sheets are {', '.join(names)}")
