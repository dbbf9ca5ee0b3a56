"""Finds the messages in files, mboxes, Maildirs and folders, in pieces that workers can read."""

from __future__ import annotations

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import IO, TYPE_CHECKING, NamedTuple

from bayesift.errors import InputError, unreadable
from bayesift.inputs.mailboxes.formats import packing, require_mail
from bayesift.inputs.mailboxes.mbox import is_mbox, message_spans, split_mbox, unquoted
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.mail.parts.part import COMPOUND_FILE

if TYPE_CHECKING:
    from bayesift.mail.message import Item

PIECE_BYTES = 1 << 20
MAILDIR = ("cur", "new")
MESSAGE_SUFFIXES = (".eml", ".EML", ".emlx", ".msg", ".MSG")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
# What mail programs keep beside their mailboxes.
_NOT_MAIL = re.compile(
    r"(?i)\..*|dovecot[.-].*|subscriptions|table_of_contents|info\.plist|thumbs\.db|desktop\.ini"
    r"|popstate\.dat|msgfilterrules\.dat|filterlog\.html|__macosx|archive_browser\.html"
    r"|.*+(?:(?<=\.msf)|(?<=\.lock)|(?<=\.mozmsgs)|(?<=\.emlxpart))"
)
# Apple Mail keeps attachments as files of their own, beside `Messages`.
_ATTACHMENTS = re.compile(r"\.mbox[/\\].*[/\\]Attachments[/\\]")


class Piece(NamedTuple):
    """A unit of work: one message in `item`, a whole file, or some `spans` of an mbox.

    `flags` is None where a file's name has none. A piece with a `problem` raises it when it is
    read, so that the pieces after it are still found.
    """

    source: str
    label: str = ""
    item: Item | None = None
    size: int = 0
    spans: tuple[tuple[int, int], ...] = ()  # each message's offset and length
    is_single: bool = False
    id: str | None = None
    user: str | None = None
    folder: str = ""
    role: str = ""
    flags: int | None = None
    problem: str = ""


def find_pieces(path: str, label: str = "") -> Iterator[Piece]:
    """Folders are read in order of name. A Maildir's own subfolders, such as Junk, are not read."""
    return Finder(lambda source: Piece(source, label)).pieces(path)


class Finder:
    """`describe` gives the piece for a file's path, or None to leave the file out."""

    def __init__(
        self,
        describe: Callable[[str], Piece | None],
        *,
        with_subfolders: bool = False,
        follows_links: bool = True,
    ) -> None:
        self._describe = describe
        self._with_subfolders = with_subfolders
        self._follows_links = follows_links

    def pieces(self, path: str) -> Iterator[Piece]:
        try:
            if path == "-":
                yield from self.in_stream(sys.stdin.buffer, path)
            elif stat.S_ISDIR((status := os.stat(path)).st_mode):
                yield from self._in_folder(path, {os.path.realpath(path)})
            elif stat.S_ISREG(status.st_mode):
                yield from self._in_file(path, status.st_size, may_be_packed=True, in_maildir=False)
            else:
                with open(path, "rb") as stream:
                    yield from self.in_stream(stream, path)
        except OSError as error:
            raise unreadable(path, error) from error

    def _in_folder(self, path: str, above: set[str]) -> Iterator[Piece]:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=attrgetter("name"))
        own = [entry for entry in entries if entry.name in MAILDIR and entry.is_dir()]
        if len(own) == 2 or any(entry.name == "cur" for entry in own):
            others = [x for x in entries if x.name not in (*MAILDIR, "tmp") and x.is_dir()]
            entries = own + others if self._with_subfolders else own
        else:
            entries = [entry for entry in entries if not self._is_beside_mail(entry)]
        in_maildir = os.path.basename(os.path.normpath(path)) in MAILDIR
        for entry in entries:
            try:
                if entry.is_symlink() and not self._follows_links:
                    continue
                if entry.is_file():
                    size, may_be_packed = entry.stat().st_size, entry.name.endswith(PACKED_SUFFIXES)
                    yield from self._in_file(entry.path, size, may_be_packed, in_maildir)
                # Loops are detected by path, as Windows lists no inode numbers.
                elif entry.is_dir() and (real := os.path.realpath(entry.path)) not in above:
                    yield from self._in_folder(entry.path, above | {real})
            except FileNotFoundError:
                continue  # a mail program moved it
            except OSError as error:
                yield Piece(entry.path, item=b"", problem=str(unreadable(entry.path, error)))

    def _is_beside_mail(self, entry: os.DirEntry[str]) -> bool:
        if entry.name == "Attachments":
            return _ATTACHMENTS.search(entry.path + os.sep) is not None
        if not _NOT_MAIL.fullmatch(entry.name):
            return False
        return not (self._with_subfolders and os.path.isdir(os.path.join(entry.path, "cur")))

    def _in_file(
        self, path: str, size: int, may_be_packed: bool, in_maildir: bool
    ) -> Iterable[Piece]:
        if (piece := self._describe(path)) is None:
            return ()
        if piece.item is not None:
            return (piece,)
        is_single = in_maildir or path.endswith(MESSAGE_SUFFIXES)
        piece = piece._replace(size=size, is_single=is_single)
        if may_be_packed or (size > PIECE_BYTES and not is_single):
            return self._in_opened_file(piece)
        return (piece,)

    def _in_opened_file(self, piece: Piece) -> Iterator[Piece]:
        with open(piece.source, "rb") as file:
            start = file.read(1 << 16)
            file.seek(0)
            can_be_split = is_mbox(start) and b"\n" in start and not piece.is_single
            if packing(start):
                yield from self.in_stream(file, piece.source)
            elif piece.size <= PIECE_BYTES or not can_be_split:
                yield piece
            else:
                # Only reading from the start tells whether a "From " line is within a body.
                for _, group in groupby(message_spans(file), lambda span: span[0] // PIECE_BYTES):
                    spans = tuple(group)
                    yield piece._replace(size=sum(length for _, length in spans), spans=spans)

    def in_stream(self, file: IO[bytes], path: str) -> Iterator[Piece]:
        from bayesift.inputs.mailboxes.archives import Archive

        try:
            archive = Archive(file, path, lambda name: self._is_wanted(name, path))
            for content in archive.contents():
                piece = self._describe(content.name)
                if piece is None:
                    continue
                for source, raw in _named(content.name, split_mbox(content)):
                    try:
                        mail = _as_mail(raw, content.name)
                        yield piece._replace(source=source, item=mail, size=len(mail))
                    except InputError as error:
                        yield Piece(source, item=b"", problem=str(error))
        except InputError as error:
            yield Piece(path, item=b"", problem=str(error))

    def _is_wanted(self, member: str, archive: str) -> bool:
        """Whether to read a member of an archive. The rules are those for a folder."""
        *folders, name = member.removeprefix(f"{archive}/").split("/")
        if self._with_subfolders and folders and folders[-1] in MAILDIR:
            folders = [folder for folder in folders if not folder.startswith(".")]
        is_beside_mail = any(map(_NOT_MAIL.fullmatch, [*folders, name])) or folders[-1:] == ["tmp"]
        return not (is_beside_mail or _ATTACHMENTS.search(member) or not self._describe(member))


def read_piece(piece: Piece) -> Iterator[tuple[str, Item]]:
    """Each message with its source: the file, or `FILE@OFFSET` within an mbox."""
    source = piece.source
    if piece.problem:
        raise InputError(piece.problem)
    if piece.item is not None:
        yield source, piece.item
        return
    try:
        if piece.spans:
            yield from _read_spans(source, piece.spans)
            return
        raw = _read_whole(source, piece.size)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and piece.flags is not None:
            return  # in a Maildir that is in use, a change of flags renames the file
        raise unreadable(source, error) from error
    if packing(raw):
        yield from read_stream(io.BytesIO(raw), source)
    elif is_mbox(raw) and not piece.is_single:
        yield from _named(source, split_mbox(io.BytesIO(require_mail(raw, source))))
    else:
        yield source, _as_mail(raw, source)


def read_stream(stream: IO[bytes], name: str) -> Iterator[tuple[str, bytes]]:
    """The messages in a stream of any format."""
    for piece in Finder(Piece).in_stream(stream, name):
        if piece.problem:
            raise InputError(piece.problem)
        assert isinstance(piece.item, bytes)
        yield piece.source, piece.item


def _read_spans(path: str, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[str, bytes]]:
    with open(path, "rb") as file:
        for offset, length in spans:
            file.seek(offset)
            if not is_mbox(raw := file.read(length)) or len(raw) < length:
                raise InputError(f"{path} changed while it was read; run the command again")
            yield f"{path}@{offset}", unquoted(raw)


def _read_whole(path: str, size: int) -> bytes:
    # A file object would double the cost of reading a small message.
    descriptor = os.open(path, _READING)
    try:
        return os.read(descriptor, min(size or os.fstat(descriptor).st_size, MAX_MESSAGE))
    finally:
        os.close(descriptor)


def read_messages(path: str) -> Iterator[tuple[str, Item]]:
    for piece in find_pieces(path):
        yield from read_piece(piece)


def _named(name: str, messages: Iterator[tuple[int, bytes]]) -> Iterator[tuple[str, bytes]]:
    offset, raw = next(messages)
    alone = True
    for following in messages:
        yield f"{name}@{offset}", raw
        (offset, raw), alone = following, False
    yield name if alone else f"{name}@{offset}", raw


def _as_mail(raw: bytes, name: str) -> bytes:
    if raw.startswith(COMPOUND_FILE):
        from bayesift.inputs.mailboxes import outlook

        return outlook.as_mail(raw, name)
    return require_mail(raw, name)
