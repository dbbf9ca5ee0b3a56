"""Doubtful mail that waits in the store for a person's label."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.ledger.schema import Connection, Database
from bayesift.live.refit import stored_extract
from bayesift.mail.extract import Extract
from bayesift.model.layer import LABELS
from bayesift.model.verdict import Verdict
from bayesift.review.access import BUDGET_SECONDS, labelled_among, message_counts, teach
from bayesift.review.options import DAY, Options

MOST_IN_ALL = 20_000  # over all users, as senders choose the names that mail is checked for
SKIPPED = float("inf")  # as a row's log odds
# SQLite leaves copies behind when it moves rows within its tree, even with `secure_delete`. A page
# of padding pushes the text out to overflow pages, which never move and are zeroed when freed.
_PADDING = bytes(8192)
_SELECT = f"SELECT owner, identity, time, log_odds, substr(extract, {len(_PADDING) + 1}) FROM queue"


class Waiting(NamedTuple):
    """`extract` is packed. `log_odds` is the score on arrival."""

    owner: str
    identity: bytes
    time: float
    log_odds: float
    extract: bytes


def insert(connection: Connection, arrivals: Sequence[Waiting]) -> None:
    connection.executemany(
        "INSERT INTO queue (owner, identity, time, log_odds, extract) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (owner, identity) DO NOTHING",
        (row._replace(extract=_PADDING + row.extract) for row in arrivals),
    )


def add(connection: Connection, arrivals: Sequence[Waiting], options: Options) -> int:
    """Returns how many older messages had to make room."""
    insert(connection, arrivals)
    dropped = 0
    for owner in {waiting.owner for waiting in arrivals}:
        dropped += connection.execute(
            "DELETE FROM queue WHERE owner = ? AND identity IN (SELECT identity FROM queue "
            "WHERE owner = ? ORDER BY time DESC, identity LIMIT ? OFFSET ?)",
            (owner, owner, MOST_IN_ALL, options.max_messages),
        ).rowcount
    (total,) = connection.execute("SELECT count(*) FROM queue").fetchone()
    if total > MOST_IN_ALL:
        dropped += connection.execute(
            "DELETE FROM queue WHERE (owner, identity) IN "
            "(SELECT owner, identity FROM queue ORDER BY time LIMIT ?)",
            (total - MOST_IN_ALL * 9 // 10,),
        ).rowcount
    return dropped


def oldest_kept(options: Options) -> float:
    return time.time() - options.max_days * DAY


def drop_old(connection: Connection, options: Options) -> int:
    found = connection.execute("DELETE FROM queue WHERE time < ?", (oldest_kept(options),))
    return int(found.rowcount)


class Item(NamedTuple):
    identity: bytes
    time: float
    extract: Extract


class Front(NamedTuple):
    """The most useful messages to label, and how many there are in all."""

    items: list[Item]
    waiting: int
    skipped: int


class Act(NamedTuple):
    """What `undo` needs. `before` is the label that the filter had given itself, if any."""

    choice: str
    identity: bytes
    time: float
    before: str = ""


class Queue:
    """One person's queue. It lies in the filter's store, unless another database is given."""

    def __init__(
        self, spam_filter: Filter, user: str | None, database: Database | None = None
    ) -> None:
        self._filter = spam_filter
        self._user = user
        self._owner = spam_filter.owner(user)
        self._ledger = spam_filter.store.ledger
        self._database = database or self._ledger.database
        self._oldest = oldest_kept(Options.read(spam_filter.settings)) if database is None else 0

    def front(self, count: int, first: bytes | None = None) -> Front:
        """Ranks by the present model, which each label changes. `first` goes ahead of all."""
        rows = self._unlabelled()
        waiting = [row for row in rows if row.log_odds != SKIPPED]
        waiting.sort(key=lambda row: (row.identity != first, abs(row.log_odds), row.identity))
        rank = self._ranking()
        ranked = []
        deadline = time.monotonic() + BUDGET_SECONDS
        for row in waiting:
            extract = stored_extract(row.extract)
            place = rank(self._filter.check(extract, user=self._user))
            ranked.append((row.identity != first, place, Item(row.identity, row.time, extract)))
            if len(ranked) >= count and time.monotonic() > deadline:
                break
        items = [item for *_, item in sorted(ranked)[:count]]
        return Front(items, len(waiting), len(rows) - len(waiting))

    def _ranking(self) -> Callable[[Verdict], float]:
        """Closest to a toss-up first. A class that still lacks examples is sought out instead."""
        ham, spam = message_counts(self._filter, self._user)
        if ham != spam and min(ham, spam) < self._filter.settings.min_learned:
            toward = -1 if spam < ham else 1
            return lambda verdict: toward * verdict.log_odds
        return lambda verdict: abs(verdict.log_odds)

    def _unlabelled(self) -> list[Waiting]:
        with self._database.reading() as connection:
            found = connection.execute(f"{_SELECT} WHERE owner = ?", (self._owner,)).fetchall()
        rows = [Waiting._make(row) for row in found]
        labelled = labelled_among(self._filter, self._owner, [row.identity for row in rows])
        if stale := [row for row in rows if row.time < self._oldest or row.identity in labelled]:
            self._remove(row.identity for row in stale)
            self._database.erase()
        return [row for row in rows if row.time >= self._oldest and row.identity not in labelled]

    def _remove(self, identities: Iterable[bytes]) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "DELETE FROM queue WHERE owner = ? AND identity = ?",
                [(self._owner, identity) for identity in identities],
            )

    def _rescore(self, identity: bytes, log_odds: float) -> None:
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE queue SET log_odds = ? WHERE owner = ? AND identity = ?",
                (log_odds, self._owner, identity),
            )

    def decide(self, identity: bytes, choice: str) -> Act | None:
        """`choice` is "spam", "ham" or "skip". None if the message no longer waits."""
        with self._database.reading() as connection:
            found = connection.execute(
                f"{_SELECT} WHERE owner = ? AND identity = ?", (self._owner, identity)
            ).fetchone()
        learned = self._ledger.find(self._owner, identity)
        if found is None or (learned and learned.by_person):
            return None
        row = Waiting._make(found)
        if choice == "skip":
            self._rescore(identity, SKIPPED)
        else:
            teach(self._filter, self._user, identity, stored_extract(row.extract), choice)
            self._remove([identity])
        return Act(choice, identity, row.time, LABELS[learned.label] if learned else "")

    def undo(self, act: Act) -> bool:
        """False if the message has been relabelled or forgotten since."""
        if act.choice == "skip":
            self._rescore(act.identity, 0.0)
            return True
        row = self._ledger.find(self._owner, act.identity)
        if row is None or LABELS[row.label] != act.choice or not row.by_person:
            return False
        self._filter.forget_identities([act.identity], user=self._user)
        if act.before:
            extract = stored_extract(row.extract)
            teach(self._filter, self._user, act.identity, extract, act.before, by_person=False)
        arrived = min(act.time, row.time)
        with self._database.writing() as connection:
            insert(connection, [Waiting(self._owner, act.identity, arrived, 0.0, row.extract)])
        return True

    def restore_skipped(self) -> None:
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE queue SET log_odds = 0 WHERE owner = ? AND log_odds = ?",
                (self._owner, SKIPPED),
            )

    def clear(self) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM queue WHERE owner = ?", (self._owner,))
        self._database.erase()
