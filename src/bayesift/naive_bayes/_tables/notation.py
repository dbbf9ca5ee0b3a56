"""Cells as people write them: amounts, measures, dates and gaps."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time
from functools import cache
from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.cells import Coder, Distinct, is_name
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._tables.dates import (
    MONTHS,
    from_digits,
    read_date,
    with_a_year,
    written_in_full,
)
from bayesift.naive_bayes._tallies.tally import Stored, require
from bayesift.tokens.folding import fold

LONGEST_VALUE = 40  # a longer cell is text, and stays as it is
DATES = ("dates", "days")  # the latter have no year
WAYS = {"decimal": (".", ","), "dates": ("dmy", "mdy")}

# Not 007, nor so many digits that a double would lose some: those are codes.
_PLAIN_NUMBER = re.compile(r"[-+]?(?!0\d|\d{16})(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.ASCII)
_GAPS = ["", "?", "-", "--", "na", "n/a", "#n/a", "nan", "null", "\\n"]
_WORDS = dict.fromkeys(_GAPS, math.nan) | {"true": 1.0, "false": 0.0}
_STROKES = {"/", "\\", "—", "——", "–"}  # which people draw through a cell that has no value
_HAN = re.compile("[\u3400-\u9fff]")
_GAPS_TO_PANDAS = {"None", "<NA>", "#NA", "#N/A N/A", "-NaN", "-nan"}
_GAPS_TO_PANDAS |= {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
_LONG_CODE = 1e15

_BEFORE = r" *(?P<sign>[-+−(]?) ?(?:(?:US|HK|NT)?[$€£¥￥]|EUR|USD|RMB|CNY|GBP)? ?(?P<minus>[-−]?)"
_AFTER = r"\s?(?P<scale>[%$€£元万萬亿億]?)(?:元|EUR|USD|RMB|CNY|GBP)?(?P<end>[-)]?) *"
_SCALES = {"%": "e-2", "万": "e4", "萬": "e4", "亿": "e8", "億": "e8"}
_MAY_BE_VALUE = re.compile(
    rf"(?!0\d+$|\d{{16,}}$)\W*(?:(?:US|HK|NT|EUR|RMB|CNY|GBP|{'|'.join(MONTHS)})[a-z]*\W*)?\d",
    re.I,
)
_PLAIN_CHARACTERS = re.compile(r"[-+.0-9eE\n ]*")
_CODE_START = re.compile(r"\n *[-+]?(?:0\d|\d{16})")


def digits(point: str) -> str:
    """A pattern for the digits of a number whose decimal mark is `point`."""
    group = "," if point == "." else "."
    threes = rf"[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return rf"(?:{threes}|{lakhs}|0|[1-9]\d{{0,14}}|(?=[{point}]\d))(?:[{point}]\d*)?"


def amount(digits: str) -> re.Pattern[str]:
    """Matches a line that is such digits, with any sign and currency."""
    return re.compile(rf"(?m)^{_BEFORE}(?P<digits>{digits})(?P<power>[eE][-+]?\d\d?)?{_AFTER}$")


_AMOUNTS = {mark: amount(digits(mark)) for mark in WAYS["decimal"]}


class UnclearError(InputError):
    """A `cell` of a `column` can be read in two ways, which the `setting` would tell apart."""

    def __init__(self, cell: str, setting: str, column: str = "") -> None:
        super().__init__(cell, setting, column)
        self.cell, self.setting, self.column = cell, setting, column

    def __str__(self) -> str:
        ways = " or ".join(f"{self.setting}={way!r}" for way in WAYS[self.setting])
        return f"{self.cell!r} in the column {self.column!r} can be read in two ways; set {ways}"


def plain_value(text: str) -> float | str:
    """Finds the plain numbers and the gaps among strings, and gives a category one spelling."""
    value = _as_written(text)
    if not isinstance(value, str) or len(value) > LONGEST_VALUE:
        return value
    return math.nan if value in _STROKES else _HAN.sub(lambda han: _simplified(han[0]), value)


@cache
def _simplified(character: str) -> str:
    return fold(character)[0]


def _as_written(text: str) -> float | str:
    text = text.strip()
    if len(text) > LONGEST_VALUE:
        return text
    text = normalized(text)
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    folded = text.lower()
    if len(text) == 2 and folded[0] == folded[1] and text.isalpha():
        return text  # AA, Aa and aa differ, as genotypes and credit ratings
    return _WORDS.get(folded, folded)


def normalized(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def plain_numbers(cells: list[Any]) -> Array | None:
    """Reads at once strings that are all empty or numbers such as -1.5."""
    with suppress(TypeError, ValueError):
        joined = "\n" + "\n".join(cells)
        if _PLAIN_CHARACTERS.fullmatch(joined) and not _CODE_START.search(joined):
            numbers = np.array([float(cell or "nan") for cell in cells])
            return None if (np.abs(numbers) >= 1e100).any() else numbers
    return None


@dataclass(frozen=True)
class Notation(Stored):
    """How one column is written, as far as is known."""

    holds: str | None = None  # mostly "numbers", "codes", "words" or of `DATES`; None if no cells
    decimal: str | None = None
    dates: str | None = None
    unit: str | None = None  # follows the numbers, as in 72.5kg
    dotted_thousands: bool = False  # whether 1.234 might be one thousand and more
    only_plain: bool = False  # for a model that learned "$5" as a word, and must go on so
    percent: bool = False  # whether its numbers are percentages, mostly up to 100%
    is_old: bool = False  # from before file format 3, when 華 and 华 differed and / was a word

    @property
    def mends_numbers(self) -> bool:
        return self.percent or self.holds == "dates"

    def read(self, column: Array | Distinct, coder: Coder) -> Array:
        values = self._values(column, coder)
        if self.holds == "dates":
            return from_digits(values)
        return _as_percentages(values, column) if self.percent else values

    def _values(self, column: Array | Distinct, coder: Coder) -> Array:
        if isinstance(column, Distinct):
            may_be_plain = self.decimal != "," and not self.dotted_thousands
            if may_be_plain and (numbers := plain_numbers(column.cells)) is not None:
                return numbers[column.codes]
            column = column.map(_as_meant)
        return coder.read(column, _as_written if self.only_plain else self.value)

    def value(self, cell: str) -> float | str:
        """Gives a number or a date as a float, NaN for a gap, and else a category or a text."""
        if cell in _GAPS_TO_PANDAS:
            return math.nan
        if len(cell) <= LONGEST_VALUE and _MAY_BE_VALUE.match(cell):
            text = normalized(cell).strip()
            if self.unit and text.lower().endswith(self.unit):
                text = text[: -len(self.unit)]
            if (number := self._number(text, cell)) is not None:
                is_code = abs(number) >= _LONG_CODE and "e" not in text.lower()
                return plain_value(re.sub(r"\D", "", text)) if is_code else number
            text = with_a_year(text) if self.holds == "days" else text
            text = written_in_full(text) if self.holds in DATES else text
            if (day := read_date(text, self.dates or "dmy")) is not None:
                if not self.dates and self._asks and day != read_date(text, "mdy"):
                    raise UnclearError(cell, "dates")
                return day
        return _as_written(cell) if self.is_old else plain_value(cell)

    @property
    def _asks(self) -> bool:
        return self.holds != "words"  # a stray number among words is not worth a question

    def _number(self, text: str, cell: str) -> float | None:
        found = {mark: match for mark, form in _AMOUNTS.items() if (match := form.fullmatch(text))}
        if not found:
            return None
        mark = self.decimal if self.decimal in found else next(iter(found))
        match = found[mark]
        written = match["digits"]
        if (match["sign"] == "(") != (match["end"] == ")") or (match["power"] and match["scale"]):
            return None
        might_group = "," in written or ("." in written and self.dotted_thousands)
        if might_group and len(found) == 2 and not self.decimal and self._asks:
            raise UnclearError(cell, "decimal")
        written = re.sub(rf"[^\d{mark}]", "", written).replace(",", ".")
        value = float(written + (match["power"] or _SCALES.get(match["scale"], "")))
        return -value if match["sign"].strip("+") or match["minus"] or match["end"] else value

    def joined(self, later: "Notation") -> "Notation":
        """Gives what is known from two parts of a column. Where they differ, the first holds."""
        if self.holds is None or self == later:
            return later
        if self.unit and later.unit and self.unit != later.unit:
            raise InputError(f"one part of a column is in {self.unit} and another in {later.unit}")
        return replace(
            self,
            decimal=self.decimal or later.decimal,
            dates=self.dates or later.dates,
            unit=self.unit or later.unit,
        )

    def check(self, n_classes: int, n_features: int) -> None:
        require(self.holds in (None, "numbers", "codes", "words", *DATES))
        require(all(getattr(self, setting) in (None, *ways) for setting, ways in WAYS.items()))
        require(self.unit is None or type(self.unit) is str)


def _as_percentages(values: Array, column: Array | Distinct) -> Array:
    """Among percentages, numbers without a sign are such as 38, or else all such as 0.38."""
    values = values.astype(np.float64)
    is_bare = ~np.isnan(values) & ~is_name(values)
    if isinstance(column, Distinct):
        is_bare &= np.array(["%" not in normalized(str(x)) for x in column.cells])[column.codes]
    sizes = np.abs(values[is_bare & (values != 0)])
    if len(sizes) and np.median(sizes) > 1:
        values[is_bare] = (values[is_bare] / 100).round(14)  # as 38.1% is read, to the last digit
    return values


def _as_meant(cell: Any) -> Any:
    """Mends what a workbook makes of a long code, and of a time of day."""
    if type(cell) is float and _LONG_CODE <= cell < 1e21:
        return str(int(cell))
    return cell.strftime("%H:%M:%S") if type(cell) is time else cell
