"""A review queue of mail from disk. It stays in memory, and only labelled mail is stored."""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterable
from dataclasses import dataclass

from bayesift.ledger import open_store
from bayesift.ledger.browsing import labelled_among
from bayesift.ledger.queue import QueueRows, Waiting, last_forgetting
from bayesift.ledger.schema import Database
from bayesift.live.lesson import Lesson
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.system.batches import batches

MOST_LOADED = 1000


@dataclass
class LoadedMail:
    """`unlabelled` counts the messages that lack a person's label, of which `loaded` are held."""

    database: Database
    loaded: int
    unlabelled: int
    last_forgetting: float  # the store's time of the last `forget`, when we last looked
    is_dropped: bool = False

    def follow_forgetting(self, live: LiveModel, user: str | None) -> None:
        """The store does not say which message another process forgot, so all must go."""
        latest = last_forgetting(live.store.ledger.database)
        if latest != self.last_forgetting:
            QueueRows(self.database, live.owner(user)).clear()
            self.last_forgetting, self.is_dropped = latest, True


def load_mailbox(live: LiveModel, user: str | None, lessons: Iterable[Lesson]) -> LoadedMail:
    """Keeps the most doubtful messages, or a random sample while the filter cannot tell."""
    owner = live.owner(user)
    can_tell = min(live.counts(user)) >= max(1, live.settings.min_learned)
    now, forgotten_at = time.time(), last_forgetting(live.store.ledger.database)
    seen: set[bytes] = set()
    kept: list[Waiting] = []
    unlabelled = 0
    for batch in batches(lessons, MOST_LOADED):
        fresh = {x.identity: x.extract for x in batch if x.extract and x.identity not in seen}
        seen.update(fresh)
        for identity in fresh.keys() - labelled_among(
            live.store.ledger.database, owner, list(fresh)
        ):
            packed = fresh[identity]
            score = live.check(Extract.unpack(packed), user).log_odds if can_tell else 0
            kept.append(Waiting(owner, identity, now, score, packed))
            unlabelled += 1
        kept = heapq.nsmallest(MOST_LOADED, kept, lambda row: (abs(row.log_odds), row.identity))
    database = open_store(":memory:").ledger.database
    QueueRows(database, owner).put(kept)
    return LoadedMail(database, len(kept), unlabelled, forgotten_at)
