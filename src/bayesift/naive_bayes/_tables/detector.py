"""Works out how each column is written. What one cell leaves open, the others may settle."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import islice

from bayesift.naive_bayes._arrays.cells import Distinct
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._tables.dates import read_date, with_a_year, written_in_full
from bayesift.naive_bayes._tables.notation import (
    DATES,
    LONGEST_VALUE,
    WAYS,
    Notation,
    amount,
    digits,
    normalized,
    plain_numbers,
    plain_value,
)

_SAMPLE = 50  # of a piece's distinct cells, enough to tell what most are
_MOST_UNITS = 100
_OPEN = r"[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])"  # 1,234 and 1.234
_LATE_DAY = r"(?:1[3-9]|2\d|3[01])"
# Each is a way of writing, and what shows it. The last two leave 1.234 in doubt.
_SIGNS = {
    ".": amount(rf"(?!{_OPEN})(?=[\d '’]*[.,]){digits('.')}"),
    ",": amount(rf"(?!{_OPEN})(?=[\d '’]*[.,]){digits(',')}"),
    "dmy": re.compile(rf"(?m)^ *{_LATE_DAY}[-/.]\d\d?[-/.]\d\d|^ *\d\d?\.\d\d?\.\d{{4}}\b"),
    "mdy": re.compile(rf"(?m)^ *\d\d?[-/.]{_LATE_DAY}[-/.]\d\d"),
    "1.234": amount(r"[1-9]\d{0,2}\.\d{3}"),
    "123": amount(r"[1-9]\d{1,2}"),
}
_IN_DOUBT = {"1.234", "123"}
_NUMERIC_START = re.compile(r"\W{0,3}\d")
_AMOUNT = amount(r"[\d.,'’ ]+")
_PERCENTAGE = re.compile(r"[-+−]?(\d?\d([.,]\d+)?|100([.,]0+)?) ?%")
_MEASURE = re.compile(r"(?m)^([-+−]?\d[\d.,]*) ?((?:°|[^\W\d])(?:[^\W\d]|[/°]){0,7}[23]?) *$")
_CODE_ENDING = re.compile(r"st|nd|rd|th|[a-fi-knopqrux-zA-Z]\d?")  # 1st, seat 12B; not 5g or 2m2


class NotationDetector:
    """Gathers, from all of a column's cells, what shows its notation."""

    def __init__(self) -> None:
        self.signs: set[str] = set()
        self._sorts: Counter[str] = Counter()
        self._units: Counter[str] = Counter()
        self._percentages = 0

    def see(self, column: Array | Distinct) -> None:
        if not isinstance(column, Distinct):
            self._sorts["dates" if column.dtype.kind == "M" else "numbers"] += 1
            return
        texts = [cell for cell in column.cells if isinstance(cell, str) and cell]
        is_plain = len(texts) == len(column.cells) and plain_numbers(texts) is not None
        if is_plain:
            self._sorts["numbers"] += min(len(texts), _SAMPLE)
        else:
            self._sorts.update(islice(filter(None, map(self._sort, column.cells)), _SAMPLE))
        if self.holds == "words" or (is_plain and "." in self.signs):
            return
        joined = normalized("\n".join(text for text in texts if len(text) <= LONGEST_VALUE))
        if self._units:
            joined = _MEASURE.sub(r"\1", joined)
        if is_plain and "." in joined and _SIGNS["."].search(joined):
            self.signs.add(".")  # plain numbers can show no more, and a vain search is slow
        elif any(mark in joined for mark in ".,/-"):
            unseen = (_IN_DOUBT if is_plain else _SIGNS.keys()) - self.signs
            self.signs.update(name for name in unseen if _SIGNS[name].search(joined))

    def _sort(self, cell: object) -> str | None:
        if not isinstance(cell, str):
            is_number = isinstance(cell, int | float) and cell == cell
            return "dates" if isinstance(cell, date) else "numbers" if is_number else None
        if len(cell) > LONGEST_VALUE:
            return "words"
        if (value := plain_value(cell)) != value:
            return None
        text = normalized(cell).strip()
        if read_date(written_in_full(text), "dmy") is not None:
            return "dates"
        if with_a_year(text) != text:
            return "days"
        self._percentages += bool(_PERCENTAGE.fullmatch(text))
        measure = None if _AMOUNT.fullmatch(text) else _MEASURE.fullmatch(text)
        if measure and len(self._units) < _MOST_UNITS:
            self._units["" if _CODE_ENDING.fullmatch(measure[2]) else measure[2].lower()] += 1
        return "numbers" if _NUMERIC_START.match(text) else "words"

    @property
    def holds(self) -> str | None:
        sorts = "numbers", *DATES, "words"
        return max(sorts, key=self._sorts.__getitem__) if self._sorts else None

    @property
    def percent(self) -> bool:
        return self.holds == "numbers" and self._percentages > self._sorts["numbers"] / 2

    @property
    def unit(self) -> str | None:
        """The one that nearly all measures have. 500g and 1.2kg are not on one scale."""
        for unit, count in self._units.most_common(1):
            if count >= 0.9 * self._units.total() and self.holds == "numbers":
                return unit or None
        return None


def settle(
    detectors: Mapping[int, NotationDetector],
    known: list[Notation],
    given: Mapping[str, str | None],
) -> list[Notation]:
    """Revises the `known` notations of the columns that have a detector.

    A setting that is `given` holds. Next comes what the column shows; then what the other columns
    show, if the table is written otherwise than the known one; then what is known.
    """
    notations = list(known)
    in_table = {sign for each in detectors.values() for sign in each.signs}
    known_ways = {way for each in known for way in (each.decimal, each.dates)}

    def way(setting: str, column: NotationDetector, before: Notation) -> str | None:
        ways = WAYS[setting]
        of_table = _only(in_table, ways)
        if_new = None if of_table in known_ways else of_table
        known_way: str | None = getattr(before, setting)
        return given[setting] or _only(column.signs, ways) or if_new or known_way or of_table

    for position, each in detectors.items():
        before = known[position]
        decimal, dates = way("decimal", each, before), way("dates", each, before)
        if not before.holds:
            before = replace(before, holds=each.holds, unit=each.unit, percent=each.percent)
        in_doubt = not decimal and each.signs >= _IN_DOUBT
        notations[position] = replace(
            before, decimal=decimal, dates=dates, dotted_thousands=in_doubt
        )
    return notations


def _only(signs: set[str], ways: Iterable[str]) -> str | None:
    shown = signs.intersection(ways)
    return shown.pop() if len(shown) == 1 else None
