"""Brings the state up to date with a folder, reading flags and a few headers."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from hashlib import sha256

from bayesift.frontends.imap import folders
from bayesift.frontends.imap.connection import Connection, Status, Summary
from bayesift.frontends.imap.flags import IS_DELETED, IS_READ
from bayesift.frontends.imap.state import (
    DAY,
    WAS_IN_JUNK,
    WAS_IN_TRASH,
    WAS_OWN,
    WAS_STAMPED_SPAM,
    Place,
    State,
)

NEW_FOR = 30 * DAY
_WAS_IN = {folders.JUNK: WAS_IN_JUNK, folders.TRASH: WAS_IN_TRASH, folders.OWN: WAS_OWN}
_STAMPED_SPAM = re.compile(rb"(?im)^x-bayesift:\s*spam")


def message_key(summary: Summary) -> bytes:
    """The same for a message wherever it is moved. `Received` sets a second delivery apart."""
    fields = summary.fields
    size = b"" if b"message-id:" in fields.lower() else b"%d" % summary.size
    return sha256(size + fields.translate(None, b" \t\r\n")).digest()[:16]


class Survey:
    def __init__(self, connection: Connection, state: State) -> None:
        self._connection = connection
        self._state = state
        self._began = state.begin()
        self.held = 0  # new messages that stay, as one of them may be a rescue

    def look(self, folder: str, role: str, *, closely: bool = True) -> bool:
        """Returns whether the folder has gained messages.

        Without CONDSTORE, only looking `closely` shows a change of flags alone.
        """
        state = self._state
        before = state.status(folder)
        status = self._connection.open(folder)
        if status == before and (status.modseq or (status.next_uid and not closely)):
            if role == folders.INBOX:
                with state.database:
                    self._take_missed_junk()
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
            self._update(folder, known, flags)
            is_first = before is None or _is_unrecognised(earlier, added)
            self._add(added, role, earlier, is_first)
            state.touch(stamped, WAS_STAMPED_SPAM)
            if role == folders.JUNK and before and not is_renumbered:
                self._note_missed_junk(before, status, added)
            if status.next_uid:
                status = status._replace(next_uid=max(status.next_uid, max(flags, default=0) + 1))
            if len(known.keys() & flags.keys()) + len(added) < len(flags):
                status = status._replace(size=-1, modseq=0)  # some were not shown; ask again
            state.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?)", (folder, role, *status))
        return bool(added)

    def _flags(
        self, status: Status, before: Status | None, known: dict[int, int]
    ) -> dict[int, int]:
        if not status.size:
            return {}
        if before and 0 < before.modseq <= status.modseq:
            flags = known | self._connection.flags(changed_since=before.modseq)
            if len(flags) == status.size:  # so none has left
                return flags
        return self._connection.flags()

    def _read_added(
        self, folder: str, flags: dict[int, int], uids: set[int]
    ) -> tuple[list[Place], list[bytes]]:
        """The places, and the keys of those that bayesift called spam on delivery."""
        added, stamped = {}, []
        for summary in self._connection.summaries(uids):
            uid, size, arrived, fields = summary
            if uid in uids:
                key = message_key(summary)
                added[uid] = Place(
                    folder, uid, key, size, arrived, flags[uid], arrived, 0, False, 0
                )
                if _STAMPED_SPAM.search(fields):
                    stamped.append(key)
        return list(added.values()), stamped

    def _update(self, folder: str, known: dict[int, int], flags: dict[int, int]) -> None:
        state = self._state
        for uid in [uid for uid, bits in known.items() if flags.get(uid) != bits]:
            (place,) = state.places("folder = ? AND uid = ?", folder, uid)
            state.touch([place.key])
            if uid not in flags:
                state.execute("DELETE FROM places WHERE folder = ? AND uid = ?", (folder, uid))
            else:
                state.put_places([place._replace(flags=flags[uid], read_at=_read_at(place))])

    def _add(self, added: list[Place], role: str, earlier: list[Place], is_first: bool) -> None:
        state = self._state
        is_inbox = role == folders.INBOX
        is_held = is_inbox and self._take_missed_junk()
        if not is_first:
            clock = state.tick()
            oldest = max(self._began, time.time() - NEW_FOR)
            renumbered = {place.key: place for place in earlier if not place.flags & IS_DELETED}
            for index, place in enumerate(added):
                if old := renumbered.get(place.key):
                    added[index] = place._replace(
                        found=old.found,
                        is_new=old.is_new and not old.copy_from,
                        read_at=_read_at(old),
                    )
                else:
                    is_new = is_inbox and place.arrived >= oldest and self._is_unknown(place.key)
                    added[index] = place._replace(found=clock, is_new=is_new and not is_held)
                    self.held += is_new and is_held
        state.put_places(added)
        state.touch((place.key for place in added), _WAS_IN.get(role, 0))

    def _is_unknown(self, key: bytes) -> bool:
        history = self._state.history(key)
        return history is None or not (history.side or history.was_in or history.moved)

    def _note_missed_junk(self, before: Status, status: Status, added: Iterable[Place]) -> None:
        """A message that came and went between two looks may be a rescue that looks new."""
        shown = sum(before.next_uid <= place.uid < status.next_uid for place in added)
        if before.next_uid and shown < status.next_uid - before.next_uid:
            self._state.execute("UPDATE mailbox SET missed_junk = 1")
            self.held += self._state.execute("UPDATE places SET is_new = 0 WHERE is_new").rowcount

    def _take_missed_junk(self) -> bool:
        if missed := self._state.execute("SELECT missed_junk FROM mailbox").fetchone()[0]:
            self._state.execute("UPDATE mailbox SET missed_junk = 0")
        return bool(missed)


def _read_at(last_seen: Place) -> float:
    """Mail that was unread at the last look has been read just now, if at all."""
    return last_seen.read_at if last_seen.flags & IS_READ else time.time()


def _is_unrecognised(earlier: list[Place], added: list[Place]) -> bool:
    """After a migration that rewrote headers and dates, old mail would pass for new."""
    keys = {place.key for place in earlier}
    return 2 * len(keys.intersection(place.key for place in added)) < len(keys)
