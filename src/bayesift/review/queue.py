"""Doubtful mail that waits in the store for a person's label."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from bayesift.review.options import DAY, Options
from bayesift.store.schema import Connection

MOST_IN_ALL = 50_000  # over all users, as senders choose the names that mail is checked for


class Waiting(NamedTuple):
    """`extract` is packed. `log_odds` is the score on arrival."""

    owner: str
    identity: bytes
    time: float
    log_odds: float
    extract: bytes


def add(connection: Connection, arrivals: Sequence[Waiting], options: Options) -> int:
    """Returns how many older messages had to make room."""
    connection.executemany(
        "INSERT INTO queue (owner, identity, time, log_odds, extract) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (owner, identity) DO NOTHING",
        arrivals,
    )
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
