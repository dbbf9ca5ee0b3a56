# cython: language_level=3
"""A mail message or a plain text, read once."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from bayesift.mail.addresses import addresses
from bayesift.mail.body import Body
from bayesift.mail.budget import Budget
from bayesift.mail.claims import sender_lines
from bayesift.mail.direction import in_reading_order
from bayesift.mail.enclosed import unwrapped
from bayesift.mail.extract import FACTS, Extract, Fields, with_lines
from bayesift.mail.facts import facts_of
from bayesift.mail.fields import Head, header_values, split_message
from bayesift.mail.given import read_mapping
from bayesift.mail.recovery import looks_like_html

_IDENTITY_SIZE = 16


class Converted(bytes):
    """Mail made from a file of another format. Its identity is that of the mail `identifying`."""

    identifying: bytes


class Message:
    """`subject` and `text` are what a reader would see."""

    __slots__ = ("_body", "_given", "_head", "_text", "_written", "extract", "subject")

    def __init__(
        self, text: str, subject: str = "", fields: Fields | None = None, hidden: str = ""
    ) -> None:
        self._text = in_reading_order(text)
        self.subject = subject
        self.extract = Extract.bounded(fields or {}, self._text, hidden)
        self._written = text
        self._given = ""
        self._head: Head | None = None
        self._body = b""

    @classmethod
    def from_text(cls, text: str) -> "Message":
        return cls(text)

    @classmethod
    def from_mapping(cls, item: Mapping[str, object]) -> "Message":
        """The text under the key `text`, with every other value as evidence under its key."""
        text, lines = read_mapping(item)
        subject = item.get("subject")
        message = cls(text, subject if isinstance(subject, str) else "", with_lines({}, lines))
        message._given = "\n".join(lines)
        return message

    @classmethod
    def parse(cls, raw: bytes | bytearray | memoryview) -> "Message":
        """Reads the bytes of a mail message, however damaged."""
        if not isinstance(raw, (bytes, bytearray, memoryview)):
            raise TypeError(f"a mail message is bytes, not {type(raw).__name__}")
        data = raw if type(raw) is bytes else bytes(raw)
        budget = Budget()
        head, body, root, around = unwrapped(data, budget)
        shown = Body(root, data, budget)
        fields = with_lines({}, shown.notes)
        if not head.fields:
            # A text saved in a file is still the same text.
            is_text = not root.children and not looks_like_html(root)
            return cls(shown.text, "", None if is_text else fields, shown.hidden)
        with_lines(fields, sender_lines(head, body)).update(head.fields)
        domains = head.signers, shown.link_domains, shown.picture_domains
        if facts := facts_of(fields, shown.text, *domains):
            fields[FACTS] = [" ".join(facts)]
        message = cls(shown.text, head.whole.get("subject", ""), fields, shown.hidden + around)
        message._head, message._body = head, body
        message.extract.documents = shown.documents
        if isinstance(raw, Converted):
            message._head, message._body = split_message(raw.identifying)
        return message

    @property
    def text(self) -> str:
        return self.extract.judged.text if self.extract.documents else self._text

    def header(self, name: str) -> list[str]:
        """The value of each header of that name, unfolded and otherwise as written."""
        return header_values(self._head.raw, name) if self._head else []

    def addresses(self, *names: str) -> set[str]:
        """The addresses in all the headers of these names."""
        return {each for name in names for value in self.header(name) for each in addresses(value)}

    @property
    def identity(self) -> bytes:
        """A digest of what the sender wrote, whatever delivery and other filters added.

        Ledgers store it, so it must not change when the reading of messages does.
        """
        if self._head is None:
            start = f"fields\n{self._given}\n" if self._given else "text"
            digest = _sha256()(f"{start}\n{self._written.strip()}".encode(errors="replace"))
        else:
            digest = _sha256()(
                "\n".join(["mail", *self._head.identifying()]).encode(errors="replace")
            )
            body = b"\n" + self._body.replace(b"\r", b"").rstrip()
            if b">" in body and b">From " in body:
                body = re.sub(rb"\n>++From ", b"\nFrom ", body)
            digest.update(body)
        return bytes(digest.digest()[:_IDENTITY_SIZE])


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
        return Extract.bounded({}, item)
    return item if isinstance(item, Extract) else as_message(item).extract


@cache
def _sha256() -> Any:
    # OpenSSL is slow to load, and a check needs no identity.
    from hashlib import sha256

    return sha256
