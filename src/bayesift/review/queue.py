"""Doubtful mail that waits for a person's label."""

from __future__ import annotations

from typing import NamedTuple

from bayesift.ledger.browsing import labelled_among
from bayesift.ledger.queue import SKIPPED, QueueRows, Waiting
from bayesift.ledger.schema import Database
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.review.labelling import Act, give_label, take_back
from bayesift.review.options import ReviewOptions
from bayesift.review.order import most_useful
from bayesift.review.reading import readable


class Item(NamedTuple):
    identity: bytes
    extract: Extract


class Front(NamedTuple):
    """The most useful messages to label, and how many there are in all."""

    items: list[Item]
    waiting: int
    skipped: int


class Queue:
    """One person's queue. It lies in the filter's store, unless another database is given."""

    def __init__(self, live: LiveModel, user: str | None, database: Database | None = None) -> None:
        self._live = live
        self._user = user
        self._owner = live.owner(user)
        self._ledger = live.store.ledger
        self._database = database or self._ledger.database
        self._rows = QueueRows(self._database, self._owner)
        self._oldest = ReviewOptions.read(live.settings).oldest_queued() if database is None else 0

    def front(self, count: int, first: bytes | None = None) -> Front:
        """The most useful messages under the present model. The message `first` is put first."""
        rows = self._unlabelled()
        waiting = [row for row in rows if row.log_odds != SKIPPED]
        chosen = list(readable(row for row in waiting if row.identity == first))
        others = [row for row in waiting if row.identity != first]
        chosen += most_useful(self._live, self._user, others, count - len(chosen))
        items = [Item(row.identity, extract) for row, extract in chosen]
        return Front(items, len(waiting), len(rows) - len(waiting))

    def _unlabelled(self) -> list[Waiting]:
        rows = self._rows.all()
        stale = labelled_among(self._ledger.database, self._owner, [row.identity for row in rows])
        stale.update(row.identity for row in rows if row.time < self._oldest)
        if stale:
            self._rows.remove(stale)
            self._database.erase()
        return [row for row in rows if row.identity not in stale]

    def extract(self, identity: bytes) -> Extract | None:
        """The extract of a message that is waiting or was skipped."""
        row = self._rows.find(identity)
        return next((extract for _, extract in readable([row] if row else [])), None)

    def decide(self, identity: bytes, choice: str) -> Act | None:
        """`choice` is "spam", "ham" or "skip". None if the message no longer waits."""
        found = self._rows.find(identity)
        if found is None or labelled_among(self._ledger.database, self._owner, [identity]):
            return None
        if choice == "skip":
            self._rows.set_skipped(identity, True)
            return Act(choice, identity)
        act = give_label(self._live, self._user, identity, Extract.unpack(found.extract), choice)
        self._rows.remove([identity])
        return act._replace(arrived=int(found.time))

    def undo(self, act: Act) -> bool:
        """False if the message has been relabelled or forgotten since."""
        if act.choice == "skip":
            self._rows.set_skipped(act.identity, False)
            return True
        if row := take_back(self._live, self._user, act):
            arrived = min(act.arrived, row.time)
            self._rows.put([Waiting(self._owner, act.identity, arrived, 0.0, row.extract)])
        return row is not None

    def restore_skipped(self) -> None:
        self._rows.restore_skipped()

    def clear(self) -> None:
        self._rows.clear()
