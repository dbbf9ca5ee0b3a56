"""A store in PostgreSQL that many nodes share. Each scores from its own mirror and snapshot."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from bayesift.errors import StoreError
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.postgres.url import database_key, without_secrets
from bayesift.ledger.records import is_outdated, read_state, write_state
from bayesift.ledger.rows import State
from bayesift.ledger.schema import Connection
from bayesift.ledger.sqlite.channel import DamagedFileError
from bayesift.ledger.sqlite.database import SqliteDatabase
from bayesift.ledger.stores.folder import (
    SnapshotFiles,
    create_ledger,
    data_folder,
    make_private_folder,
)
from bayesift.ledger.stores.follower import Follower
from bayesift.ledger.stores.mirror import POSITION, copy_changes
from bayesift.model.layer import Layer
from bayesift.model.snapshot import SnapshotError, snapshot_parts
from bayesift.system import forks
from bayesift.system.files import give_to_owner, touch

if TYPE_CHECKING:
    from bayesift.ledger.postgres.database import PostgresDatabase

FRESH_SECONDS = 0.5  # a mirror that another process has brought up to date since then will do
PATIENCE_SECONDS = 2.0  # how long opening and `status` wait for the database to answer
_SILENT_SECONDS = 30.0  # after it did not, for how long they do not wait
_PART_BYTES = 4 << 20
_DROP_UNUSED = "DELETE FROM snapshots WHERE name <> (SELECT snapshot FROM state)"

_importing = forks.ForkLock(forks.IMPORTING)


def _upload(connection: Connection, name: str, layer: Layer) -> None:
    import zstandard

    parts = (
        whole[start : start + _PART_BYTES]
        for whole in snapshot_parts(name, layer, {})
        for start in range(0, len(whole), _PART_BYTES)
    )
    for number, part in enumerate(parts):
        values = (name, number, zstandard.compress(part, 1))
        connection.execute("INSERT INTO snapshots VALUES (?, ?, ?)", values)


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
        self._followers: dict[int, Follower] = {}  # by process
        self._database: PostgresDatabase | None = None
        self._is_closed = False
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

                if self._is_closed:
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

    def publish(self, state: State, layer: Layer, replaces: State) -> bool:
        from bayesift.ledger.postgres.tables import TAKE_TURN

        with self._remote.transaction() as session:
            _upload(session, state.snapshot, layer)
            session.execute(TAKE_TURN)  # only now, so that learning does not wait for the upload
            is_wanted = not is_outdated(session, state, replaces)
            if is_wanted:
                write_state(session, state)
            session.execute(_DROP_UNUSED)
        return is_wanted

    def adopt(self, connection: Connection, state: State, layer: Layer) -> int:
        _upload(connection, state.snapshot, layer)
        needless = write_state(connection, state)
        connection.execute(_DROP_UNUSED)
        return needless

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

    def restore_snapshot(self, name: str) -> bool:
        with self._remote.reading() as source:
            self._download(source, name)
        try:
            self.load_snapshot(name).load()
        except SnapshotError:
            return False
        return True

    def sync(self, on_answer: Callable[[], None] = lambda: None) -> None:
        started = time.time()
        position = self._remote.query(POSITION)
        if not self._is_filled():
            self._open_mirror().close()
        if position != self.local.database.query(POSITION):
            self._copy(on_answer)
        self._mark("synced", started)
        self.trouble = ""

    def _copy(self, on_answer: Callable[[], None]) -> None:
        database = self.local.database
        # The mirror's lock comes first, so that no process puts an older state over a newer.
        with database.writing() as mirror, self._remote.reading() as source:
            state = read_state(source)
            on_answer()  # no sooner, as a stopped process may be holding the mirror
            is_refitted = state.snapshot != read_state(mirror).snapshot
            if is_refitted and state.snapshot:
                self._download(source, state.snapshot)
            has_deleted = copy_changes(source, mirror, state)
        if is_refitted:
            with database.writing() as mirror:  # so that no download is under way
                self.drop_snapshots(but=read_state(mirror).snapshot)
        if has_deleted or is_refitted:
            self.drop_outdated_layers()
            database.erase()

    def _attempt(self, on_answer: Callable[[], None]) -> bool:
        try:
            self.sync(on_answer)
        except Exception as error:  # whatever it is, `status` shows it and the thread goes on
            self.trouble = str(error) or type(error).__name__
            return False
        return True

    def follow(self, wait: bool = False) -> None:
        if not self._is_filled():
            self.sync()  # there is nothing to score with yet
        follower = self._followers.get(os.getpid())
        if follower is None and not self._is_closed:  # just opened, or just forked
            wait = wait or self.lag_seconds() > FRESH_SECONDS
            started = Follower(self._attempt)
            follower = self._followers.setdefault(os.getpid(), started)
            if follower is not started:
                started.stop()
        if not (follower and wait):
            return
        was_silent = self._age("silent") < min(_SILENT_SECONDS, self.lag_seconds())
        self._remote  # noqa: B018 (the import takes none of the database's time)
        if was_silent or not follower.await_round(PATIENCE_SECONDS):
            self.trouble = self.trouble or f"the database {self.name} does not answer"
            if not was_silent:
                self._mark("silent", time.time())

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
        self._is_closed = True
        if follower := self._followers.get(os.getpid()):
            follower.stop()
        if self._database:
            self._database.close()
        # The follower may be in the middle of a copy from a database that hangs.
        closer = threading.Thread(target=self.local.database.close, daemon=True)
        closer.start()
        closer.join(PATIENCE_SECONDS)
