"""One process's copy of the model: the site's snapshot, the changes since, and users' layers."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from bayesift.ledger import Store
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.rows import LedgerHead, Removal, Row, State
from bayesift.live.personal import UserModel, UserModels
from bayesift.live.scans import Scans, pins
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer, Snapshot, SnapshotError
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from bayesift.live.fitting import Fit

POLL_SECONDS = 0.2
# Past this many changes, their sums are saved, so that a one-message run need not replay them.
_MOST_REPLAYED = 24
_SAVING_SHARE = 0.01  # of the time, at most


class Replica:
    """It only reads the store, and is not thread-safe: `LiveModel` holds a lock around each use.

    Any use may raise `SnapshotError`, for the snapshot named `wanted`.
    """

    head: LedgerHead

    def __init__(self, store: Store, scans: Scans) -> None:
        self._store = store
        self._scans = scans
        self._state: State | None = None  # of the snapshot in use
        self._base = SiteLayer()
        self._site = Stack([])
        self._rows_after = self._removals_after = self._unsaved = 0
        self._next_poll = self._next_save = 0.0
        self._is_private = False  # whether the model is of this process's own fitting
        self.position: tuple[int, str] | None = None  # the counter and revision last applied
        self.wanted = ""
        self.recipe = Recipe()
        self._users = UserModels(store.local, scans, self.recipe)

    def follow(self) -> bool:
        """Stays within `POLL_SECONDS` of the ledger. Returns whether it had to look."""
        started = time.monotonic()
        if started < self._next_poll:
            return False
        self._store.follow()
        ledger = self._store.local
        head = ledger.head()
        is_new = self.position != (head.counter, head.revision)
        if is_new and self.position and not ledger.has_passed(*self.position):
            self._state = self.position = None  # a backup has taken its place
        while is_new or not self._state or self._state.snapshot != head.snapshot:
            if not self._state or self._state.snapshot != head.snapshot:
                self._load(ledger.state()[0])
            head, rows, removals = ledger.since(self.wanted, self._rows_after, self._removals_after)
            if is_new := head.snapshot != self.wanted:
                continue
            self._apply(rows, removals)
            self._rows_after = self._removals_after = head.counter
            self.position = head.counter, head.revision
        self.head = head
        self._next_poll = started + POLL_SECONDS
        return True

    def expect_change(self) -> None:
        self._next_poll = 0.0

    def with_lessons(self, names: Sequence[str]) -> list[str]:
        return self._users.with_lessons(names, self.head.counter)

    def stack(self, owners: Sequence[str], fitted: Mapping[str, UserModel]) -> Stack:
        """The site's layers, and those of `owners`, who have lessons. It may raise `Unfitted`."""
        own: list[Layer] = []
        for owner in owners:
            own += self._users.layers(owner, self._base, fitted.get(owner))
        return Stack([*self._site.layers, *own], own) if own else self._site

    def earlier_step(self, tokens: Tokens, label: int) -> int | None:
        """The step that a lesson of the site had, if it was removed since the last refit."""
        found = self.head.refit_is_due and self._store.local.removal(label, tokens.to_bytes())
        return self._step_of(found, tokens) if found else None

    def _apply(self, rows: list[Row], removals: list[Removal]) -> None:
        # All that can fail comes before the first change.
        additions = [
            (self._scans.tokens(row.extract, self.recipe), row.label, row.step or 0, pins(row))
            for row in rows
        ]
        subtractions = [self._subtraction(removal) for removal in removals]
        recent = self._site.layers[-1]
        for addition in additions:
            recent.add(*addition)
        for subtraction in filter(None, subtractions):
            recent.add(*subtraction, sign=-1)
        self._unsaved += len(rows) + len(removals)

    def _subtraction(self, removal: Removal) -> tuple[Tokens, int, int, bool] | None:
        if removal.target > self._rows_after:
            return None  # it was added and removed before this process saw it
        tokens = Tokens.from_bytes(removal.tokens)
        step = self._step_of(removal, tokens)
        return None if step is None else (tokens, removal.label, step, bool(removal.by_person))

    def _step_of(self, removal: Removal, tokens: Tokens) -> int | None:
        assert self._state
        if removal.target > self._state.boundary:
            return removal.step
        # A refit gave the row another step, which the snapshot has in its record.
        record = Stack([self._base]).record(tokens)
        return record.steps // record.rows if record.rows else None

    def _load(self, state: State) -> None:
        self._start_from(state, self._snapshot(state))
        with suppress(SnapshotError):
            saved = self._store.load_snapshot(f"{state.snapshot}-recent")
            assert isinstance(saved, Snapshot)
            counter, revision = int(saved.notes["counter"]), saved.notes["revision"]
            if self._store.local.has_passed(counter, revision):
                self._site.layers.insert(1, saved)
                self._rows_after = self._removals_after = counter

    def _snapshot(self, state: State) -> SiteLayer:
        self.wanted = state.snapshot
        layer = self._store.load_snapshot(state.snapshot) if state.snapshot else SiteLayer()
        assert isinstance(layer, SiteLayer)
        return layer

    def _start_from(self, state: State, base: SiteLayer) -> None:
        if not self._state or state.recipe != self._state.recipe:
            self.recipe = stored_recipe(state.recipe)
            self._users = UserModels(self._store.local, self._scans, self.recipe)
        self._state, self._base = state, base
        self._site = Stack([base, Layer()])
        self._rows_after, self._removals_after = state.boundary, state.seen
        self._unsaved = 0
        self._next_poll = 0.0
        self._is_private = False
        self.wanted = state.snapshot
        self.position = None

    def reload(self) -> None:
        """Verifies the whole snapshot, and does without the saved sums, which may be at fault."""
        state = self._store.local.state()[0]
        base = self._snapshot(state)
        base.load()
        self._start_from(state, base)

    def has_used(self, snapshot: str) -> bool:
        """Whether it is the one in use, or the first that this process has tried."""
        return self._state is None or self._state.snapshot == snapshot

    def use_privately(self, fit: Fit) -> None:
        """Lets a fit that was not published stand in for the snapshot that it was to replace."""
        self._start_from(fit.state._replace(snapshot=fit.replaces.snapshot), fit.layer)
        self._is_private = True

    def unsaved_sums(self, at_once: bool) -> tuple[str, Layer, dict[str, Any]] | None:
        """If many changes follow the snapshot: a name for their sums, the sums, and notes."""
        started = time.monotonic()
        if self._unsaved < _MOST_REPLAYED or self._is_private or not self._store.folder:
            return None
        if not (self._state and self.position) or (started < self._next_save and not at_once):
            return None
        self._unsaved = 0
        merged = Layer()
        for layer in self._site.layers[1:]:
            merged.absorb(layer)
        self._next_save = started + max(1.0, (time.monotonic() - started) / _SAVING_SHARE)
        counter, revision = self.position
        return f"{self._state.snapshot}-recent", merged, {"counter": counter, "revision": revision}
