"""A folder as a table: each subfolder or mailbox in it is a class, and each message a row."""

import os
import re
from collections.abc import Iterator
from typing import Any

from bayesift.inputs.mailboxes.files import MAILDIR, PACKED_SUFFIXES, Finder, Piece, read_piece
from bayesift.inputs.mailboxes.mbox import is_mbox
from bayesift.inputs.tables.layout import Layout
from bayesift.inputs.tables.table import Cell, TableFile, TableRow
from bayesift.mail.message import Message

SOURCE, MESSAGE, LABEL = COLUMNS = ("file", "message", "label")
_PREVIEW = 200
# Thunderbird keeps the subfolders of Work in Work.sbd.
_ENDINGS = (".mbox", ".mbx", ".sbd", ".txt", *PACKED_SUFFIXES)
_ENDING = re.compile(rf"(?i)(?<=.)({'|'.join(map(re.escape, _ENDINGS))})+$")


def folder_table(path: str) -> TableFile:
    """Its message cells are bytes, so that their headers count."""
    return TableFile(path, _rows(path), layout=lambda _: Layout(0, True))


def shown(cell: Cell | bytes) -> Cell:
    """A message is shown by its subject and first words."""
    if not isinstance(cell, bytes):
        return cell
    message = Message.parse(cell)
    return " ".join(f"{message.subject} {message.text[:_PREVIEW]}".split())[:_PREVIEW]


def _rows(path: str) -> Iterator[TableRow]:
    yield TableRow(0, [*COLUMNS])
    number = 0
    for piece in Finder(Piece, with_subfolders=True).pieces(path):
        for source, item in read_piece(piece):
            number += 1
            cells: list[Any] = [source, item, _class_of(source, piece, path)]
            yield TableRow(number, cells)


def _class_of(source: str, piece: Piece, path: str) -> str:
    """A single message that lies in the folder itself has none, unless it is a mailbox's."""
    first, *rest = os.path.relpath(piece.source, path).split(os.sep)
    if not rest and source == piece.source and not _is_mailbox(piece):
        return ""
    return "Inbox" if rest and first in MAILDIR else _ENDING.sub("", first).removeprefix(".")


def _is_mailbox(piece: Piece) -> bool:
    if piece.is_single or piece.item is not None:
        return False
    with open(piece.source, "rb") as file:
        return is_mbox(file.read(_PREVIEW))
