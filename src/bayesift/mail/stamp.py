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
    names = b"|".join(re.escape(name.encode()) for name in remove)
    head = re.sub(rb"(?im)^(?:%s)[ \t]*:.*\n?(?:[ \t].*\n?)*+" % names, b"", raw[start:end])
    # A folded line with no header before it would become part of ours.
    folded = re.match(rb"(?:[ \t].*\n)*+", head)
    at = folded.end() if folded else 0
    first_line = raw[start : raw.find(b"\n", start) + 1]
    newline = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    ours = "".join(f"{name}: {value}{newline}" for name, value in headers).encode()
    return b"".join((raw[:start], head[:at], ours, head[at:], memoryview(raw)[end:]))
