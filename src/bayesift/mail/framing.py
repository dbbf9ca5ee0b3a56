"""Finds the header block in a message's bytes."""


def envelope_length(raw: bytes) -> int:
    """The length of the mbox `From ` line that delivery may have put first."""
    if raw.startswith((b"From ", b">From ")) and not raw[5:20].lstrip(b" \t").startswith(b":"):
        return raw.find(b"\n") + 1
    return 0


def head_length(raw: bytes) -> int:
    """The length of all before the first empty line."""
    if raw.startswith((b"\n", b"\r\n")):
        return 0
    # A message has nearly always one kind of line end; seek the other only before the first.
    common, rare = (b"\n\r\n", b"\n\n") if b"\r" in raw[:1000] else (b"\n\n", b"\n\r\n")
    end = raw.find(common) + 1 or len(raw)
    return raw.find(rare, 0, end + 1) + 1 or end
