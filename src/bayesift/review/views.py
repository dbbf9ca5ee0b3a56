"""All that one person, or the site's administrator, can review."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date

from bayesift.ledger import queue
from bayesift.ledger.history import Scope
from bayesift.live.forgetting import forget
from bayesift.live.lesson import Lesson
from bayesift.live.model import LiveModel
from bayesift.live.status import Problem, advice
from bayesift.model.decision import logit, usual_cutoff
from bayesift.review import history
from bayesift.review.figures import Corrections, Tallies, count_corrections, count_verdicts
from bayesift.review.history import PastVerdict
from bayesift.review.learned import LearnedMessages
from bayesift.review.list_effects import ListEffect, ListEffects
from bayesift.review.mailbox import LoadedMail, load_mailbox
from bayesift.review.queue import Queue
from bayesift.review.sample import LedgerSample


class Review:
    def __init__(self, live: LiveModel, user: str | None) -> None:
        self._live = live
        self._user = user
        self.learned = LearnedMessages(live, user)

    def queue(self, mailbox: LoadedMail | None = None) -> Queue:
        """The store's queue of doubtful mail, or the queue of `mailbox` if one is given."""
        if mailbox:
            mailbox.follow_forgetting(self._live, self._user)
        return Queue(self._live, self._user, mailbox.database if mailbox else None)

    def load_mailbox(self, lessons: Iterable[Lesson]) -> LoadedMail:
        return load_mailbox(self._live, self._user, lessons)

    def forget(self, identity: bytes, mailbox: LoadedMail | None) -> bool:
        """Unlearns a message, and drops it from the loaded `mailbox`. False if not learned."""
        ledger = self._live.store.ledger
        row = ledger.find(self._live.owner(self._user), identity)
        if mailbox:
            mailbox.follow_forgetting(self._live, self._user)
            with mailbox.database.writing() as connection:
                queue.forget(connection, [identity], [row.extract] if row else [])
        was_learned = forget(self._live, self._user, [identity]) > 0
        if mailbox:
            mailbox.last_forgetting = queue.last_forgetting(ledger.database)
        return was_learned

    def history(self, words: str, scope: Scope, limit: int) -> list[tuple[PastVerdict, ListEffect]]:
        rows = history.find(self._live, words, self._user, limit, scope)
        list_effects = self.list_effects()
        return [(history.past_verdict(row), list_effects.after(row)) for row in rows]

    def list_effects(self) -> ListEffects:
        return ListEffects(self._live, self._user)

    def advice(self) -> list[Problem]:
        """The problems that more labels would fix."""
        return advice(self._live, self._user)

    def sample(self) -> LedgerSample:
        return LedgerSample(self._live, self._user)

    def cutoffs(self) -> tuple[float, float]:
        """The log odds up to which mail is ham, and above which spam."""
        settings = self._live.settings
        upper: float = self._live.read(
            self._user, lambda stack, recipe: usual_cutoff(stack, recipe.method, settings)
        )
        return min(upper, logit(settings.ham_cutoff)), upper

    def tallies(self) -> Tallies:
        """For the site, this counts the mail of all users."""
        return count_verdicts(self._live.store.ledger.database, self._live.owner(self._user))

    def corrections(self, first_day: date) -> Corrections:
        """For the site, this counts the mail of all users."""
        owner = None if self._user is None else self._live.owner(self._user)
        return count_corrections(self._live.store.ledger.database, owner, first_day)
