"""What a folder is for: by the server's marks (RFC 6154), or else by its name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

INBOX = "inbox"
JUNK = "junk"
FILED = "filed"
ALL = "all mail"
TRASH = "trash"
SENT = "sent"
DRAFTS = "drafts"
IGNORED = "ignored"

_MARKS = {
    "\\inbox": INBOX,
    **dict.fromkeys(("\\junk", "\\spam"), JUNK),
    "\\trash": TRASH,
    **dict.fromkeys(("\\all", "\\allmail"), ALL),
    "\\sent": SENT,
    "\\drafts": DRAFTS,
    **dict.fromkeys(("\\flagged", "\\starred", "\\important", "\\snoozed", "\\scheduled"), IGNORED),
    "\\archive": FILED,
}
# If an account has several Junk folders, spam goes to the one that is named first here.
_NAMES = {
    INBOX: """inbox, 收件箱, 收件夹, 收件匣, 收件夾, 受信トレイ, 받은편지함, posteingang,
        boîte de réception, bandeja de entrada, recibidos, posta in arrivo, caixa de entrada,
        postvak in, odebrane, входящие""",
    JUNK: """junk, spam, junk e-mail, junk email, junk mail, bulk mail, 垃圾邮件, 垃圾郵件,
        垃圾信件, 垃圾信件匣, 垃圾郵件匣, 垃圾邮件箱, 垃圾電郵, 迷惑メール, 스팸편지함, 스팸함,
        정크 메일, junk-e-mail, spamverdacht, courrier indésirable, indésirables, pourriel,
        correo no deseado, posta indesiderata, lixo eletrônico, ongewenste e-mail, skräppost,
        roskaposti, uønsket e-post, uønsket mail, wiadomości-śmieci, nevyžádaná pošta,
        levélszemét, gereksiz, thư rác, спам, нежелательная почта""",
    TRASH: """trash, bin, deleted, deleted items, deleted messages, deleted mail, wastebasket,
        recycle bin, 已删除, 已删除邮件, 已删除的邮件, 已删除项目, 已刪除, 已刪除郵件, 已刪除的郵件,
        刪除的郵件, 已刪除的項目, 废件箱, 废纸篓, 廢紙簍, 回收站, 回收筒, 資源回收筒, 垃圾桶,
        ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통, 지운 편지함, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen,
        borttaget, papirkurv, slettet post, slettede elementer, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu,
        silinmiş öğeler, thùng rác, корзина, удаленные, удалённые, кошик""",
    ALL: """all, all mail, allmail, all messages, all mail including spam and trash, 所有邮件,
        全部邮件, 所有郵件, 全部郵件""",
    SENT: """sent, sent items, sent mail, sent-mail, sent messages, 已发送, 已发送邮件, 已发邮件,
        已发出邮件, 已傳送, 已傳送郵件, 已寄出, 寄件備份, 寄件備份匣, 送信済み, 送信済みアイテム,
        送信済みメール, 보낸편지함, 보낸 편지함, gesendet, gesendete elemente, gesendete objekte,
        envoyé,
        envoyés, éléments envoyés, messages envoyés, enviados, elementos enviados, itens enviados,
        posta inviata, inviata, verzonden, verzonden items, skickat, wysłane, отправленные""",
    DRAFTS: """drafts, draft, outbox, unsent messages, templates, 发件箱, 草稿, 草稿箱, 草稿夹,
        寄件匣, 草稿匣, 下書き, 임시보관함, entwürfe, postausgang, brouillons, borradores, bozze,
        rascunhos, concepten, utkast, черновики""",
    FILED: "archive, archives, archiv, archivo, archivio, 归档, 存档, 封存, アーカイブ, архив",
    IGNORED: """important, starred, flagged, snoozed, notes, calendar, contacts, tasks, journal,
        sync issues, conversation history, 重要, 已加星标, 已加星號, 日历, 联系人, 任务, 便笺,
        订阅邮件, feeds""",
}


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]


_ROLE_OF_NAME = {name: role for role, names in _NAMES.items() for name in split_names(names)}
# Not surely good mail, and not surely spam: 垃圾箱 is Junk at one provider and Trash at another.
_DOUBTFUL = re.compile(
    r"spam|junk|trash|deleted|unsure|quarantine|virus|infected|phish|\bbulk\b"
    r"|垃圾|删除|刪除|病毒|广告|廣告|隔离|隔離"
)
_ROOTS = ("inbox", "[gmail]", "[google mail]", "[imap]", "virtual")


def role_of(path: Sequence[str], marks: Iterable[str] = ()) -> str:
    """`path` has the names of a folder's parents, and then its own."""
    if marked := marked_role(marks):
        return marked
    *parents, name = map(_plain, path)
    for parent in reversed(parents):
        if inherited := role_within(named_role(parent) or FILED):
            return inherited
    role = named_role(name) or FILED
    if role == INBOX and parents:
        return FILED
    # Projects/Spam is more likely mail about spam.
    return IGNORED if role == JUNK and any(parent not in _ROOTS for parent in parents) else role


def role_within(parent_role: str) -> str | None:
    """The role that a folder passes on to its subfolders, if any."""
    if parent_role in (INBOX, FILED):
        return None
    return parent_role if parent_role in (TRASH, SENT, DRAFTS) else IGNORED


def marked_role(marks: Iterable[str]) -> str | None:
    found = {mark.lower() for mark in marks}
    return next((role for mark, role in _MARKS.items() if mark in found), None)


def named_role(name: str) -> str | None:
    """The role that a folder's name suggests, or None."""
    name = _plain(name)
    return _ROLE_OF_NAME.get(name) or (IGNORED if is_doubtful(name) else None)


def is_known(name: str) -> bool:
    return _plain(name) in _ROLE_OF_NAME


def is_doubtful(name: str) -> bool:
    return _DOUBTFUL.search(name.lower()) is not None


def preference(name: str) -> int:
    """Lower for the more usual name of a Junk folder."""
    return [*_ROLE_OF_NAME, _plain(name)].index(_plain(name))


def decoded(name: str) -> str:
    """IMAP, and so Dovecot's folders on disk, spell other scripts in modified UTF-7."""

    def decode(found: re.Match[str]) -> str:
        try:
            return f"+{found[1].replace(',', '/')}-".encode().decode("utf-7") if found[1] else "&"
        except UnicodeDecodeError:
            return found[0]

    return re.sub(r"&([A-Za-z0-9+,]*)-", decode, name)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()  # macOS stores é as two characters
