"""All that one person, or the site's administrator, can review."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date

from bayesift.ledger import tallies
from bayesift.live.lesson import Lesson
from bayesift.live.model import LiveModel
from bayesift.live.status import Problem, advice
from bayesift.review.history import Corrections, corrections
from bayesift.review.learned import Learned
from bayesift.review.mailbox import Mailbox, load_mailbox
from bayesift.review.queue import Queue
from bayesift.review.sample import Sample


class Review:
    def __init__(self, live: LiveModel, user: str | None) -> None:
        self._live = live
        self._user = user
        self.learned = Learned(live, user)

    def queue(self, mailbox: Mailbox | None = None) -> Queue:
        """The doubtful mail that recorders have kept, or else that of `mailbox`."""
        return Queue(self._live, self._user, mailbox.database if mailbox else None)

    def load_mailbox(self, lessons: Iterable[Lesson]) -> Mailbox:
        return load_mailbox(self._live, self._user, lessons)

    def advice(self) -> list[Problem]:
        """What more labels would mend."""
        found: list[Problem] = self._live.read(self._user, advice, self._live.settings)
        return found

    def sample(self) -> Sample:
        return Sample(self._live, self._user)

    def tallies(self) -> tallies.Tallies:
        """The site's cover all users."""
        return tallies.read(self._live.store.ledger.database, self._live.owner(self._user))

    def corrections(self, first_day: date) -> Corrections:
        """The site's cover all users."""
        return corrections(self._live, self._user, first_day)
