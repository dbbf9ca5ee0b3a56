"""A message made ready for the ledger. Workers can do this part, as it needs no store."""

from __future__ import annotations

from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.mail.message import Item, Message, as_message
from bayesift.model.layer import LABELS
from bayesift.tokens import Tokenizer, Tokens

MAX_ID = 1000


class Lesson(NamedTuple):
    """`extract` is packed, and is empty for a message with nothing in it."""

    label: int
    identity: bytes
    id: str | None
    extract: bytes
    tokens: Tokens


def prepare(item: Item, label: str, tokenizer: Tokenizer, id: str | None = None) -> Lesson:
    message = as_message(item)
    extract = message.extract
    packed = extract.pack() if extract.head or extract.text.strip() else b""
    return Lesson(label_number(label), identify(message, id), id, packed, tokenizer.scan(extract))


def label_number(label: str) -> int:
    if label not in LABELS:
        raise InputError(f"a label is 'spam' or 'ham', not {label!r}")
    return LABELS.index(label)


def identify(message: Message | None, id: str | None) -> bytes:
    if id is None:
        if message is None:
            raise InputError("name a message or an id")
        return message.identity
    if not isinstance(id, str) or not 0 < len(id) <= MAX_ID or not id.isprintable():
        raise InputError(f"an id is a string of 1 to {MAX_ID} printable characters")
    from hashlib import sha256

    return sha256(b"id\n" + id.encode()).digest()[:16]
