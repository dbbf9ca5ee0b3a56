# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Picks out the headers that are evidence, and decodes only those."""

from __future__ import annotations

import re
from array import array
from typing import Any

import cython

from bayesift.mail.addresses import sole_address
from bayesift.mail.direction import in_reading_order
from bayesift.mail.framing import frame
from bayesift.mail.raw_headers import short_references, short_results, unfolded
from bayesift.mail.recovery import (
    charset_hint,
    decode_field,
    decode_raw_field,
    decode_text,
    stray_length,
)
from bayesift.mail.subject import without_any_tag, without_verdict_tag

Keys: Any = cython.typedef(cython.const[cython.longlong][::1])

# Naming what counts leaves out every other filter's verdict, status flags and signatures,
# whatever they are called.
NEEDED_WHOLE = ("content-type", "content-transfer-encoding", "content-disposition", "subject")
IDENTIFYING = ("subject", "from", "to", "cc", "date", "message-id")
_IDENTIFYING_LINES = tuple([f"{name}:" for name in IDENTIFYING])
_RESULTS = ("authentication-results", "arc-authentication-results")
_NAMES = (
    *dict.fromkeys(NEEDED_WHOLE + IDENTIFYING),
    *("in-reply-to", "list-id", "precedence", "auto-submitted"),
    *("references", "list-post", "mailing-list", *_RESULTS),
    *("received", "x-originating-ip", "received-spf"),
    *("reply-to", "sender", "errors-to", "organization", "list-unsubscribe"),
    *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
    *("mime-version", "content-language"),
)
_WHOLE = cython.declare(cython.int, len(NEEDED_WHOLE))
_RECEIVED = cython.declare(cython.int, _NAMES.index("received"))  # those before it always fit
_SUBJECT = cython.declare(cython.int, _NAMES.index("subject"))
_FROM = cython.declare(cython.int, _NAMES.index("from"))
_REFERENCES = cython.declare(cython.int, _NAMES.index("references"))
_AUTHENTICATION = cython.declare(cython.int, _NAMES.index(_RESULTS[0]))
_ARC = cython.declare(cython.int, _NAMES.index(_RESULTS[1]))
_LONGEST_NAME = cython.declare(cython.int, max(map(len, _NAMES)))
_MOST_RESULTS = cython.declare(cython.int, 8)
_MOST_ARC_RESULTS = cython.declare(cython.int, 2)

_KEY_MASK = cython.declare(cython.longlong, 0xFFFFFFFFFFFFF)
_EQUALS = cython.declare(cython.int, ord("="))
VALUE_LIMIT = 400
_MOST_RECEIVED = cython.declare(cython.int, 12)
_ROOM = cython.declare(cython.int, 4500)
_READ_LIMIT = cython.declare(cython.Py_ssize_t, 20_000)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _next_key(key: cython.longlong, byte: cython.int) -> cython.longlong:
    """Names are told apart by number, as making a string of each would cost more than all else."""
    return (key * 131 + (byte | 32)) & _KEY_MASK


def _keys() -> array[int]:
    keys = array("q", [0]) * len(_NAMES)
    for number, name in enumerate(_NAMES):
        for byte in name.encode():
            keys[number] = _next_key(keys[number], byte)
    return keys


_KEYS = cython.declare(Keys, _keys())


@cython.final
@cython.cclass
class Head:
    """`lines` has `name:value` for each header that counts, and `whole` those `NEEDED_WHOLE`."""

    lines = cython.declare(str, visibility="readonly")
    whole = cython.declare(dict, visibility="readonly")
    address = cython.declare(str, visibility="readonly")
    raw = cython.declare(bytes, visibility="readonly")
    written: dict[str, str]

    def identifying(self) -> list[str]:
        """What the sender wrote, in a form that no refolding or reordering changes."""
        line: str
        found: list[str] = []
        for line in self.lines.split("\n"):
            if line.startswith(_IDENTIFYING_LINES):
                if self.written and (name := line.partition(":")[0]) in self.written:
                    line = f"{name}:{self.written[name]}"
                found.append(line.replace(" ", "").replace("\t", ""))
        found.sort()
        return found


def header_values(head: bytes, name: str) -> list[str]:
    """The unfolded values of every header of that name."""
    pattern = rb"(?im)^%s[ \t]*:(.*(?:\n[ \t].*)*+)" % re.escape(name.encode())
    return [unfolded(value) for value in re.findall(pattern, head)]


def split_message(raw: bytes) -> tuple[Head, bytes]:
    """The head and the body. A text without headers is all body."""
    data, start = frame(raw)
    head: Head
    head, end = _read_head(data, start)
    if not head.lines and (stray := stray_length(data, start)):
        start += stray
        head, end = _read_head(data, start)
    head.raw = data[start:end]
    return head, data[end:]


@cython.cfunc
def _read_head(raw: bytes, start: cython.Py_ssize_t) -> tuple[Head, int]:
    """The head, and where the body starts.

    Lines that are no header are passed over, unless no header that counts follows.
    """
    text: cython.p_const_uchar = raw
    length: cython.Py_ssize_t = len(raw)
    buffer = bytearray(_ROOM + _RECEIVED * (4 * VALUE_LIMIT + 30))
    lines: cython.p_uchar = buffer
    size: cython.Py_ssize_t = 0
    limit: cython.Py_ssize_t = VALUE_LIMIT
    whole: dict[str, str] = {}
    written: dict[str, str] = {}
    at: cython.Py_ssize_t = start
    body: cython.Py_ssize_t = start
    line: cython.Py_ssize_t
    name_end: cython.Py_ssize_t
    first: cython.Py_ssize_t
    source: cython.Py_ssize_t
    value_at: cython.Py_ssize_t
    key: cython.longlong
    seen: cython.longlong = 0
    received: cython.int = 0
    results: cython.int = 0
    arc_results: cython.int = 0
    address: str | None = None
    about_sender: list[str] = []
    number: cython.int
    is_plain: cython.bint
    is_unbroken: cython.bint
    encoded: bytes
    while at < length:
        line = at
        key = 0
        while at < length and 32 < text[at] < 127 and text[at] != ord(":"):
            key = _next_key(key, text[at])
            at += 1
        name_end = at
        while at < length and text[at] in (ord(" "), ord("\t"), ord("\r")):
            at += 1
        if name_end == line and at < length and text[at] == ord("\n") and at - line < 2:
            body = at + 1 if body == line else body
            break
        first = at + 1 if name_end > line and at < length and text[at] == ord(":") else 0
        at = _field_end(text, at, length)
        number = 0
        while number < len(_KEYS) and _KEYS[number] != key:
            number += 1
        if not first or number == len(_KEYS) or name_end - line > _LONGEST_NAME:
            if line == start and not first:
                break  # a text with no headers
            body = at if first and body == line else body
            continue
        is_unbroken = body == line
        body = at
        if number in (_AUTHENTICATION, _ARC):
            # The server removes forged results, but only those that it takes for such headers.
            if not is_unbroken or raw[line:name_end].decode().lower() != _NAMES[number]:
                continue
            results += number == _AUTHENTICATION
            arc_results += number == _ARC
            if arc_results <= _MOST_ARC_RESULTS if number == _ARC else results <= _MOST_RESULTS:
                about_sender.append(f"{_NAMES[number]}:{short_results(raw[first:at])}")
            continue
        if number == _FROM:
            is_sole = (
                address is None and at - first < _READ_LIMIT and name_end - line == len("from")
            )
            address = sole_address(unfolded(raw[first:at])) if is_sole else ""
        received += number == _RECEIVED
        if received > _MOST_RECEIVED if number == _RECEIVED else seen >> number & 1:
            continue
        seen |= cython.cast(cython.longlong, 1) << number
        if number == _REFERENCES:
            about_sender.append(f"references:{short_references(raw[first:at])}")
            continue
        if number >= _RECEIVED and size > _ROOM - limit - 30:
            continue

        for source in range(line, name_end):
            lines[size] = text[source] | 32
            size += 1
        lines[size] = ord(":")
        size += 1
        while first < at and text[first] <= 32:
            first += 1
        value_at = size
        is_plain = number >= _WHOLE
        for source in range(first, at):
            if size - value_at == limit:
                break
            is_plain &= text[source] < 128 and (
                text[source] != ord("?") or text[source - 1] != _EQUALS
            )
            lines[size] = text[source]
            size += text[source] != ord("\n") and text[source] != ord("\r")
        if not is_plain:
            value = _value(number, raw[first : min(at, first + _READ_LIMIT)], raw, written)
            if number < _WHOLE:
                whole[_NAMES[number]] = value
            encoded = value[: limit if number < _RECEIVED else limit // 4].encode(errors="replace")
            size = value_at + len(encoded)
            buffer[value_at:size] = encoded
            lines = buffer
        lines[size] = ord("\n")
        size += 1
    if address is not None:
        about_sender.insert(0, f"address:{address}")
    if size:
        about_sender.append(buffer[: size - 1].decode())
    head: Head = Head.__new__(Head)
    head.lines, head.whole, head.written = "\n".join(about_sender), whole, written
    head.address = address or ""
    return head, body if about_sender else start


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _field_end(
    text: cython.p_const_uchar, at: cython.Py_ssize_t, length: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Where the next line starts that does not continue this one."""
    while at < length:
        at += 1
        if text[at - 1] == ord("\n") and (at == length or text[at] not in (ord(" "), ord("\t"))):
            break
    return at


@cython.cfunc
def _value(number: cython.int, data: bytes, raw: bytes, written: dict[str, str]) -> str:
    """The value as a reader sees it. `written` gets it as it counts for identity, if otherwise."""
    is_ascii: cython.bint = data.isascii()
    value: str = data.decode() if is_ascii else decode_text(data, charset_hint(raw, True))
    value = value.strip()
    if "\n" in value or "\r" in value or "\t" in value:
        value = value.replace("\r", "").replace("\n", "").replace("\t", " ")
    if number < _SUBJECT:
        return value
    shown: str = value
    if "?" in value:
        shown = value = decode_field(value).replace("\n", " ")
        if not is_ascii and b"=?" in data:
            shown = decode_raw_field(data, charset_hint(raw, True)).replace("\n", " ")
    if "\u202e" in shown:
        shown = in_reading_order(shown)
    if number == _SUBJECT:
        shown, value = without_verdict_tag(shown), without_any_tag(value)
    if shown != value and _NAMES[number] in IDENTIFYING:
        written[_NAMES[number]] = value[:VALUE_LIMIT]
    return shown
