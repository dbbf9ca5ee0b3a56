"""Splits an mbox as a stream, or any byte range of one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Protocol

MAX_MESSAGE = 32 << 20  # the rest of a longer message is not read
_BLOCK = 1 << 18
_LONGEST_SEPARATOR = 700

# Not every writer quotes a body's "From " lines, so a separator must look like one: it has a
# time of day or at most one word, and a header follows it.
_SEPARATOR = (
    rb"\nFrom (?:(?=[^\n]{0,400}?\d:\d\d)[^\n]{0,500}+|[^\s]{0,400}+ ?\r?)\n(?=[!-9;-~]{1,100}:)"
)


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def seek(self, offset: int, /) -> int: ...


def split_mbox(
    stream: Stream, start: int = 0, end: int | None = None
) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each message that starts from `start` up to `end`.

    A stream that does not begin with "From " is one message.
    """
    if start:
        stream.seek(start - 1)
    buffer = stream.read(_BLOCK)
    position = max(0, start - 1)  # of the buffer's first byte
    is_mbox = start > 0 or buffer[:100].lstrip(b"\xef\xbb\xbf\r\n").startswith(b"From ")
    began = None if start else 0
    at = 0
    message = bytearray()
    while True:
        more = stream.read(_BLOCK)
        # A separator that starts in the last stretch may be cut, so it waits for the next round.
        safe = max(at, len(buffer) - _LONGEST_SEPARATOR) if more else len(buffer)
        for found in re.compile(_SEPARATOR).finditer(buffer, at) if is_mbox else ():
            cut = found.start() + 1
            if cut > safe:
                break
            if began is not None:
                message += buffer[at:cut]
                if message.strip(b"\xef\xbb\xbf\r\n"):
                    yield began, _unquoted(message)
            message.clear()
            at, began = cut, position + cut
            if end is not None and began >= end:
                return
        if began is not None and len(message) < MAX_MESSAGE:
            message += buffer[at:safe]
        if not more or (began is None and end is not None and position + safe >= end):
            break
        position += safe
        buffer, at = buffer[safe:] + more, 0
    if began is not None:
        yield began, _unquoted(message) if is_mbox else bytes(message[:MAX_MESSAGE])


def _unquoted(message: bytearray) -> bytes:
    raw = bytes(message[:MAX_MESSAGE]).lstrip(b"\xef\xbb\xbf\r\n")
    return re.sub(rb"\n>(?=>*+From )", b"\n", raw) if b">From " in raw else raw
