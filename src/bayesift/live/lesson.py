"""A message made ready for the ledger. Workers can do this part, as it needs no store."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from bayesift.errors import InputError
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, Message, as_message
from bayesift.model.layer import LABELS
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from bayesift.inputs.mailboxes.files import Piece

MAX_ID = 1000


class Lesson(NamedTuple):
    """`extract` is packed, and is empty for a message with nothing in it."""

    label: str
    identity: bytes
    id: str | None
    extract: bytes
    tokens: Tokens
    user: str | None = None
    by_person: bool = True
    recipe: str = ""  # the one that gave the tokens, as JSON


class Preparer:
    """Makes lessons for one user. It can be pickled, and so sent to workers."""

    def __init__(self, recipe: Recipe, user: str | None, by_person: bool) -> None:
        self._recipe = recipe
        self._same_for_all = user, by_person, recipe.to_json()

    def lesson(self, item: Item, label: str, id: str | None = None) -> Lesson:
        message = as_message(item)
        return self.from_extract(message.extract, identify(message, id), label, id)

    def from_piece(self, item: Item, piece: Piece) -> Lesson:
        return self.lesson(item, piece.label)

    def from_extract(
        self, extract: Extract, identity: bytes, label: str, id: str | None = None
    ) -> Lesson:
        label_number(label)
        packed = extract.pack() if extract.head or extract.text.strip() else b""
        tokens = self._recipe.tokenizer.scan(extract)
        return Lesson(label, identity, id, packed, tokens, *self._same_for_all)


def prepare(item: Item, label: str, tokenizer: Any, id: str | None = None) -> Lesson:
    """Goes once its callers use `Preparer`."""
    recipe = Recipe()
    recipe.tokenizer = tokenizer
    return Preparer(recipe, None, True).lesson(item, label, id)._replace(recipe="")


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
