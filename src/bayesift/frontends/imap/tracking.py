"""Brings the state up to date with a folder, reading flags and a few headers."""

from __future__ import annotations

import time
from collections.abc import Iterable
from hashlib import sha256

from bayesift.frontends.imap.connection import FolderStatus, ImapConnection
from bayesift.frontends.imap.labels import follow_flags
from bayesift.frontends.imap.replies import Summary
from bayesift.frontends.imap.state import (
    DAY,
    WAS_IN_JUNK,
    WAS_IN_TRASH,
    WAS_OWN,
    WAS_STAMPED_SPAM,
    MailboxState,
    MessagePlace,
)
from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import folders

NEW_FOR = 30 * DAY
_WAS_IN = {
    folders.JUNK: WAS_IN_JUNK,
    folders.TRASH: WAS_IN_TRASH,
    folders.SENT: WAS_OWN,
    folders.DRAFTS: WAS_OWN,
}


def message_key(summary: Summary) -> bytes:
    """A key that stays the same when a message is moved. A second delivery gets another key."""
    fields = summary.fields
    size = b"" if b"message-id:" in fields.lower() else b"%d" % summary.size
    return sha256(size + fields.translate(None, b" \t\r\n")).digest()[:16]


class Tracker:
    """Looks at folders for one round.

    It counts, in `missed_junk`, the messages that entered and left Junk between two looks. A person
    may have moved each of them to the inbox, where it would look like new mail.
    """

    def __init__(self, connection: ImapConnection, state: MailboxState) -> None:
        self._connection = connection
        self._state = state
        self._began = state.begin()
        self.missed_after_inbox = 0  # these may turn up in the inbox only in the next round
        self.inbox_skips_uids = False

    def look(self, folder: str, role: str, *, closely: bool = True) -> bool:
        """Returns whether the folder has gained messages.

        Without CONDSTORE, only looking `closely` shows a change of flags alone.
        """
        state = self._state
        before = state.status(folder)
        status = self._open(folder, role)
        if role == folders.INBOX:
            self.missed_after_inbox = 0
        if status == before and (status.modseq or (status.next_uid and not closely)):
            return False
        known = dict(state.execute("SELECT uid, flags FROM places WHERE folder = ?", (folder,)))
        is_renumbered = before is not None and before.validity != status.validity
        if is_renumbered:
            known = {}
        flags = self._flags(status, None if is_renumbered else before, known)
        added, stamped = self._read_added(folder, flags, flags.keys() - known.keys())
        with state.database:
            earlier = state.places("folder = ?", folder) if is_renumbered else []
            if is_renumbered:
                state.drop_folder(folder)
                if role == folders.JUNK:
                    state.execute("UPDATE places SET copy_from = 0, is_new = 0 WHERE copy_from > 0")
            self._update(folder, role, known, flags)
            is_first = before is None or _is_unrecognised(earlier, added)
            self._add(added, role, earlier, is_first)
            state.touch(stamped, WAS_STAMPED_SPAM)
            if before and not is_renumbered:
                self._count_unseen(role, before, status, flags)
            if status.next_uid:
                status = status._replace(next_uid=max(status.next_uid, max(flags, default=0) + 1))
            if len(known.keys() & flags.keys()) + len(added) < max(len(flags), status.size):
                status = status._replace(size=-1, modseq=0)  # some were not shown; ask again
            state.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?)", (folder, role, *status))
        return bool(added)

    def _open(self, folder: str, role: str) -> FolderStatus:
        status = self._connection.open(folder)
        if role == folders.JUNK and not status.next_uid:
            next_uid = self._connection.next_uid(folder)
            status = (
                self._connection.open(folder)._replace(next_uid=next_uid) if next_uid else status
            )
        return status

    def _flags(
        self, status: FolderStatus, before: FolderStatus | None, known: dict[int, int]
    ) -> dict[int, int]:
        if not status.size:
            return {}
        if before and 0 < before.modseq <= status.modseq:
            flags = known | self._connection.flags(changed_since=before.modseq)
            if len(flags) == status.size:  # so none has left
                return flags
        flags = self._connection.flags()
        return flags | {uid: known[uid] for uid in self._connection.skipped.keys() & known.keys()}

    def _read_added(
        self, folder: str, flags: dict[int, int], uids: set[int]
    ) -> tuple[list[MessagePlace], list[bytes]]:
        """Returns the new places, and the keys of those whose X-Bayesift header says spam."""
        added, stamped = {}, []
        for summary in self._connection.summaries(uids):
            uid, size, arrived, fields = summary
            if uid in uids:
                key = message_key(summary)
                added[uid] = MessagePlace(
                    folder, uid, key, size, arrived, flags[uid], arrived, 0, False, 0
                )
                if flag.verdict_bits(fields) == flag.WE_JUNKED:
                    stamped.append(key)
        return list(added.values()), stamped

    def _update(self, folder: str, role: str, known: dict[int, int], flags: dict[int, int]) -> None:
        state = self._state
        for uid in [uid for uid, bits in known.items() if flags.get(uid) != bits]:
            (place,) = state.places("folder = ? AND uid = ?", folder, uid)
            state.touch([place.key])
            if uid not in flags:
                state.execute("DELETE FROM places WHERE folder = ? AND uid = ?", (folder, uid))
            else:
                state.put_places([place._replace(flags=flags[uid], read_at=_read_at(place))])
                if history := state.history(place.key):
                    follow_flags(history, role, place.flags, flags[uid])
                    state.put_histories([history])

    def _add(
        self, added: list[MessagePlace], role: str, earlier: list[MessagePlace], is_first: bool
    ) -> None:
        state = self._state
        is_inbox = role == folders.INBOX
        if not is_first:
            clock = state.tick()
            oldest = max(self._began, time.time() - NEW_FOR)
            renumbered = {place.key: place for place in earlier if not place.flags & flag.DELETED}
            for index, place in enumerate(added):
                if old := renumbered.get(place.key):
                    added[index] = place._replace(
                        found=old.found,
                        is_new=old.is_new and not old.copy_from,
                        read_at=_read_at(old),
                    )
                else:
                    is_new = is_inbox and place.arrived >= oldest and self._is_unknown(place.key)
                    added[index] = place._replace(found=clock, is_new=is_new)
        state.put_places(added)
        state.touch((place.key for place in added), _WAS_IN.get(role, 0))

    def _is_unknown(self, key: bytes) -> bool:
        history = self._state.history(key)
        return history is None or not (history.side or history.was_in or history.moved)

    def _count_unseen(
        self, role: str, before: FolderStatus, status: FolderStatus, shown: Iterable[int]
    ) -> None:
        new = range(before.next_uid, status.next_uid) if before.next_uid else range(0)
        unseen = len(new) - sum(uid in new for uid in shown)
        if unseen and role == folders.JUNK:
            self._state.put_notes(missed_junk=self._state.note("missed_junk") + unseen)
            self.missed_after_inbox += unseen
        self.inbox_skips_uids |= unseen > 0 and role == folders.INBOX


def _read_at(last_seen: MessagePlace) -> float:
    """When it was read. If it was unread at the last look, that is now at the earliest."""
    return last_seen.read_at if last_seen.flags & flag.READ else time.time()


def _is_unrecognised(earlier: list[MessagePlace], added: list[MessagePlace]) -> bool:
    """Whether most keys have changed, as after a migration. Old mail must not count as new then."""
    keys = {place.key for place in earlier}
    return 2 * len(keys.intersection(place.key for place in added)) < len(keys)
