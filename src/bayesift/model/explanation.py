"""Shares a score out among readable words and phrases."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import pairwise, product
from typing import Any, NamedTuple

from bayesift.mail.extract import Extract
from bayesift.model.decision import judge
from bayesift.model.layer import Stack
from bayesift.model.recipe import Recipe
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.tokens import FIRST_TOKEN, Occurrence

_HAN = "\u2e80-\u2fff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNIT = re.compile(rf"([{_HAN}])|([^\W_{_HAN}]+)|\S")
_JOINER = re.compile(r" ?|[.@'’*/_-]")
_SLIGHT = 0.25  # a character with less of its neighbour's weight does not end a phrase
_LONGEST_PHRASE = 8  # a Han character is 1, and a word 2


class Evidence(NamedTuple):
    """`weight` is in log odds, toward spam if positive. `share` is its part of all weights."""

    text: str
    field: str
    weight: float
    share: float


class Span(NamedTuple):
    start: int
    end: int
    weight: float


class Passage(NamedTuple):
    """The text or a header's value, with its phrases in order and not overlapping."""

    field: str
    text: str
    spans: list[Span]


class Explanation(NamedTuple):
    """`evidence` is strongest first. With `other`, its weights add up to the log odds.

    `other` is what no phrase accounts for: a prior, or a person's label.
    """

    verdict: Verdict
    evidence: list[Evidence]
    other: float
    passages: list[Passage]
    working: list[str]

    def strongest(self, count: int = 10) -> tuple[list[Evidence], list[Evidence]]:
        """The strongest evidence for spam, and for ham."""
        for_spam = [item for item in self.evidence if item.weight > 0]
        for_ham = [item for item in self.evidence if item.weight < 0]
        return for_spam[:count], for_ham[:count]

    def as_dict(self, count: int = 10) -> dict[str, Any]:
        for_spam, for_ham = self.strongest(count)
        return {
            **self.verdict._asdict(),
            "for_spam": [item._asdict() for item in for_spam],
            "for_ham": [item._asdict() for item in for_ham],
            "working": self.working,
        }


def explain(
    stack: Stack,
    recipe: Recipe,
    extract: Extract,
    settings: Settings,
    standing: Standing = STRANGER,
) -> Explanation:
    scan = recipe.tokenizer.scan(extract)
    tokens = scan[FIRST_TOKEN:]
    sums = stack.sums(scan)
    verdict = judge(scan, stack, recipe.method, settings, standing)
    occurrences = recipe.tokenizer.occurrences(extract)
    weights: defaultdict[int, float] = defaultdict(float)
    for token, weight in zip(tokens, recipe.method.shares(sums, stack), strict=True):
        weights[token] += weight
    for token, count in Counter(occurrence.token for occurrence in occurrences).items():
        weights[token] /= count

    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    by_source: defaultdict[tuple[str, str], list[Occurrence]] = defaultdict(list)
    for occurrence in occurrences:
        if occurrence.start == occurrence.end:
            totals["form", occurrence.spelling] += weights[occurrence.token]
        else:
            by_source[occurrence.field, occurrence.source].append(occurrence)
    passages = [
        Passage(field, source, _phrases(source, found, weights))
        for (field, source), found in by_source.items()
    ]
    for passage in passages:
        for start, end, weight in passage.spans:
            totals[passage.field, passage.text[start:end]] += weight

    whole = sum(map(abs, totals.values()))
    evidence = [
        Evidence(text, field, weight, abs(weight) / whole)
        for (field, text), weight in sorted(totals.items(), key=lambda item: -abs(item[1]))
        if weight
    ]
    spellings = {occurrence.token: occurrence.spelling for occurrence in reversed(occurrences)}
    working = recipe.method.working(sums, stack, [spellings[token] for token in tokens])
    other = verdict.log_odds - sum(totals.values())
    return Explanation(verdict, evidence, other, passages, working)


def _phrases(source: str, found: list[Occurrence], weights: dict[int, float]) -> list[Span]:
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
