"""The body and attachments in Outlook's winmail.dat (MS-OXTNEF)."""

import struct
from codecs import BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bayesift.mail.parts.part import MAX_PARTS, Part
from bayesift.mail.parts.rtf import charset_of
from bayesift.mail.recovery import decode_part

_SIGNATURE = b"\x78\x9f\x3e\x22"
_ATTRIBUTE = struct.Struct("<xHxxI")  # its level, name, type and length
_CHECKSUM_SIZE = 2
_MOST_ITEMS = 20_000
_LARGEST_COMPRESSED = 250_000  # it unpacks at about a second for each 200 kB

# Attributes.
_CODE_PAGE, _BODY, _MESSAGE_PROPERTIES = 0x9007, 0x800C, 0x9003
_NEXT_ATTACHMENT, _SHORT_NAME, _DATA, _ATTACHMENT_PROPERTIES = 0x9002, 0x8010, 0x800F, 0x9005
# Properties, and their types.
_PLAIN_BODY, _RTF_BODY, _HTML_BODY, _LONG_NAME = 0x1000, 0x1009, 0x1013, 0x3707
_FIRST_NAMED = 0x8000
_SEVERAL = 0x1000
_UNICODE = 0x1F
_SIZED_TYPES = (0x0D, 0x1E, _UNICODE, 0x102)
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}  # the others take a word
_WORD = 4
_GUID = 16


def tnef_parts(data: bytes) -> list[Part]:
    if not data.startswith(_SIGNATURE):
        return []
    charset = ""
    bodies: dict[int, bytes] = {}
    names: list[str] = []
    contents: list[bytes] = []
    budget = iter(range(_MOST_ITEMS))  # every loop draws on it
    # What comes before any damage still counts.
    with suppress(struct.error, IndexError):
        for name, value in _attributes(data, budget):
            if name == _CODE_PAGE:
                charset = charset_of(int.from_bytes(value[:_WORD], "little"))
            elif name == _BODY:
                bodies[_PLAIN_BODY] = value
            elif name == _MESSAGE_PROPERTIES:
                bodies.update(_properties(value, budget))
            elif name == _NEXT_ATTACHMENT:
                names.append("")
                contents.append(b"")
            elif name == _DATA:
                contents[-1] = value
            elif name == _SHORT_NAME:
                names[-1] = names[-1] or decode_part(value[:1000], charset)
            elif name == _ATTACHMENT_PROPERTIES:
                long_name = dict(_properties(value, budget)).get(_LONG_NAME, b"")
                names[-1] = decode_part(long_name[:1000], charset) or names[-1]
    parts = [_body(bodies, charset)]
    for filename, content in zip(names[:MAX_PARTS], contents, strict=False):
        parts.append(Part("application/octet-stream", "", filename.rstrip("\0")))
        parts[-1].content = content
    return parts


def _body(bodies: dict[int, bytes], charset: str) -> Part:
    """The richest form, as that is what Outlook shows."""
    if content := bodies.get(_HTML_BODY):
        part = Part("text/html")  # the page names its own charset
    elif content := _decompressed(bodies.get(_RTF_BODY, b"")):
        part = Part("text/rtf")
    else:
        content = decode_part(bodies.get(_PLAIN_BODY, b""), charset).rstrip("\0").encode()
        part = Part("text/plain", "text/plain; charset=utf-8")
    part.content = content
    return part


def _decompressed(data: bytes) -> bytes:
    if not 0 < len(data) <= _LARGEST_COMPRESSED:
        return b""
    from compressed_rtf import decompress

    try:
        return bytes(decompress(data))
    except Exception:  # the library raises nothing narrower
        return b""


def _attributes(data: bytes, budget: Iterator[int]) -> Iterator[tuple[int, bytes]]:
    at = len(_SIGNATURE) + 2  # after a key
    for _ in budget:
        if at >= len(data):
            break
        name, length = _ATTRIBUTE.unpack_from(data, at)
        at += _ATTRIBUTE.size
        yield name, data[at : at + length]
        at += length + _CHECKSUM_SIZE


def _properties(data: bytes, budget: Iterator[int]) -> Iterator[tuple[int, bytes]]:
    """Those that hold bytes or text, the latter with a mark if it is in UTF-16."""
    at = 0

    def take(size: int) -> bytes:
        nonlocal at
        value = data[at : at + size]
        at += size + -size % _WORD
        return value

    def number() -> int:
        return int(struct.unpack("<I", take(_WORD))[0])

    for _ in islice(budget, number()):
        kind, name = struct.unpack("<HH", take(_WORD))
        if name >= _FIRST_NAMED:
            take(_GUID)
            take(number() if number() else _WORD)  # a string, or a number
        is_sized = kind & ~_SEVERAL in _SIZED_TYPES
        count = number() if is_sized or kind & _SEVERAL else 1
        if not is_sized:
            take(count * _SIZES.get(kind & ~_SEVERAL, _WORD))
            continue
        for _ in islice(budget, count):
            value = take(number())
            yield name, BOM_UTF16_LE + value if kind == _UNICODE else value
