"""One process's copy of the site's model: the snapshot, and the ledger's changes since."""

from __future__ import annotations

import time
from array import array
from contextlib import suppress

from bayesift.engine.personal import PersonalLayers
from bayesift.engine.refit import fit_site, publish, tokens_of
from bayesift.errors import StoreError
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import Snapshot, SnapshotError
from bayesift.store import Store
from bayesift.store.rows import Removal, State
from bayesift.store.schema import SITE

POLL_SECONDS = 0.2
# Past this many changes, their sums are saved, so that a one-message run need not replay them.
_MOST_REPLAYED = 24


class Replica:
    """Not thread-safe: `Filter` holds a lock around every use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._state: State | None = None
        self._next_poll = 0.0
        self._next_save = 0.0
        self._personal = PersonalLayers(store.ledger)
        self._site = Stack([])
        self._rows_after = self._removals_after = self._unsaved = 0
        self.recipe = Recipe()

    def stack(self, owner: str) -> Stack:
        """The layers that judge for `owner`, at most `POLL_SECONDS` behind the ledger."""
        if time.monotonic() >= self._next_poll:
            self.catch_up()
        if owner != SITE and (own := self._personal.get(owner, self.recipe, self._site.layers[0])):
            return Stack([*self._site.layers, own], own)
        return self._site

    def expect_change(self) -> None:
        self._next_poll = 0.0

    def catch_up(self) -> None:
        ledger = self._store.ledger
        self._next_poll = 0.0
        started = time.monotonic()
        if self._state is None or any(
            isinstance(layer, Snapshot) and layer.was_overwritten() for layer in self._site.layers
        ):
            self._load(ledger.state()[0])
        while self._state:
            state, rows, removals = ledger.since(
                self._state.snapshot, self._rows_after, self._removals_after
            )
            if state.snapshot != self._state.snapshot:
                self._load(state)
                continue
            # All that can fail comes before the first change.
            additions = [(tokens_of(row, self.recipe), row) for row in rows]
            subtractions = [self._subtraction(removal) for removal in removals]
            recent = self._site.layers[-1]
            for tokens, row in additions:
                recent.add(tokens, row.label, row.step or 0, bool(row.by_person))
            for subtraction in filter(None, subtractions):
                recent.add(*subtraction, sign=-1)
            self._unsaved += len(rows) + len(removals)
            self._rows_after = self._removals_after = state.counter
            self._personal.follow(state.counter)
            break
        self._next_poll = started + POLL_SECONDS

    def _subtraction(self, removal: Removal) -> tuple[array[int], int, int, bool] | None:
        target, label, by_person, step, packed = removal
        assert self._state
        tokens = array("Q", packed)
        if target > self._rows_after:
            return None  # it came and went unseen
        if target <= self._state.boundary:
            # A refit gave the row another step, which the snapshot has under its fingerprint.
            steps, rows = Stack(self._site.layers[:1]).sums(tokens[:1])[2:]
            step = steps // rows if rows else None
        return None if step is None else (tokens, label, step, bool(by_person))

    def _load(self, state: State) -> None:
        try:
            base = self._store.load_snapshot(state.snapshot) if state.snapshot else Layer()
        except SnapshotError:
            self.recover(state.snapshot)
            return
        self._start_from(state, base)
        with suppress(SnapshotError):
            saved = self._store.load_snapshot(f"{state.snapshot}-recent")
            if isinstance(saved, Snapshot) and saved.notes["counter"] <= state.counter:
                self._site.layers.insert(1, saved)
                self._rows_after = self._removals_after = saved.notes["counter"]

    def _start_from(self, state: State, base: Layer) -> None:
        self.recipe = Recipe.from_json(state.recipe)
        self._state = state
        self._site = Stack([base, Layer()])
        self._rows_after, self._removals_after = state.boundary, state.seen
        self._unsaved = 0
        self._personal.clear()

    def recover(self, unfit: str | None = None) -> None:
        """Replaces a snapshot that proved unfit: by default, the one in use."""
        store = self._store
        unfit = unfit or (self._state.snapshot if self._state else "")
        self._next_poll = 0.0
        current = store.ledger.state()[0]
        fitted = None
        # Where the store cannot be written, this process still gets a model of its own.
        with suppress(StoreError):
            if current.snapshot == unfit:
                with store.refit_lock(wait=True):
                    current = store.ledger.state()[0]
                    if current.snapshot == unfit:
                        fitted = fit_site(store)
                        # Two versions that run side by side must not replace each other's work.
                        if self._state is None or self._state.snapshot == unfit:
                            publish(store, *fitted)
                            current = fitted[0]
        if current.snapshot != unfit and not fitted:
            self._load(current)
        else:
            state, base = fitted or fit_site(store)
            self._start_from(state._replace(snapshot=current.snapshot), base)

    def save_recent(self, *, closing: bool = False) -> None:
        """Saves the sums of the changes since the snapshot, if there are many. No score moves."""
        started = time.monotonic()
        if self._unsaved < _MOST_REPLAYED or not (self._state and self._store.folder):
            return
        if started < self._next_save and not closing:
            return
        merged = Layer()
        with suppress(StoreError, SnapshotError):  # it only saves time
            for layer in self._site.layers[1:]:
                merged.absorb(layer)
            notes = {"counter": self._rows_after}
            self._store.save_snapshot(f"{self._state.snapshot}-recent", merged, notes)
        self._unsaved = 0
        self._next_save = started + max(1.0, 50 * (time.monotonic() - started))
