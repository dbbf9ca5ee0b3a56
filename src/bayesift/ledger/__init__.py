"""Where learned messages and the snapshots of their model are kept."""

from __future__ import annotations

import os

from bayesift.ledger.stores.base import Store
from bayesift.ledger.stores.folder import FolderStore, data_folder

__all__ = ["Address", "Store", "default_address", "open_store"]

Address = str | os.PathLike[str]


def default_address() -> str:
    """`BAYESIFT_DB`, or a folder in the user's data directory."""
    return os.environ.get("BAYESIFT_DB") or data_folder("bayesift")


def open_store(address: Address | None, create: bool = True) -> Store:
    name = default_address() if address is None else os.fspath(address)
    if name == ":memory:":
        from bayesift.ledger.stores.memory import MemoryStore

        return MemoryStore()
    if name.lower().startswith(("postgresql://", "postgres://")):
        from bayesift.ledger.stores.shared import SharedStore

        return SharedStore(name, create)
    return FolderStore(name, create)
