"""The message flags that matter, as bits."""

from functools import lru_cache

DELETED = b"\\Deleted"
# Travels with a moved message, and so tells a watcher with other state whose move it was.
MOVED_KEYWORD = b"$BayesiftMoved"

IS_READ = 1
IS_ANSWERED = 2
IS_DELETED = 4
IS_WANTED = 8
IS_DRAFT = 16
WAS_MOVED = 32
HANDS_OFF = IS_ANSWERED | IS_WANTED | IS_DRAFT

_BITS = {
    b"\\seen": IS_READ,
    b"\\answered": IS_ANSWERED,
    b"\\draft": IS_DRAFT,
    DELETED.lower(): IS_DELETED,
    MOVED_KEYWORD.lower(): WAS_MOVED,
    # Thunderbird's own filter sets NonJunk on all that it lets pass, so that one says nothing.
    **dict.fromkeys((b"\\flagged", b"$notjunk"), IS_WANTED),
}


@lru_cache(maxsize=1024)
def flag_bits(flags: bytes) -> int:
    return sum({_BITS.get(flag, 0) for flag in flags.lower().split()})
