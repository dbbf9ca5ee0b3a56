"""The filter, which every front end calls."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bayesift.engine.keeper import Keeper
from bayesift.engine.lesson import Lesson, identify, label_number, prepare
from bayesift.engine.refit import Progress, stored_extract
from bayesift.engine.verdict import Verdict, judge
from bayesift.errors import InputError, StoreError
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_extract, as_message
from bayesift.model.layer import HAM, LABELS, SPAM, Stack
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings
from bayesift.store import Address, open_store
from bayesift.store.rows import Outcome, Row
from bayesift.store.schema import SITE
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from datetime import timedelta

    from bayesift.engine.explanation import Explanation
    from bayesift.engine.status import Status

INLINE_REFIT_LIMIT = 10_000
KEPT_IS_NEWS = -2.0  # kept mail that scores below this teaches nothing
KEEP_OF_EACH = 100
_BATCH = 500
_STEPPED_BATCH = 16  # messages whose steps may be worked out against the same model
_MOST_SUBTRACTED = 100
_MOST_TOKENS_HELD = 8 << 20

_Thing = TypeVar("_Thing")


class Filter:
    """A spam filter over a store: a folder, a `postgresql://` URL or ":memory:".

    Keyword arguments override the settings file, which `config` may name. A store of more than
    `inline_refit_limit` messages is refitted by a background process. A `Filter` is safe across
    threads and forks, and sees other processes' learning within a second.
    """

    def __init__(
        self,
        db: Address | None = None,
        *,
        create: bool = True,
        config: str | None = None,
        inline_refit_limit: int = INLINE_REFIT_LIMIT,
        **settings: Any,
    ) -> None:
        self.store = open_store(db, create)
        try:
            self.settings = Settings.load(config, self.store.folder, **settings)
        except InputError:
            self.store.close()
            raise
        self._keeper = Keeper(self.store, inline_refit_limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._keeper.close()

    @property
    def recipe(self) -> Recipe:
        return self._keeper.recipe()

    def owner(self, user: str | None) -> str:
        """The name that a user's rows are kept under."""
        if user is None:
            return SITE
        from bayesift.users import normalise_user

        return normalise_user(user, self.settings.local_domains)

    def check(self, item: Item | Extract, *, user: str | None = None) -> Verdict:
        """Bytes are a mail message, and a str is plain text."""
        return self._keeper.read(self.owner(user), self._judge, as_extract(item))

    def check_many(self, items: Iterable[Item], *, user: str | None = None) -> list[Verdict]:
        if isinstance(items, (str, bytes)):
            raise TypeError("check_many takes several items; use check for one")
        owner = self.owner(user)
        return [self._keeper.read(owner, self._judge, as_extract(item)) for item in items]

    def check_scanned(
        self, scans: Sequence[Tokens], scanned_by: Recipe, *, user: str | None = None
    ) -> list[Verdict]:
        """Judges messages that workers have read with `scanned_by.tokenizer`."""

        def judge_all(stack: Stack, recipe: Recipe) -> list[Verdict]:
            _require_same(recipe, scanned_by)
            return [judge(tokens, stack, recipe.method, self.settings) for tokens in scans]

        return self._keeper.read(self.owner(user), judge_all)

    def _judge(self, stack: Stack, recipe: Recipe, extract: Extract) -> Verdict:
        return judge(recipe.tokenizer.scan(extract), stack, recipe.method, self.settings)

    def explain(self, item: Item | Extract, *, user: str | None = None) -> Explanation:
        from bayesift.engine.explanation import explain

        return self._keeper.read(self.owner(user), explain, as_extract(item), self.settings)

    def learn(
        self,
        item: Item,
        label: str,
        *,
        user: str | None = None,
        id: str | None = None,
        by_person: bool = True,
    ) -> Outcome:
        """Learns an item as "spam" or "ham". An `id` replaces identity by content.

        A label that is not `by_person`, such as a filter's own, never replaces one that is.
        """
        lesson = prepare(item, label, self.recipe.tokenizer, id)
        return self.learn_each([lesson], user=user, by_person=by_person)[0]

    def learn_kept(self, item: Item, *, user: str | None = None) -> Outcome | None:
        """Learns mail that was kept without complaint as ham, if that would teach something."""
        message = as_message(item)
        ham, spam = self._keeper.read(self.owner(user), lambda stack, _: stack.messages())
        is_needed = ham < max(spam, 2 * self.settings.min_learned)
        if is_needed or self.check(message, user=user).log_odds > KEPT_IS_NEWS:
            return self.learn(message, "ham", user=user, by_person=False)
        return None

    def learn_many(
        self,
        pairs: Iterable[tuple[Item, str]],
        *,
        user: str | None = None,
        by_person: bool = True,
        progress: Progress | None = None,
    ) -> Counter[Outcome]:
        """Learns (item, label) pairs in any order, and counts what became of them."""
        recipe = self.recipe
        lessons = (prepare(item, label, recipe.tokenizer) for item, label in pairs)
        done = self.learn_prepared(lessons, recipe, user, by_person, progress)
        return done["ham"] + done["spam"]

    def learn_each(
        self, lessons: Sequence[Lesson], *, user: str | None = None, by_person: bool = True
    ) -> list[Outcome]:
        """Learns a few lessons at once, each by the step that the present model gives it."""
        owner = self.owner(user)

        def steps(stack: Stack, recipe: Recipe, batch: list[Lesson]) -> list[int | None]:
            return [recipe.method.step(stack.sums(x.tokens), stack, x.label) for x in batch]

        outcomes: list[Outcome] = []
        for batch in _batches(lessons, _STEPPED_BATCH):
            self._keeper.expect_change()
            outcomes += self._add(batch, self._keeper.read(owner, steps, batch), owner, by_person)
        self._keeper.settle()
        return outcomes

    def learn_prepared(
        self,
        lessons: Iterable[Lesson],
        scanned_by: Recipe,
        user: str | None = None,
        by_person: bool = True,
        progress: Progress | None = None,
    ) -> dict[str, Counter[Outcome]]:
        """Learns any number of lessons, and counts the outcomes for each label."""
        owner = self.owner(user)
        done: dict[str, Counter[Outcome]] = {label: Counter() for label in LABELS}
        # A few messages in a large store are not worth a refit.
        few = min(1000, self.store.ledger.state(owner)[1].fitted // 50 + 1)
        lessons = iter(lessons)
        first = list(islice(lessons, few + 1))
        if len(first) <= few:
            outcomes = self.learn_each(first, user=user, by_person=by_person)
            for lesson, outcome in zip(first, outcomes, strict=True):
                done[LABELS[lesson.label]][outcome] += 1
            return done
        scanned: dict[bytes, Tokens] = {}
        count = held = 0
        try:
            for batch in _batches(chain(first, lessons), _BATCH):
                outcomes = self._add(batch, None, owner, by_person)
                for lesson, outcome in zip(batch, outcomes, strict=True):
                    done[LABELS[lesson.label]][outcome] += 1
                    if held < _MOST_TOKENS_HELD:
                        held += len(lesson.tokens) + len(lesson.extract) // 8
                        scanned[lesson.extract] = lesson.tokens
                count += len(batch)
                if progress:
                    progress("reading", count, None)
        except (InputError, OSError):
            self._keeper.settle(inline=True)  # what came before the bad input is learned
            raise
        self._keeper.settle(inline=True, scanned=(scanned_by, scanned), progress=progress)
        return done

    def _add(
        self, batch: list[Lesson], steps: list[int | None] | None, owner: str, by_person: bool
    ) -> list[Outcome]:
        now = time.time()
        rows = [
            Row(0, owner, x.identity, x.id, x.label, int(by_person), now, step, x.extract)
            for x, step in zip(batch, steps or [None] * len(batch), strict=True)
            if x.extract
        ]
        outcomes = iter(self._add_rows(rows, subtract=steps is not None))
        return [next(outcomes) if lesson.extract else "empty" for lesson in batch]

    def _add_rows(self, rows: list[Row], subtract: bool, keep_newer: bool = False) -> list[Outcome]:
        with self.store.ledger.change(self._token_source(subtract)) as change:
            return change.add(rows, keep_newer=keep_newer)

    def _token_source(self, subtract: bool) -> Callable[[bytes], bytes] | None:
        if not subtract:
            return None
        tokenizer = self.recipe.tokenizer
        return lambda packed: tokenizer.scan(stored_extract(packed)).tobytes()

    def forget(
        self, item: Item | None = None, *, user: str | None = None, id: str | None = None
    ) -> bool:
        """Unlearns and erases one message, named by itself or by its id. False if not learned."""
        identity = identify(None if item is None else as_message(item), id)
        return self.forget_identities([identity], user=user) > 0

    def forget_identities(self, identities: Iterable[bytes], *, user: str | None = None) -> int:
        """Unlearns by `Message.identity` or `Row.identity`, and returns how many were learned."""
        return self._remove({self.owner(user): list(identities)})

    def forget_user(self, user: str) -> int:
        """Erases all that a user has learned, and returns how many messages that was."""
        owner = self.owner(str(user))
        self.store.ledger.drop_traces(owner)
        return self._remove({owner: [row.identity for row in self.store.ledger.rows(owner)]})

    def expire(
        self, older_than: timedelta, *, keep: int = KEEP_OF_EACH, dry_run: bool = False
    ) -> dict[str, int]:
        """Unlearns what was learned longer ago, but for each layer's `keep` newest of a class."""
        if keep < 0 or older_than.total_seconds() < 0:
            raise InputError("neither the age nor the number to keep can be negative")
        ledger = self.store.ledger
        before = time.time() - older_than.total_seconds()
        counts = dict.fromkeys(LABELS, 0)
        old: dict[str, list[bytes]] = {}
        for owner in (SITE, *ledger.users()[0]):
            for label in (HAM, SPAM):
                found = ledger.identities(owner, label, before, keep)
                counts[LABELS[label]] += len(found)
                old.setdefault(owner, []).extend(found)
        if not dry_run:
            self._remove(old)
        return counts

    def _remove(self, identities: dict[str, list[bytes]]) -> int:
        subtract = len(identities.get(SITE, ())) <= _MOST_SUBTRACTED
        removed = 0
        for owner, wanted in identities.items():
            for batch in _batches(wanted, _BATCH):
                with self.store.ledger.change(self._token_source(subtract)) as change:
                    # Newest first, as the newest can be undone exactly.
                    for row in sorted(change.find(owner, batch), reverse=True):
                        change.remove(row)
                removed += change.removed
        self._keeper.settle(inline=not subtract)
        return removed

    def relabel(self, identity: bytes, label: str, *, user: str | None = None) -> Outcome | None:
        """Gives a learned message a person's label. None if it is not learned."""
        row = self.store.ledger.find(self.owner(user), identity)
        if row is None:
            return None
        tokens = self.recipe.tokenizer.scan(stored_extract(row.extract))
        lesson = Lesson(label_number(label), identity, row.id, row.extract, tokens)
        return self.learn_each([lesson], user=user)[0]

    def rebuild(self, *, progress: Progress | None = None, **choices: Any) -> None:
        """Fits the model anew. `method`, `tokens` and their options switch to another recipe."""
        self._keeper.rebuild(Recipe(**choices) if choices else None, progress)

    def status(self, *, user: str | None = None) -> Status:
        from bayesift.engine.status import report

        owner = self.owner(user)
        self._keeper.expect_change()
        return self._keeper.read(owner, report, self.store, self.settings, owner)

    def export_to(self, path: Address, *, progress: Progress | None = None) -> int:
        """Writes all that is learned, by every user, to a private file. Returns how many."""
        from bayesift.engine.transfer import write_export

        return write_export(self.store.ledger, path, progress)

    def import_from(self, path: Address, *, progress: Progress | None = None) -> Counter[Outcome]:
        """Learns an exported file, or none of it if it is damaged. Later labels are kept."""
        from bayesift.engine.transfer import open_export

        outcomes: Counter[Outcome] = Counter()
        was_empty = not any(self.store.ledger.state()[1].counts)
        with open_export(path) as (recipe, rows, total):
            for batch in _batches(rows, _BATCH):
                outcomes.update(self._add_rows(batch, subtract=False, keep_newer=True))
                if progress:
                    progress("importing", outcomes.total(), total)
        if was_empty:
            self._keeper.rebuild(recipe, progress)
        else:
            self._keeper.settle(inline=True, progress=progress)
        return outcomes


def _require_same(recipe: Recipe, scanned_by: Recipe) -> None:
    if recipe is not scanned_by and recipe.to_json() != scanned_by.to_json():
        raise StoreError("the method was switched while this ran; run it again")


def _batches(things: Iterable[_Thing], size: int) -> Iterator[list[_Thing]]:
    things = iter(things)
    while batch := list(islice(things, size)):
        yield batch
