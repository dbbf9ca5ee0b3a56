"""Finds the header block in a message's bytes."""

MAX_MESSAGE = 32 << 20  # the rest of a longer message is not read
_MOST_ENVELOPES = 8


def envelope_length(raw: bytes) -> int:
    """The length of the mbox `From ` lines that delivery may have put first."""
    length = 0
    for _ in range(_MOST_ENVELOPES):
        is_header = raw[length + 5 : length + 20].lstrip(b" \t").startswith(b":")
        if is_header or not raw.startswith((b"From ", b">From "), length):
            break
        length = raw.find(b"\n", length) + 1 or length
    return length


def head_length(raw: bytes) -> int:
    """The length of all before the first empty line."""
    if raw.startswith((b"\n", b"\r\n")):
        return 0
    # A message has nearly always one kind of line end; seek the other only before the first.
    common, rare = (b"\n\r\n", b"\n\n") if b"\r" in raw[:1000] else (b"\n\n", b"\n\r\n")
    end = raw.find(common) + 1 or len(raw)
    return raw.find(rare, 0, end + 1) + 1 or end
