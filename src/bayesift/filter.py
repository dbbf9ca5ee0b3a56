"""The filter, which every front end calls.

What a check does not need is imported on first use, as start-up is most of a one-message run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bayesift.errors import InputError, StoreError
from bayesift.ledger import Address, open_store
from bayesift.ledger.rows import Outcome
from bayesift.ledger.schema import SITE
from bayesift.live.keeper import Keeper
from bayesift.live.refit import Progress
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_extract, as_message
from bayesift.model.decision import judge
from bayesift.model.layer import Stack
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from datetime import timedelta

    from bayesift.live.lesson import Lesson
    from bayesift.live.status import Status
    from bayesift.model.explanation import Explanation

INLINE_REFIT_LIMIT = 10_000
KEPT_IS_NEWS = -2.0  # kept mail that scores below this teaches nothing
KEEP_OF_EACH = 100

_Result = TypeVar("_Result")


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
        from bayesift.ledger.users import normalise_user

        return normalise_user(user, self.settings.local_domains)

    def with_model(
        self, function: Callable[[Stack, Recipe], _Result], *, user: str | None = None
    ) -> _Result:
        """Calls `function` on the current model. Checks wait meanwhile, so keep it short."""
        return self._keeper.read(self.owner(user), function)

    def check(self, item: Item | Extract, *, user: str | None = None) -> Verdict:
        """Bytes are a mail message, and a str is plain text."""
        return self._keeper.read(self.owner(user), self._judge, as_extract(item))

    def check_many(self, items: Iterable[Item], *, user: str | None = None) -> list[Verdict]:
        if isinstance(items, (str, bytes)):
            raise TypeError("check_many takes several items; use check for one")
        owner = self.owner(user)
        verdicts: list[Verdict] = []
        extracts = map(as_extract, items)
        # Reading several and then judging them is faster than taking turns.
        while batch := list(islice(extracts, 64)):
            verdicts += [self._keeper.read(owner, self._judge, extract) for extract in batch]
        return verdicts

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
        from bayesift.model.explanation import explain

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
        from bayesift.live.lesson import prepare

        recipe = self.recipe
        lesson = prepare(item, label, recipe.tokenizer, id)
        self._keeper.scans.keep(lesson.extract, recipe, lesson.tokens)
        return self.learn_each([lesson], user=user, by_person=by_person)[0]

    def learn_kept(self, item: Item, *, user: str | None = None) -> Outcome | None:
        """Learns mail that was kept without complaint as ham, if that would teach something."""
        message = as_message(item)
        self._keeper.expect_change()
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
        from bayesift.live.lesson import prepare

        recipe = self.recipe
        lessons = (prepare(item, label, recipe.tokenizer) for item, label in pairs)
        done = self.learn_prepared(lessons, recipe, user, by_person, progress)
        return done["ham"] + done["spam"]

    def learn_each(
        self, lessons: Sequence[Lesson], *, user: str | None = None, by_person: bool = True
    ) -> list[Outcome]:
        """Learns a few lessons at once, each by the step that the present model gives it."""
        from bayesift.live import learning

        return learning.learn_each(self._keeper, lessons, self.owner(user), by_person)

    def learn_prepared(
        self,
        lessons: Iterable[Lesson],
        scanned_by: Recipe,
        user: str | None = None,
        by_person: bool = True,
        progress: Progress | None = None,
    ) -> dict[str, Counter[Outcome]]:
        """Learns any number of lessons, and counts the outcomes for each label."""
        from bayesift.live import learning

        owner = self.owner(user)
        return learning.learn_bulk(self._keeper, lessons, scanned_by, owner, by_person, progress)

    def forget(
        self, item: Item | None = None, *, user: str | None = None, id: str | None = None
    ) -> bool:
        """Unlearns and erases one message, named by itself or by its id. False if not learned."""
        from bayesift.live.lesson import identify

        identity = identify(None if item is None else as_message(item), id)
        return self.forget_identities([identity], user=user) > 0

    def forget_identities(self, identities: Iterable[bytes], *, user: str | None = None) -> int:
        """Unlearns by `Message.identity` or `Row.identity`, and returns how many were learned."""
        from bayesift.live import removal

        return removal.remove(self._keeper, {self.owner(user): list(identities)})

    def forget_user(self, user: str) -> int:
        """Erases all that a user has learned, and returns how many messages that was."""
        from bayesift.live import removal

        return removal.remove_user(self._keeper, self.owner(str(user)))

    def expire(
        self, older_than: timedelta, *, keep: int = KEEP_OF_EACH, dry_run: bool = False
    ) -> dict[str, int]:
        """Unlearns what was learned longer ago, but for each layer's `keep` newest of a class."""
        from bayesift.live import removal

        return removal.expire(self._keeper, older_than.total_seconds(), keep, dry_run)

    def relabel(self, identity: bytes, label: str, *, user: str | None = None) -> Outcome | None:
        """Gives a learned message a person's label. None if it is not learned."""
        from bayesift.live.lesson import Lesson, label_number

        row = self.store.ledger.find(self.owner(user), identity)
        if row is None:
            return None
        tokens = self._keeper.scans.tokens(row.extract, self.recipe)
        lesson = Lesson(label_number(label), identity, row.id, row.extract, tokens)
        return self.learn_each([lesson], user=user)[0]

    def rebuild(self, *, progress: Progress | None = None, **choices: Any) -> None:
        """Fits the model anew. `method`, `tokens` and their options change the stored recipe."""
        recipe = Recipe.from_json(self.store.ledger.state()[0].recipe, **choices)
        self._keeper.rebuild(recipe if choices else None, progress)

    def status(self, *, user: str | None = None) -> Status:
        from bayesift.live.status import report

        owner = self.owner(user)
        self.store.follow(wait=True)
        self._keeper.expect_change()
        return self._keeper.read(owner, report, self.store, self.settings, owner)

    def export_to(self, path: Address, *, progress: Progress | None = None) -> int:
        """Writes all that is learned, by every user, to a private file. Returns how many."""
        from bayesift.ledger.transfer import write_export

        return write_export(self.store.ledger, path, progress)

    def import_from(self, path: Address, *, progress: Progress | None = None) -> Counter[Outcome]:
        """Learns an exported file, or none of it if it is damaged. Later labels are kept."""
        from bayesift.live import learning

        return learning.import_file(self._keeper, path, progress)


def _require_same(recipe: Recipe, scanned_by: Recipe) -> None:
    if recipe is not scanned_by and recipe.to_json() != scanned_by.to_json():
        raise StoreError("the method was switched while this ran; run it again")
