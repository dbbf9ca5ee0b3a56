"""A store in PostgreSQL that many nodes share. Each scores from its own mirror and snapshot."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from bayesift.errors import StoreError
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.postgres.url import database_key, without_secrets
from bayesift.ledger.records import read_state
from bayesift.ledger.schema import Connection
from bayesift.ledger.sqlite.channel import DamagedFileError
from bayesift.ledger.sqlite.database import SqliteDatabase
from bayesift.ledger.stores.folder import (
    SnapshotFiles,
    create_ledger,
    data_folder,
    make_private_folder,
)
from bayesift.ledger.stores.mirror import POSITION, copy_changes
from bayesift.model.layer import Layer
from bayesift.model.snapshot import snapshot_parts
from bayesift.system import forks
from bayesift.system.files import give_to_owner, touch

if TYPE_CHECKING:
    from bayesift.ledger.postgres.database import PostgresDatabase

_FOLLOW_SECONDS = 0.2
_RETRY_SECONDS = 0.5
FRESH_SECONDS = 0.5  # a mirror that another process has brought up to date since then will do
PATIENCE_SECONDS = 2.0  # how long opening and `status` wait for the database to answer
_SILENT_SECONDS = 30.0  # after it did not, for how long they do not wait
_PART_BYTES = 4 << 20

_importing = forks.ForkLock(forks.IMPORTING)


def _start_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="bayesift-follower", daemon=True)
    thread.start()
    return thread


def _keep_up(reference: weakref.ref[SharedStore]) -> None:
    """The thread that keeps a mirror up to date for as long as its store is in use."""
    pause = _FOLLOW_SECONDS
    while True:
        time.sleep(pause)
        if not (store := reference()) or store.is_closed:
            return
        store.try_sync()
        pause = _RETRY_SECONDS if store.trouble else _FOLLOW_SECONDS
        del store


class SharedStore(SnapshotFiles):
    is_shared = True

    def __init__(self, url: str, create: bool) -> None:
        self.address = url
        self.name = without_secrets(url)
        key = database_key(self.name)
        # Not among the user's caches, which may be swept: it holds settings and tokens too.
        folder = os.environ.get("BAYESIFT_CACHE") or data_folder("bayesift-nodes", key)
        self.folder = os.path.abspath(os.path.expanduser(folder))
        self._files = os.path.join(self.folder, f"mirror-{key}")
        self._followed_in = 0  # the process in which a thread keeps the mirror up to date
        self._database: PostgresDatabase | None = None
        self.is_closed = self._is_copying = False
        self._mirror = os.path.join(self._files, "mirror.sqlite")
        # For a node that has known the store, a missing one is being restored, or is lost.
        self._create = create and not self._is_filled()
        try:
            self.local = Ledger(self._open_mirror())
        except DamagedFileError:
            import shutil

            shutil.rmtree(self._files, ignore_errors=True)  # it is only a copy
            self.local = Ledger(self._open_mirror())
        try:
            self.follow()
        except BaseException:
            self.close()
            raise

    def _open_mirror(self) -> SqliteDatabase:
        if self._is_filled():
            return SqliteDatabase(self._mirror, durable=False)
        self._remote.query(POSITION)  # first, so that a mistyped URL leaves no folder behind
        try:
            make_private_folder(self.folder)
            make_private_folder(self._files)
            give_to_owner(self._files)
            if not os.path.exists(self._mirror):
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(self._files, "synced"))
                create_ledger(self._mirror)
        except OSError as error:
            raise StoreError(
                f"cannot make the cache {self.folder}: {error.strerror}; "
                "name another folder in BAYESIFT_CACHE"
            ) from error
        return SqliteDatabase(self._mirror, durable=False)

    def _is_filled(self) -> bool:
        """Not on a new node, nor once the cache was deleted."""
        return os.path.exists(self._mirror) and self.lag_seconds() < float("inf")

    @property
    def _remote(self) -> PostgresDatabase:
        if self._database is None:
            # Imported late, as a brief command on a node with a daemon has no use for it.
            with _importing.lock:
                from bayesift.ledger.postgres.database import PostgresDatabase

                if self.is_closed:
                    raise StoreError("the filter is closed")
                if self._database is None:
                    self._database = PostgresDatabase(self.address, self.name, self._create)
        return self._database

    @property
    def ledger(self) -> Ledger:  # type: ignore[override]
        return Ledger(self._remote)

    def start_anew(self) -> None:
        with closing(type(self._remote)(self.address, self.name, create=True)) as database:
            database.query(POSITION)

    def keep_snapshot(self, connection: Connection, name: str, layer: Layer) -> None:
        import zstandard

        parts = (
            whole[start : start + _PART_BYTES]
            for whole in snapshot_parts(name, layer, {})
            for start in range(0, len(whole), _PART_BYTES)
        )
        connection.execute("DELETE FROM snapshots")
        for number, part in enumerate(parts):
            values = (name, number, zstandard.compress(part, 1))
            connection.execute("INSERT INTO snapshots VALUES (?, ?, ?)", values)

    def drop_unused_snapshots(self) -> None:
        """Publishing drops those in the database, and `sync` those in this node's folder."""

    def _download(self, source: Connection, name: str) -> None:
        import zstandard

        listing = source.execute("SELECT part FROM snapshots WHERE name = ? ORDER BY part", (name,))
        # A damaged part leaves a file that is found unfit, like any other.
        with self._writing_snapshot(name) as file, suppress(zstandard.ZstdError):
            for (part,) in listing.fetchall():
                found = source.execute(
                    "SELECT data FROM snapshots WHERE name = ? AND part = ?", (name, part)
                )
                file.write(zstandard.decompress(found.fetchone()[0]))

    def sync(self) -> None:
        started = time.time()
        position = self._remote.query(POSITION)
        if not self._is_filled():
            self._open_mirror().close()
        if position != self.local.database.query(POSITION):
            self._copy()
        self._mark("synced", started)
        self.trouble = ""

    def _copy(self) -> None:
        database = self.local.database
        # The mirror's lock comes first, so that no process puts an older state over a newer.
        with database.writing() as mirror, self._remote.reading() as source:
            state = read_state(source)
            is_refitted = state.snapshot != read_state(mirror).snapshot
            self._is_copying = True  # no sooner, as a stopped process may be holding the mirror
            try:
                if is_refitted and state.snapshot:
                    self._download(source, state.snapshot)
                has_deleted = copy_changes(source, mirror, state)
            finally:
                self._is_copying = False
        if is_refitted:
            with database.writing() as mirror:  # so that no download is under way
                self.drop_snapshots(but=read_state(mirror).snapshot)
        if has_deleted or is_refitted:
            database.erase()

    def try_sync(self) -> None:
        try:
            self.sync()
        except Exception as error:  # whatever it is, `status` shows it and checks go on
            self.trouble = str(error) or type(error).__name__

    def follow(self, wait: bool = False) -> None:
        if self.is_closed:
            return
        if not self._is_filled():
            self.sync()  # there is nothing to score with yet
        if self._followed_in != os.getpid():  # just opened, or just forked
            self._followed_in = os.getpid()
            _start_thread(_keep_up, weakref.ref(self))
            wait = wait or self.lag_seconds() > FRESH_SECONDS
        if wait and not self._answers():
            self.trouble = self.trouble or f"the database {self.name} does not answer"

    def _answers(self) -> bool:
        """Waits a short time for a sync, unless that was in vain a moment ago."""
        if self._age("silent") < min(_SILENT_SECONDS, self.lag_seconds()):
            return False
        self._remote  # noqa: B018 (the import takes none of the database's time)
        attempt = _start_thread(self.try_sync)
        attempt.join(PATIENCE_SECONDS)
        # Cutting a long download short would keep a brief command behind for ever.
        while attempt.is_alive() and self._is_copying:
            attempt.join(PATIENCE_SECONDS)
        if attempt.is_alive():
            self._mark("silent", time.time())
        return not attempt.is_alive()

    def lag_seconds(self) -> float:
        return self._age("synced")

    def _mark(self, event: str, when: float) -> None:
        """Notes the time of an event for all processes of this node."""
        path = os.path.join(self._files, event)
        with suppress(OSError):
            touch(path)
            os.utime(path, (when, when))

    def _age(self, event: str) -> float:
        try:
            return abs(time.time() - os.stat(os.path.join(self._files, event)).st_mtime)
        except OSError:
            return float("inf")

    def close(self) -> None:
        self.is_closed = True
        if self._database:
            self._database.close()
        # Another thread may be in the middle of a copy from a database that hangs.
        _start_thread(self.local.database.close).join(PATIENCE_SECONDS)
