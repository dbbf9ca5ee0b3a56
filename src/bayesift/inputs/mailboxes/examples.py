"""Reads pieces, and gives each message in them its label."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.mailboxes import folders
from bayesift.inputs.mailboxes.files import Piece, read_piece
from bayesift.inputs.mailboxes.forwards import spam_in
from bayesift.inputs.mailboxes.labelling import label_of
from bayesift.inputs.mailboxes.labels import OUR_OWN, Label

if TYPE_CHECKING:
    from bayesift.mail.message import Item


class Example(NamedTuple):
    source: str
    piece: Piece
    folder: str
    label: Label
    item: Item


def read_examples(
    pieces: Iterable[Piece], is_automatic: bool, problems: list[str]
) -> Iterator[Example]:
    """If a piece cannot be read, the reason is added to `problems`."""
    stated = {name: Label(name, not is_automatic, "") for name in ("spam", "ham")}
    for piece in pieces:
        try:
            for source, item in read_piece(piece):
                if piece.role and isinstance(item, bytes):
                    yield from _from_mailbox(source, item, piece, is_automatic)
                else:
                    yield Example(source, piece, "labelled", stated[piece.label], item)
        except InputError as error:
            problems.append(str(error))


def _from_mailbox(source: str, raw: bytes, piece: Piece, is_automatic: bool) -> list[Example]:
    folder, label = label_of(raw, piece)
    if is_automatic:
        is_wanted = piece.label and label == OUR_OWN
        label = Label(piece.label, False, "") if is_wanted else label._replace(by_person=False)
    found = [(raw, label)]
    # Only --spam looks for forwarded spam. In a whole mailbox, the outer message was junked.
    if piece.label == label.name == "spam":
        found = spam_in(raw, label, in_junk=piece.role == folders.JUNK)
    if piece.id and len(found) > 1:
        raise InputError(f"--id names one message, and {source} encloses several")
    return [Example(source, piece, folder or piece.source, label, item) for item, label in found]
