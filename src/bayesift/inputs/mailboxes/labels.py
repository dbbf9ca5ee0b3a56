"""What a mailbox says about a message: the one set of rules for files, IMAP and Dovecot.

Only what a person did is a person's label. Where a program may have done it, the label is
automatic. Our own verdicts teach nothing, or the filter would learn its mistakes.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders
from bayesift.inputs.mailboxes.folders import ALL, FILED, INBOX, JUNK, SENT, TRASH
from bayesift.mail.framing import head_length

KEPT_FOR = 7 * 86_400  # seconds; people may take this long to junk what they have read
CAUSES = ("APPEND", "COPY", "FLAG")
OUR_VERDICT = flag.WE_JUNKED | flag.WE_MOVED
IN_USE = flag.ANSWERED | flag.STARRED | flag.DRAFT


class Label(NamedTuple):
    """`name` is "spam", "ham", "sent", or empty where there is nothing to learn."""

    name: str
    by_person: bool
    reason: str

    @property
    def is_kept(self) -> bool:
        """Whether it is ham only because nobody junked it. A given label has an empty `reason`."""
        return self.name == "ham" and not self.by_person and bool(self.reason)

    @property
    def is_rescue(self) -> bool:
        return self == RESCUED


JUNKED = Label("spam", True, "moved to Junk")
MARKED_JUNK = Label("spam", True, "marked as junk")
FOUND_IN_JUNK = Label("spam", False, "found in Junk")
FOUND_MARKED = Label("spam", False, "flagged as junk")
RESCUED = Label("ham", True, "rescued")
ANSWERED = Label("ham", True, "answered")
FILED_AWAY = Label("ham", True, "filed")
FOUND_FILED = Label("ham", False, "found in a folder")
KEPT = Label("ham", False, "read and kept")
WRITTEN = Label("sent", True, "sent")

DELETED = Label("", False, "deleted")
UNREAD = Label("", False, "unread")
NOT_KNOWN_READ = Label("", False, "not known to be read")
TOO_NEW = Label("", False, "under a week old")
OUR_OWN = Label("", False, "sorted by bayesift")
IN_DOUBT = Label("", False, "in doubt")
NO_SIGN = Label("", False, "neither kept nor junked")


def at_rest(role: str, flags: int) -> Label:
    """The label of a message whose moves are unknown. For KEPT, the caller must check its age."""
    if flags & flag.DELETED or role == TRASH:
        return DELETED
    if flags & flag.DRAFT or role not in (INBOX, FILED, ALL, JUNK, SENT):
        return NO_SIGN
    if role == SENT:
        return WRITTEN
    if role == JUNK or flags & flag.SAYS_JUNK:
        if flags & OUR_VERDICT:
            return OUR_OWN
        if flags & IN_USE or (role != JUNK and not flag.junk_keyword(flags)):
            return IN_DOUBT
        return FOUND_IN_JUNK if role == JUNK else FOUND_MARKED
    if flags & flag.ANSWERED:
        return ANSWERED
    if not flags & flag.READ:
        if flags & flag.UNRECORDED:
            return FOUND_FILED if role == FILED else NOT_KNOWN_READ
        return UNREAD
    if role == FILED:
        return FILED_AWAY
    # While the filter is on trial, what it calls spam stays in the inbox.
    return IN_DOUBT if flags & OUR_VERDICT else KEPT


def after_move(source: str, target: str, flags: int, taught: str = "") -> Label:
    """`taught` is the label that the message has so far."""
    if flags & (flag.DELETED | flag.DRAFT):
        return at_rest(target, flags)
    if target == JUNK and source not in (JUNK, SENT):
        # Unless it is learned as ham, a mail program's rule may have moved it for our verdict.
        return OUR_OWN if flags & OUR_VERDICT and taught != "ham" else JUNKED
    if source == JUNK and target in (INBOX, FILED):
        return IN_DOUBT if flag.junk_keyword(flags) == flag.SAYS_JUNK else RESCUED
    return _if_by_person(at_rest(target, flags)) if target == FILED else NO_SIGN


def after_flagging(role: str, flags: int, changed: int, taught: str = "") -> Label:
    """`changed` has the flags that were just set or cleared."""
    if flags & flag.DELETED or role not in (INBOX, FILED, ALL, JUNK):
        return NO_SIGN
    keyword = flag.junk_keyword(flags)
    if changed & (flag.SAYS_JUNK | flag.SAYS_NOT_JUNK) and keyword == flag.SAYS_JUNK:
        return OUR_OWN if flags & OUR_VERDICT and taught != "ham" else MARKED_JUNK
    # Programs set $NotJunk on all that they let pass, so it counts only as a correction.
    is_correction = changed & keyword and (role == JUNK or taught == "spam")
    if is_correction or (changed & flag.SAYS_JUNK and not flags & flag.SAYS_JUNK):
        return RESCUED
    return _if_by_person(at_rest(role, flags)) if changed & flags & flag.ANSWERED else NO_SIGN


def as_given(name: str, role: str, flags: int) -> Label:
    """The label of a message in a mailbox that a person has called spam or ham as a whole."""
    if name == "sent":
        return WRITTEN
    if flags & flag.DELETED or (name == "ham" and role == TRASH):
        return DELETED
    if name == "ham" and (role == JUNK or flags & flag.SAYS_JUNK):
        return Label("", False, "marked as junk")
    is_unread = not flags & (flag.READ | flag.ANSWERED | flag.UNRECORDED)
    if flags & OUR_VERDICT if name == "spam" else is_unread and flags & flag.WE_PASSED:
        return OUR_OWN
    return Label(name, name == "spam" or not is_unread, "")


class Event(NamedTuple):
    """What a mail program did, as an IMAPSieve script (RFC 6785) sees it.

    `source` is the folder that a copy came from. Marks are such as `\\Junk`, and `changed` has
    the flags that were set or cleared; each is a list with spaces between.
    """

    cause: str
    folder: str
    folder_marks: str = ""
    source: str = ""
    source_marks: str = ""
    flags: str = ""
    changed: str = ""


def after_event(event: Event, raw: bytes, taught: str = "") -> Label:
    """`taught` is the label that a person has given the message so far, if any."""
    cause = event.cause.upper()
    if cause not in CAUSES:
        raise InputError(f"a cause is one of {', '.join(CAUSES)}, not {event.cause[:40]!r}")
    role = _role(event.folder, event.folder_marks)
    flags = flag.flag_bits(event.flags) | flag.verdict_bits(raw[: head_length(raw)])
    if cause == "FLAG":
        return after_flagging(role, flags, flag.flag_bits(event.changed), taught)
    if cause == "COPY":
        return after_move(_role(event.source, event.source_marks), role, flags, taught)
    if role == SENT:
        return at_rest(role, flags)
    # Some programs move by APPEND, which does not name the source folder. Guess it from the label.
    was_in_junk = taught == "spam" or (flags & OUR_VERDICT and taught != "ham")
    return after_move(JUNK if was_in_junk else INBOX, role, flags, taught)


def _role(folder: str, marks: str) -> str:
    # A script is not told which of the two usual separators the server has.
    return folders.role_of(re.split("[/.]", folders.decoded(folder)), marks.split())


def _if_by_person(label: Label) -> Label:
    return label if label.by_person else NO_SIGN
