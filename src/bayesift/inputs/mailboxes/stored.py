"""What mail programs write into a stored message: its flags, and Gmail's labels."""

from __future__ import annotations

import re
from typing import NamedTuple

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders
from bayesift.mail.framing import emlx_parts, head_length

_HEADERS = re.compile(
    rb"(?i)\n(x-mozilla-status2?|x-mozilla-keys|(?:x-)?status|x-keywords|x-gmail-labels):"
    rb"(.*(?:\n[ \t].*)*+)"
)
_MOZILLA = {0x1: flag.READ, 0x2: flag.ANSWERED, 0x4: flag.STARRED, 0x8: flag.DELETED}
_MOZILLA_2 = {0x200000: flag.DELETED}  # on the IMAP server
_APPLE = {
    1 << 0: flag.READ,
    1 << 1: flag.DELETED,
    1 << 2: flag.ANSWERED,
    1 << 4: flag.STARRED,
    1 << 6: flag.DRAFT,
    1 << 24: flag.SAYS_JUNK,
}
_X_STATUS = {"A": flag.ANSWERED, "D": flag.DELETED, "F": flag.STARRED, "T": flag.DRAFT}
# Takeout writes its labels in the account's language. Of several, the first role here decides.
_GMAIL_ROLES = (folders.TRASH, folders.JUNK, folders.DRAFTS, folders.SENT, folders.INBOX)
_UNREAD = frozenset(
    """unread, 未读, 未讀, 未讀取, 未読, 읽지않음, 읽지 않음, ungelesen, non lus, non lu, no leídos,
    no leído, da leggere, non letti, não lida, não lidas, não lidos, ongelezen, nieprzeczytane,
    непрочитанные""".replace("\n    ", " ").split(", ")
)


class GmailLabels(NamedTuple):
    role: str
    folder: str
    is_read: bool
    is_on_top: bool  # above all that a sender could have written, as Takeout puts them


class Stored(NamedTuple):
    flags: int
    gmail: GmailLabels | None = None


def head_of(raw: bytes) -> bytes:
    return raw[: head_length(raw)]


def read_stored(raw: bytes) -> Stored:
    if raw[:1].isdigit() and (parts := emlx_parts(raw)):
        number = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", parts[1])
        return Stored(_translated(int(number[1]), _APPLE) if number else flag.UNRECORDED)
    head = b"\n" + head_of(raw)
    found = _HEADERS.findall(head)
    if not found:
        return Stored(flag.UNRECORDED)
    # Of two such headers the upper is the mail program's.
    values = {
        name.lower().decode(): " ".join(value.decode(errors="replace").split())
        for name, value in reversed(found)
    }
    if "x-gmail-labels" in values:
        is_on_top = b"\nreceived:" not in head.lower().partition(b"\nx-gmail-labels:")[0]
        return Stored(_flags(values), _gmail_labels(values["x-gmail-labels"], is_on_top))
    return Stored(_flags(values))


def _flags(values: dict[str, str]) -> int:
    keywords = f"{values.get('x-mozilla-keys', '')} {values.get('x-keywords', '')}"
    flags = flag.flag_bits(keywords.replace(",", " "))
    if "x-mozilla-status" in values:
        flags |= _translated(_hexadecimal(values["x-mozilla-status"]), _MOZILLA)
        return flags | _translated(_hexadecimal(values.get("x-mozilla-status2", "")), _MOZILLA_2)
    # Other programs use these two names for words, such as "Delivered".
    status, letters = values.get("status", "?"), values.get("x-status", "")
    if set(letters) <= _X_STATUS.keys():
        flags |= sum({_X_STATUS[letter] for letter in letters})
    if not set(status) <= set("ROU"):
        return flags | flag.UNRECORDED
    return flags | flag.READ * ("R" in status)


def _gmail_labels(value: str, is_on_top: bool) -> GmailLabels:
    if "=?" in value:
        from bayesift.mail.recovery import decode_field

        value = decode_field(value)
    names = [name.strip(' "\\') for name in re.findall(r'(?:"[^"]*"|[^,])+', value)]
    roles = {folders.named_role(name): name for name in names}
    role = next((role for role in _GMAIL_ROLES if role in roles), folders.ALL)
    # Gmail's filters set labels too, so a label of one's own is not taken for filing.
    if role in (folders.INBOX, folders.ALL) and any(map(folders.is_doubtful, names)):
        role = folders.IGNORED
    lowered = {name.lower() for name in names}
    if "chat" in lowered:
        role = folders.IGNORED
    return GmailLabels(role, roles.get(role, role), lowered.isdisjoint(_UNREAD), is_on_top)


def _hexadecimal(text: str) -> int:
    return int(text, 16) if re.fullmatch("[0-9a-fA-F]{1,8}", text) else 0


def _translated(number: int, bits: dict[int, int]) -> int:
    return sum(ours for theirs, ours in bits.items() if number & theirs)


def arrival(head: bytes) -> float:
    """By the latest Received header, or else by Date; 0 if unknown. Copying changes file times."""
    from email.utils import mktime_tz, parsedate_tz

    for pattern in (rb"(?im)^received:(.*(?:\n[ \t].*)*+)", rb"(?im)^date:(.*)"):
        if found := re.search(pattern, head):
            try:
                if date := parsedate_tz(found[1].rpartition(b";")[2].decode(errors="replace")):
                    return mktime_tz(date)
            except (ValueError, OverflowError):
                continue
    return 0
