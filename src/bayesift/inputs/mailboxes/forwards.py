"""Decides whether a message with mail attached is a colleague's report of spam, or is the spam."""

from __future__ import annotations

import re

from bayesift.inputs.mailboxes.labels import Label
from bayesift.inputs.mailboxes.stored import head_of
from bayesift.mail.enclosed import enclosed_messages
from bayesift.mail.message import Message
from bayesift.mail.recovery import decode_field
from bayesift.tokens.forwarding import says_forward

ENCLOSED = "enclosed in a forward"
NO_REPORT = "with a message attached by a stranger"
_UNCLEAR = Label("", False, "with a message attached, where either may be the spam")

_ENCLOSING = (b"message/", b"multipart/digest", b"name=", b"name*", b"ms-tnef", b"ms-outlook")
_RECIPIENTS = ("to", "cc", "delivered-to", "x-original-to")
# Anybody can get an address at these domains, so two users there are not colleagues.
_OPEN_TO_ALL = (
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|aol|icloud|gmx|proton|protonmail|yandex"
    r"|mail|web|qq|foxmail|163|126|139|189|yeah|sina|sohu|aliyun|naver)(?:\.com?)?\.[a-z]{2,3}"
)


def spam_in(raw: bytes, label: Label, *, in_junk: bool) -> list[tuple[bytes, Label]]:
    """What to learn of a message that a person calls spam: itself, or what it encloses."""
    enclosed = enclosed_messages(raw) if _may_enclose(raw) else []
    if not enclosed:
        return [(raw, label)]
    head, *enclosed_heads = (Message.parse(head_of(each)) for each in (raw, *enclosed))
    if "mailer-daemon" in _header(head, "from").lower() or _header(head, "return-path") == "<>":
        return [(raw, label)]  # a bounce, which may well enclose good mail
    is_report = _is_report(head, enclosed_heads, in_junk)
    if is_report and any(enclosed):
        return [(each, label._replace(reason=ENCLOSED)) for each in enclosed if each]
    return [(raw, label._replace(reason=NO_REPORT) if is_report is False else _UNCLEAR)]


def _is_report(head: Message, enclosed: list[Message], in_junk: bool) -> bool | None:
    """None if it is unclear, as a wrong guess either way would teach good mail as spam."""
    senders, recipients = head.addresses("from"), head.addresses(*_RECIPIENTS)
    if in_junk and senders & recipients:
        return False  # spam often claims to come from its victim
    is_colleague = bool(_own_domains(senders - recipients) & _own_domains(recipients))
    has_received = any(senders & each.addresses(*_RECIPIENTS) for each in enclosed)
    is_forward = says_forward(decode_field(_header(head, "subject")))
    if not (is_colleague or has_received or is_forward):
        return False
    is_own_copy = is_forward and not _header(head, "received")
    is_vouched_for = is_colleague or is_own_copy or (has_received and not in_junk)
    is_forged = re.search(r"(?i)\b(?:dmarc|spf)=fail", _header(head, "authentication-results"))
    # Spammers attach mail that they stole from the recipient.
    is_stolen = any(each.addresses("from") & (recipients - senders) for each in enclosed)
    return True if is_vouched_for and not (is_forged or is_stolen) else None


def _may_enclose(raw: bytes) -> bool:
    """A quick test, so that most spam need not be parsed twice."""
    head = head_of(raw).lower()
    if b"multipart/" not in head:
        return b"message/" in head or b"application/" in head
    lowered = raw.lower()
    return any(sign in lowered for sign in _ENCLOSING)


def _header(head: Message, name: str) -> str:
    return " ".join(head.header(name))


def _own_domains(found: set[str]) -> set[str]:
    domains = {address.rpartition("@")[2] for address in found}
    return {domain for domain in domains if not re.fullmatch(_OPEN_TO_ALL, domain)}
