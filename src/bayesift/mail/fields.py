# cython: boundscheck=False, wraparound=False
"""Chooses the headers that are evidence."""

from __future__ import annotations

import re

import cython

from bayesift.mail.recovery import mend_field

# Naming what counts leaves out every other filter's verdict, status flags and signatures,
# whatever they are called. The first six are what the sender wrote to identify the message.
IDENTIFYING = ("subject", "from", "to", "cc", "date", "message-id")
EVIDENCE = frozenset(
    (
        *IDENTIFYING,
        *("reply-to", "sender", "return-path", "errors-to", "organization", "in-reply-to"),
        *("received", "x-originating-ip", "authentication-results", "received-spf"),
        *("list-id", "list-unsubscribe", "precedence", "auto-submitted"),
        *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
        *("mime-version", "content-type", "content-transfer-encoding", "content-language"),
    )
)
VALUE_LIMIT = cython.declare(cython.Py_ssize_t, 400)
REPEAT_LIMIT = cython.declare(cython.Py_ssize_t, 8)
_MENDED_LIMIT = 20_000

_VERDICT = (
    r"(?:(?:possibl[ey]|probabl[ey]|suspected|likely|maybe|definitely)[ -])?"
    r"(?:spam|junk|bulk|unsure|phishing|(?:疑似)?垃圾(?:邮件|郵件|信件|信)?)"
)
_SUBJECT_TAG = (
    rf"(?i)(?:[\[({{<【]|\*+|\?{{2,}})[* ]*+{_VERDICT}(?:[ :=-]+(?:score|test|low|medium|high))?"
    rf"(?:[ :=?!\d./%-]|\([\d./]+\))*+[* ]*?(?:[\])}}>】]|\*+|(?<=\?\?)):?\s*|^{_VERDICT}\??:\s*"
)
_TAG_HINTS = ("spam", "junk", "bulk", "unsure", "phishing", "垃圾")


def evidence_fields(headers: dict[str, list[str]], head: bytes) -> dict[str, list[str]]:
    """The decoded, bounded values of the headers that count, by lowercase name."""
    fields: dict[str, list[str]] = {}
    spelling: str
    name: str
    value: str
    values: list[str]
    kept: list[str]
    for spelling, values in headers.items():
        name = spelling.lower().rstrip()
        if name not in EVIDENCE:
            continue
        kept = fields.setdefault(name, [])
        # The last `Received` lines are the ones nearest to the sender.
        for value in values[-REPEAT_LIMIT:] if len(values) > REPEAT_LIMIT else values:
            if "=?" in value or "\ufffd" in value:
                value = mend_field(name, value[:_MENDED_LIMIT], head)
            if name == "subject":
                value = without_verdict_tag(value[:_MENDED_LIMIT])
            kept.append(value)
    return fields


def without_verdict_tag(subject: str) -> str:
    lowercase = subject.lower()
    for hint in _TAG_HINTS:
        if hint in lowercase:
            return re.sub(_SUBJECT_TAG, "", subject[:1000]).strip() + subject[1000:]
    return subject


def field_lines(fields: dict[str, list[str]]) -> str:
    """A `name:value` line for each value, with `received` last, as a cut then costs least."""
    lines: list[str] = []
    routing: list[str] = []
    name: str
    value: str
    values: list[str]
    for name, values in fields.items():
        for value in values:
            if "\n" in value:
                value = value.replace("\n", " ")
            (routing if name == "received" else lines).append(f"{name}:{value[:VALUE_LIMIT]}")
    return "\n".join(lines + routing)
