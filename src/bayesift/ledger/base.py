"""What every kind of store offers."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import State
from bayesift.model.layer import Layer


class Store:
    address: str  # opens the same store in another process; may hold a password
    name: str  # safe to show
    folder: str | None  # for this machine's files, such as settings; None in memory
    ledger: Ledger
    local: Ledger  # what scoring reads: the ledger itself, or this machine's mirror of it
    is_shared = False  # between machines
    trouble = ""  # why `local` could not be brought up to date

    def refit_lock(self, wait: bool) -> AbstractContextManager[bool]:
        """Held by the one process that refits. Yields whether it was had; dies with its holder."""
        raise NotImplementedError

    def publish(self, state: State, layer: Layer) -> None:
        """Makes `layer` everybody's snapshot. The caller holds the refit lock."""
        self.save_snapshot(state.snapshot, layer, {})
        self.ledger.publish(state)
        self.drop_snapshots(but=state.snapshot)

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        raise NotImplementedError

    def load_snapshot(self, name: str) -> Layer:
        """Raises `SnapshotError` if it is missing or unfit."""
        raise NotImplementedError

    def restore_snapshot(self, name: str) -> bool:
        """Replaces this machine's copy of a snapshot with a sound one, if there is one."""
        return False

    def drop_snapshots(self, but: str) -> None:
        raise NotImplementedError

    def sync(self) -> None:
        """Brings `local` up to date, or raises."""

    def follow(self, wait: bool = False) -> None:
        """Sees that `local` is kept up to date. With `wait`, a database that answers is awaited."""

    def lag_seconds(self) -> float:
        """How long ago `local` was last known to be up to date."""
        return 0.0

    def close(self) -> None:
        self.ledger.database.close()
