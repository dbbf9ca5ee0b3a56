"""Chooses the kind of model that suits each column."""

import math
import re
from typing import NamedTuple

import numpy as np

from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._tables.columns import TableSums, Traits
from bayesift.naive_bayes._tables.notation import DATES, Notation
from bayesift.naive_bayes._tables.reading import UNUSED
from bayesift.naive_bayes._tables.synonyms import is_answer

NUMERIC = ("number", "count")
CATEGORICAL = ("flag", "category")
LEFT_OUT = (*UNUSED, "empty")

_FEW_VALUES = 8  # of whole numbers, such as a rating or a code for a region
_FEW_WORDS = 3
_FEW_ROWS = 10  # below this, all-different values may be chance
_NEARLY_ALL = 0.9
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|no\.?|nr\.?|number|index|serial|phone|mobile|e-?mail)$)"
    r"|[a-z](Id|ID)$|(?i:^id[\W_])|^#$|^Unnamed: 0$|[^\x00-\x7f](?i:id)$"
    r"|[编編序学學工单單账帳賬卡证證机機水][号號][码碼]?$|[号號][码碼]$|身份[证證]$|[电電][话話]$|手[机機]$"
)
_CODE_NAME = re.compile(r"(?i:id|key)$|[号號码碼]$")


class _Column(NamedTuple):
    """A column's `Traits`, and what else the choice goes by."""

    numbers: float
    fractions: float
    negatives: float
    strings: float
    codes: float
    wordy: float
    filled: float
    n_values: float
    n_answers: float  # of its values, those that say yes or no
    n_words: float  # of its values, those that are strings
    mean: float
    variance: float

    @property
    def variety(self) -> float:
        return self.n_values / max(self.filled, 1)


def choose(sums: TableSums, names: list[str]) -> list[str]:
    """Gives each column one of `KINDS`, or "empty"."""
    n_values, listed = sums.n_values(), sums.values
    few = np.flatnonzero((n_values <= 2 * _FEW_VALUES)[listed.columns])
    n_answers = np.bincount(listed.columns[few], is_answer(listed.values[few]), len(names))
    n_words = np.bincount(listed.columns, is_name(listed.values), len(names))
    facts = np.vstack(
        [sums.traits, sums.filled, n_values, n_answers, n_words, *sums.moments.pooled()]
    )
    return list(map(_choose, map(_Column, *facts.tolist()), names, sums.asked, sums.notations))


def with_phrases_as_text(kinds: list[str], sums: TableSums) -> list[str]:
    """Phrases that rarely repeat say little as categories, and their words may say more.

    The textbook model leaves them so, as it would count each word many times over.
    """
    traits = Traits(*sums.traits)
    is_prose = traits.numbers + traits.codes < traits.strings / 4
    is_varied = (sums.n_values() > sums.filled / 2) & (sums.filled >= _FEW_ROWS)
    return [
        "text" if kind == "category" and not asked and is_phrases else kind
        for kind, asked, is_phrases in zip(kinds, sums.asked, is_prose & is_varied, strict=True)
    ]


def _choose(column: _Column, name: str, asked: str | None, notation: Notation) -> str:
    holds = notation.holds
    if asked and asked in UNUSED:
        return asked
    if not column.numbers and (not column.strings or asked in NUMERIC):
        return "empty"
    if asked:
        return asked
    if holds in DATES and column.numbers >= column.strings:
        return "number"
    if column.n_answers == column.n_values:
        return "flag"
    may_be_code = not column.fractions and not column.wordy and column.n_values > 2
    if may_be_code and (holds == "codes" or _ID_NAME.search(name)):
        if column.variety > _NEARLY_ALL:
            return "identifier"
        if holds == "codes" or _CODE_NAME.search(name):
            return "category"  # such as the number of a shop, which has no size
    is_varied = column.n_values > _FEW_VALUES
    # A few words among numbers, such as "unknown", are missing values.
    if column.numbers >= 4 * column.strings and (not column.codes or is_varied):
        return _for_numbers(column)
    # So are the same few words in many cells, such as 无.
    has_placeholders = column.n_words <= _FEW_WORDS and column.n_values >= 3 * column.n_words
    if has_placeholders and holds == "numbers" and not (column.codes or notation.is_old):
        return _for_numbers(column)
    if column.fractions > column.strings / 4 and is_varied:
        return "number"
    return _for_strings(column)


def _for_numbers(column: _Column) -> str:
    if column.fractions:
        return "number"
    rows = column.filled
    if column.n_values <= _FEW_VALUES and rows >= 4 * column.n_values:
        return "category"
    of_row_numbers = (rows**2 - 1) / 12
    if column.n_values >= rows >= _FEW_ROWS and math.isclose(column.variance, of_row_numbers):
        return "identifier"
    # A normal curve would put much of its weight below 0.
    return "count" if not column.negatives and column.mean**2 < 6 * column.variance else "number"


def _for_strings(column: _Column) -> str:
    total = column.numbers + column.strings
    if column.wordy > 0.3 * total and column.variety > 0.2:
        return "text"
    if column.variety > _NEARLY_ALL and column.filled >= _FEW_ROWS:
        return "identifier" if column.codes + column.numbers > 0.8 * total else "text"
    return "flag" if column.n_values <= 2 else "category"
