"""Users' own layers over the site's snapshot, fitted on demand and kept in a bounded cache."""

from __future__ import annotations

import time
import weakref
from collections.abc import Sequence
from typing import Any

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import Row
from bayesift.live.scans import Scans, pins
from bayesift.model.layer import SPAM, Layer
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer
from bayesift.model.table import SumTable

CACHED_BYTES = 512 << 20  # about 3,000 users of 50 messages each
_MOST_PACKED = 250  # rows; packing a larger layer would hold up other threads
# After a refit of the site, fitting users' layers again takes at most this share of the time.
# Until its turn, each is used as it was fitted over the earlier snapshot.
_RENEWAL_SHARE = 0.1
_RENEWAL_BURST_SECONDS = 1.0


class Unfitted(Exception):
    """A user's model must be fitted first, which is done outside the lock that checks need."""

    def __init__(self, own: UserModel, base: SiteLayer) -> None:
        self.own = own
        self.base = base


class UserModel:
    """One user's rows, as of the ledger's change number `changed`.

    The first of its `layers` is fitted and never changes. A second holds the rows that came since.
    """

    def __init__(self, ledger: Ledger, owner: str, scans: Scans, recipe: Recipe) -> None:
        self._ledger = ledger
        self._scans = scans
        self.recipe = recipe
        self.owner = owner
        self.layers: list[Layer] = []
        self.changed = self._rows = self._boundary = self._newest = 0
        self.seconds = 0.0  # that its fit took

    def fit(self, base: SiteLayer) -> None:
        from bayesift.live.counterweight import fit_with_counterweight
        from bayesift.live.packed import packed

        started = time.thread_time()
        self.base = weakref.ref(base)
        plan = self._ledger.state(self.owner)[1]
        later, rows_since = self._ledger.rows_after(self.owner, plan.boundary)
        rows = self._ledger.rows(self.owner, plan.boundary)
        examples = ((self._scans.tokens(x.extract, self.recipe), x.label, pins(x)) for x in rows)
        if self.recipe.method.only_counts:
            # A copy, as these methods keep what they derive in the layer, and no lock is held.
            layer = self.recipe.fit(examples, Layer(base.table, base.messages, base.tokens))
        else:
            spam_count = later.counts[SPAM] - sum(row.label == SPAM for row in rows_since)
            layer = fit_with_counterweight(examples, spam_count, base, self.recipe)
            if sum(plan.counts) <= _MOST_PACKED:
                packed(layer)
        self.layers = [layer]
        self._boundary = self._newest = plan.boundary
        self._add(rows_since)
        self._rows, self.changed = sum(later.counts), plan.changed
        self.seconds = time.thread_time() - started

    def extend(self) -> bool:
        """Adds the rows that came since. False if other changes call for a new fit."""
        plan, rows = self._ledger.rows_after(self.owner, self._newest)
        if plan.boundary != self._boundary or self._rows + len(rows) != sum(plan.counts):
            return False
        self._add(rows)
        self._rows, self.changed = sum(plan.counts), plan.changed
        return True

    def _add(self, rows: list[Row]) -> None:
        if rows and len(self.layers) == 1:
            self.layers.append(Layer())
        for row in rows:
            tokens = self._scans.tokens(row.extract, self.recipe)
            self.layers[1].add(tokens, row.label, row.step or 0, pins(row))
            self._newest = row.seq

    @property
    def size(self) -> int:
        tables: list[Any] = [layer.table for layer in self.layers]
        return sum(len(table.memory) if type(table) is SumTable else table.size for table in tables)


class UserModels:
    """The cache. When it is full, the model that was used longest ago goes."""

    def __init__(self, ledger: Ledger, scans: Scans, recipe: Recipe) -> None:
        self._ledger = ledger
        self._scans = scans
        self._recipe = recipe
        self._cache: dict[str, UserModel] = {}  # the one used last comes last
        self._bytes = 0
        self._changed: dict[str, int] = {}  # every user with rows, so that others cost no query
        self._known_at = -1
        self._renew_from = 0.0

    def with_lessons(self, names: Sequence[str], counter: int) -> list[str]:
        """Those of the names that have rows, as of the ledger's change number `counter`."""
        if self._known_at != counter:
            changed, total = self._ledger.users(self._known_at)
            self._changed.update(changed)
            if len(self._changed) != total:
                self._changed = self._ledger.users()[0]
                for gone in self._cache.keys() - self._changed.keys():
                    self._take(gone)
            self._known_at = counter
        return [name for name in names if name in self._changed]

    def layers(self, owner: str, base: SiteLayer, fitted: UserModel | None) -> list[Layer]:
        """Of an owner with lessons. After `Unfitted`, the caller gives its model as `fitted`."""
        own = self._take(owner)
        if fitted and fitted.recipe is self._recipe:
            own = fitted  # even if it is out of date already, or a busy user would never be judged
        elif not (own and self._is_usable(own, base)):
            base.load()  # from then on it is only read, which needs no lock
            raise Unfitted(UserModel(self._ledger, owner, self._scans, self._recipe), base)
        size = own.size
        while self._cache and self._bytes + size > CACHED_BYTES:
            self._take(next(iter(self._cache)))
        self._cache[owner] = own
        self._bytes += size
        return own.layers

    def _is_usable(self, own: UserModel, base: SiteLayer) -> bool:
        if own.changed < self._changed[own.owner] and not own.extend():
            return False
        if own.base() is base or (now := time.monotonic()) < self._renew_from:
            return True
        earliest = now - _RENEWAL_BURST_SECONDS / _RENEWAL_SHARE
        self._renew_from = max(self._renew_from, earliest) + own.seconds / _RENEWAL_SHARE
        return False

    def _take(self, owner: str) -> UserModel | None:
        if own := self._cache.pop(owner, None):
            self._bytes -= own.size
        return own
