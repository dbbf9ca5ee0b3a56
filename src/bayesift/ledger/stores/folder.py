"""A store in a private folder."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from bayesift.errors import StoreError
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.schema import WAIT_SECONDS, missing_store
from bayesift.ledger.sqlite.database import SqliteDatabase
from bayesift.ledger.sqlite.tables import empty_ledger
from bayesift.ledger.stores.base import Store
from bayesift.model.layer import Layer
from bayesift.model.snapshot import Snapshot, snapshot_parts
from bayesift.system.files import give_to_owner, replacing, touch
from bayesift.system.locks import file_lock

LEDGER_FILE = "ledger.sqlite"
_SNAPSHOT_PREFIX = "model-"
# Strict, as the folder may hold a user's own `model-notes.txt`. Version 2 wrote `-user` files.
_SNAPSHOT_FILE = rf"{_SNAPSHOT_PREFIX}([0-9a-f]{{16}})?(-recent|-user\d+)?(\.\w+\.tmp)?"


def data_folder(*names: str) -> str:
    """A path in the user's data directory."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    data = os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA") or usual
    return os.path.join(data, *names)


def make_private_folder(folder: str) -> None:
    """A folder that is in use for something else keeps its mode; the files are private too."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if not os.listdir(folder):
        with suppress(PermissionError):
            os.chmod(folder, 0o700)


def create_ledger(path: str) -> None:
    """Unless another process has just done so."""
    lock = f"{path}.lock"
    touch(lock)
    with file_lock(lock, WAIT_SECONDS) as held:
        if held and not os.path.exists(path):
            for log in (f"{path}-wal", f"{path}-shm"):  # of a ledger that was deleted
                with suppress(FileNotFoundError):
                    os.unlink(log)
            with replacing(path) as file:
                give_to_owner(file.name)
                file.write(empty_ledger())
    if held:
        with suppress(OSError):
            os.unlink(lock)


class SnapshotFiles(Store):
    """Keeps snapshots as files in the folder `_files`."""

    folder: str
    _files: str

    def _path(self, name: str) -> str:
        return os.path.join(self._files, _SNAPSHOT_PREFIX + os.path.basename(name))

    @contextmanager
    def _writing_snapshot(self, name: str) -> Iterator[BinaryIO]:
        try:
            # Not synced: if power fails, the checksums show it and the ledger replaces it.
            # Read-only, so that no `cp` writes into a file that a process has mapped.
            mode = 0o400 if os.name == "posix" else 0o600
            with replacing(self._path(name), durable=False, mode=mode) as file:
                give_to_owner(file.name)
                yield file
        except OSError as error:
            raise StoreError(f"cannot write the model in {self._files}: {error}") from error

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        with self._writing_snapshot(name) as file:
            file.writelines(snapshot_parts(name, layer, notes))

    def load_snapshot(self, name: str) -> Layer:
        return Snapshot(self._path(name), name)

    def drop_snapshots(self, but: str) -> None:
        import re

        kept = os.path.basename(self._path(but))
        for file in filter(re.compile(_SNAPSHOT_FILE).fullmatch, os.listdir(self._files)):
            if not (but and file.startswith(kept)):
                with suppress(OSError):
                    os.unlink(os.path.join(self._files, file))


class FolderStore(SnapshotFiles):
    def __init__(self, folder: str, create: bool) -> None:
        if not folder or "://" in folder or "password=" in folder:
            raise StoreError("a store is a folder, a postgresql:// URL or :memory:")
        self.folder = self._files = os.path.abspath(os.path.expanduser(folder))
        self.address = self.name = self.folder
        path = os.path.join(self.folder, LEDGER_FILE)
        try:
            try:
                os.stat(path)
            except FileNotFoundError:
                if not create:
                    raise missing_store(self.folder) from None
                make_private_folder(self.folder)
                create_ledger(path)
        except OSError as error:
            raise StoreError(f"cannot open the store at {self.folder}: {error}") from error
        self.ledger = self.local = Ledger(SqliteDatabase(path))
