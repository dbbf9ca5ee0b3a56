"""An explanation, laid out for the page: the text in tinted pieces, and the score on a scale."""

from __future__ import annotations

import re
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.mail.extract import TEXT_END, TEXT_START, Extract
from bayesift.model import decision as verdicts
from bayesift.model.decision import logit
from bayesift.model.explanation import Evidence, Span
from bayesift.model.verdict import Verdict
from bayesift.review.tallies import BANDS

_ALWAYS_SHOWN = ("subject", "from", "to", "date", "attachment", "link")
_REASONS = {
    verdicts.UNTRAINED: "reason_untrained",
    verdicts.UNKNOWN: "reason_unknown",
    verdicts.FOREIGN: "reason_foreign",
    verdicts.LABELLED: "reason_labelled",
}
_LEVELS = (0.08, 0.25, 0.55)  # as parts of the strongest phrase's weight
_LEAST_STRONGEST = 0.15  # in log odds, so that a text of only weak phrases looks weak
_LISTED = 5
_BLANK_LINES = re.compile(r"\n\s*\n")  # a run of them could push the text out of sight


class Piece(NamedTuple):
    """`level` is 0 for plain text, and 1 to 3 for ever stronger evidence."""

    text: str
    weight: float = 0.0
    level: int = 0


class Reading(NamedTuple):
    """`reason` is the key of a text. `lower` is the log odds up to which mail is ham."""

    verdict: Verdict
    reason: str
    lower: float
    headers: list[tuple[str, list[Piece]]]
    other_headers: list[tuple[str, list[Piece]]]
    text: list[Piece]
    is_cut: bool
    for_spam: list[Evidence]
    for_ham: list[Evidence]


def read(spam_filter: Filter, user: str | None, extract: Extract) -> Reading:
    explanation = spam_filter.explain(extract, user=user)
    verdict = explanation.verdict
    spans = {(passage.field, passage.text): passage.spans for passage in explanation.passages}
    weights = (abs(span.weight) for found in spans.values() for span in found)
    strongest = max(_LEAST_STRONGEST, max(weights, default=0))

    def pieces(field: str, text: str) -> list[Piece]:
        return _tinted(text, spans.get((field, text), []), strongest)

    lines = [line.partition(":")[::2] for line in extract.head.split("\n")]
    fields = [(name, pieces(name, value)) for name, value in lines if value]
    return Reading(
        verdict,
        _REASONS.get(verdict.reason, ""),
        min(verdict.cutoff, logit(spam_filter.settings.ham_cutoff)),
        [field for name in _ALWAYS_SHOWN for field in fields if field[0] == name],
        [field for field in fields if field[0] not in _ALWAYS_SHOWN],
        pieces("text", extract.text),
        len(extract.text) >= TEXT_START + TEXT_END,
        *explanation.strongest(_LISTED),
    )


def _tinted(text: str, spans: list[Span], strongest: float) -> list[Piece]:
    pieces = []
    done = 0
    for start, end, weight in spans:
        if level := sum(abs(weight) >= least * strongest for least in _LEVELS):
            pieces += [
                Piece(_BLANK_LINES.sub("\n\n", text[done:start])),
                Piece(text[start:end], weight, level),
            ]
            done = end
    pieces.append(Piece(_BLANK_LINES.sub("\n\n", text[done:]).rstrip()))
    return [Piece(pieces[0].text.lstrip()), *pieces[1:]]


def position(log_odds: float) -> float:
    """Where a score lies on the page's scale, in percent of its width."""
    return round(100 * min(1, max(0, (log_odds - BANDS.start) / len(BANDS))), 2)
