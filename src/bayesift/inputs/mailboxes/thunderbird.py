"""Thunderbird's flags, in its messages and in the .msf index beside each folder.

Its copy of an IMAP folder calls every message read, and keeps those that were moved away or
deleted until it is compacted. Only the index knows better. A local folder's messages carry
their own flags, except the mark as junk.
"""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import NamedTuple

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders

# From nsMsgMessageFlags.idl and nsMsgFolderFlags.idl.
_MESSAGE_FLAGS = {
    0x1: flag.READ,
    0x2: flag.ANSWERED,
    0x4: flag.STARRED,
    0x8: flag.DELETED,
    0x200000: flag.DELETED,  # on the IMAP server
}
_FOLDER_FLAGS = {
    0x100: folders.TRASH,
    0x40000000: folders.JUNK,
    0x400: folders.DRAFTS,
    0x200: folders.SENT,
}
_MESSAGES = ("ns:msg:db:row:scope:msgs:all", "1")
_FOLDER = ("ns:msg:db:row:scope:dbfolderinfo:all", "1")
_COLUMNS = ("message-id", "flags", "keywords", "junkscore", "UIDValidity")
_JUNK_SCORE = "100"
_LARGEST_INDEX = 1 << 30  # bytes, which is enough for two million messages


class MsfIndex(NamedTuple):
    is_of_imap: bool
    role: str  # empty unless the folder is marked with one
    flags: dict[str, int]  # by Message-ID

    def flags_of(self, head: bytes, written: int) -> int:
        """`written` has the flags in the message itself."""
        found = re.search(rb"(?im)^message-id:\s*<?([^>\s]*)", head)
        flags = self.flags.get(found[1].decode("latin-1"), flag.DELETED) if found else flag.DELETED
        return flags if self.is_of_imap else written | flags & flag.SAYS_JUNK


def message_flags(*hexadecimals: str) -> int:
    numbers = list(map(_number, hexadecimals))
    return sum({ours for theirs, ours in _MESSAGE_FLAGS.items() for x in numbers if x & theirs})


def is_imap_copy(path: str) -> bool:
    return "ImapMail" in re.split(r"[/\\]", os.path.abspath(path))


def index_of(path: str) -> MsfIndex | None:
    """The index for an mbox, or for a message's folder. None if it cannot be read."""
    directory = os.path.dirname(path)
    folder = os.path.dirname(directory) if os.path.basename(directory) == "cur" else path
    try:
        status = os.stat(f"{folder}.msf")
        is_readable = 0 < status.st_size <= _LARGEST_INDEX
        return _read_index(f"{folder}.msf", status.st_mtime_ns) if is_readable else None
    except OSError:
        return None


@lru_cache(maxsize=4)
def _read_index(path: str, changed_at: int) -> MsfIndex | None:
    from bayesift.inputs.mailboxes.mork import read_tables

    try:
        with open(path, encoding="latin-1") as file:
            tables = read_tables(file.read(), _COLUMNS)
        (folder,) = tables[_FOLDER]
    except (KeyError, ValueError):
        return None
    marks = _number(folder.get("flags", ""))
    return MsfIndex(
        bool(_number(folder.get("UIDValidity", ""))),
        next((role for mark, role in _FOLDER_FLAGS.items() if marks & mark), ""),
        {
            row.get("message-id", ""): message_flags(row.get("flags", ""))
            | flag.flag_bits(row.get("keywords", ""))
            | flag.SAYS_JUNK * (row.get("junkscore") == _JUNK_SCORE)
            for row in tables.get(_MESSAGES, ())
        },
    )


def _number(hexadecimal: str) -> int:
    return int(hexadecimal, 16) if re.fullmatch("[0-9a-fA-F]{1,8}", hexadecimal) else 0
