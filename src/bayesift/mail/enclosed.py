"""Messages that are passed on whole: in a forward, or in SpamAssassin's report."""

import re

from bayesift.mail.budget import WORK, Budget
from bayesift.mail.fields import Head, header_values, split_message
from bayesift.mail.parts.part import (
    COMPOUND_FILE,
    MESSAGE,
    ORIGINAL,
    OUTLOOK,
    PLAIN,
    TNEF,
    Part,
    parameter,
)
from bayesift.mail.parts.tree import read_parts
from bayesift.mail.recovery import decode_text

_SCORE_LINE = r"(?m)^[ *]*+-?\d+(?:\.\d+)? +[A-Z][A-Z0-9_]{2}"
_TABLE = rf"{_SCORE_LINE}.*(?:\n[ *]{{5}}.*)*+"  # a rule's description may go on in further lines
_LONGEST_PROSE = 1800  # besides the table; SpamAssassin's notices and preview stay below this
_MOST_REPORTS = 3  # around one message, by one server after another
_LONGEST_REPORT = 30_000
_WORK_FOR_A_FORWARD = 10 * WORK  # a person may report many messages at once
_AUTHENTICATION = ("Authentication-Results", "ARC-Authentication-Results")


def enclosed_messages(raw: bytes) -> list[bytes]:
    """The messages attached to a forward. A bounce or a filter's report is no forward.

    One that Outlook saved and that cannot be read is empty.
    """
    budget = Budget(_WORK_FOR_A_FORWARD)
    head, _, root, _ = unwrapped(bytes(raw), budget)  # compiled code takes no subclass
    is_abuse_report = "feedback-report" in head.whole.get("content-type", "").lower()
    is_bounce = root.kind == "multipart/report" and not is_abuse_report
    return [] if is_bounce else _attached(root, budget)


def _attached(part: Part, budget: Budget, is_in_winmail: bool = False) -> list[bytes]:
    if part.form == OUTLOOK and part.content.startswith(COMPOUND_FILE):
        from bayesift.mail.parts import confined

        return [confined.run("msg", [part.content]) if budget.spend(confined.COST) else b""]
    if part.form == TNEF and not is_in_winmail:
        from bayesift.mail.parts import tnef

        head, body = split_message(tnef.as_entity(part.content, budget))
        return _attached(read_parts(head.whole, body, budget), budget, True)
    # Other programs than Outlook save ordinary mail as .msg.
    if part.form in (MESSAGE, OUTLOOK) and not part.filename.lower().endswith((".mht", ".mhtml")):
        return [part.content] if part.content.strip() else []
    return [
        message for child in part.children for message in _attached(child, budget, is_in_winmail)
    ]


def unwrapped(raw: bytes, budget: Budget) -> tuple[Head, bytes, Part, str]:
    """A message's head, body and parts, and the words of any filters' reports around it."""
    around = ""
    reports = 0
    while True:
        head, body = split_message(raw)
        root = read_parts(head.whole, body, budget, not around)
        may_be_report = len(root.children) == 2 and reports < _MOST_REPORTS
        report = _filter_report(head, root) if may_be_report else None
        if report is None:
            return head, body, root, around
        raw, around = report[0], f"{around}\n{report[1]}"
        reports += 1


def _filter_report(head: Head, root: Part) -> tuple[bytes, str] | None:
    """The original and the words around it, if the message is a report as SpamAssassin writes it.

    Anybody can write such a report. So it must be brief, and must name the original's sender and
    subject. Its own words can only count against the message, and only its outer headers can prove
    who sent it.
    """
    cover, original = root.children
    if ORIGINAL not in original.content_type or cover.form != PLAIN:
        return None
    words = decode_text(cover.content[:_LONGEST_REPORT], parameter(cover.content_type, "charset"))
    prose, rules = re.subn(_TABLE, "", words)
    if len(cover.content) > _LONGEST_REPORT or not rules or len(prose) > _LONGEST_PROSE:
        return None
    inner, body = split_message(original.content)
    outer_subject, subject = (
        "".join(each.whole.get("subject", "").split()) for each in (head, inner)
    )
    if not inner.fields or inner.address != head.address or not outer_subject.endswith(subject):
        return None
    from bayesift.mail.stamp import stamp

    vouching = [
        (name, value) for name in _AUTHENTICATION for value in header_values(head.raw, name)
    ]
    added = head.whole.get("subject", "") if outer_subject != subject else ""
    return stamp(inner.raw + body, vouching, _AUTHENTICATION), f"{added}\n{words}"
