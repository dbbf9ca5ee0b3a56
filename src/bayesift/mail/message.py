# cython: language_level=3
"""A mail message or a plain text, read once."""

import re
from functools import cache
from typing import Any

import cython

from bayesift.mail.extract import Extract
from bayesift.mail.fields import IDENTIFYING, read_head
from bayesift.mail.mime import frame, read_parts
from bayesift.mail.part import MAX_TEXT, Part
from bayesift.mail.recovery import charset_hint, decode_text, looks_like_html, mend_file_name

MAX_ATTACHMENTS = 12  # that are named
LONGEST_NOTE = 200
_IDENTIFYING_LINES = tuple([f"{name}:" for name in IDENTIFYING])


class Message:
    """`subject` and `text` are what a reader would see."""

    __slots__ = ("_body", "_head", "_parts", "_text", "extract", "subject")

    def __init__(
        self,
        text: str,
        subject: str = "",
        head: str = "",
        notes: list[str] | None = None,
        body: bytes = b"",
        parts: list[Part] | None = None,
    ) -> None:
        self.subject = subject
        lines = "\n".join([*notes, head] if head else notes) if notes else head
        self.extract = Extract.bounded(lines, text)
        self._text = text
        self._head = head
        self._body = body
        self._parts = parts  # kept while `_text` is only the start of a long page

    @classmethod
    def from_text(cls, text: str) -> "Message":
        return cls(text)

    @classmethod
    def parse(cls, raw: bytes | bytearray | memoryview) -> "Message":
        """Reads the bytes of a mail message, however damaged."""
        if not isinstance(raw, (bytes, bytearray, memoryview)):
            raise TypeError(f"a mail message is bytes, not {type(raw).__name__}")
        data, start = frame(raw if type(raw) is bytes else bytes(raw))
        head, fields, start = read_head(data, start)
        body = data[start:]
        parts: list[Part] = read_parts(fields, body)
        notes: list[str] = []
        for part in parts:
            if part.filename and len(notes) < MAX_ATTACHMENTS:
                notes.append(_note("attachment", mend_file_name(part.filename[:200])))
            if not part.charset and not part.content.isascii():
                part.charset = charset_hint(data)
        if len(parts) > 1:
            notes.append(_note("part", " ".join(sorted({part.kind for part in parts}))))
        text, is_whole = _visible_text(parts, notes, True)
        return cls(text, fields.get("subject", ""), head, notes, body, None if is_whole else parts)

    @property
    def text(self) -> str:
        if (parts := self._parts) is not None:
            self._text, self._parts = _visible_text(parts, [], False)[0], None
        return self._text

    @property
    def identity(self) -> bytes:
        """A digest of what the sender wrote, whatever delivery and other filters added."""
        sha256 = _sha256()
        # A text saved in a file is still the same text.
        if not self._head:
            return bytes(
                sha256(b"text\n" + self.text.strip().encode(errors="replace")).digest()[:16]
            )
        written = sorted(
            [
                line.replace(" ", "").replace("\t", "")
                for line in self._head.split("\n")
                if line.startswith(_IDENTIFYING_LINES)
            ]
        )
        digest = sha256("\n".join(("mail", *written)).encode(errors="replace"))
        body = b"\n" + self._body.replace(b"\r", b"").rstrip()
        if b">" in body and b">From " in body:
            body = re.sub(rb"\n>++From ", b"\nFrom ", body)
        digest.update(body)
        return bytes(digest.digest()[:16])


Item = bytes | str | Message


def as_message(item: Item) -> Message:
    """Bytes are a mail message, and a str is plain text."""
    if isinstance(item, str):
        return Message.from_text(item)
    if isinstance(item, Message):
        return item
    if isinstance(item, (bytes, bytearray, memoryview)):
        return Message.parse(item)
    raise TypeError(f"expected bytes (a mail message) or str (text), not {type(item).__name__}")


def as_extract(item: Item | Extract) -> Extract:
    if isinstance(item, str):
        return Extract.bounded("", item)
    return item if isinstance(item, Extract) else as_message(item).extract


@cython.cfunc
def _note(name: str, value: str) -> str:
    """A line for the extract's head, of something that is no header."""
    value = value[:LONGEST_NOTE].replace("\n", " ")
    return f"{name}:{value}"


@cython.cfunc
def _visible_text(parts: list[Part], notes: list[str], skim: bool) -> tuple[str, bool]:
    """The text, and whether it is whole. What HTML tells apart from text goes into `notes`."""
    text: str
    text, is_whole = _read(parts, False, notes, skim)
    if not text or text.isspace():
        return _read(parts, True, notes, skim)
    return text, is_whole


@cython.cfunc
def _read(parts: list[Part], fallback: bool, notes: list[str], skim: bool) -> tuple[str, bool]:
    texts: list[str] = []
    pages: list[str] = []
    room: cython.Py_ssize_t = MAX_TEXT
    for part in parts:
        content: bytes = part.content
        if not content or room <= 0 or part.is_fallback != fallback:
            continue
        if len(content) > room:
            # The cut falls after a line end, which no multi-byte character contains.
            end = content[-room // 2 :]
            content = content[: room // 2] + b"\n" + end[end.find(b"\n", 0, 1000) + 1 :]
        room -= len(content)
        text: str = decode_text(content, part.charset)
        if part.kind == "text/html" or looks_like_html(part):
            pages.append(text)
        else:
            texts.append(text.replace("\r\n", "\n") if "\r" in text else text)
    if not pages:
        return "\n".join(texts), True
    page = _html().read_html(pages, skim)
    notes.extend([_note("link", host) for host in page.hosts])
    notes.append(_note("html", " ".join(sorted(page.traits))))
    return "\n".join([page.text, *texts]), page.is_whole


@cache
def _sha256() -> Any:
    # OpenSSL is slow to load, and a check needs no identity.
    from hashlib import sha256

    return sha256


@cache
def _html() -> Any:
    # The HTML parser takes as long to import as Python to start.
    from bayesift.mail import html

    return html
