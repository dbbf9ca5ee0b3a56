"""The one place that decides on a refit of the site's model, fits it and publishes it.

The ledger has a deadline for the next refit, and a claim that whoever refits keeps renewing. The
claim is no lock, which a stopped process would keep. It only spares others the same work, and
publishing refuses a fit that is out of date.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

from bayesift.errors import BayesiftError, StoreError
from bayesift.ledger import Store, open_store
from bayesift.ledger.rows import LedgerHead, Progress
from bayesift.ledger.schema import SITE
from bayesift.live import background, policy
from bayesift.live.scans import Scans, pins
from bayesift.model.recipe import Recipe

if TYPE_CHECKING:
    from bayesift.ledger.change import Change
    from bayesift.live.fitting import Fit

CLAIM_SECONDS = 20.0  # a claim that is not renewed for this long is of a dead or stopped process
_RENEWAL_SECONDS = 5.0
_POLL_SECONDS = 0.05
_LOW_PRIORITY = 10


def _is_claimed(head: LedgerHead) -> bool:
    return abs(time.time() - head.claimed) < CLAIM_SECONDS


def _seconds_left(head: LedgerHead) -> float | None:
    """Until a refit must begin. None if none is needed, or if somebody is doing it."""
    if not head.refit_is_due or _is_claimed(head):
        return None
    left = head.due - time.time()
    # A claim that has run out is a dead process's. Too late a deadline came from a wrong clock.
    return left if 0 < left <= policy.DELAY_SECONDS and not head.claimed else 0.0


def _claim(change: Change) -> None:
    """Changes that come during the fit get a deadline of their own."""
    change.schedule(due=time.time() + policy.DELAY_SECONDS, claimed=time.time())


def _has_outgrown(change: Change, owner: str) -> bool:
    return policy.has_outgrown(change.plan(owner).fitted, change.size(owner))


class Refitter:
    jobs = 1  # more only for a command, as a program or a server may not expect to be forked

    def __init__(self, store: Store, scans: Scans, inline_limit: int) -> None:
        self._store = store
        self._scans = scans
        self._inline_limit = inline_limit if store.folder else float("inf")

    @contextmanager
    def change(self, recipe: Recipe) -> Iterator[Change]:
        """A transaction of a few rows with steps, and then whatever refit is called for."""
        with self._store.ledger.change() as change:
            yield change
            boundary = change.plan(SITE).boundary
            for owner, edit in change.edits.items():
                change.undo(owner)
                if edit.added and _has_outgrown(change, owner):
                    change.move_boundary(owner)
            is_mine = self._schedule(change, is_urgent=change.plan(SITE).boundary != boundary)
            # Only now, as the head would show a removal as a refit that is due already.
            for row in change.edits[SITE].removed if SITE in change.edits else ():
                if row.extract:  # a damaged row cannot be subtracted
                    tokens = self._scans.tokens(row.extract, recipe).to_bytes()
                    change.note_removal(row._replace(by_person=int(pins(row))), tokens)
        self._follow_up(is_mine)

    @contextmanager
    def bulk(
        self, progress: Progress | None
    ) -> Iterator[Callable[[], AbstractContextManager[Change]]]:
        """Yields what opens each of any number of transactions. One refit follows them all."""
        is_mine = False

        @contextmanager
        def transaction() -> Iterator[Change]:
            nonlocal is_mine
            with self._store.ledger.change() as change:
                yield change
                if site := change.edits.get(SITE):
                    # Only a few lessons that users share can wait, like any other few.
                    is_few = 0 < change.added <= policy.MOST_STEPPED
                    is_mine |= bool(site.added or site.removed) or not is_few
                elif not change.edits:  # all is known, as when a killed command is run again
                    is_mine |= bool(change.head().claimed)
                if is_mine:
                    _claim(change)
                else:
                    is_mine = self._schedule(change, is_urgent=False)

        yield transaction
        self._follow_up(is_mine, progress)

    def set_sharing(self, shares: bool) -> None:
        """Lets all users' lessons teach the site, or stops that."""
        with self._store.ledger.change() as change:
            change.plan(SITE).shares = shares
            change.edits[SITE].needs_refit = has_users = change.users_rows() > 0
            is_mine = self._schedule(change, is_urgent=has_users)
        self._follow_up(is_mine)

    def _schedule(self, change: Change, is_urgent: bool) -> bool:
        """Sets the deadline of the site's refit, or claims it for this writer and returns True."""
        head, site = change.head(), change.edits.get(SITE)
        if not (site or head.refit_is_due):
            return False
        if site and change.added and _has_outgrown(change, SITE):  # by what users share
            is_urgent = site.needs_refit = True
        is_corrected = bool(site and (site.needs_refit or site.removed))
        limit = self._inline_limit if is_urgent else min(self._inline_limit, policy.SMALL_STORE)
        if (is_urgent or is_corrected or head.claimed) and change.size(SITE) <= limit:
            _claim(change)
            return True
        if is_urgent or not head.refit_is_due:
            change.schedule(time.time() + (0 if is_urgent else policy.DELAY_SECONDS), head.claimed)
        return False

    def _follow_up(self, is_mine: bool, progress: Progress | None = None) -> None:
        if is_mine or not self._leave_to_background():
            self.refit(progress)

    def _leave_to_background(self) -> bool:
        """False if a refit must begin now, and no process can be started for it."""
        self._store.sync()
        left = _seconds_left(self._store.local.head())
        return left is None or background.start(self._store, left) or left > 0

    def start_if_overdue(self, head: LedgerHead) -> None:
        """For readers, who step in when the process for a refit never came, or has died."""
        if _seconds_left(head) == 0:
            background.start(self._store, 0)

    def refit(self, progress: Progress | None = None) -> None:
        """Returns once the published model holds every change that was made before the call."""
        while self._store.ledger.head().refit_is_due:
            if self._publish(self._fit(None, progress)):
                break
        self._leave_to_background()  # for what has changed meanwhile

    def rebuild(self, recipe: Recipe | None, progress: Progress | None) -> None:
        """Refits every layer, by another `recipe` if one is given."""
        with self._store.ledger.change() as change:
            change.refit_all()
            _claim(change)
        while not self._publish(self._fit(recipe, progress)):
            pass
        self._leave_to_background()

    def repair(self, unfit: str, may_publish: bool) -> Fit | None:
        """Replaces a snapshot that cannot be read. Returns a fit that only this process has."""
        store = self._store
        if store.local.head().snapshot != unfit:
            return None
        patience = time.monotonic() + CLAIM_SECONDS
        while (head := store.ledger.head()).snapshot == unfit:
            if _is_claimed(head) and time.monotonic() < patience:
                time.sleep(_POLL_SECONDS)
                continue
            if may_publish:
                self._renew_claim()
            fit = self._fit(None, None, renews_claim=may_publish)
            with suppress(StoreError):  # a store that cannot be written still scores
                if may_publish and self._publish(fit):
                    break
            if store.ledger.head().snapshot == unfit:
                return fit
        self._leave_to_background()
        return None

    def _renew_claim(self) -> None:
        # If this fails, the worst result is that somebody else fits too.
        with suppress(StoreError), self._store.ledger.change() as change:
            _claim(change)

    def _fit(
        self, recipe: Recipe | None, progress: Progress | None, renews_claim: bool = True
    ) -> Fit:
        from bayesift.live.fitting import fit_site

        renewed = time.monotonic()

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal renewed
            if renews_claim and time.monotonic() > renewed + _RENEWAL_SECONDS:
                self._renew_claim()
                renewed = time.monotonic()
            if progress:
                progress(stage, done, total)

        return fit_site(self._store.ledger, recipe, self._scans, report, self.jobs)

    def _publish(self, fit: Fit) -> bool:
        return self._store.publish(fit.state, fit.layer, fit.replaces)


def main() -> None:
    """The background process. Nobody reads its output, so a failure goes into the ledger."""
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    store = open_store(None, create=False)
    try:
        with store.ledger.change() as change:
            background.note_beginning(store)
            if _seconds_left(change.head()) is None:
                return
            _claim(change)
        Refitter(store, Scans(), 0).refit()
    except Exception as error:
        # Other errors' words might quote a message.
        is_ours = isinstance(error, BayesiftError | OSError)
        store.ledger.note_failure(str(error) if is_ours else type(error).__name__)
        raise
