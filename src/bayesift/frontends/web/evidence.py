"""An explanation, laid out for the page: the text in tinted pieces, and the score on a scale."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.frontends.wording.language import Texts
from bayesift.frontends.wording.reasons import (
    Reason,
    rule_sentence,
    strongest_reasons,
    sum_of_terms,
)
from bayesift.mail.extract import FACTS, GIVEN_FIELD, PASSAGE_BREAK, Extract
from bayesift.model.verdict import Verdict
from bayesift.review.figures import BANDS

_ALWAYS_SHOWN = ("subject", "from", "to", "date", "attachment", "link")
_LEVELS = (0.08, 0.25, 0.55)  # as shares of the strongest phrase's weight
_LEAST_STRONGEST = 0.15  # in log odds, so that a text of only weak phrases looks weak
_LISTED = 5
_BLANK_LINES = re.compile(r"\n\s*\n")  # a run of them could push the text out of sight


class TintedText(NamedTuple):
    """`level` is 0 for plain text, and 1 to 3 for ever stronger evidence."""

    text: str
    weight: float = 0.0
    level: int = 0


class Reading(NamedTuple):
    """`rule` says what overrode the score. `lower` is the log odds up to which mail is ham.

    Each header is a pair of its name and its text. `deciding` is a pair of where the deciding
    passage is, "text" or "hidden", and that passage.
    """

    verdict: Verdict
    rule: str
    terms: str
    lower: float
    headers: list[tuple[str, list[TintedText]]]
    other_headers: list[tuple[str, list[TintedText]]]
    text: list[TintedText]
    is_cut: bool
    deciding: tuple[str, list[TintedText]] | None
    for_spam: list[Reason]
    for_ham: list[Reason]


def read(spam_filter: Filter, user: str | None, extract: Extract, texts: Texts) -> Reading:
    explanation = spam_filter.explain(extract, user=user)
    extract = extract.judged
    verdict, deciding = explanation.verdict, explanation.deciding
    spans = {(passage.field, passage.text): passage.phrases() for passage in explanation.passages}
    weights = (abs(span.weight) for found in spans.values() for span in found)
    strongest = max(_LEAST_STRONGEST, max(weights, default=0))

    def pieces(field: str, text: str) -> list[TintedText]:
        return _tinted(text, spans.get((field, text), []), strongest)

    fields = [
        (name, pieces(name, value))
        for name, values in extract.fields.items()
        for value in values
        if value and name != FACTS
    ]
    given = [(name[1:], value) for name, value in fields if name.startswith(GIVEN_FIELD)]
    headers = [(name, value) for name, value in fields if not name.startswith(GIVEN_FIELD)]
    return Reading(
        verdict,
        rule_sentence(verdict, texts),
        sum_of_terms(explanation, texts),
        min(verdict.cutoff, *spam_filter.internal.review(user=user).cutoffs()),
        [(name, x) for shown in _ALWAYS_SHOWN for name, x in headers if name == shown] + given,
        [(name, value) for name, value in headers if name not in _ALWAYS_SHOWN],
        pieces("text", extract.kept_text()),
        extract.is_cut,
        (deciding.field, pieces(deciding.field, deciding.text)) if deciding else None,
        *strongest_reasons(explanation, texts, _LISTED),
    )


def _tinted(
    text: str, spans: Sequence[tuple[int, int, float]], strongest: float
) -> list[TintedText]:
    pieces = []
    done = 0
    text = text.replace(PASSAGE_BREAK, "\n")
    for start, end, weight in spans:
        level = sum(abs(weight) >= least * strongest for least in _LEVELS)
        if level:
            pieces += [
                TintedText(_BLANK_LINES.sub("\n\n", text[done:start])),
                TintedText(text[start:end], weight, level),
            ]
            done = end
    pieces.append(TintedText(_BLANK_LINES.sub("\n\n", text[done:]).rstrip()))
    return [TintedText(pieces[0].text.lstrip()), *pieces[1:]]


def position(log_odds: float) -> float:
    """Where a score lies on the page's scale, in percent of its width."""
    return round(100 * min(1, max(0, (log_odds - BANDS.start) / len(BANDS))), 2)
