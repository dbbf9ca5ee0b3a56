"""Where learned messages and the snapshots of their model are kept."""

from __future__ import annotations

import os

from bayesift.ledger.stores.base import Store
from bayesift.ledger.stores.folder import FolderStore, SnapshotFiles, data_folder
from bayesift.settings import adopt_draft

__all__ = ["Address", "Store", "default_address", "open_store"]

Address = str | os.PathLike[str]
SERVERS_STORE = "/var/lib/bayesift"


def default_address() -> str:
    """`BAYESIFT_DB`, or the mail server's store for those who may write there, or the user's."""
    is_administrator = os.access(SERVERS_STORE, os.W_OK) and not os.environ.get("XDG_DATA_HOME")
    usual = SERVERS_STORE if is_administrator else data_folder("bayesift")
    return os.environ.get("BAYESIFT_DB") or usual


def open_store(address: Address | None, create: bool = True) -> Store:
    name = default_address() if address is None else os.fspath(address)
    if name == ":memory:":
        from bayesift.ledger.stores.memory import MemoryStore

        return MemoryStore()
    store: SnapshotFiles
    if name.lower().startswith(("postgresql://", "postgres://")):
        from bayesift.ledger.stores.shared import SharedStore

        store = SharedStore(name, create)
    else:
        store = FolderStore(name, create)
    adopt_draft(store.folder, lambda: store.ledger.origin())
    return store
