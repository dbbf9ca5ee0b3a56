"""The numbers of changes, and the random names that tell a store from its own backup."""

from __future__ import annotations

import os

from bayesift.ledger.schema import Connection

# A reader that is further behind than this many numbers starts afresh.
REMEMBERED = 100_000
CURRENT = "coalesce((SELECT name FROM revisions WHERE revisions.counter = state.counter), '')"


def read_counter(connection: Connection) -> int:
    return int(connection.execute("SELECT counter FROM state").fetchone()[0])


def advance(connection: Connection, old: int, new: int) -> None:
    """Moves the counter on, which tells readers of a change."""
    connection.execute("UPDATE state SET counter = ?", (new,))
    connection.execute("INSERT INTO revisions VALUES (?, ?)", (new, os.urandom(8).hex()))
    drop_old(connection, old, new)


def drop_old(connection: Connection, old: int, new: int) -> None:
    """The very first revision stays for good, as the store's `origin`."""
    if old // REMEMBERED != new // REMEMBERED:
        connection.execute(
            "DELETE FROM revisions WHERE counter < ? "
            "AND counter > (SELECT min(counter) FROM revisions)",
            (old - REMEMBERED,),
        )
        connection.execute("DELETE FROM senders_dropped WHERE seq < ?", (old - REMEMBERED,))


def has_passed(connection: Connection, counter: int, revision: str) -> bool:
    """Whether the ledger was once at this revision, and so has only moved on from there."""
    named = connection.execute("SELECT name FROM revisions WHERE counter = ?", (counter,))
    return (named.fetchone() or ("",))[0] == revision and counter <= read_counter(connection)


def origin(connection: Connection) -> str:
    """The same for a store and all copies of it. Empty if nothing has ever changed."""
    first = connection.execute("SELECT name FROM revisions ORDER BY counter LIMIT 1").fetchone()
    return str(first[0]) if first else ""
