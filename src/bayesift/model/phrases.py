"""Joins the words of a text into phrases that a person can read."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from bayesift.tokens import Occurrence
from bayesift.tokens.folding import fold

_HAN = "\u2e80-\u2fff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WRAP = r"[^\S\n]{0,9}\n\s{0,9}"  # lines may be indented, or double-spaced
_CLAUSE = rf"[{_HAN}](?:(?:{_WRAP})?[{_HAN}]){{0,999}}"
_WORD = rf"[^\W_{_HAN}]+(?:(?<=\d)[.,]\d+|['’][a-z]+)*"  # also 750,000 and don't
_PIECE = re.compile(rf"(?P<clause>{_CLAUSE})|(?P<word>{_WORD})|\S")
_WRAPPED_ONCE = re.compile(r"\S+\n\S+")
_LINE = re.compile(r"\S+")
_REST_OF_CLAUSE = re.compile(rf"[{_HAN}]*")
_JOINER = re.compile(rf" ?|(?<![{_HAN}])[.@'’]|[*/_-]")
_SLIGHT = 0.25  # a character with less of its neighbour's weight does not end a phrase
_SIZE_OF_A_WORD = 2  # beside a Han character's 1
_LONGEST_PHRASE = 8
_LONGEST_REST = 30
_FIRST_PICTURE = "\u2600"  # the symbols before it draw lines and boxes


class Span(NamedTuple):
    start: int
    end: int
    weight: float


class Unit(NamedTuple):
    """A word, or with a `size` of 0 a punctuation mark or symbol."""

    start: int
    end: int
    size: int


def has_meaning(phrase: str) -> bool:
    """Whether it has a word or an emoji, and not only punctuation."""
    return any(
        char.isalnum() or (char >= _FIRST_PICTURE and unicodedata.category(char) == "So")
        for char in phrase
    )


def to_clause_edges(source: str, start: int, end: int) -> tuple[int, int]:
    """Widens a stretch, as Chinese tokens may start and end within a word."""

    def rest(outward: str) -> int:
        """`outward` starts with the stretch's outermost character."""
        return max(0, len(_REST_OF_CLAUSE.findall(outward[:_LONGEST_REST])[0]) - 1)

    return start - rest(source[start::-1]), end + rest(source[end - 1 :])


def units_of(source: str) -> Iterator[Unit]:
    for piece in _PIECE.finditer(source):
        if piece.lastgroup == "clause":
            yield from _words_of_clause(source, *piece.span())
        else:
            yield Unit(*piece.span(), _SIZE_OF_A_WORD if piece.lastgroup else 0)


def _words_of_clause(source: str, start: int, end: int) -> Iterator[Unit]:
    """Without a dictionary, a clause stays whole, unless it has so many lines that it is a list."""
    if (cut := _word_cutter()) is None:
        whole = _WRAPPED_ONCE.fullmatch(source, start, end)
        for part in [whole] if whole else _LINE.finditer(source, start, end):
            yield Unit(*part.span(), len(part[0]))
        return
    places = [place for place in range(start, end) if not source[place].isspace()]
    clause = "".join(source[place] for place in places)
    simplified, _ = fold(clause)  # as the dictionary is
    done = 0
    for word in cut(simplified if len(simplified) == len(clause) else clause):
        yield Unit(places[done], places[done + len(word) - 1] + 1, len(word))
        done += len(word)


@cache
def _word_cutter() -> Callable[[str], list[str]] | None:
    """The dictionary comes with the `words` and `server` extras."""
    try:
        import rjieba
    except ModuleNotFoundError:
        return None
    return lambda clause: list(rjieba.cut(clause))


def phrases(source: str, found: list[Occurrence], weights: dict[int, float]) -> list[Span]:
    """Joins neighbouring words that push the same way, those with the strongest bond first."""
    units = list(units_of(source))
    if not units:
        return []
    weight, bonds = _shared_out(units, found, weights)
    # Each phrase is known by its first word and by its last.
    size = {number: unit.size for number, unit in enumerate(units) if unit.size}
    last_of = {number: number for number in size}
    first_of = dict(last_of)
    strongest_first = sorted(bonds, key=lambda pair: -abs(bonds[pair]))
    # Chinese has no spaces, so a second round joins 代开 and 发票 although 开发 is a good word.
    for needs_bond, (left, right) in product((True, False), strongest_first):
        if left not in first_of or right not in last_of:
            continue
        first, last = first_of[left], last_of[right]
        gap = units[left].end, units[right].start
        agrees = weight[first] * weight[right] > 0
        if needs_bond:
            agrees &= bonds[left, right] * weight[first] > 0
        else:
            weaker, stronger = sorted((abs(weight[first]), abs(weight[right])))
            is_slight = weaker < _SLIGHT * stronger and min(size[first], size[right]) == 1
            agrees = gap[0] == gap[1] and (agrees or is_slight)
        if (
            agrees
            and size[first] + size[right] <= _LONGEST_PHRASE
            and _JOINER.fullmatch(source, *gap)
        ):
            for number in range(left + 1, right + 1):
                weight[first] += weight[number]
                weight[number] = 0.0
            size[first] += size[right]
            del first_of[left], last_of[right]
            last_of[first], first_of[last] = last, first
    return [
        Span(unit.start, units[last_of.get(number, number)].end, weight[number])
        for number, unit in enumerate(units)
        if weight[number]
    ]


def _shared_out(
    units: list[Unit], found: list[Occurrence], weights: dict[int, float]
) -> tuple[list[float], dict[tuple[int, int], float]]:
    """Each unit's part of the tokens' weights, and the weight that neighbouring words share."""
    later_starts = [unit.start for unit in units[1:]]
    weight = [0.0] * len(units)
    bonds: defaultdict[tuple[int, int], float] = defaultdict(float)
    for occurrence in found:
        first = bisect_right(later_starts, occurrence.start)
        covered = range(first, bisect_right(later_starts, occurrence.end - 1, first) + 1)
        held = [number for number in covered if units[number].size] or covered
        for number in held:
            weight[number] += weights[occurrence.token] / len(held)
        for pair in pairwise(held):
            bonds[pair] += weights[occurrence.token] / (len(held) - 1)
    return weight, bonds
