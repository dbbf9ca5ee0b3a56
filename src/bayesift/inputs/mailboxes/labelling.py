"""Gives each stored message its label: the one that a person stated, or its mailbox's own."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from functools import lru_cache

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders, labels
from bayesift.inputs.mailboxes.files import MESSAGE_SUFFIXES, Finder, Piece
from bayesift.inputs.mailboxes.formats import TELLING_LENGTH, packing
from bayesift.inputs.mailboxes.labels import Label
from bayesift.inputs.mailboxes.layout import Folder, Layout
from bayesift.inputs.mailboxes.mbox import is_mbox
from bayesift.inputs.mailboxes.stored import arrival, head_of, read_stored

_CLOCK_ERROR = 86_400
_OTHER_FILES = re.compile(r"(?i)\.(html?|json|js|csv|xml|plist|dat|sqlite|pdf|jpe?g|png|ics|vcf)$")


def mailbox_pieces(
    root: str, label: str, user: str | None = None, *, follows_links: bool = True
) -> Iterator[Piece]:
    """Without a `label`, `root` is a whole mailbox, and its subfolders are read too."""
    layout = Layout(root)
    # Who calls a folder ham has the last word on that folder, though not on those inside it.
    stated = layout.folder(os.path.join(root, "0") if os.path.isdir(root) else root)

    def describe(path: str) -> Piece | None:
        folder, flags = layout.folder(path), layout.flags(path)
        role = folders.ALL if label == "ham" and folder == stated else _role(folder)
        item = None
        if label and path == root and (flags is not None or _is_one_message(path)):
            # A person chose this very message, so nothing in it is held against their word.
            flags = (flags or 0) & flag.DELETED | flag.UNRECORDED
        elif not label and flags is not None and not labels.at_rest(role, flags).name:
            item = b""  # whatever it says, it teaches nothing
        elif not label and flags is None and path != root and not _may_be_mail(path):
            return None
        name = "/".join(folder)
        return Piece(path, label, item, user=user, folder=name, role=role, flags=flags)

    finder = Finder(describe, with_subfolders=not label, follows_links=follows_links)
    for piece in finder.pieces(root):
        is_piped_alone = label and piece.source == "-"
        yield piece._replace(flags=flag.UNRECORDED) if is_piped_alone else piece


@lru_cache(maxsize=1024)
def _role(folder: Folder) -> str:
    return folders.role_of(folder) if folder else folders.ALL


def _may_be_mail(path: str) -> bool:
    """A mail program's folder holds settings and indexes too."""
    if path.endswith(MESSAGE_SUFFIXES) or _OTHER_FILES.search(path):
        return path.endswith(MESSAGE_SUFFIXES)
    try:
        with open(path, "rb") as file:
            start = file.read(TELLING_LENGTH)
    except OSError:
        return True  # it is in an archive, or its reader will say what is wrong
    has_headers = re.match(rb"[A-Za-z][\w-]*:.*\n(?:[ \t]|[\w-]+:)", start)
    return bool(is_mbox(start) or has_headers or packing(start) or start.startswith(b"!BDN"))


def _is_one_message(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(TELLING_LENGTH)
    return path.endswith(".eml") or not (is_mbox(start) or packing(start) or path.endswith(".emlx"))


def label_of(raw: bytes, piece: Piece) -> tuple[str, Label]:
    """The folder that a message counts under, and its label."""
    if piece.label:
        return piece.folder, _stated(raw, piece)
    folder, role, flags = piece.folder, piece.role, piece.flags
    if flags is None:
        flags, gmail = read_stored(raw)
        # A sender can write such labels too, and must not pass for the owner by them.
        if gmail and (gmail.is_on_top or (role == folders.ALL and gmail.role != folders.SENT)):
            folder, role = gmail.folder, gmail.role
            flags = flags & ~(flag.UNRECORDED | flag.READ) | flag.READ * gmail.is_read
    head = head_of(raw)
    label = labels.at_rest(role, flags | flag.verdict_bits(head))
    if label == labels.KEPT and -_CLOCK_ERROR < time.time() - arrival(head) < labels.KEPT_FOR:
        return folder, labels.TOO_NEW
    return folder, label


def _stated(raw: bytes, piece: Piece) -> Label:
    if piece.flags is not None:
        return labels.as_given(
            piece.label, piece.role, piece.flags | flag.verdict_bits(head_of(raw))
        )
    flags, gmail = read_stored(raw)
    role = gmail.role if gmail and gmail.role in (folders.JUNK, folders.TRASH) else piece.role
    return labels.as_given(piece.label, role, flags | flag.UNRECORDED)
