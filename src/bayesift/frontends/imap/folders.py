"""Tells what each folder is for: by the settings, the server's marks (RFC 6154), or its name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.connection import Listed

INBOX = "inbox"
JUNK = "junk"
FILED = "filed"
ALL = "all mail"
TRASH = "trash"
OWN = "own mail"
IGNORED = "ignored"

_MARKS = {
    "\\inbox": INBOX,
    **dict.fromkeys(("\\junk", "\\spam"), JUNK),
    "\\trash": TRASH,
    **dict.fromkeys(("\\all", "\\allmail"), ALL),
    **dict.fromkeys(("\\sent", "\\drafts"), OWN),
    **dict.fromkeys(("\\flagged", "\\starred", "\\important", "\\snoozed", "\\scheduled"), IGNORED),
    "\\archive": FILED,
}
# Of several Junk folders, the first here gets the spam.
_NAMES = {
    JUNK: """junk, spam, junk e-mail, junk email, junk mail, bulk mail, 垃圾邮件, 垃圾郵件,
        垃圾信件, 垃圾信件匣, 垃圾郵件匣, 垃圾邮件箱, 迷惑メール, 스팸편지함, junk-e-mail,
        spamverdacht, courrier indésirable, indésirables, correo no deseado, posta indesiderata,
        lixo eletrônico, ongewenste e-mail, спам""",
    TRASH: """trash, bin, deleted, deleted items, deleted messages, deleted mail, wastebasket,
        recycle bin, 已删除, 已删除邮件, 已删除的邮件, 已删除项目, 已刪除, 已刪除郵件, 已刪除的郵件,
        刪除的郵件, 已刪除的項目, 废件箱, 废纸篓, 回收站, 垃圾桶, ゴミ箱, ごみ箱, 削除済みアイテム,
        휴지통, papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, corbeille,
        éléments supprimés, papelera, elementos eliminados, cestino, posta eliminata, lixeira,
        itens excluídos, prullenbak, verwijderde items, kosz, корзина, удаленные""",
    ALL: "all, all mail, allmail, all messages, 所有邮件, 全部邮件, 所有郵件, 全部郵件",
    OWN: """sent, sent items, sent mail, sent-mail, sent messages, drafts, draft, outbox,
        templates, 已发送, 已发送邮件, 已发邮件, 发件箱, 草稿, 草稿箱, 草稿夹, 已傳送, 寄件備份,
        寄件匣, 草稿匣, 送信済み, 下書き, gesendet, gesendete elemente, entwürfe, envoyés,
        brouillons, enviados, borradores""",
    IGNORED: """important, starred, flagged, snoozed, notes, calendar, contacts, tasks, journal,
        sync issues, conversation history, 重要, 已加星标, 已加星號, 日历, 联系人, 任务, 便笺""",
}
_RANKED = [(name.strip(), role) for role, names in _NAMES.items() for name in names.split(",")]
_ROLE_OF_NAME = dict(_RANKED)
_RANK = {name: rank for rank, (name, _) in enumerate(_RANKED)}
# Not surely good mail, and not surely spam: 垃圾箱 is Junk at one provider and Trash at another.
_DOUBTFUL = re.compile(
    r"spam|junk|trash|deleted|unsure|quarantine|virus|infected|phish|\bbulk\b"
    r"|垃圾|删除|刪除|病毒|广告|廣告|隔离|隔離"
)
_ROOTS = ("inbox", "[gmail]", "[google mail]", "[imap]", "virtual")
_UNOPENABLE = {"\\noselect", "\\nonexistent"}


class Layout(NamedTuple):
    """The role of each folder, and the one that spam is moved to."""

    roles: dict[str, str]
    junk: str

    def named(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


def lay_out(listing: Sequence[Listed], account: Account) -> Layout:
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
        if folder.name not in chosen and not folder.attributes & _MARKS.keys():
            role = _inherited(folder, own_roles) or role
        roles[folder.name] = role
        if role == JUNK:
            is_marked = bool(folder.attributes & _MARKS.keys())
            rank = _RANK.get(_path(folder)[-1], len(_RANK))
            candidates.append((folder.name not in chosen, not is_marked, rank, folder.name))
    if not candidates:
        raise InputError(f"found no Junk folder; make one, or give --junk with {_one_of(listing)}")
    return Layout(roles, min(candidates)[-1])


def _role(folder: Listed) -> str:
    if folder.name.upper() == "INBOX":
        return INBOX
    for mark, role in _MARKS.items():
        if mark in folder.attributes:
            return role
    *parents, name = _path(folder)
    role = _ROLE_OF_NAME.get(name) or (IGNORED if _DOUBTFUL.search(name) else FILED)
    # Projects/Spam is more likely mail about spam.
    return IGNORED if role == JUNK and any(parent not in _ROOTS for parent in parents) else role


def _inherited(folder: Listed, roles: dict[str, str]) -> str | None:
    parent = folder.name
    while folder.delimiter and (parent := parent.rpartition(folder.delimiter)[0]):
        if (role := roles.get(parent, FILED)) not in (INBOX, FILED):
            return role if role in (TRASH, OWN) else IGNORED
    return None


def _path(folder: Listed) -> list[str]:
    name = folder.name.lower()
    return name.split(folder.delimiter) if folder.delimiter else [name]


def _find(name: str, listing: Sequence[Listed], setting: str) -> str:
    names = [folder.name for folder in listing]
    found = [name] if name in names else [other for other in names if other.lower() == name.lower()]
    if len(found) != 1:
        raise InputError(f"there is no folder {name!r}; give --{setting} {_one_of(listing)}")
    return found[0]


def _one_of(listing: Sequence[Listed]) -> str:
    return "one of: " + ", ".join(sorted(folder.name for folder in listing)[:100])
