"""Tells a colleague's report of spam from a spam that has a message attached."""

from __future__ import annotations

from bayesift.inputs.mailboxes.stored import head_of
from bayesift.mail.addresses import addresses
from bayesift.mail.enclosed import enclosed_messages
from bayesift.mail.fields import header_values

_RECIPIENTS = ("to", "cc", "delivered-to", "x-original-to")


def reported(raw: bytes, *, in_junk: bool = False) -> list[bytes]:
    """The messages that a report encloses, or none if `raw` is itself the spam.

    What is in a Junk folder is spam, unless its sender is shown to be a colleague: one who
    received what is enclosed, or who writes within one domain.
    """
    head = head_of(raw).lower()
    if b"message/" not in head and not (b"multipart/" in head and _may_have_attachment(raw)):
        return []  # this spares most spam a second parse
    enclosed = enclosed_messages(raw)
    if not enclosed:
        return []
    senders, recipients = _addresses(raw, "from"), _addresses(raw, *_RECIPIENTS)
    is_from_a_server = "mailer-daemon" in "".join(header_values(head, "from"))
    if is_from_a_server or header_values(head, "return-path") == ["<>"]:
        return []  # a bounce, which may well enclose good mail
    if not in_junk:
        return enclosed
    if senders & recipients:
        return []  # spam often claims to come from its victim
    has_received = any(senders & _addresses(each, *_RECIPIENTS) for each in enclosed)
    return enclosed if has_received or _domains(senders) & _domains(recipients) else []


def _may_have_attachment(raw: bytes) -> bool:
    lowered = raw.lower()
    return any(sign in lowered for sign in (b"message/", b"multipart/digest", b"name=", b"name*"))


def _addresses(raw: bytes, *names: str) -> set[str]:
    head = head_of(raw)
    return {
        each for name in names for value in header_values(head, name) for each in addresses(value)
    }


def _domains(found: set[str]) -> set[str]:
    return {address.rpartition("@")[2] for address in found}
