"""Numbers and dates as people write them. What one cell leaves open, its column may settle."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from bayesift.inputs.tables.table import Cell, cell_text
from bayesift.naive_bayes.cells import serial_day
from bayesift.naive_bayes.rows import Array

_BEFORE = r" *(?P<sign>[-+−(]?) ?(?:(?:US|HK|NT)?[$€£¥￥]|EUR|USD|RMB|CNY|GBP)? ?(?P<minus>[-−]?)"
_AFTER = r"\s?(?P<unit>[%$€£元万萬亿億]?)(?:元|EUR|USD|RMB|CNY|GBP)?(?P<end>[-)]?) *"
_UNITS = {"%": "e-2", "万": "e4", "萬": "e4", "亿": "e8", "億": "e8"}


def _digits(point: str, group: str) -> str:
    threes = rf"[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"(?:{threes}|{lakhs}|0|[1-9]\d{{0,14}}|(?=[{point}]\d))(?:[{point}]\d*)?"


def _number(digits: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)^{_BEFORE}(?P<digits>{digits})(?P<power>[eE][-+]?\d\d?)?{_AFTER}$")


_OPEN = r"[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])"  # 1,234 and 1.234
_NUMBERS = {".": _number(_digits(".", ",")), ",": _number(_digits(",", "."))}
_CLOCK = r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?{_CLOCK}", re.I)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_CLOCK}", re.I)
_DAY_OF_MONTH = re.compile(rf"(\d\d?)[ -]([a-z]{{3}})[a-z]*\.?[ ,-]+(\d{{4}}|\d\d){_CLOCK}", re.I)
_MONTH_AND_DAY = re.compile(rf"([a-z]{{3}})[a-z]*\.? (\d\d?),? (\d{{4}}){_CLOCK}", re.I)
_TIME = re.compile(_CLOCK, re.I)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MAY_BE_VALUE = re.compile(
    rf"(?!0\d+$|\d{{16,}}$)\W*(?:(?:US|HK|NT|EUR|RMB|CNY|GBP|{'|'.join(_MONTHS)})[a-z]*\W*)?\d",
    re.I,
)
_LATE_DAY = r"(?:1[3-9]|2\d|3[01])"

# What shows how a column is written. The keys of the first two are decimal marks.
_SIGNS = {
    ".": _number(rf"(?!{_OPEN})(?=[\d '’]*[.,]){_digits('.', ',')}"),
    ",": _number(rf"(?!{_OPEN})(?=[\d '’]*[.,]){_digits(',', '.')}"),
    "1.234": _number(r"[1-9]\d{0,2}\.\d{3}"),
    "123": _number(r"[1-9]\d{1,2}"),
    "dmy": re.compile(rf"(?m)^ *{_LATE_DAY}[-/.]\d\d?[-/.]\d\d|^ *\d\d?\.\d\d?\.\d{{4}}\b"),
    "mdy": re.compile(rf"(?m)^ *\d\d?[-/.]{_LATE_DAY}[-/.]\d\d"),
}
_PLAIN_CHARACTERS = re.compile(r"[-+.0-9eE\n ]*")
_CODE_START = re.compile(r"\n *[-+]?(?:0\d|\d{16})")
_NUMERIC_START = re.compile(r"\W{0,3}\d")


class UnclearError(Exception):
    """A cell can be read in two ways. Its arguments are the cell and what to do."""


class Notation(NamedTuple):
    """How one column is written, as far as is known."""

    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    dotted_thousands: bool = False  # whether 1.234 might be one thousand and more

    def read(self, cells: Sequence[Cell]) -> Array:
        """Gives numbers and dates as floats (dates as days), and other cells as they are."""
        may_be_plain = self.decimal != "," and not self.dotted_thousands
        if may_be_plain and (numbers := _plain_numbers(cells)) is not None:
            return numbers
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = self._value(cell)
            except UnclearError as error:
                raise UnclearError(cell, *error.args) from None
        return np.array([values[cell] for cell in cells], object)

    def _value(self, cell: Cell) -> object:
        if isinstance(cell, float) and 1e15 <= cell < 1e21:  # a long id, stored as a number
            return cell_text(cell)
        if isinstance(cell, time):
            return timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
        if not isinstance(cell, str) or len(cell) > 40 or not _MAY_BE_VALUE.match(cell):
            return cell
        text = unicodedata.normalize("NFKC", cell).strip()
        if (number := self._number(text)) is not None:
            return number if abs(number) < 1e15 or "e" in text.lower() else re.sub(r"\D", "", text)
        try:
            when = self._date(text)
        except (ValueError, OverflowError):  # such as a 13th month
            return cell
        return cell if when is None else when

    def _number(self, text: str) -> float | None:
        found = {mark: match for mark, form in _NUMBERS.items() if (match := form.fullmatch(text))}
        if not found:
            return None
        mark = self.decimal if self.decimal in found else next(iter(found))
        match = found[mark]
        digits = match["digits"]
        if (match["sign"] == "(") != (match["end"] == ")") or (match["power"] and match["unit"]):
            return None
        might_group = "," in digits or ("." in digits and self.dotted_thousands)
        if might_group and len(found) == 2 and not self.decimal:
            raise UnclearError("say which mark is decimal: --decimal . or --decimal ,")
        digits = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
        value = float(digits + (match["power"] or _UNITS.get(match["unit"], "")))
        return -value if match["sign"].strip("+") or match["minus"] or match["end"] else value

    def _date(self, text: str) -> float | None:
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, match.groups()[:3])
        elif match := _YEAR_LAST.fullmatch(text):
            day, month, year = map(int, match.groups()[:3])
            if day != month and 0 < min(day, month) <= max(day, month) <= 12 and not self.dates:
                raise UnclearError("say which comes first: --dates dmy or --dates mdy")
            if month > 12 or (day <= 12 and self.dates == "mdy"):
                day, month = month, day
        elif match := _DAY_OF_MONTH.fullmatch(text):
            day, month, year = int(match[1]), _MONTHS.index(match[2].lower()) + 1, int(match[3])
        elif match := _MONTH_AND_DAY.fullmatch(text):
            month, day, year = _MONTHS.index(match[1].lower()) + 1, int(match[2]), int(match[3])
        elif text and (match := _TIME.fullmatch(" " + text)):
            return _part_of_day(*match.groups())
        else:
            return serial_day(datetime.fromisoformat(text)) if text[4:5] == "-" else None
        if year < 100:
            year += 1900 if year >= 30 else 2000  # as Excel does
        return serial_day(date(year, month, day)) + _part_of_day(*match.groups()[3:])


def _plain_numbers(cells: Sequence[Any]) -> Array | None:
    """Reads at once a column of strings that are all empty or numbers such as -1.5."""
    with suppress(TypeError, ValueError):
        joined = "\n" + "\n".join(cells)
        if _PLAIN_CHARACTERS.fullmatch(joined) and not _CODE_START.search(joined):
            numbers = np.array([float(cell or "nan") for cell in cells])
            return None if (np.abs(numbers) >= 1e100).any() else numbers
    return None


def _part_of_day(hour: str | None, minute: str, second: str | None, half: str | None) -> float:
    if hour is None:
        return 0
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return (hours * 3600 + int(minute) * 60 + float(second or 0)) / 86400


class Survey:
    """Gathers, from all of a column's cells, what shows its notation."""

    def __init__(self) -> None:
        self.signs: set[str] = set()
        self.has_words = False  # or anything else but plain numbers
        self._starts: Counter[bool] = Counter()

    def see(self, cells: Iterable[Cell]) -> None:
        texts = [cell for cell in dict.fromkeys(cells) if type(cell) is str and cell]
        self._starts.update(bool(_NUMERIC_START.match(text)) for text in texts[:50])
        joined = "\n".join(texts)
        if _plain_numbers(texts) is None:
            self.has_words = True
        elif "." in self.signs:
            return
        if self.is_numeric and any(mark in joined for mark in ".,/-"):
            self.signs.update(
                name for name, sign in _SIGNS.items() if name in self.signs or sign.search(joined)
            )

    @property
    def is_numeric(self) -> bool:
        return self._starts[True] >= self._starts[False]

    def notation(self, others: set[str], given: Notation) -> Notation:
        """`others` are the signs of the whole table, which decide what the column does not."""

        def settled(*ways: str) -> str | None:
            shown = self.signs.intersection(ways) or others.intersection(ways)
            return shown.pop() if len(shown) == 1 else None

        decimal, dates = given.decimal or settled(".", ","), given.dates or settled("dmy", "mdy")
        if not self.is_numeric:  # a stray number among words is not worth a question
            return Notation(decimal or ".", dates or "dmy")
        return Notation(decimal, dates, not decimal and {"1.234", "123"} <= self.signs)
