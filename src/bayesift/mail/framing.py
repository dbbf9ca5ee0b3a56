"""Finds the message in a file's bytes, and the header block in the message."""

MAX_MESSAGE = 32 << 20  # the rest of a longer message is not read
_MOST_ENVELOPES = 8
_LONGEST_LENGTH_LINE = 20


def frame(raw: bytes) -> tuple[bytes, int]:
    """The bounded message with line ends that can be read, and where its headers start."""
    if raw[:1].isdigit() and (saved := emlx_parts(raw)):
        raw = saved[0]
    if len(raw) > MAX_MESSAGE:
        raw = raw[:MAX_MESSAGE]
    if raw.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
        raw = raw.decode("utf-16", "replace").encode() if raw[0] > 0xEF else raw[3:]
    if raw.find(b"\n", 0, 2000) < 0 <= raw.find(b"\r", 0, 1000):
        raw = raw.replace(b"\r", b"\n")
    if raw.startswith((b" ", b"\t")):
        raw = raw.lstrip(b" \t")
    return raw, envelope_length(raw) if raw.startswith((b"From ", b">")) else 0


def emlx_parts(raw: bytes) -> tuple[bytes, bytes] | None:
    """Apple Mail saves a line with the length, the message, and a list of its properties."""
    start = raw.find(b"\n", 0, _LONGEST_LENGTH_LINE) + 1
    if not raw[:start].rstrip().isdigit():
        return None
    end = start + int(raw[:start])
    properties = raw[end:].lstrip()
    is_saved = end == len(raw) or properties.startswith((b"<?xml", b"<plist"))
    return (raw[start:end], properties) if is_saved and b":" in raw[start:end] else None


def envelope_length(raw: bytes) -> int:
    """The length of the mbox `From ` lines that delivery may have put first."""
    length = 0
    for _ in range(_MOST_ENVELOPES):
        if not raw.startswith((b"From ", b">From "), length):
            break
        if raw[length + 5 : length + 20].lstrip(b" \t").startswith(b":"):
            break  # it is a header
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
