"""Categories with several spellings: Yes, TRUE and 是; or 00501, which pandas makes 501."""

import numpy as np

from bayesift.naive_bayes._arrays.cells import Coder, is_name
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Names
from bayesift.naive_bayes._tallies.categories import Categories

ANSWERS = dict.fromkeys(["yes", "y", "t", "是", "有", "对", "對", "真"], 1.0)
ANSWERS |= dict.fromkeys(
    ["no", "n", "f", "否", "不是", "无", "無", "没有", "沒有", "错", "錯", "假"], 0.0
)
_ANSWER_VALUES = np.array([0.0, 1.0, *map(Coder().code, ANSWERS)])
_MOST_DIGITS = 15  # that a double holds


def is_answer(values: Array) -> Array:
    """Tells which values say yes or no."""
    return np.isin(values, _ANSWER_VALUES)


def as_numbers(values: Array, names: Names) -> Array:
    """Gives the values with 1 for yes, 0 for no, and numbers for codes with leading zeros."""
    if not names or not (named := is_name(values)).any():
        return values
    codes, values = values[named], values.copy()
    slots = (index := Index()).add(codes.view(np.uint64))
    distinct = index.keys.view(np.float64).tolist()
    values[named] = np.array([_number(names[code], code) for code in distinct])[slots]
    return values


def _number(text: str, otherwise: float) -> float:
    is_code = text.isdecimal() and len(text) <= _MOST_DIGITS
    return float(text) if is_code else ANSWERS.get(text, otherwise)


def unify(listed: Categories, width: int) -> tuple[Categories, Array]:
    """Applies `as_numbers` to the columns that it suits, and tells which those are.

    It suits one that holds only yes and no, or in which it joins no values, as it would Y and 1
    among chromosomes.
    """
    if not listed.names:
        return listed, np.ones(width, bool)
    numbers = as_numbers(listed.values, listed.spellings)
    before, after, others = (
        np.bincount(columns, minlength=width)
        for columns in (
            listed.columns,
            listed.renamed(numbers).columns,
            listed.columns[~is_answer(listed.values)],
        )
    )
    suits = (after == before) | (others == 0)
    return listed.renamed(np.where(suits[listed.columns], numbers, listed.values)), suits
