"""Shares a score out among readable words and phrases."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from bayesift.mail.extract import Extract
from bayesift.model.decision import Decision
from bayesift.model.layer import Stack
from bayesift.model.phrases import Span, has_meaning, phrases, to_clause_edges
from bayesift.model.recipe import Recipe
from bayesift.model.standing import STRANGER, Standing, Term
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.tokens import Occurrence

LEAST_WEIGHT = 0.005  # less would read as 0.00
# Evidence with one of these as its field is no phrase. Its text is the name of a fact or a term.
FACT, TERM = "fact", "term"


class Evidence(NamedTuple):
    """`weight` is in log odds, toward spam if positive. `share` is its part of all weights."""

    text: str
    field: str
    weight: float
    share: float


class Passage(NamedTuple):
    """A header's value, and the deciding passage or else the kept text, with phrases in order."""

    field: str
    text: str
    spans: list[Span]

    def phrases(self) -> list[Span]:
        """The spans that are more than punctuation."""
        return [span for span in self.spans if has_meaning(self.text[span.start : span.end])]


class Deciding(NamedTuple):
    """A passage that scored higher than the whole message. `field` is "text" or "hidden"."""

    field: str
    start: int
    end: int
    text: str


class Explanation(NamedTuple):
    """`evidence` is strongest first. With `other`, its weights add up to the log odds.

    `other` is what none of it accounts for: a prior, the doubt about a passage or a person's label.
    `terms` are the sum in brief: words, headers, facts, the background and what the sender adds.
    """

    verdict: Verdict
    evidence: list[Evidence]
    other: float
    passages: list[Passage]
    working: list[str]
    deciding: Deciding | None
    terms: list[Term]

    def strongest(self, count: int = 10) -> tuple[list[Evidence], list[Evidence]]:
        """The strongest phrases for spam, and for ham, without punctuation or tiny weights."""
        readable = [x for x in self.evidence if has_meaning(x.text) and x.field not in (FACT, TERM)]
        for_spam = [item for item in readable if item.weight >= LEAST_WEIGHT]
        for_ham = [item for item in readable if item.weight <= -LEAST_WEIGHT]
        return for_spam[:count], for_ham[:count]

    def as_dict(self, count: int = 10) -> dict[str, Any]:
        for_spam, for_ham = self.strongest(count)
        return {
            **self.verdict._asdict(),
            "for_spam": [item._asdict() for item in for_spam],
            "for_ham": [item._asdict() for item in for_ham],
            "terms": dict(self.terms),
            "facts": {item.text: item.weight for item in self.evidence if item.field == FACT},
            "passage": self.deciding._asdict() if self.deciding else None,
            "working": self.working,
        }


def explain(
    stack: Stack,
    recipe: Recipe,
    extract: Extract,
    settings: Settings,
    standing: Standing = STRANGER,
) -> Explanation:
    tokenizer, method = recipe.tokenizer, recipe.method
    tokens = tokenizer.scan(extract)
    extract = extract.judged
    decision = Decision(tokens, stack, method, settings, standing)
    verdict = decision.verdict()
    score = decision.score
    of_words, of_head = method.shares(tokens, decision.sums, stack, score)
    occurrences = tokenizer.occurrences(extract)
    spellings = {occurrence.token: occurrence.spelling for occurrence in reversed(occurrences)}
    spelled = [spellings.get(token, "") for token in tokens.learned]
    working = method.working(tokens, decision.sums, stack, spelled)

    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    deciding = None
    passages = []
    if score.passage:
        deciding, found = _cut_out(tokenizer.occurrences_at(extract, score.passage))
        passages = _share_out(of_words, found, totals)
        in_head = [x for x in occurrences if x.token in of_head and x.field != "text"]
        passages += _share_out(of_head, in_head, totals)
    else:
        passages = _share_out(of_words | of_head, occurrences, totals)
    facts = [Term(*fact) for fact in zip(tokens.facts, score.facts, strict=True) if fact[1]]
    further = [*[Term("background", score.background)] * bool(score.background), *decision.terms]
    totals.update({(FACT, name): weight for name, weight in facts})
    totals.update({(TERM, name): weight for name, weight in further})
    terms = [*map(Term._make, decision.all_terms())]

    whole = sum(map(abs, totals.values()))
    evidence = [
        Evidence(text, field, weight, abs(weight) / whole)
        for (field, text), weight in sorted(totals.items(), key=lambda item: -abs(item[1]))
        if weight
    ]
    other = verdict.log_odds - sum(totals.values())
    return Explanation(verdict, evidence, other, passages, working, deciding, terms)


def _cut_out(found: list[Occurrence]) -> tuple[Deciding, list[Occurrence]]:
    """The passage that these occurrences cover, and the same with it as their source."""
    field, source = found[0].field, found[0].source
    start, end = to_clause_edges(source, min(x.start for x in found), max(x.end for x in found))
    text = source[start:end]
    within = [Occurrence(x.token, field, text, x.start - start, x.end - start) for x in found]
    return Deciding(field, start, end, text), within


def _share_out(
    shares: dict[int, float],
    occurrences: list[Occurrence],
    totals: defaultdict[tuple[str, str], float],
) -> list[Passage]:
    """Divides each token's share among its occurrences, and adds their phrases to `totals`."""
    times = Counter(occurrence.token for occurrence in occurrences)
    weights = {token: shares.get(token, 0.0) / count for token, count in times.items()}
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
    return passages
