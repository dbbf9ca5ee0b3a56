"""Guards a replica for threads, and sees that a refit follows when the ledger calls for one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from bayesift.errors import StoreError
from bayesift.ledger import Store
from bayesift.ledger.schema import SITE
from bayesift.live import refit
from bayesift.live.policy import has_outgrown
from bayesift.live.replica import Replica
from bayesift.live.scans import Scans
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SnapshotError
from bayesift.system import forks

if TYPE_CHECKING:
    from bayesift.ledger.change import Change

_Result = TypeVar("_Result")


class Keeper:
    def __init__(self, store: Store, inline_limit: int, owner: Callable[[str | None], str]) -> None:
        self.owner = owner
        self.store = store
        self.scans = Scans()
        self._inline_limit = inline_limit
        self._replica = Replica(store, self.scans, lambda: _adopt_refit(store))
        self._guard = forks.ForkLock(forks.MODEL)
        self._refit_is_running: Callable[[], bool] | None = None
        self._has_written = False

    def read(self, owner: str, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls `function(stack, recipe, *arguments)` on a model that is current and sound."""
        with self._guard.lock:
            replica = self._replica
            try:
                return function(replica.stack(owner), replica.recipe, *arguments)
            except SnapshotError:
                pass
            try:
                replica.recover()
                return function(replica.stack(owner), replica.recipe, *arguments)
            except SnapshotError as error:
                raise StoreError(f"the model in {self.store.name} is unfit: {error}") from error

    def recipe(self) -> Recipe:
        recipe: Recipe = self.read(SITE, lambda stack, recipe: recipe)
        return recipe

    def expect_change(self) -> None:
        """Makes the next read look at the ledger first."""
        with self._guard.lock:
            self._replica.expect_change()

    @contextmanager
    def change(self, *, subtract: bool, erase: bool = True) -> Iterator[Change]:
        """A transaction, for `settle` to follow. With `subtract`, removals need await no refit."""
        recipe = self.recipe() if subtract else None
        with self.store.ledger.change(erase) as change:
            yield change
            for owner, edit in change.edits.items() if recipe else ():
                change.undo(owner)
                plan = change.plan(owner)
                if edit.added and has_outgrown(plan.fitted, sum(plan.counts)):
                    change.move_boundary(owner)
                for row in edit.removed if owner == SITE else ():
                    change.note_removal(row, self.scans.tokens(row.extract, recipe).tobytes())

    def settle(self, *, inline: bool = False, progress: refit.Progress | None = None) -> None:
        """Follows a write. Small stores refit at once, and large ones in another process."""
        store = self.store
        self._has_written = True
        try:
            store.sync()
            head = store.local.head()
            if head.refit_is_due:
                is_small = head.fitted <= self._inline_limit or store.folder is None
                if inline or is_small:
                    self._refit(progress)
                if not is_small:
                    self.scans.clear()
                    self._delegate()
        finally:
            self.expect_change()
        with self._guard.lock:
            save = self._replica.recent_saver()
        if save:
            save()

    def _refit(self, progress: refit.Progress | None) -> None:
        store = self.store
        with store.refit_lock(wait=True):
            if refit.is_due(store):
                store.publish(*refit.fit_site(store, None, self.scans, progress))
        store.sync()

    def rebuild(self, recipe: Recipe | None, progress: refit.Progress | None) -> None:
        store = self.store
        with store.refit_lock(wait=True):
            with store.ledger.change() as change:
                change.refit_all()
            store.publish(*refit.fit_site(store, recipe, None, progress))
        self.settle()
        store.ledger.database.erase(compact=True)

    def _delegate(self) -> None:
        if not (self._refit_is_running and self._refit_is_running()):
            try:
                self._refit_is_running = refit.start_if_needed(self.store) or self._refit_is_running
            except OSError:
                self._refit(None)  # no process can be started here

    def close(self) -> None:
        with self._guard.lock:
            try:
                if self._has_written and (save := self._replica.recent_saver(closing=True)):
                    save()
                if self._refit_is_running:
                    # Ours may have been on its way out when the last change came.
                    with suppress(StoreError, OSError):
                        refit.start_if_needed(self.store)
            finally:
                self._has_written, self._refit_is_running = False, None
                self.scans.clear()
                self._replica = Replica(self.store, self.scans, lambda: None)
                self.store.close()


def _adopt_refit(store: Store) -> None:
    """Takes over a refit whose process died, without holding up the check that noticed."""

    def start() -> None:
        with suppress(StoreError, OSError):
            refit.start_if_needed(store)

    threading.Thread(target=start, daemon=True).start()
