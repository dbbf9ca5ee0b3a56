"""The one place that decides on a refit of the site's model, fits it and publishes it.

No lock is held meanwhile, as a stopped process would keep it. Whoever refits renews a claim in
the ledger, which only spares others the same work: publishing refuses a fit that is out of date.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

from bayesift.errors import BayesiftError, StoreError
from bayesift.ledger import Store
from bayesift.ledger.rows import Head, Progress
from bayesift.ledger.schema import SITE
from bayesift.live import policy
from bayesift.live.scans import Scans, pins
from bayesift.model.recipe import Recipe

if TYPE_CHECKING:
    from bayesift.ledger.change import Change
    from bayesift.live.fitting import Fit

CLAIM_SECONDS = 20.0  # a claim that is not renewed for this long is of a dead or stopped process
_RENEWAL_SECONDS = 5.0
_POLL_SECONDS = 0.05


def is_claimed(head: Head) -> bool:
    return abs(time.time() - head.claimed) < CLAIM_SECONDS


def is_overdue(head: Head) -> bool:
    """Whether the time has come for a refit, and nobody is seeing to it."""
    if not head.refit_is_due or is_claimed(head):
        return False
    return bool(head.claimed) or time.time() >= head.due


def _soonest(*delays: float | None) -> float | None:
    return min((delay for delay in delays if delay is not None), default=None)


class Refitter:
    """With `shares`, the users who learn through it teach the site too."""

    def __init__(self, store: Store, scans: Scans, inline_limit: int, shares: bool) -> None:
        self._store = store
        self._scans = scans
        self._inline_limit = inline_limit if store.folder else float("inf")
        self._shares = shares

    @contextmanager
    def change(self, recipe: Recipe) -> Iterator[Change]:
        """A transaction of a few rows with steps, and then whatever refit is called for."""
        with self._store.ledger.change() as change:
            yield change
            head = change.head()
            delay = _soonest(self._plan_steps(change, recipe), self._plan_sharing(change))
            is_mine = self._schedule(change, head, delay)
        if is_mine:
            self.refit()
        elif delay is not None or head.refit_is_due:
            self._leave_to_background(is_news=delay == policy.AFTER_GROWTH)
            if delay == policy.AFTER_CORRECTION:
                self._start_after_correction(head)
        else:
            self._store.sync()

    @contextmanager
    def bulk(
        self, progress: Progress | None
    ) -> Iterator[Callable[[], AbstractContextManager[Change]]]:
        """Yields what opens each of any number of transactions. One refit follows them all."""
        is_mine = is_news = False

        @contextmanager
        def transaction() -> Iterator[Change]:
            nonlocal is_mine, is_news
            with self._store.ledger.change() as change:
                yield change
                head, has_site_rows = change.head(), SITE in change.edits
                delay = self._plan_sharing(change)
                added = sum(len(edit.added) for edit in change.edits.values())
                # A few shared lessons can wait like any others. Forgetting cannot.
                can_wait = not is_mine and 0 < added <= policy.MOST_STEPPED
                if has_site_rows or (delay is not None and not can_wait):
                    is_mine = change.edits[SITE].needs_refit = True
                    change.schedule(due=time.time(), claimed=time.time())
                elif change.edits:
                    is_mine |= self._schedule(change, head, delay)
                    is_news |= delay == policy.AFTER_GROWTH
                else:  # all is known, as when a command that was killed is run again
                    is_mine |= bool(head.claimed)

        yield transaction
        if is_mine:
            self.refit(progress)
        else:
            self._leave_to_background(is_news)

    def _plan_steps(self, change: Change, recipe: Recipe) -> float | None:
        """Moves the boundaries. Returns how long the site's refit may wait, if it needs one."""
        boundary = change.plan(SITE).boundary
        for owner, edit in change.edits.items():
            change.undo(owner)
            if edit.added and policy.has_outgrown(change.plan(owner).fitted, change.size(owner)):
                change.move_boundary(owner)
        if SITE not in change.edits:
            return None
        for row in change.edits[SITE].removed:
            if row.extract:  # a damaged row cannot be subtracted
                tokens = self._scans.tokens(row.extract, recipe).to_bytes()
                change.note_removal(row._replace(by_person=int(pins(row))), tokens)
        if change.plan(SITE).boundary != boundary:
            return policy.AFTER_GROWTH
        edit = change.edits[SITE]
        return policy.AFTER_CORRECTION if edit.needs_refit or edit.removed else None

    def _plan_sharing(self, change: Change) -> float | None:
        """Notes who shares. Returns how long the site's refit may wait, if their rows need one."""
        delay = None
        for owner in change.edits.keys() - {SITE}:
            plan, edit = change.plan(owner), change.edits[owner]
            had_shared = plan.shares
            if edit.added:
                plan.shares = self._shares
            if had_shared and (edit.removed or not plan.shares):
                delay = policy.AFTER_CORRECTION
            elif plan.shares and edit.added:
                delay = _soonest(delay, policy.AFTER_SHARED_LESSON)
        if delay is None:
            return None
        change.refit_later(SITE)
        if policy.has_outgrown(change.plan(SITE).fitted, change.size(SITE), policy.SHARED_GROWTH):
            change.edits[SITE].needs_refit = True
            return policy.AFTER_GROWTH
        return delay

    def _schedule(self, change: Change, head: Head, delay: float | None) -> bool:
        """Sets the time of the site's refit. Returns whether it falls to this writer, now."""
        if delay is None and not head.refit_is_due:
            return False
        now, size = time.time(), change.size(SITE)
        due = head.due if head.refit_is_due else float("inf")
        due = due if delay is None else min(due, now + delay)
        if size <= min(self._inline_limit, policy.INLINE_CORRECTION_LIMIT):
            is_mine = bool(head.claimed) or due <= now + policy.AFTER_CORRECTION
        else:
            is_mine = delay == policy.AFTER_GROWTH and size <= self._inline_limit
        if is_mine or delay is not None:
            change.schedule(due=due, claimed=now if is_mine else head.claimed)
        return is_mine

    def _leave_to_background(self, is_news: bool) -> None:
        self._store.sync()
        if is_overdue(self._store.local.head()) and not self._start_in_background(is_news):
            self.refit_while_overdue()

    def _start_after_correction(self, before: Head) -> None:
        """So that forgotten tokens also leave a store that nobody uses afterwards."""
        from bayesift.live import background

        is_seen_to = before.refit_is_due and before.due <= time.time() + policy.AFTER_CORRECTION
        if self._store.folder and not is_seen_to:
            with suppress(OSError):  # then the next use sees to it
                background.start_after(policy.AFTER_CORRECTION, self._store, self._store.folder)

    def start_if_overdue(self, head: Head) -> None:
        """For readers, who take over a refit whose time has come, or whose process has died."""
        if is_overdue(head):
            self._start_in_background(is_news=False)

    def _start_in_background(self, is_news: bool) -> bool:
        """False if no process can be started. Unless `is_news`, one started lately will do."""
        from bayesift.live import background

        folder = self._store.folder
        try:
            if folder and (is_news or not background.was_started_within(folder, CLAIM_SECONDS)):
                background.start(self._store, folder)
        except OSError:
            return False
        return bool(folder)

    def refit_while_overdue(self) -> None:
        while self._claim(if_overdue=True):
            self.refit()

    def refit(self, progress: Progress | None = None) -> None:
        """Returns once the published model holds every change that was made before the call."""
        while self._store.ledger.head().refit_is_due:
            if self._publish(self._fit(None, progress)):
                break
        self._store.sync()

    def rebuild(self, recipe: Recipe | None, progress: Progress | None) -> None:
        """Refits every layer, by another `recipe` if one is given."""
        with self._store.ledger.change() as change:
            change.refit_all()
            for owner in change.edits.keys() - {SITE}:
                change.plan(owner).shares = self._shares
            change.schedule(due=time.time(), claimed=time.time())
        while not self._publish(self._fit(recipe, progress)):
            pass
        self._store.sync()

    def repair(self, unfit: str, may_publish: bool) -> Fit | None:
        """Replaces a snapshot that cannot be read. Returns a fit that only this process has."""
        store = self._store
        if store.local.head().snapshot != unfit or store.restore_snapshot(unfit):
            return None
        patience = time.monotonic() + CLAIM_SECONDS
        while (head := store.ledger.head()).snapshot == unfit:
            if is_claimed(head) and time.monotonic() < patience:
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
        store.sync()
        return None

    def _claim(self, if_overdue: bool) -> bool:
        with self._store.ledger.change() as change:
            head = change.head()
            if if_overdue and not is_overdue(head):
                return False
            # Changes that come during the fit set their own time for the next one.
            due = time.time() + policy.AFTER_SHARED_LESSON if if_overdue else head.due
            change.schedule(due=due, claimed=time.time())
        return True

    def _renew_claim(self) -> None:
        with suppress(StoreError):  # at worst, somebody else fits too
            self._claim(if_overdue=False)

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

        return fit_site(self._store.ledger, recipe, self._scans, report)

    def _publish(self, fit: Fit) -> bool:
        return self._store.publish(fit.state, fit.layer, fit.replaces)


def main() -> None:
    """The background process. Nobody reads its output, so a failure goes into the ledger."""
    from bayesift.live import background

    store = background.enter()
    try:
        Refitter(store, Scans(), 0, shares=False).refit_while_overdue()
    except Exception as error:
        # Other errors' words might quote a message.
        is_ours = isinstance(error, BayesiftError | OSError)
        store.ledger.note_failure(str(error) if is_ours else type(error).__name__)
        raise
