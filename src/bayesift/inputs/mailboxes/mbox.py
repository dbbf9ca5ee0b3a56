"""Splits an mbox as a stream."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from bayesift.mail.framing import MAX_MESSAGE, head_length

_BLOCK = 1 << 18
_LONGEST_SEPARATOR = 700
_PADDING = b"\xef\xbb\xbf\r\n"

# Not every writer quotes a body's "From " lines, so a separator must look like one: it ends in a
# date with a year and a time, or has a sender alone, and a header follows it.
_ZONE = rb"(?: ?(?:[A-Z]{1,5}|[-+]\d\d:?\d\d|\([A-Z]{1,5}\))){0,3}"
_DATE = (
    rb"\d:\d\d(?:(?::\d\d)?%b +\d{4}|:\d\d%b +\d\d)%b(?: remote from \S+)?"
    rb"|\d{4}[^\n:]{1,12}\d:\d\d:\d\d(?:\.\d+)?%b"
) % (_ZONE, _ZONE, _ZONE, _ZONE)
_SENDER = rb"-|[^\s@]{1,200}+@\S{1,200}+|MAILER-DAEMON|"
_SEPARATOR = rb"\nFrom (?:[^\n]{0,400}(?:%b)|%b) {0,20}\r?\n(?=[!-9;-~]{1,100}:)" % (_DATE, _SENDER)


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


def is_mbox(start: bytes) -> bool:
    return start[:100].lstrip(_PADDING).startswith(b"From ")


def split_mbox(stream: Stream) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each message. A stream that is no mbox is one message."""
    block = stream.read(_BLOCK)
    if not is_mbox(block):
        message = bytearray(block)
        while block := stream.read(_BLOCK):
            message += block[: MAX_MESSAGE - len(message)]
        yield 0, bytes(message)
        return
    for offset, raw in _joined(_cut(stream, block)):
        yield offset, unquoted(raw)


def message_spans(stream: Stream) -> Iterator[tuple[int, int]]:
    """The offset and length of each message in an mbox."""
    return ((offset, len(raw)) for offset, raw in _joined(_cut(stream, stream.read(_BLOCK))))


def unquoted(raw: bytes) -> bytes:
    return re.sub(rb"\n>(?=>*+From )", b"\n", raw) if b">From " in raw else raw


def _cut(stream: Stream, buffer: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields what is between separators."""
    separator = re.compile(_SEPARATOR)
    position = 0  # of the buffer's first byte
    began = at = len(buffer) - len(buffer.lstrip(_PADDING))
    message = bytearray()
    while True:
        more = stream.read(_BLOCK)
        # A separator that starts in the last stretch may be cut, so it waits for the next round.
        safe = max(at, len(buffer) - _LONGEST_SEPARATOR) if more else len(buffer)
        for found in separator.finditer(buffer, at):
            cut = found.start() + 1
            if cut > safe:
                break
            yield began, b"".join((message, buffer[at:cut]))[:MAX_MESSAGE]
            message, at, began = bytearray(), cut, position + cut
        if len(message) < MAX_MESSAGE:
            message += buffer[at:safe]
        if not more:
            break
        position += safe
        buffer, at = buffer[safe:] + more, 0
    yield began, bytes(message[:MAX_MESSAGE])


def _joined(stretches: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Joins the parts that a Content-Length header covers, if it ends where a message ends."""
    waiting: deque[tuple[int, bytes]] = deque()
    ends: set[int] = set()
    while first := (waiting.popleft() if waiting else next(stretches, None)):
        offset, raw = first
        ends.discard(offset + len(raw))
        if len(raw) < (length := _stated_length(raw)) <= MAX_MESSAGE:
            stated_end = offset + length
            while (not waiting or waiting[-1][0] < stated_end) and (more := next(stretches, None)):
                waiting.append(more)
                ends.add(more[0] + len(more[1]))
            # An empty line may follow the body.
            if not ends.isdisjoint(range(stated_end, stated_end + len(b"\r\n") + 1)):
                parts = [raw]
                while waiting and waiting[0][0] < stated_end:
                    ends.discard(waiting[0][0] + len(waiting[0][1]))
                    parts.append(waiting.popleft()[1])
                raw = b"".join(parts)
        yield offset, raw


def _stated_length(raw: bytes) -> int:
    """The length of the whole message according to its Content-Length header, or 0."""
    end = head_length(raw)
    if raw.find(b"ength:", 0, end) < 0:  # far quicker than the pattern
        return 0
    found = re.search(rb"(?i)\ncontent-length: *(\d{1,10}) *\r?\n", raw[:end])
    return raw.find(b"\n", end) + 1 + int(found[1]) if found else 0
