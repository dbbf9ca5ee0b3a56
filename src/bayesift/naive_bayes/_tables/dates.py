"""Dates and times as people write them, read as a spreadsheet's day numbers."""

import re
from datetime import date, datetime

from bayesift.naive_bayes._arrays.cells import serial_day

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_CLOCK = r"(?:[ T]+(\d\d?)[:时時点點](\d\d?)(?:[:分](\d\d?(?:\.\d+)?))?[分秒]? ?([ap]m)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?{_CLOCK}", re.I)
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_CLOCK}", re.I)
_DAY_OF_MONTH = re.compile(rf"(\d\d?)[ -]([a-z]{{3}})[a-z]*\.?[ ,-]+(\d{{4}}|\d\d){_CLOCK}", re.I)
_MONTH_AND_DAY = re.compile(rf"([a-z]{{3}})[a-z]*\.? (\d\d?),? (\d{{4}}){_CLOCK}", re.I)
_MONTH = re.compile(r"(\d{4})年 ?(\d\d?)月")
_TIME = re.compile(_CLOCK, re.I)
_SECONDS_A_DAY = 86400


def read_date(text: str, order: str) -> float | None:
    """`order`, "dmy" or "mdy", decides only where the numbers do not."""
    try:
        return _read(text, order)
    except (ValueError, OverflowError):  # such as a 13th month
        return None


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
