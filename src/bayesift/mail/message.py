"""A mail message or a plain text, read once."""

import re

from bayesift.mail.extract import Extract
from bayesift.mail.fields import IDENTIFYING, evidence_fields, field_lines
from bayesift.mail.mime import frame, read_parts
from bayesift.mail.part import MAX_TEXT, Part
from bayesift.mail.recovery import charset_hint, decode_text, looks_like_html, mend_field

MAX_LISTED = 16  # link hosts, attachment names and part types: each of these at most


class Message:
    """`subject` and `text` are what a reader would see."""

    __slots__ = ("_body", "_fields", "extract", "subject", "text")

    def __init__(self, text: str, fields: dict[str, list[str]], body: bytes | None) -> None:
        self.text = text
        self.subject = fields["subject"][0] if "subject" in fields else ""
        self.extract = Extract.bounded(field_lines(fields) if fields else "", text)
        self._fields = fields
        self._body = body

    @classmethod
    def parse(cls, raw: bytes) -> "Message":
        """Reads a mail message, however damaged."""
        head, body = frame(bytes(raw))
        headers, parts = read_parts(head, body)
        fields = evidence_fields(headers, head)
        text = _visible_text([part for part in parts if not part.is_fallback], head, fields)
        if not text or text.isspace():
            text = _visible_text([part for part in parts if part.is_fallback], head, fields)
        if len(parts) > 1:
            fields["part"] = sorted({part.kind for part in parts})[:MAX_LISTED]
        if names := [part.filename[:200] for part in parts if part.filename]:
            fields["attachment"] = [mend_field("-", name, b"") for name in names[:MAX_LISTED]]
        # A text saved in a file is still the same text.
        return cls(text, fields, body if fields else None)

    @classmethod
    def from_text(cls, text: str) -> "Message":
        return cls(text, {}, None)

    @property
    def identity(self) -> bytes:
        """A digest of what the sender wrote, whatever delivery and other filters added."""
        from hashlib import sha256

        if self._body is None:
            return sha256(b"text\n" + self.text.strip().encode(errors="replace")).digest()[:16]
        written = ("".join("".join(self._fields.get(name, ())).split()) for name in IDENTIFYING)
        digest = sha256("\n".join(("mail", *written)).encode(errors="replace"))
        body = b"\n" + self._body.replace(b"\r", b"").rstrip()
        if b">From " in body:
            body = re.sub(rb"\n>++From ", b"\nFrom ", body)
        digest.update(body)
        return digest.digest()[:16]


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


def _visible_text(parts: list[Part], head: bytes, fields: dict[str, list[str]]) -> str:
    texts: list[str] = []
    pages: list[str] = []
    room = MAX_TEXT
    for part in parts:
        content = part.content
        if not content or room <= 0:
            continue
        if len(content) > room:
            # The cut falls after a line end, which no multi-byte character contains.
            content = content[: room // 2] + b"\n" + content[-room // 2 :].split(b"\n", 1)[-1]
        room -= len(content)
        text = decode_text(
            content, part.charset or ("" if content.isascii() else charset_hint(head))
        )
        if part.kind == "text/html" or looks_like_html(part):
            pages.append(text)
        else:
            texts.append(text.replace("\r\n", "\n") if "\r" in text else text)
    if pages:
        from bayesift.mail.html import read_html

        page = read_html(pages)
        texts.insert(0, page.text)
        fields["link"] = list(page.hosts)[:MAX_LISTED]
        fields["html"] = [" ".join(sorted(page.traits))]
    return "\n".join(texts)
