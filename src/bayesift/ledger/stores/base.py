"""What every kind of store offers."""

from __future__ import annotations

from typing import Any

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import is_outdated, read_state, write_state
from bayesift.ledger.rows import State
from bayesift.ledger.schema import Connection
from bayesift.model.layer import Layer


class Store:
    address: str  # opens the same store in another process; may hold a password
    name: str  # safe to show
    folder: str | None  # for this machine's files, such as settings; None in memory
    ledger: Ledger
    local: Ledger  # what scoring reads: the ledger itself, or this machine's mirror of it
    is_shared = False  # between machines
    trouble = ""  # why `local` could not be brought up to date

    def publish(self, state: State, layer: Layer, replaces: State) -> bool:
        """Makes `layer` everybody's snapshot, unless its fit, begun at `replaces`, is outdated."""
        with self.ledger.database.writing() as connection:
            if is_outdated(connection, state, replaces):
                return False
            self.keep_snapshot(connection, state.snapshot, layer)
            has_deleted = write_state(connection, state)
        self.drop_unused_snapshots()
        if has_deleted:
            self.ledger.database.erase()
        return True

    def keep_snapshot(self, connection: Connection, name: str, layer: Layer) -> None:
        """Within the transaction that publishes it."""
        self.save_snapshot(name, layer, {})

    def drop_unused_snapshots(self) -> None:
        with self.ledger.database.writing() as connection:  # so that nobody publishes meanwhile
            self.drop_snapshots(but=read_state(connection).snapshot)

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        raise NotImplementedError

    def load_snapshot(self, name: str) -> Layer:
        """Raises `SnapshotError` if it is missing or unfit."""
        raise NotImplementedError

    def drop_snapshots(self, but: str) -> None:
        raise NotImplementedError

    def start_anew(self) -> None:
        """Makes the store if it is missing, even though this machine has known one there."""

    def sync(self) -> None:
        """Brings `local` up to date, or raises."""

    def follow(self, wait: bool = False) -> None:
        """Sees that `local` is kept up to date. With `wait`, a database that answers is awaited."""

    def lag_seconds(self) -> float:
        """How long ago `local` was last known to be up to date."""
        return 0.0

    def close(self) -> None:
        self.ledger.database.close()
