"""The content of an opaque S/MIME signature (RFC 5652), which is there in the clear.

The libraries that reach it take time that a sender can make quadratic, and give up on a message
that is cut short. The content comes early, and finding it needs no more of ASN.1 than this.
"""

from collections.abc import Iterator

from bayesift.mail.budget import MICROSECOND, Budget

_SIGNED_DATA = bytes.fromhex("2a864886f70d010702")
_DATA = bytes.fromhex("2a864886f70d010701")
_IDENTIFIER = 0x06
_OCTETS = 0x04
_CONSTRUCTED = 0x20
_LONG_LENGTH = 0x80
_VALUE_COST = 2 * MICROSECOND


def signed_content(data: bytes, budget: Budget) -> bytes:
    """The MIME entity that was signed, or nothing if `data` is encrypted or damaged."""
    values = _values(data, budget)
    identifiers = (value for tag, value in values if tag == _IDENTIFIER)
    if next(identifiers, b"") != _SIGNED_DATA or _DATA not in identifiers:
        return b""
    pieces: list[bytes] = []
    for tag, value in values:
        if tag == _OCTETS:
            pieces.append(value)
        elif pieces or not tag & _CONSTRUCTED:
            break
    return b"".join(pieces)


def _values(data: bytes, budget: Budget) -> Iterator[tuple[int, bytes]]:
    """Each value's tag and bytes in order. What a constructed one holds follows it."""
    at = 0
    while at + 1 < len(data) and budget.spend(_VALUE_COST):
        tag, length = data[at : at + 2]
        at += 2
        if length & _LONG_LENGTH:
            end = at + length - _LONG_LENGTH
            length, at = int.from_bytes(data[at:end]), end
        if tag & _CONSTRUCTED:
            length = 0
        yield tag, data[at : at + length]
        at += length
