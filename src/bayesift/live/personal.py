"""Users' own layers over the site's snapshot, fitted on demand and kept in a bounded cache."""

from __future__ import annotations

import time
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

from bayesift.errors import StoreError
from bayesift.ledger import Store
from bayesift.ledger.rows import Row, State
from bayesift.ledger.stores.base import saved_layer_name
from bayesift.ledger.users import without_suffix
from bayesift.live.counterweight import fit_with_counterweight
from bayesift.live.scans import Scans, pins
from bayesift.live.waiting import Unfitted
from bayesift.model.layer import SPAM, Layer
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer, Snapshot, SnapshotError
from bayesift.tokens import Tokens

CACHED_BYTES = 512 << 20  # about 3,000 users of 50 messages each
MOST_FITTED_IN_PLACE = 100  # rows; other users' checks wait for such a fit
UNPACKED = 32  # small layers, the latest fitted, to which a lesson is added without a new fit
_MOST_PACKED_ROWS = 250
_MOST_UNSAVED_ROWS = 250  # a longer fit is kept in a file, for the next one-message run
# After a refit of the site, users' layers are renewed in at most this share of the time. Until
# then each goes on as it was fitted over the earlier snapshot.
_RENEWAL_SHARE = 0.1
_RENEWAL_BURST_SECONDS = 1.0


class UserLayer:
    """One user's rows, as of the ledger's change number `changed`."""

    def __init__(self, store: Store, owner: str, scans: Scans, recipe: Recipe) -> None:
        self._store = store
        self._ledger = store.local
        self._scans = scans
        self.recipe = recipe
        self.owner = owner
        self.layer = Layer()
        self.is_packed = False
        self.rows = self.changed = self._boundary = self._newest = 0
        self.seconds = 0.0  # that its fit took

    def fit(self, base: SiteLayer) -> None:
        started = time.thread_time()
        self.base = weakref.ref(base)
        state, plan = self._ledger.state(self.owner)
        later, rows_since = self._ledger.rows_after(self.owner, plan.boundary)
        spam_count = later.counts[SPAM] - sum(row.label == SPAM for row in rows_since)
        if self._store.folder and base.name is not None and sum(plan.counts) > _MOST_UNSAVED_ROWS:
            name = saved_layer_name(base.name, plan.boundary)
            if not self._load(name):
                self._fit_rows(base, plan.boundary, spam_count)
                self._save(name, state)
        else:
            self._fit_rows(base, plan.boundary, spam_count)
        self._boundary = self._newest = plan.boundary
        self.changed = plan.changed
        self._add(rows_since)
        self.rows = sum(later.counts)
        self.seconds = time.thread_time() - started

    def _fit_rows(self, base: SiteLayer, boundary: int, spam_count: int) -> None:
        rows = self._ledger.rows(self.owner, boundary)
        examples = ((self._tokens(row), row.label, pins(row)) for row in rows)
        if self.recipe.method.only_counts:
            # A copy, as these methods keep what they derive in the layer, and no lock is held.
            base.load()
            under = Layer(base.table, base.messages, base.tokens)
            self.layer = self.recipe.fit(examples, under)
        else:
            self.layer = fit_with_counterweight(examples, spam_count, base, self.recipe)

    def _load(self, name: str) -> bool:
        """Takes the same fit from an earlier process, if that has left it."""
        with suppress(SnapshotError):
            saved = self._store.load_snapshot(name)
            assert isinstance(saved, Snapshot)
            if self._ledger.has_passed(int(saved.notes["counter"]), saved.notes["revision"]):
                saved.load()
                self.layer = Layer(saved.table, saved.messages, saved.tokens)
                return True
        return False

    def _save(self, name: str, state: State) -> None:
        with suppress(StoreError):  # it only saves time
            notes = {"counter": state.counter, "revision": state.revision}
            self._store.save_snapshot(name, self.layer, notes)
            self._store.drop_outdated_layers()  # this one too, if a row was forgotten meanwhile

    def extend(self) -> bool:
        """Adds the rows that came since. False if other changes call for a new fit."""
        plan, rows = self._ledger.rows_after(self.owner, self._newest)
        only_grew = plan.boundary == self._boundary and self.rows + len(rows) == sum(plan.counts)
        if self.is_packed or not only_grew:
            return False
        self._add(rows)
        self.rows, self.changed = sum(plan.counts), plan.changed
        return True

    def _add(self, rows: list[Row]) -> None:
        for row in rows:
            self.layer.add(self._tokens(row), row.label, row.step or 0, pins(row))
            self._newest = row.seq

    def _tokens(self, row: Row) -> Tokens:
        return self._scans.tokens(row.extract, self.recipe)

    def pack(self) -> None:
        from bayesift.live.packed import packed

        if self.rows <= _MOST_PACKED_ROWS and not self.recipe.method.only_counts:
            self.is_packed = packed(self.layer)

    @property
    def size(self) -> int:
        table: Any = self.layer.table
        return int(table.size) if self.is_packed else len(table.memory)


class PersonalLayers:
    def __init__(self, store: Store, scans: Scans, recipe: Recipe) -> None:
        self._store = store
        self._ledger = store.local
        self._scans = scans
        self.recipe = recipe
        self._cache: dict[str, UserLayer] = {}  # the one used last comes last
        self._bytes = 0
        self._unpacked: deque[str] = deque()
        self._changed: dict[str, int] = {}  # every user with rows, so that others cost no query
        self._known_at = -1
        self._renew_from = 0.0

    def judged_as(self, owner: str, counter: int) -> str:
        """Mail to `li+shop` is judged as `li`'s, unless that name has lessons of its own."""
        if self._known_at != counter:
            self._list_users(counter)
        return owner if owner in self._changed else without_suffix(owner)

    def get(self, owner: str, counter: int, base: SiteLayer) -> Layer | None:
        """The layer that judges for `owner`, as of the ledger's change number `counter`."""
        owner = self.judged_as(owner, counter)
        if owner not in self._changed:
            return None
        own = self._take(owner)
        is_current = own and (own.changed >= self._changed[owner] or own.extend())
        if not (own and is_current) or (own.base() is not base and self._may_renew(own)):
            own = UserLayer(self._store, owner, self._scans, self.recipe)
            if sum(self._ledger.state(owner)[1].counts) > MOST_FITTED_IN_PLACE:
                base.load()  # from then on it is only read, which needs no lock
                raise Unfitted(own, base)
            own.fit(base)
            self.keep(own)
        else:
            self._put(own)
        return own.layer

    def _may_renew(self, own: UserLayer) -> bool:
        now = time.monotonic()
        if now < self._renew_from:
            return False
        earliest = now - _RENEWAL_BURST_SECONDS / _RENEWAL_SHARE
        self._renew_from = max(self._renew_from, earliest) + own.seconds / _RENEWAL_SHARE
        return True

    def keep(self, own: UserLayer) -> None:
        """Takes in a layer that was just fitted."""
        self._take(own.owner)
        self._put(own)
        if own.owner in self._unpacked:
            self._unpacked.remove(own.owner)
        self._unpacked.append(own.owner)
        if len(self._unpacked) > UNPACKED and (oldest := self._take(self._unpacked.popleft())):
            oldest.pack()
            self._put(oldest)

    def _put(self, own: UserLayer) -> None:
        while self._cache and self._bytes + own.size > CACHED_BYTES:
            self._take(next(iter(self._cache)))
        self._cache[own.owner] = own
        self._bytes += own.size

    def _take(self, owner: str) -> UserLayer | None:
        if own := self._cache.pop(owner, None):
            self._bytes -= own.size
        return own

    def _list_users(self, counter: int) -> None:
        changed, total = self._ledger.users(self._known_at)
        self._changed.update(changed)
        if len(self._changed) != total:
            self._changed = self._ledger.users()[0]
            for gone in self._cache.keys() - self._changed.keys():
                self._take(gone)
        self._known_at = counter
