"""What every kind of store offers."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from bayesift.errors import StoreError
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import is_outdated, read_state, write_state
from bayesift.ledger.rows import State
from bayesift.ledger.schema import Connection
from bayesift.model.layer import Layer


def saved_layer_name(snapshot: str, boundary: int) -> str:
    """Of a user's layer that was fitted over `snapshot`. No two users have the same boundary."""
    return f"{snapshot}-user{boundary}"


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
        database = self.ledger.database
        with suppress(StoreError):  # ahead of the transaction, so that learners do not wait for it
            self.save_snapshot(state.snapshot, layer, {})
        with database.writing() as connection:
            is_wanted = not is_outdated(connection, state, replaces)
            held_tokens = is_wanted and self.adopt(connection, state, layer)
        self.drop_unused_snapshots()
        if held_tokens:
            database.erase()
        return is_wanted

    def adopt(self, connection: Connection, state: State, layer: Layer) -> int:
        """Publishes within a transaction. Returns how many removals that has made needless."""
        if not self.has_snapshot(state.snapshot):
            self.save_snapshot(state.snapshot, layer, {})
        return write_state(connection, state)

    def drop_unused_snapshots(self) -> None:
        with self.ledger.database.writing() as connection:  # so that nobody publishes meanwhile
            self.drop_snapshots(but=read_state(connection).snapshot)

    def has_snapshot(self, name: str) -> bool:
        raise NotImplementedError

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

    def drop_outdated_layers(self) -> None:
        """Deletes users' saved layers whose rows, or whose site's snapshot, have changed."""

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
