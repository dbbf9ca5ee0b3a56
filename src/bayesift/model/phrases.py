"""Joins the weights of a text's tokens into phrases that a person can read."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import pairwise, product
from typing import NamedTuple

from bayesift.tokens import Occurrence

_HAN = "\u2e80-\u2fff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"([{_HAN}])|([^\W_{_HAN}]+)|\S")
_JOINER = re.compile(r" ?|[.@'’*/_-]")
_SLIGHT = 0.25  # a character with less of its neighbour's weight does not end a phrase
_LONGEST_PHRASE = 8  # a Han character is 1, and a word 2


class Span(NamedTuple):
    start: int
    end: int
    weight: float


def phrases(source: str, found: list[Occurrence], weights: dict[int, float]) -> list[Span]:
    """Joins neighbouring words that push the same way, those with the strongest bond first."""
    units = list(_UNIT.finditer(source))
    if not units:
        return []
    unit_at = [0] * (len(source) + 1)
    for number, unit in enumerate(units):
        following = units[number + 1].start() if number + 1 < len(units) else len(source)
        unit_at[unit.start() : following] = [number] * (following - unit.start())
    words = [number for number, unit in enumerate(units) if unit.lastindex]
    weight = [0.0] * len(units)
    bonds: defaultdict[tuple[int, int], float] = defaultdict(float)
    for occurrence in found:
        covered = range(unit_at[occurrence.start], unit_at[occurrence.end - 1] + 1)
        held = [number for number in covered if units[number].lastindex] or covered
        for number in held:
            weight[number] += weights[occurrence.token] / len(held)
        if len(held) > 1:
            for pair in pairwise(held):
                bonds[pair] += weights[occurrence.token] / (len(held) - 1)

    # Each phrase is known by its first word and by its last.
    last_of = {number: number for number in words}
    first_of = dict(last_of)
    size = {number: units[number].lastindex or 0 for number in words}
    strongest_first = sorted(bonds, key=lambda pair: -abs(bonds[pair]))
    # Chinese has no spaces, so a second round joins 代开 and 发票 although 开发 is a good word.
    for needs_bond, (left, right) in product((True, False), strongest_first):
        if left not in first_of or right not in last_of:
            continue
        first, last = first_of[left], last_of[right]
        between = source[units[left].end() : units[right].start()]
        agrees = weight[first] * weight[right] > 0
        if needs_bond:
            agrees &= bonds[left, right] * weight[first] > 0
        else:
            weaker, stronger = sorted((abs(weight[first]), abs(weight[right])))
            is_slight = weaker < _SLIGHT * stronger and min(size[first], size[right]) == 1
            agrees = not between and (agrees or is_slight)
        if agrees and size[first] + size[right] <= _LONGEST_PHRASE and _JOINER.fullmatch(between):
            for number in range(left + 1, right + 1):
                weight[first] += weight[number]
                weight[number] = 0.0
            size[first] += size[right]
            del first_of[left], last_of[right]
            last_of[first], first_of[last] = last, first
    return [
        Span(unit.start(), units[last_of.get(number, number)].end(), weight[number])
        for number, unit in enumerate(units)
        if weight[number]
    ]
