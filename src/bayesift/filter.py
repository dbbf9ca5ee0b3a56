"""The filter, which every front end calls.

What a check does not need is imported on first use, as start-up is most of a one-message run.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from bayesift.errors import InputError, StoreError
from bayesift.internal import Internal
from bayesift.ledger import Address, open_store
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.rows import Outcome, Progress
from bayesift.live.model import LiveModel
from bayesift.live.model import WouldWait as WouldWait
from bayesift.live.policy import INLINE_REFIT_LIMIT
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_extract, as_message
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.senders.sender import sender_of
from bayesift.settings import Settings
from bayesift.system.batches import batches

if TYPE_CHECKING:
    from datetime import timedelta

    from bayesift.live.lesson import Id, Label
    from bayesift.live.saved import SavedFilter
    from bayesift.live.status import Status
    from bayesift.model.explanation import Explanation
    from bayesift.review.history import PastVerdict
    from bayesift.senders.directory import Senders

KEPT_IS_NEWS = -2.0  # kept mail that scores below this teaches nothing
KEEP_OF_EACH = 100
_READ_AHEAD = 64  # reading several messages and then judging them is faster than taking turns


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
        store = open_store(db, create)
        self._load_settings = partial(Settings.load, config, store.folder, **settings)
        try:
            loaded = self._load_settings()
        except InputError:
            store.close()
            raise
        self._live = LiveModel(store, loaded, inline_refit_limit)
        self.internal = Internal(self._live)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._live.close()

    @property
    def settings(self) -> Settings:
        return self._live.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._live.use_settings(settings)

    @property
    def folder(self) -> str | None:
        """Where this machine keeps the store's files and settings; None for a store in memory."""
        return self._live.store.folder

    @property
    def senders(self) -> Senders:
        """The allow and block lists, and the servers that are trusted."""
        return self._live.senders

    def check(
        self, item: Item | Extract, *, user: str | None = None, recipients: Sequence[str] = ()
    ) -> Verdict:
        """Bytes are a mail message, a str is plain text, and a mapping is a text with fields.

        It is scored for `user`. What protects one of its `recipients` protects the message.
        """
        return self._live.check(as_extract(item), user, recipients)

    def check_many(self, items: Iterable[Item], *, user: str | None = None) -> list[Verdict]:
        from bayesift.live.lesson import each_of

        verdicts: list[Verdict] = []
        extracts = map(as_extract, each_of(items))
        for batch in batches(extracts, _READ_AHEAD):
            verdicts += [self._live.check(extract, user) for extract in batch]
        return verdicts

    def explain(self, item: Item | Extract, *, user: str | None = None) -> Explanation:
        return self._live.explain(as_extract(item), user)

    def learn(
        self,
        item: Item,
        label: Label,
        *,
        user: str | None = None,
        id: Id | None = None,
        by_person: bool = True,
    ) -> Outcome:
        """Learns an item as "spam" or "ham". An `id` replaces identity by content.

        A label that is not `by_person`, such as a filter's own, never replaces one that is.
        A person's "ham" is a rescue here, which `learn_many` takes for one example of many.
        """
        lesson = self._live.preparer(user, by_person).lesson(item, label, id)
        return self.internal.learn_lessons([lesson.as_correction()])[0]

    def learn_many(
        self,
        pairs: Iterable[tuple[Item, Label] | tuple[Item, Label, Id | None]],
        *,
        user: str | None = None,
        by_person: bool = True,
        progress: Progress | None = None,
    ) -> Counter[Outcome]:
        """Learns (item, label) or (item, label, id) in any order, and counts the outcomes."""
        lessons = map(self._live.preparer(user, by_person).from_example, pairs)
        return Counter(self.internal.learn_lessons(lessons, progress=progress))

    def learn_kept(self, item: Item, *, user: str | None = None) -> Outcome | None:
        """Learns mail that was kept without complaint as ham.

        None if it would teach nothing, or may be spam that nobody reported.
        """
        message = as_message(item)
        self._live.expect_change()
        ham, spam = self._live.counts(user)
        is_needed = ham < max(spam, 2 * self.settings.min_learned)
        if is_needed or self.check(message, user=user).log_odds > KEPT_IS_NEWS:
            (outcome,) = self.internal.learn_lessons(
                [self._live.preparer(user).lesson(message, "ham").as_kept()]
            )
            return None if outcome == "doubted" else outcome
        self.senders.note_kept([(sender_of(message.extract), message.identity, user)])
        return None

    def learn_sent(self, item: Item, *, user: str | None = None) -> bool:
        """Notes whom a user has written to, and keeps no text. False if a program wrote it."""
        return self.senders.note_sent([item], user=user) > 0

    def label_of(self, *, id: Id, user: str | None = None) -> str | None:
        """The label that was learned under an id, or None."""
        from bayesift.live.lesson import identify

        return self.internal.label_of(identify(None, id), user=user)

    def relabel(self, label: Label, *, id: Id, user: str | None = None) -> Outcome | None:
        """Gives a person's label to what was learned under an id. None if nothing was."""
        from bayesift.live.learning import relabel
        from bayesift.live.lesson import identify

        return relabel(self._live, user, identify(None, id), label)

    def forget(
        self, item: Item | None = None, *, user: str | None = None, id: Id | None = None
    ) -> bool:
        """Unlearns and erases one message, named by itself or by its id. False if not learned."""
        from bayesift.live.lesson import identify

        identity = identify(None if item is None else as_message(item), id)
        return self.internal.forget_identities([identity], user=user) > 0

    def forget_user(self, user: str) -> int:
        """Erases all that is kept of a user, and returns how many messages they had taught."""
        from bayesift.live.forgetting import forget_user

        if self.folder:
            self.internal.tokens().revoke(str(user))
        return forget_user(self._live, str(user))

    def expire(
        self, older_than: timedelta, *, keep: int = KEEP_OF_EACH, dry_run: bool = False
    ) -> dict[str, int]:
        """Unlearns what was learned longer ago, but for each layer's `keep` newest of a class."""
        from bayesift.live.forgetting import expire

        return expire(self._live, older_than.total_seconds(), keep, dry_run)

    def history(
        self, words: str = "", *, user: str | None = None, limit: int = 50
    ) -> list[PastVerdict]:
        """Recorded verdicts, newest first, by sender, recipient, Message-ID or queue id."""
        from bayesift.review.history import search

        return search(self._live, words, user, limit)

    def status(self, *, user: str | None = None, quick: bool = False) -> Status:
        """Unless `quick`, it reads every stored message, to find any that is damaged."""
        from bayesift.live.status import report

        self._live.store.follow(wait=True)
        self._live.expect_change()
        return report(self._live, user, quick)

    def rebuild(self, *, progress: Progress | None = None, **choices: Any) -> str:
        """Fits the model anew, and says by what method.

        `method`, `tokens` and their options change the stored recipe.
        """
        ledger = self._live.store.ledger
        try:
            stored = stored_recipe(ledger.state()[0].recipe)
        except StoreError:
            if "method" not in choices:
                raise
            stored = Recipe()
        recipe = Recipe.from_json(stored.to_json(), **choices)
        self._live.rebuild(recipe if choices else None, progress)
        ledger.database.erase(compact=True)
        return str(recipe)

    def export_to(self, path: Address, *, progress: Progress | None = None) -> int:
        """Writes the method, settings and lessons to a private file. Returns how many lessons."""
        from bayesift.ledger.transfer import write_export

        return write_export(self._live.store.ledger, self.settings, path, progress)

    def import_from(
        self, path: Address, *, replace: bool = False, progress: Progress | None = None
    ) -> Counter[Outcome]:
        """Learns an exported file, or none of it if it is damaged. Later labels are kept.

        With `replace`, the store then holds only what the file does, and has its settings.
        """
        from bayesift.live.importing import import_file

        progress = progress or (lambda *_: None)
        return import_file(self._live, path, replace, self._load_settings, progress)

    def save_model(self, path: Address) -> None:
        """Writes the site's model and its cut-offs to a file that holds nobody's text."""
        from bayesift.live import saved

        self._live.expect_change()
        saved.write(path, self._live.read(None, saved.encode, self.settings))

    @staticmethod
    def from_model(path: Address, **settings: Any) -> SavedFilter:
        """Opens a file from `save_model`. Keyword arguments override the settings saved in it."""
        from bayesift.live.saved import SavedFilter

        return SavedFilter.load(path, settings)
