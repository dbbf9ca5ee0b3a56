"""Guards a replica for threads, and sees that a refit follows when the ledger calls for one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from bayesift import forks
from bayesift.engine import refit
from bayesift.engine.replica import Replica
from bayesift.errors import StoreError
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SnapshotError
from bayesift.store import Store
from bayesift.store.schema import SITE
from bayesift.tokens import Tokens

_Result = TypeVar("_Result")


class Keeper:
    def __init__(self, store: Store, inline_limit: int) -> None:
        self._store = store
        self._inline_limit = inline_limit
        self._replica = Replica(store)
        self._guard = forks.ForkLock(forks.MODEL)
        self._refit_is_running: Callable[[], bool] = lambda: False
        self._has_written = False

    def read(self, owner: str, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls `function(stack, recipe, *arguments)` on a model that is current and sound."""
        replica = self._replica
        with self._guard.lock:
            try:
                return function(replica.stack(owner), replica.recipe, *arguments)
            except SnapshotError:
                replica.recover()
            try:
                return function(replica.stack(owner), replica.recipe, *arguments)
            except SnapshotError as error:
                raise StoreError(f"the model in {self._store.name} is unfit: {error}") from error

    def recipe(self) -> Recipe:
        recipe: Recipe = self.read(SITE, lambda stack, recipe: recipe)
        return recipe

    def expect_change(self) -> None:
        """Makes the next read look at the ledger first."""
        with self._guard.lock:
            self._replica.expect_change()

    def settle(
        self,
        *,
        inline: bool = False,
        scanned: tuple[Recipe, Mapping[bytes, Tokens]] | None = None,
        progress: refit.Progress | None = None,
    ) -> None:
        """Follows a write. Small stores refit at once, and large ones in another process."""
        store = self._store
        self._has_written = True
        self.expect_change()
        state, plan = store.ledger.state()
        if plan.boundary != state.boundary:
            if inline or plan.fitted <= self._inline_limit or store.folder is None:
                with store.refit_lock(wait=True):
                    if refit.is_due(store):
                        refit.publish(store, *refit.fit_site(store, None, scanned, progress))
                self.expect_change()
                if plan.fitted <= self._inline_limit:
                    return
            self._delegate()
        with self._guard.lock:
            self._replica.save_recent()

    def rebuild(self, recipe: Recipe | None, progress: refit.Progress | None) -> None:
        store = self._store
        with store.refit_lock(wait=True):
            with store.ledger.change() as change:
                change.refit_all()
            refit.publish(store, *refit.fit_site(store, recipe, None, progress))
        store.ledger.database.erase()
        self.settle()

    def _delegate(self) -> None:
        store = self._store
        if store.folder is None or self._refit_is_running() or not refit.is_due(store):
            return
        with store.refit_lock(wait=False) as nobody_refits:
            pass
        if nobody_refits:
            self._refit_is_running = refit.start_in_background(store)

    def close(self) -> None:
        with self._guard.lock:
            try:
                if self._has_written:
                    self._has_written = False
                    self._replica.save_recent(closing=True)
            finally:
                self._replica = Replica(self._store)
                self._store.close()
