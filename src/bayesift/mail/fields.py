# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Picks out the headers that are evidence, and decodes only those."""

from __future__ import annotations

import re

import cython

from bayesift.mail.addresses import sole_address
from bayesift.mail.direction import in_reading_order
from bayesift.mail.extract import Fields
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

VALUE_LIMIT = cython.declare(cython.Py_ssize_t, 400)  # characters of a value that count
_READ_LIMIT = cython.declare(cython.Py_ssize_t, 20_000)
_LONGEST_NAME = cython.declare(cython.Py_ssize_t, 40)
# A character of three bytes or more, or a Latin, Greek or Cyrillic letter beside an ASCII one.
_PLAINLY_UTF8 = "[^\0-\u07ff]|[A-Za-z][\xc0-\u052f]|[\xc0-\u052f][a-z]"

_OF_CONTENT = ("content-type", "content-transfer-encoding", "content-disposition")
_IDENTIFYING = ("subject", "from", "to", "cc", "date", "message-id")
_RESULTS = ("authentication-results", "arc-authentication-results")
_SIGNATURE = "dkim-signature"
# Only these fields count. So other filters' verdicts and flags are left out, under any name.
_NAMES = (
    *(*_OF_CONTENT, *_IDENTIFYING, *_RESULTS, _SIGNATURE),
    *("in-reply-to", "references", "list-id", "list-post", "mailing-list", "list-unsubscribe"),
    *("precedence", "auto-submitted", "received", "x-originating-ip", "received-spf"),
    *("reply-to", "sender", "errors-to", "organization", "mime-version", "content-language"),
    *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
)
_COPIES = {"received": 12, _RESULTS[0]: 8, _RESULTS[1]: 2, _SIGNATURE: 5}  # of others, only one


@cython.final
@cython.cclass
class _Header:
    """How the headers of one name are read."""

    name: str
    most_copies: cython.Py_ssize_t
    is_of_content: cython.bint
    is_needed_whole: cython.bint
    is_identifying: cython.bint
    is_results: cython.bint

    def __init__(self, name: str) -> None:
        self.name = name
        self.most_copies = _COPIES.get(name, 1)
        self.is_of_content = name in _OF_CONTENT
        self.is_needed_whole = self.is_of_content or name == "subject"
        self.is_identifying = name in _IDENTIFYING
        self.is_results = name in _RESULTS


_HEADERS = cython.declare(dict, {name.encode(): _Header(name) for name in _NAMES})


@cython.final
@cython.cclass
class Head:
    """`fields` has the values of each header that counts, and of `address`, the one in From.

    `whole` has the subject and the content's headers at their full length. `signers` are the
    domains that the DKIM signatures name.
    """

    fields = cython.declare(dict, visibility="readonly")
    whole = cython.declare(dict, visibility="readonly")
    signers = cython.declare(list, visibility="readonly")
    address = cython.declare(str, visibility="readonly")
    raw = cython.declare(bytes, visibility="readonly")
    end: cython.Py_ssize_t  # where the body starts
    written: dict[str, str]  # the values that count otherwise for identity than a reader sees

    def __init__(self, message: bytes, start: cython.Py_ssize_t) -> None:
        self.fields, self.whole, self.written, self.signers = {}, {}, {}, []
        self.address = ""
        end: cython.Py_ssize_t = self._read(message, start)
        self.end = end if self.fields else start
        self.raw = message[start : self.end]

    def identifying(self) -> list[str]:
        """What the sender wrote, in a form that no refolding or reordering changes."""
        found: list[str] = []
        name: str
        value: str
        for name in _IDENTIFYING:
            if name in self.fields:
                value = self.written[name] if name in self.written else self.fields[name][0]
                found.append(f"{name}:{value}".replace(" ", "").replace("\t", ""))
        found.sort()
        return found

    @cython.cfunc
    def _read(self, message: bytes, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Returns where the body starts.

        Lines that are no header are passed over, unless no header that counts follows.
        """
        text: cython.p_const_uchar = message
        length: cython.Py_ssize_t = len(message)
        at: cython.Py_ssize_t = start
        body: cython.Py_ssize_t = start
        line: cython.Py_ssize_t
        name_end: cython.Py_ssize_t
        value: cython.Py_ssize_t
        header: _Header | None
        while at < length:
            line = at
            while at < length and 32 < text[at] < 127 and text[at] != ord(":"):
                at += 1
            name_end = at
            while at < length and text[at] in (ord(" "), ord("\t"), ord("\r")):
                at += 1
            if name_end == line and at < length and text[at] == ord("\n") and at - line < 2:
                return at + 1 if body == line else body
            value = at + 1 if name_end > line and at < length and text[at] == ord(":") else 0
            if line == start and not value:
                break  # a text with no headers
            at = _header_end(text, at, length)
            header = None
            if value and name_end - line < _LONGEST_NAME:
                header = _HEADERS.get(message[line:name_end].lower())
            # A server removes forged results, but only from what it takes for the headers.
            if header is not None and (body == line or not header.is_results):
                self._add(header, message, value, at)
            if value and (body == line or (header is not None and header.name is not _SIGNATURE)):
                body = at
        return body

    @cython.cfunc
    def _add(
        self, header: _Header, message: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.void:
        name: str = header.name
        fields: Fields = self.fields
        if name is _SIGNATURE:
            if len(self.signers) < header.most_copies:
                self.signers.append(_signer(message[start : min(end, start + _READ_LIMIT)]))
            return
        values: list[str] | None = fields.get(name)
        if name == "from":
            is_sole: cython.bint = values is None and end - start < _READ_LIMIT
            self.address = sole_address(unfolded(message[start:end])) if is_sole else ""
            fields["address"] = [self.address]
        if values is None:
            values = fields[name] = []
        elif len(values) >= header.most_copies:
            return
        if header.is_results:
            values.append(short_results(message[start:end]))
        elif name == "references":
            values.append(short_references(message[start:end]))
        else:
            values.append(self._value(header, message, start, end))

    @cython.cfunc
    def _value(
        self, header: _Header, message: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> str:
        """The value as a reader sees it."""
        text: cython.p_const_uchar = message
        while start < end and text[start] <= ord(" "):
            start += 1
        plain: str | None = None if header.is_needed_whole else _plain_value(text, start, end)
        if plain is not None:
            return plain
        data: bytes = message[start : min(end, start + _READ_LIMIT)]
        is_ascii: cython.bint = data.isascii()
        value: str = data.decode() if is_ascii else decode_text(data, charset_hint(message, True))
        value = value.strip()
        if "\n" in value or "\r" in value or "\t" in value:
            value = value.replace("\r", "").replace("\n", "").replace("\t", " ")
        shown: str = value
        if not header.is_of_content:
            if "?" in value:
                shown = value = decode_field(value).replace("\n", " ")
            if not is_ascii and _is_utf8(data):
                shown = decode_raw_field(data, "utf-8").replace("\n", " ")
            elif not is_ascii and b"=?" in data:
                shown = decode_raw_field(data, charset_hint(message, True)).replace("\n", " ")
            if "\u202e" in shown:
                shown = in_reading_order(shown)
            if header.name == "subject":
                shown, value = without_verdict_tag(shown), without_any_tag(value)
            if shown != value and header.is_identifying:
                self.written[header.name] = value[:VALUE_LIMIT]
        if header.is_needed_whole:
            self.whole[header.name] = shown
        shown = shown[:VALUE_LIMIT]
        return shown if shown.isascii() else shown.encode(errors="replace").decode()


def header_values(head: bytes, name: str) -> list[str]:
    """The unfolded values of every header of that name."""
    if name.lower().encode() not in head.lower():
        return []  # this is many times quicker than the pattern
    pattern = rb"(?im)^%s[ \t]*:(.*(?:\n[ \t].*)*+)" % re.escape(name.encode())
    return [unfolded(value) for value in re.findall(pattern, head)]


def split_message(raw: bytes) -> tuple[Head, bytes]:
    """The head and the body. A text without headers is all body."""
    data, start = frame(raw)
    head: Head = Head(data, start)
    if not head.fields and (stray := stray_length(data, start)):
        head = Head(data, start + stray)
    return head, data[head.end :]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _header_end(
    text: cython.p_const_uchar, at: cython.Py_ssize_t, length: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Where the next line starts that does not continue this one."""
    while at < length:
        at += 1
        if text[at - 1] == ord("\n") and (at == length or text[at] not in (ord(" "), ord("\t"))):
            break
    return at


@cython.cfunc
def _plain_value(
    text: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> str | None:
    """The part of a value that counts, unfolded, or None if it needs decoding."""
    while end > start and text[end - 1] in (ord("\r"), ord("\n")):
        end -= 1
    at: cython.Py_ssize_t = start
    line_ends: cython.Py_ssize_t = 0
    while at < end and at - start - line_ends < VALUE_LIMIT:
        if text[at] > 127 or (text[at] == ord("?") and text[at - 1] == ord("=")):
            return None
        line_ends += text[at] in (ord("\r"), ord("\n"))
        at += 1
    value: str = text[start:at].decode("ascii")
    return value.replace("\r", "").replace("\n", "") if line_ends else value


def _is_utf8(data: bytes) -> bool:
    """Whether a header is in UTF-8 (RFC 6532), which it may be whatever the body's charset is.

    A few GBK or Big5 characters can pass for UTF-8, but hardly for Chinese or for part of a word.
    """
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return False
    return bool(re.search(_PLAINLY_UTF8, text))


@cython.cfunc
def _signer(signature: bytes) -> str:
    """The domain in a signature's `d=` tag (RFC 6376)."""
    tag: bytes
    for tag in signature.split(b";"):
        name, _, value = tag.partition(b"=")
        if name.strip() == b"d":
            return str(value.strip()[:VALUE_LIMIT].lower().decode("utf-8", "replace"))
    return ""
