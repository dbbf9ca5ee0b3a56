"""The labels that Google Takeout writes on each message, in the account's language."""

from __future__ import annotations

import re
from typing import NamedTuple

from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders

# If a message has several of these roles, the first one counts.
_ROLES = (folders.TRASH, folders.JUNK, folders.DRAFTS, folders.SENT, folders.INBOX)
_UNREAD = folders.split_names(
    """unread, 未读, 未讀, 未讀取, 未読, 읽지않음, 읽지 않음, ungelesen, non lus, non lu, no leídos,
    no leído, da leggere, non letti, não lida, não lidas, não lidos, ongelezen, nieprzeczytane,
    непрочитанные"""
)
# In an unknown language, Spam and Trash would look like the user's own labels.
_USUAL = _UNREAD + folders.split_names(
    """archived, opened, important, starred, 已归档, 已打开, 已封存, 已開啟, 重要, アーカイブ済み,
    開封済み, archiviert, geöffnet, archivés, ouvert, archivado, abierto, archiviato, aperto,
    arquivado, aberto, gearchiveerd, geopend"""
)
_CHATS = ("chat", "聊天", "即時通訊")


class Placing(NamedTuple):
    folder: str
    role: str
    flags: int


def placing(header: str) -> Placing:
    """Where the value of `X-Gmail-Labels` puts a message."""
    if "=?" in header:
        from bayesift.mail.recovery import decode_field

        header = decode_field(header)
    names = [name.strip(' "\\') for name in re.findall(r'(?:"[^"]*"|[^,])+', header)]
    lowered = {name.lower() for name in names}
    roles = {folders.named_role(name): name for name in names}
    # Gmail's filters set labels too, so a user's own label does not show that a person filed it.
    role = next((role for role in _ROLES if role in roles), folders.ALL)
    if (
        not lowered.isdisjoint(_CHATS)
        or (role in (folders.INBOX, folders.ALL) and any(map(folders.is_doubtful, names)))
        or (role == folders.ALL and lowered.isdisjoint(_USUAL))
    ):
        return Placing("other labels", folders.IGNORED, 0)
    return Placing(roles.get(role, role), role, flag.READ * lowered.isdisjoint(_UNREAD))
