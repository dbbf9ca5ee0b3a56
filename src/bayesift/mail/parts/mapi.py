"""Turns Outlook's own form of a message into mail. winmail.dat and .msg files both hold that form.

It is a set of numbered properties, which MS-OXPROPS lists.
"""

import re
from base64 import encodebytes
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.parts.code_pages import charset_of
from bayesift.mail.recovery import decode_text

# Types of properties.
INTEGER, OBJECT, STRING, UNICODE, TIME, BINARY = 0x03, 0x0D, 0x1E, 0x1F, 0x40, 0x102
# Properties of a message.
MESSAGE_CLASS, SUBJECT, SENT, HEADERS = 0x001A, 0x0037, 0x0039, 0x007D
SENDER_NAME, SENDER_ADDRESS, SENDER_SMTP_ADDRESS, AUTHOR_NAME = 0x0C1A, 0x0C1F, 0x5D01, 0x0042
PLAIN_BODY, RTF_BODY, HTML_BODY = 0x1000, 0x1009, 0x1013
BODY_CODE_PAGE, CODE_PAGE = 0x3FDE, 0x3FFD
# Properties of a recipient, and of an attachment.
ADDRESS, SMTP_ADDRESS = 0x3003, 0x39FE
DATA, SHORT_NAME, LONG_NAME = 0x3701, 0x3704, 0x3707

DEEPEST = 8  # messages within messages
_MIME_HEADERS = r"(?im)^(?:content-[\w-]+|mime-version):.*\n?(?:[ \t].*\n?)*"
_LONGEST_NAME = 1000
_ENCODED_BYTE_COST = 15
_COMPRESSED_BYTE_COST = 4 * MICROSECOND


class OutlookItem:
    """A message, a recipient or an attachment. `values` has each property's type and bytes."""

    def __init__(self) -> None:
        self.values: dict[int, tuple[int, bytes]] = {}
        self.recipients: list[OutlookItem] = []
        self.attachments: list[OutlookItem] = []
        self.embedded: OutlookItem | None = None  # the message that an attachment is

    def data(self, name: int) -> bytes:
        return self.values.get(name, (0, b""))[1]

    def number(self, name: int) -> int:
        size = 8 if name == SENT else 4
        return int.from_bytes(self.data(name)[:size], "little")

    def text(self, name: int, charset: str, longest: int | None = _LONGEST_NAME) -> str:
        kind, data = self.values.get(name, (0, b""))
        if kind == UNICODE:
            return data[:longest].decode("utf-16-le", "replace").strip("\0")
        return decode_text(data[:longest], charset).strip("\0")

    @property
    def charset(self) -> str:
        """The charset of a message's strings that are not in Unicode."""
        return charset_of(self.number(CODE_PAGE) or self.number(BODY_CODE_PAGE))


def as_mail(message: OutlookItem, budget: Budget) -> bytes:
    head = without_mime_headers(message.text(HEADERS, message.charset, None))
    head = head or "".join(f"{name}: {value}\n" for name, value in _fields(message) if value)
    return head.encode(errors="replace") + as_entity(message, budget)


def without_mime_headers(head: str) -> str:
    """Uses the headers that the message arrived with, except those that tell its encoding."""
    head = head.replace("\r", "").strip("\0\n").partition("\n\n")[0]
    head = re.sub(_MIME_HEADERS, "", f"{head}\n")
    return head.removeprefix("Microsoft Mail Internet Headers Version 2.0").lstrip("\n")


def _fields(message: OutlookItem) -> Iterator[tuple[str, str]]:
    """Headers for a message that never travelled as mail."""

    def line(item: OutlookItem, *names: int) -> str:
        texts = (" ".join(item.text(name, message.charset).split()) for name in names)
        return next(filter(None, texts), "")

    name = line(message, SENDER_NAME, AUTHOR_NAME).replace('"', "")
    address = line(message, SENDER_SMTP_ADDRESS, SENDER_ADDRESS)
    yield "From", f'"{name}" <{address}>' if name and address else address or name
    yield "To", ", ".join(line(each, SMTP_ADDRESS, ADDRESS) for each in message.recipients)
    yield "Date", sent_date(message)
    yield "Subject", line(message, SUBJECT)


def sent_date(message: OutlookItem) -> str:
    if SENT not in message.values:
        return ""
    from datetime import UTC, datetime, timedelta
    from email.utils import format_datetime

    with suppress(OverflowError):
        since = timedelta(seconds=message.number(SENT) // 1e7)
        return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + since)
    return ""


def as_entity(message: OutlookItem, budget: Budget) -> bytes:
    """A message's body and attachments, under the headers that tell how they are encoded."""
    parts = [_part(*_body(message, budget), budget)]
    for attachment in message.attachments:
        name = attachment.text(LONG_NAME, message.charset)
        name = " ".join((name or attachment.text(SHORT_NAME, message.charset)).split())
        if attachment.embedded:
            parts.append(_part("message/global", as_mail(attachment.embedded, budget), budget))
        else:
            kind = f"application/octet-stream; name*=utf-8''{quote(name, '', errors='replace')}"
            parts.append(_part(kind, attachment.data(DATA), budget))
    if len(parts) == 1:
        return parts[0]
    body = b"".join(b"--part\n%s\n" % part for part in parts)
    return b"Content-Type: multipart/mixed; boundary=part\n\n%s--part--\n" % body


def _part(content_type: str, content: bytes, budget: Budget) -> bytes:
    encoded = encodebytes(content) if budget.spend(len(content) * _ENCODED_BYTE_COST) else b""
    return f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n".encode() + encoded


def _body(message: OutlookItem, budget: Budget) -> tuple[str, bytes]:
    """The type and content of the richest form, as that is what Outlook shows."""
    charset = charset_of(message.number(BODY_CODE_PAGE))
    kind, page = message.values.get(HTML_BODY, (0, b""))
    if page and kind == BINARY:
        return f"text/html; charset={charset}", page  # without one, the page names its own
    if not page and (rich := _decompressed(message.data(RTF_BODY), budget)):
        return "text/rtf", rich
    text = message.text(HTML_BODY if page else PLAIN_BODY, message.charset, None)
    return f"text/{'html' if page else 'plain'}; charset=utf-8", text.encode(errors="replace")


def _decompressed(data: bytes, budget: Budget) -> bytes:
    if not data or not budget.spend(len(data) * _COMPRESSED_BYTE_COST):
        return b""
    from compressed_rtf import decompress

    try:
        return bytes(decompress(data))
    except Exception:  # the library raises nothing narrower
        return b""
