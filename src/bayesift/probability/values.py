"""Reads numbers as people write them, and writes them back."""

import decimal
import math
import re
from collections.abc import Iterable
from fractions import Fraction
from numbers import Rational
from typing import SupportsFloat

from bayesift.errors import InputError

Value = SupportsFloat | str
Number = Fraction | float

# Bounded, since 1e-999999999 as a fraction would fill the memory.
_DECIMAL = r"[-+]?(?:\d{1,500}\.?\d{0,500}|\.\d{1,500})(?:e[-+]?\d{1,3})?"
_WRITTEN = re.compile(rf"({_DECIMAL})(?: */ *({_DECIMAL}))? *([%‰]?)", re.IGNORECASE)
# Not NFKC, which would read 1½ as 11/2.
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_UNITS = {"": 1, "%": 100, "‰": 1000}
_WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


class NumberReader:
    """Turns the inputs of one calculation into fractions, and notes whether all were exact."""

    def __init__(self) -> None:
        self.exact = True

    def number(self, value: Value, name: str) -> Fraction:
        if isinstance(value, Rational):
            return Fraction(int(value.numerator), int(value.denominator))
        if not isinstance(value, str | decimal.Decimal):
            self.exact = False
        # A float is read from its text, so that 0.1 is exactly one tenth.
        text = str(value).translate(_HALF_WIDTH).strip()
        match = _WRITTEN.fullmatch(text) if len(text) <= 1000 else None
        if match is None or (match[2] and not Fraction(match[2])):
            raise InputError(
                f"{name} is {text[:40]!r}, which is not a number; write it like 0.25, 25% or 1/4"
            )
        return Fraction(match[1]) / Fraction(match[2] or 1) / _UNITS[match[3]]

    def probability(self, value: Value, name: str) -> Fraction:
        number = self.number(value, name)
        if not 0 <= number <= 1:
            hint = (
                f"; for a percentage, write {value}%" if _may_be_percentage(value, number) else ""
            )
            raise InputError(f"{name} is {value}, but a probability lies between 0 and 1{hint}")
        return number

    def product(self, factors: Iterable[Fraction]) -> Fraction:
        """Multiplies without underflow. For floats, 40 digits are kept to save time."""
        if self.exact:
            return math.prod(factors, start=Fraction(1))
        total = decimal.Decimal(1)
        for factor in factors:
            total = _WIDE.divide(_WIDE.multiply(total, factor.numerator), factor.denominator)
        return Fraction(total)

    def result(self, number: Fraction) -> Number:
        if self.exact:
            return number
        try:
            return float(number)
        except OverflowError:
            return math.inf


def _may_be_percentage(value: Value, number: Fraction) -> bool:
    return 1 < number <= 100 and str(value).replace(".", "").isdecimal()


def written(number: Number) -> str:
    """Returns the decimal if it is short and exact, or else the fraction if that is short."""
    text = rounded(number)
    if isinstance(number, float) or max(abs(number.numerator), number.denominator) >= 10**12:
        return text
    return text if " " not in text and Fraction(text) == number else str(number)


def rounded(number: Number, digits: int = 6) -> str:
    """Returns a decimal. A number that is nearly 1 gets more digits, so that it is not "1"."""
    if number == math.inf:
        return "infinity"
    top, bottom = number.as_integer_ratio()
    context = _WIDE.copy()
    context.prec = digits
    value = context.divide(top, bottom)
    if value == 1 and number != 1:
        if digits < 12:
            return rounded(number, 12)
        return f"1 {'-' if number < 1 else '+'} {rounded(abs(1 - number), 3)}"
    value = context.normalize(value)
    return f"{value:f}" if -7 < value.adjusted() < 12 else f"{value:e}"
