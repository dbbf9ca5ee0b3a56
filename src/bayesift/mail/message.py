# cython: language_level=3
"""A mail message or a plain text, read once."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import cython

from bayesift.mail.extract import GIVEN_FIELD, Extract
from bayesift.mail.fields import IDENTIFYING, header_values, read_head
from bayesift.mail.given import read_mapping
from bayesift.mail.mime import frame, read_parts
from bayesift.mail.part import MAX_TEXT, Part
from bayesift.mail.recovery import charset_hint, decode_text, looks_like_html, mend_file_name

MAX_ATTACHMENTS = 12  # that are named
LONGEST_NOTE = 200
_IDENTIFYING_LINES = tuple([f"{name}:" for name in IDENTIFYING])


class Message:
    """`subject` and `text` are what a reader would see."""

    __slots__ = ("_body", "_head", "_raw", "extract", "subject", "text")

    def __init__(
        self,
        text: str,
        subject: str = "",
        head: str = "",
        notes: list[str] | None = None,
        hidden: str = "",
        raw: bytes = b"",
        body: bytes = b"",
    ) -> None:
        self.text = text
        self.subject = subject
        lines = "\n".join([*notes, head] if head else notes) if notes else head
        self.extract = Extract.bounded(lines, text, hidden)
        self._head = head
        self._raw = raw
        self._body = body

    @classmethod
    def from_text(cls, text: str) -> "Message":
        return cls(text)

    @classmethod
    def from_mapping(cls, item: Mapping[str, object]) -> "Message":
        """The text under the key `text`, with every other value as evidence under its key."""
        text, head = read_mapping(item)
        subject = item.get("subject")
        return cls(text, subject if isinstance(subject, str) else "", head)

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
        text, hidden = _visible_text(parts, notes)
        return cls(text, fields.get("subject", ""), head, notes, hidden, data[:start], body)

    def header(self, name: str) -> list[str]:
        """The value of each header of that name, unfolded and otherwise as written."""
        return header_values(self._raw, name)

    @property
    def identity(self) -> bytes:
        """A digest of what the sender wrote, whatever delivery and other filters added."""
        sha256 = _sha256()
        # A text saved in a file is still the same text.
        if not self._head or self._head.startswith(GIVEN_FIELD):
            start = f"fields\n{self._head}\n" if self._head else "text"
            written = f"{start}\n{self.text.strip()}"
            return bytes(sha256(written.encode(errors="replace")).digest()[:16])
        lines = sorted(
            [
                line.replace(" ", "").replace("\t", "")
                for line in self._head.split("\n")
                if line.startswith(_IDENTIFYING_LINES)
            ]
        )
        digest = sha256("\n".join(("mail", *lines)).encode(errors="replace"))
        body = b"\n" + self._body.replace(b"\r", b"").rstrip()
        if b">" in body and b">From " in body:
            body = re.sub(rb"\n>++From ", b"\nFrom ", body)
        digest.update(body)
        return bytes(digest.digest()[:16])


Item = bytes | str | Mapping[str, object] | Message


def as_message(item: Item) -> Message:
    """Bytes are a mail message, a str is plain text, and a mapping is a text with fields."""
    if isinstance(item, str):
        return Message.from_text(item)
    if isinstance(item, Message):
        return item
    if isinstance(item, (bytes, bytearray, memoryview)):
        return Message.parse(item)
    if isinstance(item, Mapping):
        return Message.from_mapping(item)
    raise TypeError(
        "expected bytes (a mail message), str (text) or a mapping (text with fields), "
        f"not {type(item).__name__}"
    )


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
def _visible_text(parts: list[Part], notes: list[str]) -> tuple[str, str]:
    """The shown and the hidden text. What HTML tells apart from text goes into `notes`."""
    text: str
    text, hidden = _read(parts, False, notes)
    if not text or text.isspace():
        return _read(parts, True, notes)
    return text, hidden


@cython.cfunc
def _read(parts: list[Part], fallback: bool, notes: list[str]) -> tuple[str, str]:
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
        return "\n".join(texts), ""
    page = _html().read_html(pages)
    notes.extend([_note("link", host) for host in page.hosts])
    notes.append(_note("html", " ".join(sorted(page.traits))))
    return "\n".join([page.text, *texts]), page.hidden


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
