"""What every kind of store offers."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from bayesift.model.layer import Layer
from bayesift.store.ledger import Ledger


class Store:
    address: str  # opens the same store in another process; may hold a password
    name: str  # safe to show
    folder: str | None  # for this machine's files, such as settings; None in memory
    ledger: Ledger

    def refit_lock(self, wait: bool) -> AbstractContextManager[bool]:
        """Held by the one process that refits. Yields whether it was had; dies with its holder."""
        raise NotImplementedError

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        raise NotImplementedError

    def load_snapshot(self, name: str) -> Layer:
        """Raises `SnapshotError` if it is missing or unfit."""
        raise NotImplementedError

    def drop_snapshots(self, but: str) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.ledger.database.close()
