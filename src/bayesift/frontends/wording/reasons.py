"""An explanation's evidence in plain words.

Phrases are shown as they are. The tokens of a header mean little to a reader, so their weights are
added up under one description, such as "the servers that it came through".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bayesift.frontends.wording.language import Texts
from bayesift.mail.extract import GIVEN_FIELD
from bayesift.model.explanation import FACT, LEAST_WEIGHT, TERM, Explanation, Passage
from bayesift.model.verdict import Verdict

_LONGEST_SHOWN = 48  # characters of a phrase, or of a header's value
_PROSE = ("text", "subject", "hidden")
_FIELDS_BY_TOPIC = {
    "sender": "from address colleague",
    "reply_to": "reply-to",
    "recipients": "to cc",
    "route": "received x-originating-ip",
    "list": "list-id list-unsubscribe precedence sender errors-to",
    "thread": "in-reply-to",
    "automatic": "auto-submitted",
    "date": "date",
    "message_id": "message-id",
    "program": "x-mailer user-agent x-mimeole",
    "priority": "x-priority x-msmail-priority importance",
    "organization": "organization",
    "encoding": "mime-version content-transfer-encoding content-disposition content-language",
    "link": "link link-name domain",
    "link_text": "link-text",
    "unreadable": "unreadable",
    "attachment": "attachment",
    "password": "html",  # the only thing about the HTML itself that is evidence
}
_TOPICS = {field: topic for topic, fields in _FIELDS_BY_TOPIC.items() for field in fields.split()}


class Reason(NamedTuple):
    """`text` is a phrase of the message if `is_phrase`, and otherwise our own description.

    `place` says where a phrase is, if not in the body. `weight` is in log odds, and positive for
    spam. `share` is its part of all weights.
    """

    text: str
    place: str
    is_phrase: bool
    weight: float = 0.0
    share: float = 0.0


def strongest_reasons(
    explanation: Explanation, texts: Texts, count: int
) -> tuple[list[Reason], list[Reason]]:
    """The strongest reasons for spam, and for ham."""
    totals: defaultdict[Reason, float] = defaultdict(float)
    for passage in explanation.passages:
        for reason, weight in _reasons_in(passage, texts):
            totals[reason] += weight
    form = sum(item.weight for item in explanation.evidence if item.field == "form")
    totals[_about("form", texts)] += form
    for text, field, weight, _ in explanation.evidence:
        # The facts of a stored message may be those of a later version.
        if field in (FACT, TERM) and f"{field}_{text}" in texts.table:
            totals[Reason(texts(f"{field}_{text}"), "", False)] += weight
    whole = sum(map(abs, totals.values()))
    shown = [
        reason._replace(weight=weight, share=abs(weight) / whole)
        for reason, weight in sorted(totals.items(), key=lambda item: -abs(item[1]))
        if abs(weight) >= LEAST_WEIGHT
    ]
    return [x for x in shown if x.weight > 0][:count], [x for x in shown if x.weight < 0][:count]


def sum_of_terms(explanation: Explanation, texts: Texts) -> str:
    """The whole sum in one line, or nothing if it has only one term."""
    totals: defaultdict[str, float] = defaultdict(float)
    for name, weight in explanation.terms:
        totals[texts.table.get(f"sum_{name}") or texts("sum_sender")] += weight
    terms = [f"{name} {weight:+.2f}" for name, weight in totals.items()]
    return texts("separator").join(terms) if len(terms) > 1 else ""


def rule_sentence(verdict: Verdict, texts: Texts) -> str:
    """Why a rule overrode the score, or nothing if none did."""
    return texts(f"rule_{verdict.rule}") if verdict.reason else ""


def _reasons_in(passage: Passage, texts: Texts) -> Iterator[tuple[Reason, float]]:
    field, value = passage.field, passage.text
    if field in _PROSE or field.startswith(GIVEN_FIELD):
        place = texts.table.get(f"in_{field}", field.removeprefix(GIVEN_FIELD))
        for start, end, weight in passage.phrases():
            # A phrase spans a line's end only within Chinese, which has no spaces.
            phrase = "".join(line.strip() for line in value[start:end].splitlines())
            yield Reason(_shortened(phrase), place, True), weight
        return
    if field in ("content-type", "part"):
        reason = _about(_layout(value.lower()), texts)
    elif topic := _TOPICS.get(field):
        reason = _about(topic, texts, value)
    else:
        reason = _about("header", texts, field.title())
    yield reason, sum(span.weight for span in passage.spans)


def _layout(media_types: str) -> str:
    if "text/html" in media_types:
        return "html"
    return "plain" if media_types.partition(";")[0].strip() == "text/plain" else "parts"


def _about(topic: str, texts: Texts, value: str = "") -> Reason:
    return Reason(texts(f"about_{topic}", value=_shortened(value)), "", False)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
