"""The model of a store, kept current while this and other processes learn."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from bayesift.errors import InputError, StoreError
from bayesift.ledger import Store
from bayesift.ledger.rows import Progress, Row
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import longer_names, normalise_user, with_rows, without_suffix
from bayesift.live.personal import Unfitted, UserModel
from bayesift.live.replica import Replica
from bayesift.live.scans import Scans, recipe_key
from bayesift.mail.extract import Extract
from bayesift.model.decision import judge
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SnapshotError
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.verdict import Verdict
from bayesift.senders.sender import Sender
from bayesift.settings import Settings
from bayesift.system import forks

if TYPE_CHECKING:
    from bayesift.ledger.change import Change
    from bayesift.live.lesson import Preparer, Scan
    from bayesift.live.refitter import Refitter
    from bayesift.model.explanation import Explanation
    from bayesift.senders.directory import Reader, Senders

_MOST_ATTEMPTS = 8  # at one read; after each, a model is fitted or a snapshot is repaired

_Result = TypeVar("_Result")


class WouldWait(Exception):
    """A check with `wait=False` needs slow work. Repeat it where waiting holds up nobody."""


class LiveModel:
    """Reads go to a replica, under one lock. Writes go to the ledger, through the refitter."""

    def __init__(self, store: Store, settings: Settings, inline_limit: int) -> None:
        self.store = store
        self.scans = Scans()
        self._inline_limit = inline_limit
        self._replica = Replica(store, self.scans)
        self._guard = forks.ForkLock(forks.MODEL)
        self._turns: weakref.WeakValueDictionary[tuple[int, str], threading.RLock]
        self._turns = weakref.WeakValueDictionary()
        self._has_written = False
        self.use_settings(settings)

    def use_settings(self, settings: Settings) -> None:
        """The ledger remembers `share_lessons`, for processes whose settings do not name it."""
        self.settings, shares = settings, settings.share_lessons
        with suppress(StoreError):  # a store that cannot be written still scores
            if self.store.local.shares() != shares:
                if "share_lessons" not in vars(settings):
                    self.settings = Settings(**vars(settings), share_lessons=True)
                elif not self.store.trouble:
                    self.refitter.set_sharing(shares)
        if "senders" in vars(self):
            self.senders.use_settings(self.settings)
        self.expect_change()

    @cached_property
    def senders(self) -> Senders:
        from bayesift.senders.directory import Senders

        return Senders(self.store, self.settings, self.owner)

    @cached_property
    def refitter(self) -> Refitter:
        from bayesift.live.refitter import Refitter

        return Refitter(self.store, self.scans, self._inline_limit)

    @property
    def recipe(self) -> Recipe:
        recipe: Recipe = self.read(None, lambda stack, recipe: recipe)
        return recipe

    def name(self, user: str | None) -> str:
        """The name that a user's rows are kept under. Unlike `owner`, it never writes."""
        return SITE if user is None else normalise_user(user, self.settings.local_domains)

    def owner(self, user: str | None) -> str:
        """`name`, after the rows of the user's longer names have been moved to it."""
        owner = self.name(user)
        if (longer := self._longer_names(owner)) and not self.store.trouble:
            from bayesift.ledger.renaming import rename

            with suppress(StoreError), self.change() as change:
                for name in longer:
                    rename(change, name, owner)
        return owner

    def _longer_names(self, owner: str) -> list[str]:
        names = longer_names(owner, self.settings.local_domains)
        return names and with_rows(self.store.local.database, names)

    def read(self, user: str | None, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls `function(stack, recipe, *arguments)`. Checks wait meanwhile, so keep it short."""
        return self._read_as(self.name(user), function, arguments, wait=True)

    def _read_as(
        self, owner: str, function: Callable[..., _Result], arguments: tuple[Any, ...], wait: bool
    ) -> _Result:
        fitted: dict[str, UserModel] = {}
        try:
            return self._read(owner, fitted, function, arguments)
        except (Unfitted, SnapshotError):
            if not wait:
                raise WouldWait from None
        cause = ""
        with self._turn(owner):
            for _ in range(_MOST_ATTEMPTS):
                try:
                    return self._read(owner, fitted, function, arguments)
                except Unfitted as needed:
                    needed.own.fit(needed.base)
                    fitted[needed.own.owner] = needed.own
                except SnapshotError as error:
                    cause = str(error)
                    self._repair()
        raise StoreError(f"the model in {self.store.name} is unfit: {cause}")

    def _read(
        self,
        owner: str,
        fitted: dict[str, UserModel],
        function: Callable[..., _Result],
        arguments: tuple[Any, ...],
    ) -> _Result:
        with self._guard.lock:
            replica = self._replica
            if replica.follow() and replica.head.refit_is_due:
                self.refitter.start_if_overdue(replica.head)
            owners = self._with_lessons(self._judged_as(owner)) if owner else ()
            return function(replica.stack(owners, fitted), replica.recipe, *arguments)

    def _with_lessons(self, owner: str) -> list[str]:
        names = longer_names(owner, self.settings.local_domains)
        return self._replica.with_lessons([owner, *names])

    def _judged_as(self, owner: str) -> str:
        """Mail to `li+shop` is judged as `li`'s, unless that name has lessons of its own."""
        return owner if "+" not in owner or self._with_lessons(owner) else without_suffix(owner)

    def _turn(self, owner: str) -> threading.RLock:
        """Lets one thread fit an owner's layer, while others that need it wait for the result."""
        with self._guard.lock:
            # By process, as a forked child lacks the thread that would release it.
            return self._turns.setdefault((os.getpid(), owner), threading.RLock())

    def _repair(self) -> None:
        replica = self._replica
        with self._turn(SITE):
            with self._guard.lock:
                with suppress(SnapshotError):
                    replica.reload()
                    return
                unfit = replica.wanted
                # Two versions that run side by side must not replace each other's work.
                may_publish = replica.has_used(unfit)
            private = self.refitter.repair(unfit, may_publish)
            with self._guard.lock, suppress(SnapshotError):
                if private:
                    replica.use_privately(private)
                else:
                    replica.reload()

    def expect_change(self) -> None:
        """Makes the next read look at the ledger first."""
        with self._guard.lock:
            self._replica.expect_change()

    def check(
        self, extract: Extract, user: str | None, recipients: Sequence[str] = (), wait: bool = True
    ) -> Verdict:
        if extract.documents:
            if not wait:
                raise WouldWait
            extract.judged  # noqa: B018 (reading them takes long, so it comes before the lock)
        owner = self.name(user)
        owners = self._recipients(owner, recipients) if recipients else [owner]
        return self._read_as(owner, self._judge, (extract, owners, bool(recipients)), wait)

    def check_scanned(self, scans: list[Scan], user: str | None) -> list[Verdict]:
        return self.read(user, self._judge_scanned, scans, self.name(user))

    def explain(self, extract: Extract, user: str | None) -> Explanation:
        from bayesift.model.explanation import explain

        owner = self.name(user)
        extract.judged  # noqa: B018 (as in `check`)

        def work(stack: Stack, recipe: Recipe) -> Explanation:
            reader = self._reader(owner)
            # `li+shop` may be another's account, which must not be shown what `li` has taught.
            if self._judged_as(owner) != owner:
                stack, reader = self._replica.stack((), {}), [owner, SITE]
            return explain(stack, recipe, extract, self.settings, self._standing(extract, [reader]))

        return self.read(user, work)

    def _recipients(self, owner: str, recipients: Sequence[str]) -> list[str]:
        owners = [] if owner == SITE else [owner]
        for recipient in recipients:
            with suppress(InputError):  # whatever a mail server accepts, a user's name or not
                owners.append(self.name(recipient))
        return owners or [SITE]

    def _judge(
        self, stack: Stack, recipe: Recipe, extract: Extract, owners: list[str], is_incoming: bool
    ) -> Verdict:
        standing = self._standing(extract, map(self._reader, owners), is_incoming)
        return judge(recipe.tokenizer.scan(extract), stack, recipe.method, self.settings, standing)

    def _judge_scanned(
        self, stack: Stack, recipe: Recipe, scans: list[Scan], owner: str
    ) -> list[Verdict]:
        if {scan.recipe for scan in scans} - {recipe_key(recipe)}:
            raise StoreError("the method was switched while this ran; run it again")
        standings = [STRANGER] * len(scans)
        if named := {at: scan.sender for at, scan in enumerate(scans) if scan.sender}:
            senders, readers = self._current_senders(), [self._reader(owner)]
            senders.read_ahead(named.values(), readers[0])
            for at, sender in named.items():
                standings[at] = senders.standing(sender, readers, False)
        return [
            judge(scan.tokens, stack, recipe.method, self.settings, standing)
            for scan, standing in zip(scans, standings, strict=True)
        ]

    def _standing(
        self, extract: Extract, readers: Iterable[Reader], is_incoming: bool = False
    ) -> Standing:
        if not extract.fields:
            return STRANGER
        return self._current_senders().standing(Sender(extract), [*readers], is_incoming)

    def _current_senders(self) -> Senders:
        self.senders.follow(self._replica.position)
        return self.senders

    def _reader(self, owner: str) -> Reader:
        """`li+shop` has its own lists, and until it has lessons also what `li` knows."""
        reader = []
        for name in dict.fromkeys((owner, self._judged_as(owner))) if owner else ():
            reader += [name, *self._longer_names(name)]
        return [*reader, SITE]

    def load(self, user: str | None) -> None:
        """Reads and verifies all of the model, of which a check reads only what it needs."""
        self.read(user, lambda stack, _: [layer.load() for layer in stack.layers])

    def counts(self, user: str | None) -> tuple[int, int]:
        """The ham and spam that a user's verdicts rest on, the site's included."""
        counts: tuple[int, int] = self.read(user, lambda stack, _: stack.messages())
        return counts

    def held_out_score(self, user: str | None, row: Row, extract: Extract) -> float:
        """The log odds of a learned message, with what it taught the model subtracted."""

        def score(stack: Stack, recipe: Recipe) -> float:
            own = stack if user is None else Stack([*stack.personal])
            tokens = recipe.tokenizer.scan(extract, for_learning=True)
            record = own.record(tokens)
            minus = Layer()
            if record.rows > 0:  # a row that waits for a refit is not in the model yet
                minus.add(tokens, row.label, record.steps // record.rows, False, sign=-1)
            others = Stack([*stack.layers, minus])
            return recipe.method.score(tokens, others.sums(tokens.hashes), others, STRANGER).total()

        return self.read(user, score)

    def preparer(self, user: str | None = None, by_person: bool = True) -> Preparer:
        from bayesift.live.lesson import Preparer

        self.name(user)  # a bad name is one error, and not one for each message
        return Preparer(self.recipe, user, by_person)

    def step(self, user: str | None, packed: bytes, label: int) -> int:
        """How far a new lesson moves its tokens."""

        def work(stack: Stack, recipe: Recipe) -> int:
            tokens = self.scans.tokens(packed, recipe)
            # A lesson that comes back gets its old step, so that undoing restores every score.
            step = self._replica.earlier_step(tokens, label) if user is None else None
            return recipe.step(tokens, stack, label) if step is None else step

        return self.read(user, work)

    @contextmanager
    def change(self) -> Iterator[Change]:
        """A transaction of a few rows, which the next read shows."""
        try:
            with self.refitter.change(self.recipe) as change:
                yield change
        finally:
            self._has_written = True
            self.expect_change()
        if change.removed:
            self.scans.clear()
        self._save_recent(at_once=False)

    @contextmanager
    def bulk(
        self, progress: Progress | None = None
    ) -> Iterator[Callable[[], AbstractContextManager[Change]]]:
        """Yields what opens a transaction. One refit follows them all."""
        try:
            with self.refitter.bulk(progress) as transaction:
                yield transaction
        finally:
            self.scans.clear()
            self.expect_change()

    def rebuild(self, recipe: Recipe | None, progress: Progress | None) -> None:
        try:
            self.refitter.rebuild(recipe, progress)
        finally:
            self.expect_change()

    def _save_recent(self, at_once: bool) -> None:
        with suppress(StoreError, SnapshotError):  # it only saves time
            with self._guard.lock:
                unsaved = self._replica.unsaved_sums(at_once)
            if unsaved:
                self.store.save_snapshot(*unsaved)

    def close(self) -> None:
        with self._guard.lock:
            try:
                if self._has_written:
                    self._save_recent(at_once=True)
            finally:
                self._has_written = False
                self.scans.clear()
                self._replica = Replica(self.store, self.scans)
                self.store.close()
