"""Randomized response with an unrelated question.

Each person answers the sensitive question with probability `p`, and otherwise a harmless one
whose rate of yes, `q`, is known. So P(yes) = p * share + (1 - p) * q.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.probability.values import Number, NumberReader, Value

_SMALLEST = Fraction(1, 10**12)
_MOST_ANSWERS = 10**15


class Survey(NamedTuple):
    estimate: Number  # clipping it to the range 0 to 1 would bias it
    standard_error: float
    interval: tuple[float, float]

    @property
    def out_of_range(self) -> bool:
        """Whether the estimate is outside 0 to 1, by chance or because people broke the rules."""
        return not 0 <= self.estimate <= 1


def randomized_response(
    yes: Value, n: Value, p: Value, q: Value, *, confidence: Value = "95%"
) -> Survey:
    """Estimates the share of people whose true answer is yes, from `yes` among `n` answers.

    >>> randomized_response(300, 1000, "1/2", "1/2").estimate
    Fraction(1, 10)
    """
    read = NumberReader()
    asked, harmless_yes = _design(read, p, q)
    agreed, answers = _count(yes, "yes"), _count(n, "n")
    if not answers:
        raise InputError("n is 0, but an estimate takes at least one answer")
    if agreed > answers:
        raise InputError(f"yes is {yes}, which is more than the {n} answers in all")
    rate = Fraction(agreed, answers)
    variance = rate * (1 - rate) / answers
    # Wilson's interval for the rate of yes. Estimate ± z errors would have no width at 0 of n.
    z = _z(confidence)
    pull = z * z / answers
    middle = (rate + pull / 2) / (1 + pull)
    reach = z * math.sqrt(variance + pull / (4 * answers)) / (1 + pull)
    return Survey(
        estimate=read.result((rate - harmless_yes) / asked),
        standard_error=math.sqrt(variance) / asked,
        interval=((middle - reach - harmless_yes) / asked, (middle + reach - harmless_yes) / asked),
    )


def sample_size(
    margin: Value, p: Value, q: Value, *, expected: Value | None = None, confidence: Value = "95%"
) -> int:
    """The answers needed to know the share within ± `margin`.

    Without an `expected` share, the number is enough for any.

    >>> sample_size("5%", "1/2", "1/2")
    1537
    """
    rate = planned_rate(p, q, expected)
    read = NumberReader()
    width = read.probability(margin, "the margin") * read.probability(p, "p")
    if width < _SMALLEST:
        raise InputError(f"the margin is {margin}, which no number of answers can reach")
    return max(1, math.ceil(Fraction(_z(confidence)) ** 2 * rate * (1 - rate) / width**2))


def planned_rate(p: Value, q: Value, expected: Value | None) -> Fraction:
    """The rate of yes to plan for: at the expected share, or else the noisiest possible."""
    read = NumberReader()
    asked, harmless_yes = _design(read, p, q)
    if expected is not None:
        return harmless_yes + asked * read.probability(expected, "the expected share")
    return min(max(Fraction(1, 2), harmless_yes), harmless_yes + asked)


def _design(read: NumberReader, p: Value, q: Value) -> tuple[Fraction, Fraction]:
    """Returns P(the sensitive question) and P(the harmless question and yes)."""
    asked = read.probability(p, "p")
    if asked < _SMALLEST:
        raise InputError(f"p is {p}, so nobody answers the sensitive question")
    return asked, (1 - asked) * read.probability(q, "q")


def _count(value: Value, name: str) -> int:
    count = NumberReader().number(value, name)
    if count.denominator != 1 or not 0 <= count <= _MOST_ANSWERS:
        raise InputError(f"{name} is {value}, which is not a count of answers")
    return count.numerator


def _z(confidence: Value) -> float:
    from statistics import NormalDist  # slow to import, and the rules do without it

    level = NumberReader().probability(confidence, "the confidence")
    if not _SMALLEST <= level <= 1 - _SMALLEST:
        raise InputError(f"the confidence is {confidence}, but must be above 0 and below 1")
    return -NormalDist().inv_cdf(float(1 - level) / 2)
