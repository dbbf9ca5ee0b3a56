"""The filter, which every front end calls.

What a check does not need is imported on first use, as start-up is most of a one-message run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bayesift.errors import InputError, StoreError
from bayesift.ledger import Address, open_store
from bayesift.ledger.rows import Outcome
from bayesift.live.model import LiveModel
from bayesift.live.refit import Progress
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_extract, as_message
from bayesift.model.decision import judge
from bayesift.model.layer import LABELS, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.tokens import Tokens

if TYPE_CHECKING:
    from datetime import timedelta

    from bayesift.inputs.mailboxes.files import Piece
    from bayesift.inputs.parallel.workers import Batch
    from bayesift.live.lesson import Lesson, Preparer
    from bayesift.live.status import Status
    from bayesift.model.explanation import Explanation
    from bayesift.review.desk import Review
    from bayesift.review.history import PastVerdict
    from bayesift.review.recorder import Recorder
    from bayesift.senders.directory import Senders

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
        self._live = LiveModel(self.store, self.settings, inline_refit_limit)
        self._keeper = self._live.keeper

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
        return self._live.owner(user)

    @property
    def folder(self) -> str | None:
        """Where this machine keeps the store's files and settings; None for a store in memory."""
        return self.store.folder

    @property
    def is_shared(self) -> bool:
        """Whether other machines may use the store too."""
        return self.store.is_shared

    @property
    def senders(self) -> Senders:
        """The allow and block lists, and the servers that are trusted."""
        return self._live.senders

    def learn_sent(self, item: Item, *, user: str | None = None) -> bool:
        """Notes whom a user has written to, and keeps no text. False if a program wrote it."""
        return self.senders.note_sent([item], user=user) > 0

    def review(self, *, user: str | None = None) -> Review:
        """The views of the review page."""
        from bayesift.review.desk import Review

        return Review(self._live, user)

    def recorder(self) -> Recorder:
        """What keeps the history, the tallies and the review queue of the verdicts given to it."""
        from bayesift.review.recorder import Recorder

        return Recorder(self._live)

    def history(
        self, words: str = "", *, user: str | None = None, limit: int = 50
    ) -> list[PastVerdict]:
        """Recorded verdicts, newest first, by sender, recipient, Message-ID or queue id."""
        from bayesift.review.history import search

        return search(self._live, words, user, limit)

    def with_model(
        self, function: Callable[[Stack, Recipe], _Result], *, user: str | None = None
    ) -> _Result:
        """Calls `function` on the current model. Checks wait meanwhile, so keep it short."""
        return self._keeper.read(self.owner(user), function)

    def check(
        self, item: Item | Extract, *, user: str | None = None, recipients: Sequence[str] = ()
    ) -> Verdict:
        """Bytes are a mail message, and a str is plain text.

        It is scored for `user`. What protects one of its `recipients` protects the message.
        """
        return self._live.check(as_extract(item), user, recipients)

    def check_pieces(
        self,
        pieces: Iterable[Piece],
        *,
        user: str | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
    ) -> Iterator[Batch[Verdict]]:
        """Reads and judges files on `jobs` processes, or on the Dask scheduler at `cluster`."""
        from bayesift.inputs.parallel import bulk, workers

        recipe = self.recipe
        self.owner(user)  # a bad name is one error, and not one for each file
        if workers.WORKERS_ARE_FORKED and not cluster and not self.is_shared:
            yield from workers.spread(
                lambda item, _: self.check(item, user=user), pieces, jobs, parsed=True
            )
            return
        for batch, problems in bulk.spread(bulk.scan, pieces, recipe.tokenizer, jobs, cluster):
            found = self.check_scanned([tokens for _, tokens in batch], recipe, user=user)
            yield [(source, x) for (source, _), x in zip(batch, found, strict=True)], problems

    def check_many(self, items: Iterable[Item], *, user: str | None = None) -> list[Verdict]:
        if isinstance(items, (str, bytes)):
            raise TypeError("check_many takes several items; use check for one")
        verdicts: list[Verdict] = []
        extracts = map(as_extract, items)
        # Reading several and then judging them is faster than taking turns.
        while batch := list(islice(extracts, 64)):
            verdicts += [self._live.check(extract, user) for extract in batch]
        return verdicts

    def check_scanned(
        self, scans: Sequence[Tokens], scanned_by: Recipe, *, user: str | None = None
    ) -> list[Verdict]:
        """Judges messages that workers have read with `scanned_by.tokenizer`."""

        def judge_all(stack: Stack, recipe: Recipe) -> list[Verdict]:
            _require_same(recipe, scanned_by)
            return [judge(tokens, stack, recipe.method, self.settings) for tokens in scans]

        return self._keeper.read(self.owner(user), judge_all)

    def explain(self, item: Item | Extract, *, user: str | None = None) -> Explanation:
        return self._live.explain(as_extract(item), user)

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
        return self._live.learn([self._live.preparer(user, by_person).lesson(item, label, id)])[0]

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
        preparer = self._live.preparer(user, by_person)
        return Counter(self._live.learn(starmap(preparer.lesson, pairs), progress))

    def preparer(self, *, user: str | None = None, by_person: bool = True) -> Preparer:
        """What makes lessons for `learn_lessons`, in any thread or process."""
        return self._live.preparer(user, by_person)

    def learn_lessons(
        self, lessons: Iterable[Lesson], *, progress: Progress | None = None
    ) -> list[Outcome]:
        """Learns any number of lessons, of any users, and says what became of each."""
        return self._live.learn(lessons, progress)

    def label_of(self, identity: bytes, *, user: str | None = None) -> str | None:
        """The label that a message is learned with, if it is."""
        row = self.store.ledger.find(self.owner(user), identity)
        return LABELS[row.label] if row else None

    def learn_each(
        self, lessons: Iterable[Any], *, user: str | None = None, by_person: bool = True
    ) -> list[Outcome]:
        """Goes once its callers use `learn_lessons`."""
        return self._live.learn(
            x._replace(user=user, by_person=by_person, label=_name(x.label)) for x in lessons
        )

    def learn_prepared(
        self,
        lessons: Iterable[Lesson],
        scanned_by: Recipe,
        user: str | None = None,
        by_person: bool = True,
        progress: Progress | None = None,
    ) -> dict[str, Counter[Outcome]]:
        """Goes once its callers use `learn_lessons`."""
        done: dict[str, Counter[Outcome]] = {label: Counter() for label in LABELS}
        lessons = list(lessons)
        for x, outcome in zip(
            lessons, self.learn_each(lessons, user=user, by_person=by_person), strict=True
        ):
            done[_name(x.label)][outcome] += 1
        return done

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
        row = self.store.ledger.find(self.owner(user), identity)
        if row is None:
            return None
        lesson = self.preparer(user=user).from_extract(
            Extract.unpack(row.extract), identity, label, row.id
        )
        return self._live.learn([lesson])[0]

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


def _name(label: Any) -> str:
    return label if isinstance(label, str) else LABELS[label]
