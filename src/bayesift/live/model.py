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
from bayesift.ledger.rows import Outcome, Progress, Row
from bayesift.ledger.schema import SITE
from bayesift.live.replica import Replica
from bayesift.live.scans import Scans, recipe_key, stored_extract
from bayesift.live.waiting import Unfitted, WouldWait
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
    from bayesift.ledger.users import Users
    from bayesift.live.lesson import Label, Lesson, Preparer, Scan
    from bayesift.live.personal import UserLayer
    from bayesift.live.refitter import Refitter
    from bayesift.model.explanation import Explanation
    from bayesift.senders.directory import Reader, Senders

_MOST_ATTEMPTS = 5  # at one read: each but the last mends one thing

_Result = TypeVar("_Result")


class LiveModel:
    """Reads go to a replica, under one lock. Writes go to the ledger, through the refitter."""

    def __init__(self, store: Store, settings: Settings, inline_limit: int) -> None:
        self.store = store
        self.settings = settings
        self.scans = Scans()
        self._inline_limit = inline_limit
        self._replica = Replica(store, self.scans)
        self._guard = forks.ForkLock(forks.MODEL)
        self._turns: weakref.WeakValueDictionary[tuple[int, str], threading.RLock]
        self._turns = weakref.WeakValueDictionary()
        self._has_written = False

    def use_settings(self, settings: Settings) -> None:
        self.settings = settings
        for made_from_them in ("users", "senders", "refitter"):
            vars(self).pop(made_from_them, None)

    @cached_property
    def users(self) -> Users:
        from bayesift.ledger.users import Users

        return Users(self.store, self.settings.local_domains, self.expect_change)

    @cached_property
    def senders(self) -> Senders:
        from bayesift.senders.directory import Senders

        return Senders(self.store, self.settings, self.owner)

    @cached_property
    def refitter(self) -> Refitter:
        from bayesift.live.refitter import Refitter

        return Refitter(self.store, self.scans, self._inline_limit, self.settings.share_lessons)

    @property
    def recipe(self) -> Recipe:
        recipe: Recipe = self.read(None, lambda stack, recipe: recipe)
        return recipe

    def owner(self, user: str | None) -> str:
        """The name that a user's rows are kept under."""
        return SITE if user is None else self.users.owner(user)

    def read(self, user: str | None, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls `function(stack, recipe, *arguments)`. Checks wait meanwhile, so keep it short."""
        return self._read_as(self.owner(user), function, arguments, wait=True)

    def _read_as(
        self, owner: str, function: Callable[..., _Result], arguments: tuple[Any, ...], wait: bool
    ) -> _Result:
        try:
            return self._read(owner, None, function, arguments)
        except (Unfitted, SnapshotError):
            if not wait:
                raise WouldWait from None
        fitted, cause = None, ""
        with self._turn(owner):
            for _ in range(_MOST_ATTEMPTS):
                try:
                    return self._read(owner, fitted, function, arguments)
                except Unfitted as needed:
                    fitted = needed.own
                    fitted.fit(needed.base)
                except SnapshotError as error:
                    cause = str(error)
                    self._repair()
        raise StoreError(f"the model in {self.store.name} is unfit: {cause}")

    def _read(
        self,
        owner: str,
        fitted: UserLayer | None,
        function: Callable[..., _Result],
        arguments: tuple[Any, ...],
    ) -> _Result:
        with self._guard.lock:
            replica = self._replica
            if replica.follow() and replica.head.refit_is_due:
                self.refitter.start_if_overdue(replica.head)
            return function(replica.stack(owner, fitted), replica.recipe, *arguments)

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
        owner = self.owner(user)
        owners = self._recipients(owner, recipients) if recipients else [owner]
        return self._read_as(owner, self._judge, (extract, owners, bool(recipients)), wait)

    def check_scanned(self, scans: list[Scan], user: str | None) -> list[Verdict]:
        return self.read(user, self._judge_scanned, scans, self.owner(user))

    def explain(self, extract: Extract, user: str | None) -> Explanation:
        from bayesift.model.explanation import explain

        owner = self.owner(user)

        def work(stack: Stack, recipe: Recipe) -> Explanation:
            reader = self._reader(owner)
            # `li+shop` may be another's account, which must not be shown what `li` has taught.
            if self._replica.judged_as(owner) != owner:
                stack, reader = self._replica.stack(SITE), [owner, SITE]
            return explain(stack, recipe, extract, self.settings, self._standing(extract, [reader]))

        return self.read(user, work)

    def _recipients(self, owner: str, recipients: Sequence[str]) -> list[str]:
        owners = [] if owner == SITE else [owner]
        for recipient in recipients:
            with suppress(InputError):  # whatever a mail server accepts, a user's name or not
                owners.append(self.owner(recipient))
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
        return [*dict.fromkeys((owner, self._replica.judged_as(owner), SITE))]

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
            own = stack if user is None else Stack([stack.personal] if stack.personal else [])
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

        self.owner(user)  # a bad name is one error, and not one for each message
        return Preparer(self.recipe, user, by_person)

    def learn(self, lessons: Iterable[Lesson], progress: Progress | None = None) -> list[Outcome]:
        from bayesift.live.learning import Learning

        return Learning(self, lessons).run(progress)

    def unlearn(self, user: str | None, identity: bytes) -> bool:
        """Takes a lesson back. Unlike `forget`, it leaves the message in others' review queues."""
        owner = self.owner(user)
        with self.change() as change:
            change.unlearn(owner, [identity])
        return change.removed > 0

    def relabel(self, user: str | None, identity: bytes, label: Label) -> Outcome | None:
        """Gives a learned message a person's label. None if it is not learned."""
        row = self.store.ledger.find(self.owner(user), identity)
        if row is None:
            return None
        extract = stored_extract(row.extract)
        lesson = self.preparer(user).from_extract(extract, identity, label, row.id)
        return self.learn([lesson.as_correction()])[0]

    def forget(self, user: str | None, identities: Iterable[bytes]) -> int:
        from bayesift.live.forgetting import forget

        return forget(self, self.owner(user), list(identities))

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
            self.store.drop_outdated_layers()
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
        self.store.drop_outdated_layers()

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
