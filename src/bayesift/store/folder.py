"""A store in a private folder, and one in memory."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from bayesift.errors import StoreError
from bayesift.files import replacing
from bayesift.model.layer import Layer
from bayesift.model.snapshot import Snapshot, SnapshotError, write_snapshot
from bayesift.store.base import Store
from bayesift.store.ledger import Ledger
from bayesift.store.sqlite import SqliteDatabase, file_lock

LEDGER_FILE = "ledger.sqlite"
_SNAPSHOT_PREFIX = "model-"


class SnapshotFiles(Store):
    """Keeps snapshots as files in `folder`."""

    folder: str

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, _SNAPSHOT_PREFIX + os.path.basename(name))

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        try:
            # Not synced: if power fails, the checksums show it and the ledger replaces it.
            with replacing(self._path(name), durable=False) as file:
                write_snapshot(file, layer, notes)
                if hasattr(os, "fchown") and os.geteuid() == 0:
                    # What root writes must stay readable to the account that owns the store.
                    owner = os.stat(self.folder)
                    os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
        except OSError as error:
            raise StoreError(f"cannot write the model in {self.folder}: {error}") from error

    def load_snapshot(self, name: str) -> Layer:
        return Snapshot(self._path(name))

    def drop_snapshots(self, but: str) -> None:
        for file in os.listdir(self.folder):
            if file.startswith(_SNAPSHOT_PREFIX) and but not in file:
                with suppress(OSError):
                    os.unlink(os.path.join(self.folder, file))


class FolderStore(SnapshotFiles):
    def __init__(self, folder: str, create: bool) -> None:
        if not folder or "://" in folder:
            raise StoreError("a store is a folder, a postgresql:// URL or :memory:")
        self.address = self.name = self.folder = os.path.abspath(os.path.expanduser(folder))
        path = os.path.join(self.folder, LEDGER_FILE)
        try:
            try:
                os.stat(path)
            except FileNotFoundError:
                if not create:
                    raise StoreError(
                        f"there is no store at {self.folder}; make one with `bayesift learn`, "
                        "or name another with --db"
                    ) from None
                self._create(path)
        except OSError as error:
            raise StoreError(f"cannot open the store at {self.folder}: {error}") from error
        self.ledger = Ledger(SqliteDatabase(path))

    def _create(self, path: str) -> None:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        if not os.listdir(self.folder):
            with suppress(PermissionError):
                os.chmod(self.folder, 0o700)
        self._touch(path)

    def _touch(self, path: str) -> None:
        # Closing a file drops this process's SQLite locks on it, so never open one that exists.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            if hasattr(os, "chown") and os.geteuid() == 0:
                owner = os.stat(self.folder)
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def refit_lock(self, wait: bool) -> AbstractContextManager[bool]:
        path = os.path.join(self.folder, "refit.lock")
        try:
            self._touch(path)
        except OSError as error:
            raise StoreError(f"cannot write in {self.folder}: {error}") from error
        return file_lock(path, wait)


class MemoryStore(Store):
    address = name = ":memory:"
    folder = None

    def __init__(self) -> None:
        self.ledger = Ledger(SqliteDatabase(":memory:"))
        self._snapshots: dict[str, Layer] = {}
        self._locks: dict[int, threading.Lock] = {}

    @contextmanager
    def refit_lock(self, wait: bool) -> Iterator[bool]:
        # By process: a forked child has its own copy of the store, and no thread to release it.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            yield True

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        self._snapshots[name] = layer

    def load_snapshot(self, name: str) -> Layer:
        if (layer := self._snapshots.get(name)) is None:
            raise SnapshotError("there is no such snapshot")
        return layer

    def drop_snapshots(self, but: str) -> None:
        self._snapshots = {but: self._snapshots[but]}
