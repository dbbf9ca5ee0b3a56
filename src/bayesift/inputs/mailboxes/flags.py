"""The flags of a message that matter, as bits. The IMAP watcher's state stores these numbers."""

from __future__ import annotations

from functools import lru_cache

READ = 1
ANSWERED = 2
DELETED = 4
STARRED = 8
DRAFT = 16
WE_MOVED = 32  # the IMAP watcher moved it to Junk
SAYS_JUNK = 64
SAYS_NOT_JUNK = 128
WE_JUNKED = 256  # our header says spam
WE_PASSED = 512  # our header says ham or unsure
UNRECORDED = 1024  # its mailbox keeps no flags, so it may or may not have been read

# This keyword stays on a moved message, so that another watcher knows that no person moved it.
MOVED_KEYWORD = "$BayesiftMoved"

_BITS = {
    "\\seen": READ,
    "\\answered": ANSWERED,
    "\\deleted": DELETED,
    "\\flagged": STARRED,
    "\\draft": DRAFT,
    MOVED_KEYWORD.lower(): WE_MOVED,
    **dict.fromkeys(("$junk", "junk"), SAYS_JUNK),
    # Thunderbird's own filter sets NonJunk on all that it lets pass, so we ignore that keyword.
    "$notjunk": SAYS_NOT_JUNK,
}


@lru_cache(maxsize=1024)
def flag_bits(names: str) -> int:
    """`names` are IMAP's flags and keywords, with spaces between them."""
    return sum({_BITS.get(name, 0) for name in names.lower().split()})


def junk_keyword(flags: int) -> int:
    """SAYS_JUNK, SAYS_NOT_JUNK or 0. Together they mean neither (RFC 9051, 2.3.2)."""
    both = SAYS_JUNK | SAYS_NOT_JUNK
    return 0 if flags & both == both else flags & both


def verdict_bits(head: bytes) -> int:
    """What our own header in a header block says."""
    _, found, rest = (b"\n" + head.lower()).partition(b"\nx-bayesift:")
    if not found:
        return 0
    return WE_JUNKED if rest[:20].lstrip().startswith(b"spam") else WE_PASSED
