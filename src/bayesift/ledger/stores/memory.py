"""A store that ends with its process."""

from __future__ import annotations

from typing import Any

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.sqlite.database import SqliteDatabase
from bayesift.ledger.stores.base import Store
from bayesift.model.layer import Layer
from bayesift.model.snapshot import SnapshotError


class MemoryStore(Store):
    address = name = ":memory:"
    folder = None

    def __init__(self) -> None:
        self.ledger = self.local = Ledger(SqliteDatabase(":memory:"))
        self._snapshots: dict[str, Layer] = {}

    def save_snapshot(self, name: str, layer: Layer, notes: dict[str, Any]) -> None:
        self._snapshots[name] = layer

    def load_snapshot(self, name: str) -> Layer:
        if (layer := self._snapshots.get(name)) is None:
            raise SnapshotError("there is no such snapshot")
        return layer

    def drop_snapshots(self, but: str) -> None:
        for name in self._snapshots.keys() - {but}:
            del self._snapshots[name]
