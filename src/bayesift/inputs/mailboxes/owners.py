"""Finds the mailboxes that a path with {user} and {domain} stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.mailboxes.labelling import mailbox_pieces

_FIELDS = ("{user}", "{domain}")


class Owned(NamedTuple):
    path: str
    user: str
    home: str  # the part of `path` up to the user's name; the user controls the rest

    def pieces(self, label: str) -> Iterator[Piece]:
        """Follows no links. With one, a user could learn and then read another user's mail."""
        within = os.path.relpath(self.path, self.home)
        expected = os.path.normpath(os.path.join(os.path.realpath(self.home), within))
        try:
            if os.path.realpath(self.path) != expected:
                raise InputError(f"{self.path} is left out, as its path has a symbolic link")
            yield from mailbox_pieces(self.path, label, self.user, follows_links=False)
        except InputError as error:  # one user's mailbox must not hold up the others
            yield Piece(self.path, item=b"", problem=str(error))


def names_owners(path: str) -> bool:
    return any(field in path for field in _FIELDS) and not os.path.exists(path)


def owned_mailboxes(pattern: str) -> list[Owned]:
    import glob

    if "{user}" not in pattern:
        raise InputError(f"{pattern} needs {{user}} as well, to say whose each mailbox is")
    pattern = os.path.normpath(os.path.expanduser(pattern))
    wildcards, expression = "", ""
    for part in re.split(r"(\{user\}|\{domain\}|\*)", pattern):
        name = part.strip("{}")
        wildcards += "*" if part in (*_FIELDS, "*") else glob.escape(part)
        if part not in _FIELDS:
            expression += ".*" if part == "*" else re.escape(part)
        else:
            expression += f"(?P={name})" if f"(?P<{name}>" in expression else f"(?P<{name}>.+)"
    found = []
    for path in sorted(glob.glob(wildcards)):
        if match := re.fullmatch(expression, path):
            user, domain = match["user"], match.groupdict().get("domain")
            home = path[: (path + os.sep).index(os.sep, match.end("user"))]
            found.append(
                Owned(path, f"{user}@{domain}" if domain and "@" not in user else user, home)
            )
    if not found:
        raise InputError(f"no mailbox matches {pattern}")
    return found
