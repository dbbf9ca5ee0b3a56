"""Users' own layers over the site's snapshot, fitted on demand and kept in a bounded cache."""

from __future__ import annotations

from bayesift.ledger.ledger import Ledger
from bayesift.live.scans import Scans
from bayesift.model.layer import Layer
from bayesift.model.recipe import Recipe

CACHED_SLOTS = 4 << 20  # about 100 MB


class _Cached:
    def __init__(self, layer: Layer, boundary: int) -> None:
        self.layer = layer
        self.boundary = boundary
        self.newest = boundary
        self.changed = -1


class PersonalLayers:
    def __init__(self, ledger: Ledger, scans: Scans) -> None:
        self._ledger = ledger
        self._tokens_of = scans.tokens
        self._cache: dict[str, _Cached] = {}
        self._slots = 0
        self._changed: dict[str, int] = {}  # every user with rows, so that others cost no query
        self._counter = 0
        self._known_at = -1

    def follow(self, counter: int) -> None:
        self._counter = counter

    def get(self, owner: str, recipe: Recipe, base: Layer) -> Layer | None:
        if self._known_at != self._counter:
            self._list_users()
        changed = self._changed.get(owner)
        cached = self._take(owner)
        if changed is None:
            return None
        if cached is None or cached.changed < changed:
            cached = self._update(owner, cached, recipe, base)
        while self._cache and self._slots + cached.layer.table.capacity > CACHED_SLOTS:
            self._take(next(iter(self._cache)))
        self._cache[owner] = cached
        self._slots += cached.layer.table.capacity
        return cached.layer

    def _take(self, owner: str) -> _Cached | None:
        if cached := self._cache.pop(owner, None):
            self._slots -= cached.layer.table.capacity
        return cached

    def _list_users(self) -> None:
        changed, total = self._ledger.users(self._known_at)
        self._changed.update(changed)
        if len(self._changed) != total:
            self._changed = self._ledger.users()[0]
        self._known_at = self._counter

    def _update(self, owner: str, cached: _Cached | None, recipe: Recipe, base: Layer) -> _Cached:
        plan, rows = self._ledger.rows_after(owner, cached.newest if cached else 1 << 62)
        only_grew = (
            cached
            and cached.boundary == plan.boundary
            and sum(cached.layer.messages) + len(rows) == sum(plan.counts)
        )
        if not (cached and only_grew):
            fitted = (
                (self._tokens_of(packed, recipe), label, bool(by_person))
                for _, label, by_person, packed in self._ledger.fitted(owner, plan.boundary)
            )
            cached = _Cached(recipe.fit(fitted, base), plan.boundary)
            rows = self._ledger.rows_after(owner, plan.boundary)[1]
        for row in rows:
            tokens = self._tokens_of(row.extract, recipe)
            cached.layer.add(tokens, row.label, row.step or 0, bool(row.by_person))
            cached.newest = row.seq
        cached.changed = plan.changed
        return cached
