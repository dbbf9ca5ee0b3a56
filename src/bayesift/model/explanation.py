"""Shares a score out among readable words and phrases."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from bayesift.mail.extract import Extract
from bayesift.model.decision import judge
from bayesift.model.layer import Stack
from bayesift.model.phrases import Span, phrases
from bayesift.model.recipe import Recipe
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.tokens import FIRST_TOKEN, Occurrence


class Evidence(NamedTuple):
    """`weight` is in log odds, toward spam if positive. `share` is its part of all weights."""

    text: str
    field: str
    weight: float
    share: float


class Passage(NamedTuple):
    """The text or a header's value, with its phrases in order and not overlapping."""

    field: str
    text: str
    spans: list[Span]


class Deciding(NamedTuple):
    """A passage that scored higher than the whole message. `field` is "text" or "hidden"."""

    field: str
    start: int
    end: int
    text: str


class Explanation(NamedTuple):
    """`evidence` is strongest first. With `other`, its weights add up to the log odds.

    `other` is what no phrase accounts for: a prior, or a person's label.
    """

    verdict: Verdict
    evidence: list[Evidence]
    other: float
    passages: list[Passage]
    working: list[str]
    deciding: Deciding | None = None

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
        Passage(field, source, phrases(source, found, weights))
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
