"""Works out from a file's path which folder its mail is in, and which flags its name has.

Maildir++     Maildir/.Archive.2024/cur/17.host:2,RS
Thunderbird   Archive.sbd/2024
Apple Mail    Archive.mbox/2024.mbox/.../Messages/17.emlx, or exported, 2024.mbox/mbox
"""

from __future__ import annotations

import os
import re
from contextlib import suppress

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders
from bayesift.inputs.mailboxes.files import MAILDIR, MESSAGE_SUFFIXES, PACKED_SUFFIXES

_FOLDER_SUFFIXES = (".mbox", ".imapmbox", ".mbx", ".sbd")
_LETTERS = {
    "S": flag.READ,
    "R": flag.ANSWERED,
    "T": flag.DELETED,
    "F": flag.STARRED,
    "D": flag.DRAFT,
}
# On systems that forbid a colon in file names, programs write another character in its place.
_INFO = re.compile(r"[:;!\uf022]2,([A-Za-z]*)")

Folder = tuple[str, ...]  # the names of its parents, and then its own


class DiskLayout:
    """Describes the files under `root`. Directories above it count only if they hold mail."""

    def __init__(self, root: str) -> None:
        above, name = os.path.split(os.path.abspath(root))
        while above != os.path.dirname(above) and (
            name in MAILDIR
            or name.endswith(MESSAGE_SUFFIXES)
            or above.endswith(_FOLDER_SUFFIXES)
            or os.path.basename(above) in MAILDIR
        ):
            above, name = os.path.split(above)
        self._above = above
        self._top = os.path.join(above, name)
        self._folders: dict[str, Folder] = {}
        self._letters: dict[str, dict[str, int]] = {}

    def folder(self, path: str) -> Folder:
        """A file's folder. Empty if its path names none, as with a renamed Takeout file."""
        directory, name = os.path.split(path)
        parents = self.folder_of_directory(directory)
        if directory.endswith(".sbd") or not _is_message(name, directory):
            name = _bare(_without_packing(name))
            if os.path.abspath(path) != self._top or folders.named_role(name):
                return (*parents, name)
        return parents

    def folder_of_directory(self, directory: str) -> Folder:
        if directory not in self._folders:
            self._folders[directory] = self._of_directory(os.path.abspath(directory))
        return self._folders[directory]

    def _of_directory(self, directory: str) -> Folder:
        if not directory.startswith(self._top) or directory == self._above:
            return ()
        above, name = os.path.split(directory)
        if name in MAILDIR:
            return self._of_maildir(above)
        if os.path.isdir(os.path.join(directory, "cur")):
            return self._of_maildir(directory)
        # Any other directory only holds folders, as that of an account does.
        is_folder = (
            name.endswith(_FOLDER_SUFFIXES)
            or folders.is_known(_bare(name))
            or (folders.is_doubtful(_bare(name)) and not _has_known_folders(directory))
        )
        return self._of_directory(above) + (_bare(name),) * is_folder

    def _of_maildir(self, directory: str) -> Folder:
        above, name = os.path.split(directory)
        name = folders.decoded(name)
        if name.lower() in ("maildir", ".maildir") or _has_dot_folders(directory):
            return ("INBOX",)
        if name.startswith("."):
            return tuple(name[1:].split("."))
        if directory == self._top and not folders.named_role(name):
            return ("INBOX",)
        return (*self._of_directory(above), name)

    def flags(self, path: str) -> int | None:
        """None for a file that is not in a Maildir."""
        directory, name = os.path.split(path)
        if found := _INFO.search(name):
            if directory not in self._letters:
                self._letters[directory] = _LETTERS | _keywords(os.path.dirname(directory))
            return sum({self._letters[directory].get(letter, 0) for letter in found[1]})
        # Thunderbird's kind of Maildir has its flags in the messages.
        is_new = os.path.basename(directory) in MAILDIR and not name.endswith(MESSAGE_SUFFIXES)
        return 0 if is_new else None


def _is_message(name: str, directory: str) -> bool:
    """Whether a file is part of the folder around it. Otherwise it is a mail folder of its own."""
    name = _without_packing(name)
    if name.endswith(_FOLDER_SUFFIXES):
        return False
    return (
        name.endswith(MESSAGE_SUFFIXES)
        or name == "mbox"
        or name[:1].isdigit()
        or os.path.basename(directory) in MAILDIR
        or folders.is_known(os.path.basename(directory))
    )


def _without_packing(name: str) -> str:
    while name.endswith(PACKED_SUFFIXES):
        name = name.rpartition(".")[0]
    return name


def _bare(name: str) -> str:
    name = folders.decoded(name.rpartition(".")[0] if name.endswith(_FOLDER_SUFFIXES) else name)
    # Thunderbird numbers a file whose name is taken, as in Sent-1.
    unnumbered = re.sub(r"-\d$", "", name)
    return unnumbered if folders.is_known(unnumbered) else name


def _has_known_folders(directory: str) -> bool:
    with suppress(OSError):
        return any(folders.is_known(_bare(name)) for name in os.listdir(directory))
    return False


def _has_dot_folders(maildir: str) -> bool:
    with suppress(OSError):
        names = os.listdir(maildir)
        return any(x[0] == "." and os.path.isdir(os.path.join(maildir, x, "cur")) for x in names)
    return False


def _keywords(maildir: str) -> dict[str, int]:
    """Dovecot writes a message's keywords as small letters, which this file numbers from 0."""
    path = os.path.join(maildir, "dovecot-keywords")
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                pairs = re.findall(r"(?m)^(\d\d?) (\S+)", file.read(1 << 16))
            return {chr(ord("a") + int(number)): flag.flag_bits(name) for number, name in pairs}
    return {}
