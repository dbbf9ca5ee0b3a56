"""Gives each folder of an account its role: by the settings, or else by its marks and name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.replies import Listed
from bayesift.inputs.mailboxes.folders import (
    FILED,
    IGNORED,
    INBOX,
    JUNK,
    TRASH,
    marked_role,
    preference,
    role_of,
    role_within,
)

_UNOPENABLE = {"\\noselect", "\\nonexistent"}


class FolderRoles(NamedTuple):
    """The role of each folder, and the one that spam is moved to."""

    roles: dict[str, str]
    junk: str

    def named(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


def lay_out(listing: Sequence[Listed], account: Account) -> FolderRoles:
    chosen = {_find(name, listing, "ignore"): IGNORED for name in account.ignore}
    for role, name in ((TRASH, account.trash), (JUNK, account.junk)):
        if name:
            chosen[_find(name, listing, role)] = role
    own_roles = {folder.name: chosen.get(folder.name) or _role(folder) for folder in listing}
    if any(name.upper() == "INBOX" for name in chosen):
        raise InputError("the inbox cannot be ignored, or serve as Junk or Trash")
    roles = {"INBOX": INBOX}
    candidates = []
    for folder in listing:
        role = own_roles[folder.name]
        if role == INBOX or folder.attributes & _UNOPENABLE:
            continue
        is_marked = marked_role(folder.attributes) is not None
        if folder.name not in chosen and not is_marked:
            role = _inherited(folder, own_roles) or role
        roles[folder.name] = role
        if role == JUNK:
            rank = preference(_path(folder)[-1])
            candidates.append((folder.name not in chosen, not is_marked, rank, folder.name))
    if not candidates:
        raise InputError(f"found no Junk folder; make one, or give --junk with {_one_of(listing)}")
    return FolderRoles(roles, min(candidates)[-1])


def _role(folder: Listed) -> str:
    if folder.name.upper() == "INBOX":
        return INBOX
    role = role_of(_path(folder), folder.attributes)
    # Only XLIST's mark shows that a folder such as 收件箱 is INBOX under another name.
    return IGNORED if role == INBOX and not marked_role(folder.attributes) else role


def _inherited(folder: Listed, roles: dict[str, str]) -> str | None:
    parent = folder.name
    while folder.delimiter and (parent := parent.rpartition(folder.delimiter)[0]):
        if role := role_within(roles.get(parent, FILED)):
            return role
    return None


def _path(folder: Listed) -> list[str]:
    return folder.name.split(folder.delimiter) if folder.delimiter else [folder.name]


def _find(name: str, listing: Sequence[Listed], setting: str) -> str:
    names = [folder.name for folder in listing]
    found = [name] if name in names else [other for other in names if other.lower() == name.lower()]
    if len(found) != 1:
        raise InputError(f"there is no folder {name!r}; give --{setting} {_one_of(listing)}")
    return found[0]


def _one_of(listing: Sequence[Listed]) -> str:
    return "one of: " + ", ".join(sorted(folder.name for folder in listing)[:100])
