"""What is remembered of a mailbox between rounds: numbers, digests and folder names."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from operator import attrgetter
from typing import Any, NamedTuple

from bayesift.errors import BayesiftError, StoreError
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.connection import FolderStatus
from bayesift.inputs.mailboxes.flags import UNRECORDED
from bayesift.system.files import touch
from bayesift.system.locks import file_lock

FORMAT = 2
DAY = 86_400
_REMEMBERED = 400 * DAY  # after a message was last in any folder

_FORMAT_1 = """
BEGIN;
CREATE TABLE mailbox (began REAL, clock INTEGER, missed_junk INTEGER);
CREATE TABLE folders (
    name TEXT PRIMARY KEY, role TEXT,
    validity INTEGER, next_uid INTEGER, size INTEGER, modseq INTEGER);
CREATE TABLE places (
    folder TEXT, uid INTEGER, key BLOB, size INTEGER, arrived REAL, flags INTEGER, read_at REAL,
    found INTEGER, is_new INTEGER, copy_from INTEGER, PRIMARY KEY (folder, uid)) WITHOUT ROWID;
CREATE INDEX places_by_key ON places (key);
CREATE INDEX new_places ON places (folder) WHERE is_new;
CREATE INDEX moving_places ON places (folder) WHERE copy_from > 0;
CREATE TABLE messages (
    key BLOB PRIMARY KEY, side TEXT DEFAULT '', was_in INTEGER DEFAULT 0, moved INTEGER DEFAULT 0,
    said TEXT DEFAULT '', taught TEXT DEFAULT '', taught_by_person INTEGER DEFAULT 0,
    due REAL, gone REAL) WITHOUT ROWID;
CREATE INDEX due_messages ON messages (due) WHERE due IS NOT NULL;
CREATE INDEX gone_messages ON messages (gone) WHERE gone IS NOT NULL;
INSERT INTO mailbox VALUES (NULL, 0, 0);
PRAGMA user_version = 1;
COMMIT;
"""
# Format 1 had no junk keywords. So all flags are read again, and none counts as a person's change.
_FORMAT_2 = f"""
BEGIN;
CREATE TABLE notes (name TEXT PRIMARY KEY, value);
INSERT INTO notes SELECT 'began', began FROM mailbox WHERE began IS NOT NULL;
INSERT INTO notes SELECT 'clock', clock FROM mailbox;
INSERT INTO notes SELECT 'missed_junk', missed_junk FROM mailbox;
DROP TABLE mailbox;
UPDATE places SET flags = flags | {UNRECORDED};
UPDATE folders SET size = -1, modseq = 0;
PRAGMA user_version = 2;
COMMIT;
"""

# Bits of `History.was_in`.
WAS_IN_JUNK = 1
WAS_IN_TRASH = 2
WAS_OWN = 4
WAS_STAMPED_SPAM = 8


class MessagePlace(NamedTuple):
    """One copy of a message. Copies share a `key`."""

    folder: str
    uid: int
    key: bytes
    size: int
    arrived: float
    flags: int
    read_at: float
    found: int  # the `tick` at which it was found; 0 if it was there from the start
    is_new: bool  # it awaits a verdict, or the move that its verdict calls for
    copy_from: int  # once a move has begun, the least UID that its copy in Junk can have


@dataclass(slots=True)
class History:
    key: bytes
    side: str  # "junk" or "outside": where it was when it was last in only one of the two
    was_in: int
    moved: int  # the `tick` at which bayesift began to move it
    said: str  # the label that a person's last move or mark gave it
    taught: str
    taught_by_person: bool
    due: float | None  # when to look at it again
    gone: float | None


class MailboxState:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.execute = database.execute

    def note(self, name: str, default: Any = 0) -> Any:
        """A value about the whole mailbox."""
        found = self.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return found[0] if found else default

    def put_notes(self, **values: object) -> None:
        self.database.executemany("REPLACE INTO notes VALUES (?, ?)", values.items())

    def begin(self) -> float:
        """The time of the first run, in the whole seconds that servers count."""
        if not self.note("began"):
            with self.database:
                self.put_notes(began=int(time.time()))
        return float(self.note("began"))

    def tick(self) -> int:
        self.put_notes(clock=self.note("clock") + 1)
        return int(self.note("clock"))

    def roles(self) -> dict[str, str]:
        return dict(self.execute("SELECT name, role FROM folders"))

    def status(self, folder: str) -> FolderStatus | None:
        query = "SELECT validity, next_uid, size, modseq FROM folders WHERE name = ?"
        found = self.execute(query, (folder,)).fetchone()
        return FolderStatus(*found) if found else None

    def drop_folder(self, folder: str) -> None:
        self.touch(place.key for place in self.places("folder = ?", folder))
        self.execute("DELETE FROM places WHERE folder = ?", (folder,))
        self.execute("DELETE FROM folders WHERE name = ?", (folder,))

    def places(self, condition: str, *values: object) -> list[MessagePlace]:
        found = self.execute(f"SELECT * FROM places WHERE {condition}", values)
        return list(map(MessagePlace._make, found))

    def put_places(self, places: Iterable[MessagePlace]) -> None:
        self.database.executemany(f"REPLACE INTO places VALUES ({', '.join('?' * 10)})", places)

    def history(self, key: bytes) -> History | None:
        found = self.execute("SELECT * FROM messages WHERE key = ?", (key,)).fetchone()
        return History(*found) if found else None

    def due(self, now: float) -> list[History]:
        found = self.execute("SELECT * FROM messages WHERE due <= ?", (now,))
        return [History(*row) for row in found]

    def put_histories(self, histories: Iterable[History]) -> None:
        query = f"REPLACE INTO messages VALUES ({', '.join('?' * 9)})"
        self.database.executemany(query, map(attrgetter(*History.__match_args__), histories))

    def touch(self, keys: Iterable[bytes], was_in: int = 0) -> None:
        """Marks these messages, so that their labels are worked out again."""
        self.database.executemany(
            "INSERT INTO messages (key, was_in, due) VALUES (?, ?, 0) "
            "ON CONFLICT (key) DO UPDATE SET was_in = was_in | excluded.was_in, due = 0",
            ((key, was_in) for key in keys),
        )

    def prune(self, now: float) -> None:
        self.execute("DELETE FROM messages WHERE gone < ?", (now - _REMEMBERED,))


@contextmanager
def open_state(
    folder: str | None, account: Account, owner: str, dry_run: bool
) -> Iterator[MailboxState]:
    """Opens a mailbox's state, and locks other processes out. A dry run gets a copy in memory."""
    if folder is None and not dry_run:
        raise StoreError("a store in memory cannot remember what was moved; name one with --db")
    mailbox = f"{account.host}\n{account.login}".lower()
    path, lock = (
        os.path.join(folder or "", f"imap-{sha256(name.encode()).hexdigest()[:16]}.{kind}")
        for name, kind in ((f"{mailbox}\n{owner}", "sqlite"), (mailbox, "lock"))
    )
    try:
        with ExitStack() as stack:
            if not dry_run:
                touch(lock)
                if not stack.enter_context(file_lock(lock, wait=0)):
                    raise BayesiftError(
                        f"another `bayesift imap` is already running for {account.login}"
                    )
                touch(path)
            address = ":memory:" if dry_run else path
            database = stack.enter_context(closing(sqlite3.connect(address, timeout=60)))
            if dry_run and folder and os.path.exists(path):
                with closing(sqlite3.connect(path, timeout=60)) as stored:
                    stored.backup(database)
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise StoreError(f"{path} has format {found}, not {FORMAT}; upgrade bayesift")
            for script in (_FORMAT_1, _FORMAT_2)[found:]:
                database.executescript(script)
            yield MailboxState(database)
    except sqlite3.OperationalError as error:
        raise StoreError(f"cannot use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path} is damaged ({error}); delete it to start again") from error
