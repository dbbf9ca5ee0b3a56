"""Dates and times as people write them, read as a spreadsheet's day numbers."""

import re
from datetime import date, datetime

import numpy as np

from bayesift.naive_bayes._arrays.cells import serial_day
from bayesift.naive_bayes._arrays.rows import Array

_MONTH_NAMES = (
    " january february march april may june july august september october november december"
)
MONTHS = [name[:3] for name in _MONTH_NAMES.split()]

_CLOCK = r"(?:[ T]+(\d\d?)[:时時点點](\d\d?)(?:[:分](\d\d?(?:\.\d+)?))?[分秒]? ?([ap]m)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?{_CLOCK}", re.I)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_CLOCK}", re.I)
_DAY_OF_MONTH = re.compile(rf"(\d\d?)[ -]([a-z]{{3}})[a-z]*\.?[ ,-]+(\d{{4}}|\d\d){_CLOCK}", re.I)
_MONTH_AND_DAY = re.compile(rf"([a-z]{{3}})[a-z]*\.? (\d\d?),? (\d{{4}}){_CLOCK}", re.I)
_MONTH = re.compile(r"(\d{4})年 ?(\d\d?)月")
_NUMBERED_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d?)")
_NAMED_MONTH = re.compile(r"([a-z]{3,9})\.?(?:-| (?=\d{4}))((?:19|20)?\d\d)", re.I)
_WITHOUT_YEAR = re.compile(r"\d\d?月 ?\d\d?[日号號]")
_HALF_OF_DAY = re.compile(r" ?([上下])午 ?(\S+)$")
_TIME = re.compile(_CLOCK, re.I)
_SECONDS_A_DAY = 86400


def read_date(text: str, order: str) -> float | None:
    """`order`, "dmy" or "mdy", decides only where the numbers do not."""
    try:
        return _read(text, order)
    except (ValueError, OverflowError):  # such as a 13th month
        return None


def written_in_full(text: str) -> str:
    """Rewrites the forms that are dates only in a column of dates. A month gets its first day."""
    if match := _NUMBERED_MONTH.fullmatch(text):
        return f"{match[1]}-{match[2]}-1"
    if (match := _NAMED_MONTH.fullmatch(text)) and f" {match[1].lower()}" in _MONTH_NAMES:
        return f"1 {match[1]} {match[2]}"
    return _HALF_OF_DAY.sub(lambda x: f" {x[2]} {'am' if x[1] == '上' else 'pm'}", text)


def with_a_year(text: str) -> str:
    """Puts a day such as 12月7日 into a leap year, which has every day."""
    return f"2000年{text[:-1]}" if _WITHOUT_YEAR.fullmatch(text) else text


def from_digits(values: Array) -> Array:
    """Reads numbers such as 20231207 and 202312, which as day numbers would be centuries away."""
    rows = np.flatnonzero((values > 190_000) & (values < 22_000_000))
    distinct, places = np.unique(values[rows], return_inverse=True)
    written = (f"{x[:4]}-{x[4:6]}-{x[6:] or 1}" for x in map("{:.0f}".format, distinct))
    days = [read_date(text, "dmy") or x for text, x in zip(written, distinct, strict=True)]
    values = values.astype(np.float64)
    values[rows] = np.array(days)[places]
    return values


def _read(text: str, order: str) -> float | None:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, match.groups()[:3])
    elif match := _YEAR_LAST.fullmatch(text):
        day, month, year = map(int, match.groups()[:3])
        if month > 12 or (day <= 12 and order == "mdy"):
            day, month = month, day
    elif match := _DAY_OF_MONTH.fullmatch(text):
        day, month, year = int(match[1]), MONTHS.index(match[2].lower()) + 1, int(match[3])
    elif match := _MONTH_AND_DAY.fullmatch(text):
        month, day, year = MONTHS.index(match[1].lower()) + 1, int(match[2]), int(match[3])
    elif match := _MONTH.fullmatch(text):
        return serial_day(date(int(match[1]), int(match[2]), 1))
    elif text and (match := _TIME.fullmatch(" " + text)):
        return _part_of_day(*match.groups())
    else:
        return serial_day(datetime.fromisoformat(text)) if text[4:5] == "-" else None
    if year < 100:
        year += 1900 if year >= 30 else 2000  # as Excel does
    return serial_day(date(year, month, day)) + _part_of_day(*match.groups()[3:])


def _part_of_day(hour: str | None, minute: str, second: str | None, half: str | None) -> float:
    if hour is None:
        return 0
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return (hours * 3600 + int(minute) * 60 + float(second or 0)) / _SECONDS_A_DAY
