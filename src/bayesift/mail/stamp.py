"""Writes verdict headers into a message and leaves every other byte as it is."""

import re
from collections.abc import Iterable

from bayesift.mail.framing import envelope_length, head_length


def stamp(raw: bytes, headers: Iterable[tuple[str, str]], remove: Iterable[str]) -> bytes:
    """Returns `raw` with `headers` first, and without any header named in `remove`.

    `raw` may be just the start of a message, if it holds the whole header block.
    """
    start = envelope_length(raw)
    end = max(start, head_length(raw))
    head = raw[start:end]
    # Each pattern is compiled only if needed, as that is a part of every start-up.
    for name in (name.lower().encode() for name in remove):
        if name in head.lower():
            head = re.sub(rb"(?im)^%s[ \t]*:.*\n?(?:[ \t].*\n?)*+" % re.escape(name), b"", head)
    # A folded line with no header before it would become part of ours.
    folded = head.startswith((b" ", b"\t")) and re.match(rb"(?:[ \t].*\n)*+", head)
    at = folded.end() if folded else 0
    first_line = raw[start : raw.find(b"\n", start) + 1]
    newline = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    ours = "".join(f"{name}: {value}{newline}" for name, value in headers).encode()
    return b"".join((raw[:start], head[:at], ours, head[at:], memoryview(raw)[end:]))
