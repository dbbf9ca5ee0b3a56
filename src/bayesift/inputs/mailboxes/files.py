"""Finds the messages in files, mboxes, Maildirs and folders, in pieces that workers can read."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE, Stream, split_mbox

PIECE_BYTES = 4 << 20
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_MAILDIR = ("cur", "new")
# What mail programs keep beside their mailboxes.
_NOT_MAIL = re.compile(
    r"(?i)\..*|dovecot[.-].*|subscriptions|table_of_contents|info\.plist|thumbs\.db|desktop\.ini"
    r"|popstate\.dat|msgfilterrules\.dat|filterlog\.html|.*+(?:(?<=\.msf)|(?<=\.lock)|(?<=\.mozmsgs))"
)
_OTHER_FORMATS = {
    b"\x1f\x8b": "compressed; unpack it first",
    b"\xfd7zXZ": "compressed; unpack it first",
    b"PK\x03\x04": "a zip or Office file; unpack it, or for a table use --labelled",
    b"!BDN": "an Outlook data file; export it as mbox or .eml first",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg or Office file; save it as .eml first",
}


class Piece(NamedTuple):
    """One message that is at hand as `item`, or a file, or the messages that start in a range."""

    source: str
    label: str = ""
    item: bytes | str | None = None
    size: int = 0
    start: int = 0
    end: int | None = None
    is_single: bool = False


def find_pieces(path: str, label: str = "") -> Iterator[Piece]:
    """Folders are read in order of name. A Maildir's own subfolders, such as Junk, are not read."""
    if path == "-":
        yield from _stream_pieces(sys.stdin.buffer, path, label)
        return
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            yield from _folder_pieces(path, label, {(status.st_dev, status.st_ino)})
        elif stat.S_ISREG(status.st_mode):
            yield from _file_pieces(path, label, status.st_size)
        else:
            with open(path, "rb") as stream:
                yield from _stream_pieces(stream, path, label)
    except OSError as error:
        raise _unreadable(error.filename or path, error) from error


def _stream_pieces(stream: Stream, name: str, label: str) -> Iterator[Piece]:
    for source, raw in _numbered(name, split_mbox(stream)):
        yield Piece(source, label, require_mail(raw, name), len(raw))


def _folder_pieces(path: str, label: str, above: set[tuple[int, int]]) -> Iterator[Piece]:
    with os.scandir(path) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    folders = [entry for entry in entries if entry.name in _MAILDIR and entry.is_dir()]
    is_maildir = len(folders) == 2 or any(entry.name == "cur" for entry in folders)
    in_maildir = os.path.basename(os.path.normpath(path)) in _MAILDIR
    for entry in folders if is_maildir else entries:
        if _NOT_MAIL.fullmatch(entry.name):
            continue
        try:
            status = entry.stat()
        except FileNotFoundError:
            continue  # a mail program moved it, or it is a link to nothing
        if stat.S_ISREG(status.st_mode):
            yield from _file_pieces(entry.path, label, status.st_size, in_maildir)
        elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in above:
            yield from _folder_pieces(entry.path, label, above | {(status.st_dev, status.st_ino)})


def _file_pieces(path: str, label: str, size: int, is_single: bool = False) -> Iterable[Piece]:
    is_single = is_single or path.endswith((".eml", ".EML"))
    if size > PIECE_BYTES and not is_single:
        with open(path, "rb") as file:
            is_single = not file.read(100).lstrip(b"\xef\xbb\xbf\r\n").startswith(b"From ")
    if size <= PIECE_BYTES or is_single:
        return (Piece._make((path, label, None, size, 0, None, is_single)),)
    starts = range(0, size, PIECE_BYTES)
    return [Piece(path, label, None, PIECE_BYTES, start, start + PIECE_BYTES) for start in starts]


def read_piece(piece: Piece) -> Iterator[tuple[str, bytes | str]]:
    """Each message with its source: the file, or `FILE@OFFSET` within an mbox."""
    source = piece.source
    if piece.item is not None:
        yield source, piece.item
        return
    try:
        if piece.is_single:
            yield source, require_mail(_read_whole(source, piece.size), source)
            return
        with open(source, "rb", buffering=0) as file:
            if piece.end is None:
                for name, raw in _numbered(source, split_mbox(file)):
                    yield name, require_mail(raw, source)
            else:
                for offset, raw in split_mbox(file, piece.start, piece.end):
                    yield f"{source}@{offset}", raw
    except OSError as error:
        raise _unreadable(source, error) from error


def _read_whole(path: str, size: int) -> bytes:
    # A file object would double the cost of reading a small message.
    descriptor = os.open(path, _READING)
    try:
        return os.read(descriptor, min(size or os.fstat(descriptor).st_size, MAX_MESSAGE))
    finally:
        os.close(descriptor)


def read_messages(path: str) -> Iterator[tuple[str, bytes | str]]:
    for piece in find_pieces(path):
        yield from read_piece(piece)


def _numbered(name: str, messages: Iterator[tuple[int, bytes]]) -> Iterator[tuple[str, bytes]]:
    offset, raw = next(messages)
    alone = True
    for following in messages:
        yield f"{name}@{offset}", raw
        (offset, raw), alone = following, False
    yield name if alone else f"{name}@{offset}", raw


def require_mail(raw: bytes, name: str) -> bytes:
    if raw[:1].isalpha() and b"\0" not in raw[:32] and not raw.startswith(b"PK"):
        return raw
    for magic, what in _OTHER_FORMATS.items():
        if raw.startswith(magic):
            raise InputError(f"{name} is not mail: it is {what}")
    if b"\0" in raw[:32] and not raw.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{name} is not mail: it is a binary file")
    return raw


def _unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror}")
