"""Messages made ready for the ledger or for a verdict. Workers can do this without a store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from bayesift.errors import InputError
from bayesift.live.scans import recipe_key
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, Message, as_message
from bayesift.model.layer import LABELS
from bayesift.model.recipe import Recipe
from bayesift.senders.sender import Sender, sender_of
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from uuid import UUID

    from bayesift.inputs.mailboxes.files import Piece
    from bayesift.inputs.mailboxes.labels import Label as MailboxLabel

MAX_ID = 1000

Label = str | int  # "spam" or "ham", or as a file may have it: True, 1, 垃圾
Id: TypeAlias = "str | int | UUID"


class Lesson(NamedTuple):
    """`extract` is packed, and is empty for a message with nothing in it."""

    label: str
    identity: bytes
    id: str | None
    extract: bytes
    tokens: Tokens
    sender: Sender | None = None
    user: str | None = None
    by_person: bool = True
    recipe: str = ""  # the `recipe_key` of the one that gave the tokens
    is_correction: bool = False
    is_kept: bool = False

    def as_kept(self) -> Lesson:
        """Nobody complained of this message. It is left out if it may be spam all the same."""
        return self._replace(by_person=False, is_kept=True)

    def with_label(self, label: MailboxLabel) -> Lesson:
        """Takes over what a mailbox says about who gave the label, and how."""
        return self._replace(
            by_person=label.by_person, is_kept=label.is_kept, is_correction=label.is_rescue
        )

    def as_correction(self) -> Lesson:
        """A person singled this message out. If it is ham, its sender becomes a correspondent."""
        return self._replace(is_correction=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Sends only what learning needs of the tokens, and has the worker find their language."""
        message = self.label, self.identity, self.id, self.extract, self.tokens.to_bytes()
        return _unpickled, (*message, *self[len(message) :])


def _unpickled(
    label: str, identity: bytes, id: str | None, extract: bytes, tokens: bytes, *rest: Any
) -> Lesson:
    return Lesson(label, identity, id, extract, Tokens.from_bytes(tokens), *rest)


class Scan(NamedTuple):
    """All of a message that its verdict needs."""

    sender: Sender | None
    tokens: Tokens
    recipe: str


class Preparer:
    """Makes lessons for one user. It can be pickled, and so sent to workers."""

    def __init__(self, recipe: Recipe, user: str | None, by_person: bool) -> None:
        self._recipe = recipe
        self._key = recipe_key(recipe)
        self._user = user
        self._by_person = by_person

    def lesson(self, item: Item, label: Label, id: Id | None = None) -> Lesson:
        message = as_message(item)
        id = None if id is None else _checked_id(id)
        return self.from_extract(message.extract, identify(message, id), label, id)

    def from_example(self, example: Sequence[Any]) -> Lesson:
        if isinstance(example, (str, bytes, dict)) or len(example) not in (2, 3):
            raise TypeError("learn_many takes (item, label) or (item, label, id) for each message")
        return self.lesson(*example)

    def from_piece(self, item: Item, piece: Piece) -> Lesson:
        return self.lesson(item, piece.label)

    def from_extract(
        self, extract: Extract, identity: bytes, label: Label, id: str | None = None
    ) -> Lesson:
        return Lesson(
            label_name(label),
            identity,
            id,
            extract.pack() if extract.fields or extract.text.strip() else b"",
            self._recipe.tokenizer.scan(extract, for_learning=True),
            sender_of(extract),
            self._user,
            self._by_person,
            self._key,
        )

    def scan(self, message: Message, piece: Piece) -> Scan:
        extract = message.extract
        return Scan(sender_of(extract), self._recipe.tokenizer.scan(extract), self._key)


def each_of(items: Iterable[Item]) -> Iterable[Item]:
    if isinstance(items, (str, bytes, dict)):
        raise TypeError("check_many takes several items; use check for one")
    return items


def label_name(label: Label) -> str:
    if isinstance(label, str) and label in LABELS:
        return label
    from bayesift.inputs.labelled.labels import label_of

    if name := label_of(label):
        return name
    raise InputError(f"a label is 'spam' or 'ham', or true or 1 for spam, not {label!r:.60}")


def identify(message: Message | None, id: Id | None) -> bytes:
    if id is None:
        if message is None:
            raise InputError("name a message or an id")
        return message.identity
    from hashlib import sha256

    return sha256(b"id\n" + _checked_id(id).encode()).digest()[:16]


def _checked_id(id: Id) -> str:
    """A number or a UUID is the same id as its text."""
    from uuid import UUID

    if isinstance(id, (Integral, UUID)) and not isinstance(id, bool):
        return str(id)
    if not isinstance(id, str) or not 0 < len(id) <= MAX_ID or not id.isprintable():
        raise InputError(f"an id is a whole number, a UUID, or 1 to {MAX_ID} printable characters")
    return id
