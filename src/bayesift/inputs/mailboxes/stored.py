"""What mail programs write into a stored message, told apart from what its sender wrote.

A sender cannot write above the first Received header. Thunderbird and Takeout write their flags
there. But mutt and Dovecot write `Status` at the end of the headers, where a sender can write too.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders, gmail, thunderbird
from bayesift.mail.framing import emlx_parts, head_length

_HEADERS = re.compile(
    rb"(?i)\n(x-mozilla-status2?|x-mozilla-keys|(?:x-)?status|x-keywords|x-gmail-labels):"
    rb"(.*(?:\n[ \t].*)*+)"
)
_RECEIVED = re.compile(rb"(?i)\nreceived:")
_APPLE = {
    1 << 0: flag.READ,
    1 << 1: flag.DELETED,
    1 << 2: flag.ANSWERED,
    1 << 4: flag.STARRED,
    1 << 6: flag.DRAFT,
    1 << 24: flag.SAYS_JUNK,
}
_X_STATUS = {"A": flag.ANSWERED, "D": flag.DELETED, "F": flag.STARRED, "T": flag.DRAFT}


class StoredFlags(NamedTuple):
    """`folder` and `role` are empty unless Gmail's labels give them."""

    flags: int
    folder: str = ""
    role: str = ""


NOTHING = StoredFlags(flag.UNRECORDED)


def head_of(raw: bytes) -> bytes:
    return raw[: head_length(raw)]


def surely_stored(raw: bytes) -> StoredFlags:
    """The flags that no sender can have written."""
    if raw[:1].isdigit() and (parts := emlx_parts(raw)):
        found = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", parts[1])
        if not found:
            return NOTHING
        return StoredFlags(sum(ours for theirs, ours in _APPLE.items() if int(found[1]) & theirs))
    return _read(_RECEIVED.split(b"\n" + head_of(raw), 1)[0])


def perhaps_stored(raw: bytes) -> StoredFlags:
    """The flags in all headers. A sender can forge them, so "answered" and "sent" are ignored."""
    stored = _read(b"\n" + head_of(raw))
    role = folders.IGNORED if stored.role == folders.SENT else stored.role
    return StoredFlags(stored.flags & ~flag.ANSWERED, stored.folder, role)


def _read(head: bytes) -> StoredFlags:
    # If a header appears twice, the upper one is the mail program's.
    values = {
        name.lower().decode(): " ".join(value.decode(errors="replace").split())
        for name, value in reversed(_HEADERS.findall(head))
    }
    if not values:
        return NOTHING
    flags = _flags(values)
    if "x-gmail-labels" not in values:
        return StoredFlags(flags)
    folder, role, read = gmail.placing(values["x-gmail-labels"])
    return StoredFlags(flags & ~(flag.UNRECORDED | flag.READ) | read, folder, role)


def _flags(values: dict[str, str]) -> int:
    keywords = f"{values.get('x-mozilla-keys', '')} {values.get('x-keywords', '')}"
    flags = flag.flag_bits(keywords.replace(",", " "))
    if "x-mozilla-status" in values:
        more = values.get("x-mozilla-status2", "")
        return flags | thunderbird.message_flags(values["x-mozilla-status"], more)
    # Other programs use these two names for words, such as "Delivered".
    status, letters = values.get("status", "?"), values.get("x-status", "")
    if set(letters) <= _X_STATUS.keys():
        flags |= sum({_X_STATUS[letter] for letter in letters})
    if not set(status) <= set("ROU"):
        return flags | flag.UNRECORDED
    return flags | flag.READ * ("R" in status)


def delivery_time(received: str, date: str) -> float | None:
    """From the values of the top Received header and of Date. Spam often has a false Date."""
    from email.utils import mktime_tz, parsedate_tz

    for text in (received.rpartition(";")[2], date):
        with suppress(ValueError, OverflowError):
            if parts := parsedate_tz(text):
                return mktime_tz(parts)
    return None
