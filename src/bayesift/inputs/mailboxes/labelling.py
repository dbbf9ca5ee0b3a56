"""Gives each stored message its label: the one that a person stated, or its mailbox's own."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from functools import lru_cache

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders, labels, stored, thunderbird
from bayesift.inputs.mailboxes.files import MESSAGE_SUFFIXES, Finder, Piece
from bayesift.inputs.mailboxes.formats import TELLING_LENGTH, needs_converting, packing
from bayesift.inputs.mailboxes.labels import Label
from bayesift.inputs.mailboxes.layout import DiskLayout, Folder
from bayesift.inputs.mailboxes.mbox import is_mbox
from bayesift.inputs.mailboxes.stored import StoredFlags, head_of
from bayesift.mail.fields import header_values

_CLOCK_ERROR = 86_400
_LONGEST_HEAD = 1 << 16
_OTHER_FILES = re.compile(r"(?i)\.(html?|json|js|csv|xml|plist|dat|sqlite|pdf|jpe?g|png|ics|vcf)$")
_HEADER_LINES = re.compile(rb"[A-Za-z][\w-]*:.*\n(?:[ \t]|[\w-]+:)")
_NO_INDEX = Label("", False, "without Thunderbird's .msf index")


def mailbox_pieces(
    root: str, label: str, user: str | None = None, *, follows_links: bool = True
) -> Iterator[Piece]:
    """Without a `label`, `root` is a whole mailbox, and its subfolders are read too."""
    layout = DiskLayout(root)
    # If a person calls a folder ham, we believe it whatever its name, but not for its subfolders.
    stated = layout.folder_of_directory(root) if os.path.isdir(root) else layout.folder(root)

    def describe(path: str) -> Piece | None:
        folder, flags = layout.folder(path), layout.flags(path)
        if not label and flags is None and not path.endswith(MESSAGE_SUFFIXES):
            start = _start_of(path, TELLING_LENGTH)
            if path != root and not _may_be_mail(path, start):
                return None
            if start and _HEADER_LINES.match(start):  # one message, and so no folder
                folder = layout.folder_of_directory(os.path.dirname(path))
        role = folders.ALL if label == "ham" and folder == stated else _role(folder)
        item = None
        if label and path == root and (flags is not None or _is_one_message(path)):
            # A person chose this single message, so its flags and headers do not change the label.
            flags = (flags or 0) & flag.DELETED | flag.UNRECORDED
        elif not label and flags is not None and not labels.at_rest(role, flags).name:
            item = b""  # its flags show that it teaches nothing, so it is not read
        name = "/".join(folder)
        return Piece(path, label, item, user=user, folder=name, role=role, flags=flags)

    finder = Finder(describe, with_subfolders=not label, follows_links=follows_links)
    for piece in finder.pieces(root):
        is_piped_alone = label and piece.source == "-"
        yield piece._replace(flags=flag.UNRECORDED) if is_piped_alone else piece


@lru_cache(maxsize=1024)
def _role(folder: Folder) -> str:
    return folders.role_of(folder) if folder else folders.ALL


def _may_be_mail(path: str, start: bytes | None) -> bool:
    """Tells mail from the settings and indexes that a mail program keeps beside it."""
    if _OTHER_FILES.search(path):
        return False
    if start is None:
        return True  # it is in an archive, or its reader will say what is wrong
    return any(test(start) for test in (is_mbox, _HEADER_LINES.match, packing, needs_converting))


def _is_one_message(path: str) -> bool:
    start = _start_of(path, TELLING_LENGTH)
    if start is None or path.endswith(".emlx"):
        return False
    return path.endswith(".eml") or not (is_mbox(start) or packing(start))


def _start_of(path: str, size: int) -> bytes | None:
    if not os.path.isfile(path):
        return None  # a pipe can be read only once
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return None


def label_of(raw: bytes, piece: Piece) -> tuple[str, Label]:
    """The folder that a message counts under, and its label."""
    found = _stored(raw, piece) if piece.flags is None else StoredFlags(piece.flags)
    if piece.label:
        return piece.folder, _stated(raw, piece, found or stored.NOTHING)
    if found is None:
        return piece.folder, _NO_INDEX
    head = head_of(raw)
    label = labels.at_rest(found.role or piece.role, found.flags | flag.verdict_bits(head))
    if label == labels.KEPT:
        received, date = ("".join(header_values(head, x)[:1]) for x in ("received", "date"))
        age = time.time() - (stored.delivery_time(received, date) or 0)
        label = labels.TOO_NEW if -_CLOCK_ERROR < age < labels.KEPT_FOR else label
    return found.folder or piece.folder, label


def _stated(raw: bytes, piece: Piece, found: StoredFlags) -> Label:
    """The label when a person gave one. A mailbox in daily use also has mail that nobody saw."""
    flags = found.flags
    if piece.flags is None:
        # An mbox is in daily use if its mail has our header. Otherwise it may be a collection.
        verdict = flag.verdict_bits(head_of(raw)) if is_mbox(raw) and not piece.is_single else 0
        flags |= verdict or flag.UNRECORDED
    elif not flags & flag.UNRECORDED:
        flags |= flag.verdict_bits(head_of(raw))
    is_thrown_out = found.folder and found.role in (folders.JUNK, folders.TRASH)
    return labels.as_given(piece.label, found.role if is_thrown_out else piece.role, flags)


def _stored(raw: bytes, piece: Piece) -> StoredFlags | None:
    """The flags in the message or its index. None if they are known to be wrong."""
    found = stored.surely_stored(raw)
    if found == stored.NOTHING and (perhaps := stored.perhaps_stored(raw)) != found:
        # With --ham, a forged flag can only stop the forger's own mail from being learned.
        is_harmless = piece.label == "ham"
        if is_harmless or (not piece.is_single and _keeps_flags(piece.source, piece.size)):
            found = perhaps
    if index := thunderbird.index_of(piece.source):
        flags = index.flags_of(head_of(raw), found.flags)
        return found._replace(flags=flags, role=found.role or index.role)
    return None if thunderbird.is_imap_copy(piece.source) else found


@lru_cache(maxsize=4)
def _keeps_flags(path: str, size: int) -> bool:
    """Whether a program keeps flags in this mbox. If so, its first message has them.

    `size` only keeps the cache from answering for a file that has changed.
    """
    start = _start_of(path, _LONGEST_HEAD)
    return bool(start and is_mbox(start) and stored.perhaps_stored(start) != stored.NOTHING)
