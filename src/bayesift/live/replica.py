"""One process's copy of the site's model: the snapshot, and the ledger's changes since."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable
from contextlib import suppress

from bayesift.errors import StoreError
from bayesift.ledger import Store
from bayesift.ledger.rows import Head, Removal, State
from bayesift.ledger.schema import SITE
from bayesift.live.personal import PersonalLayers
from bayesift.live.refit import fit_site
from bayesift.live.scans import Scans
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import Snapshot, SnapshotError

POLL_SECONDS = 0.2
ABANDONED_SECONDS = 10.0  # a refit that stays due this long after a change may have no process
# Past this many changes, their sums are saved, so that a one-message run need not replay them.
_MOST_REPLAYED = 24


class Replica:
    """Not thread-safe: `Keeper` holds a lock around every use."""

    def __init__(self, store: Store, scans: Scans, adopt_refit: Callable[[], None]) -> None:
        self._store = store
        self._scans = scans
        self._adopt_refit = adopt_refit
        self._state: State | None = None
        self._next_poll = self._next_save = self._quiet_since = 0.0
        self._personal = PersonalLayers(store.local, scans)
        self._site = Stack([])
        self._rows_after = self._removals_after = self._unsaved = 0
        self._counter = -1
        self._is_private = False  # whether the model is of this process's own fitting
        self._recipe_json = "{}"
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
        self._next_poll = 0.0
        started = time.monotonic()
        self._store.follow()
        ledger = self._store.local
        head = ledger.head()
        # A counter that went back means that a backup has replaced the ledger.
        if self._state is None or head.counter < self._rows_after:
            self._load(ledger.state()[0])
        while self._state and (head.counter, head.snapshot) != self._position():
            head, rows, removals = ledger.since(
                self._state.snapshot, self._rows_after, self._removals_after
            )
            if head.snapshot != self._state.snapshot:
                self._load(ledger.state()[0])
                continue
            # All that can fail comes before the first change.
            additions = [(self._scans.tokens(row.extract, self.recipe), row) for row in rows]
            subtractions = [self._subtraction(removal) for removal in removals]
            recent = self._site.layers[-1]
            for tokens, row in additions:
                recent.add(tokens, row.label, row.step or 0, bool(row.by_person))
            for subtraction in filter(None, subtractions):
                recent.add(*subtraction, sign=-1)
            self._unsaved += len(rows) + len(removals)
            self._counter = self._rows_after = self._removals_after = head.counter
            self._personal.follow(head.counter)
            self._quiet_since = started
        self._watch_refit(head, started)
        self._next_poll = started + POLL_SECONDS

    def _position(self) -> tuple[int, str]:
        assert self._state
        return self._counter, self._state.snapshot

    def _watch_refit(self, head: Head, now: float) -> None:
        if head.refit_is_due and now - self._quiet_since > ABANDONED_SECONDS:
            self._quiet_since = now
            self._adopt_refit()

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
            self._replace(state.snapshot)
            return
        self._start_from(state, base)
        with suppress(SnapshotError):
            saved = self._store.load_snapshot(f"{state.snapshot}-recent")
            if isinstance(saved, Snapshot) and self._continues(saved):
                self._site.layers.insert(1, saved)
                self._rows_after = self._removals_after = saved.notes["counter"]

    def _continues(self, saved: Snapshot) -> bool:
        """Whether saved sums are of this ledger's history, and not of one that a backup undid."""
        newest, identity = saved.notes["newest"]
        ledger = self._store.local
        return bool(
            saved.notes["counter"] <= ledger.head().counter
            and ledger.identity_at(newest) == identity
        )

    def _start_from(self, state: State, base: Layer) -> None:
        if state.recipe != self._recipe_json:
            self.recipe, self._recipe_json = Recipe.from_json(state.recipe), state.recipe
        self._state = state
        self._site = Stack([base, Layer()])
        self._rows_after, self._removals_after = state.boundary, state.seen
        self._counter = -1
        self._unsaved = 0
        self._is_private = False
        self._personal = PersonalLayers(self._store.local, self._scans)

    def recover(self) -> None:
        """Replaces the snapshot in use, which proved unfit."""
        assert self._state
        self._next_poll = 0.0
        unfit = self._state.snapshot
        try:
            # The fault may lie in the saved recent sums alone, or the file was put back whole.
            base = self._store.load_snapshot(unfit) if unfit else Layer()
            base.load()
            self._start_from(self._state, base)
        except SnapshotError:
            self._replace(unfit)

    def _replace(self, unfit: str) -> None:
        store = self._store
        if store.local.head().snapshot != unfit or store.restore_snapshot(unfit):
            self._load(store.local.state()[0])
            return
        fitted = None
        # Where the store cannot be written, this process still gets a model of its own.
        with suppress(StoreError), store.refit_lock(wait=True):
            if store.ledger.head().snapshot == unfit:
                fitted = fit_site(store)
                # Two versions that run side by side must not replace each other's work.
                if self._state is None or self._state.snapshot == unfit:
                    store.publish(*fitted)
        if not fitted and store.ledger.head().snapshot == unfit:
            fitted = fit_site(store)
        store.sync()
        current = store.local.state()[0]
        if fitted and current.snapshot == unfit:
            self._start_from(fitted[0]._replace(snapshot=unfit), fitted[1])
            self._is_private = True
        else:
            self._load(current)

    def recent_saver(self, *, closing: bool = False) -> Callable[[], None] | None:
        """If many changes follow the snapshot, what saves their sums. Calling it needs no lock."""
        store = self._store
        started = time.monotonic()
        if self._unsaved < _MOST_REPLAYED or self._is_private or not (self._state and store.folder):
            return None
        if started < self._next_save and not closing:
            return None
        self._unsaved = 0
        name, counter = f"{self._state.snapshot}-recent", self._rows_after
        merged = Layer()
        try:
            for layer in self._site.layers[1:]:
                merged.absorb(layer)
        except SnapshotError:
            return None
        self._next_save = started + max(1.0, 100 * (time.monotonic() - started))

        def save() -> None:
            with suppress(StoreError):  # it only saves time
                newest = store.local.newest(counter)
                notes = {"counter": counter, "newest": [newest, store.local.identity_at(newest)]}
                store.save_snapshot(name, merged, notes)

        return save
