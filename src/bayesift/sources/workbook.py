"""Rows of a spreadsheet: xlsx, and also xls, xlsb and ods."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bayesift.errors import InputError

if TYPE_CHECKING:
    from bayesift.sources.rows import Row

MAX_UNPACKED = 1 << 31  # bytes; a sheet is held in memory while it is read
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(stream: io.BufferedReader) -> bool:
    return stream.peek(4).startswith((_ZIP, _OLE))


def workbook_rows(
    stream: io.BufferedReader, name: str, sheet: str | None
) -> tuple[list[str], Iterator["Row"]]:
    """Returns the names of the sheets, the chosen one first, and the rows of that one."""
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from bayesift.sources.rows import Row

    file = io.BytesIO(stream.read(MAX_UNPACKED))
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                    raise InputError(f"{name} unpacks to more than 2 GiB; save it as CSV")
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [each.name for each in sheets]
            if sheet is None:
                wanted = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            else:
                wanted = [_sheet_named(sheet, names, name)]
            chosen = next((each for each in map(book.get_sheet_by_name, wanted) if each.end), None)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}); save it as xlsx or CSV, "
            "without a password"
        ) from error
    if chosen is None:
        return wanted[:1], iter(())
    names.remove(chosen.name)
    rows = (Row(number, cells) for number, cells in enumerate(chosen.iter_rows(), 1))
    return [chosen.name, *names], rows


def _sheet_named(sheet: str, names: list[str], name: str) -> str:
    for each in names:
        if each.strip().casefold() == sheet.strip().casefold():
            return each
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{name} has no sheet {sheet!r}; its sheets are {', '.join(names)}")
