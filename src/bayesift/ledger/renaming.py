"""Moves all that is kept of a user to another name."""

from __future__ import annotations

from bayesift.ledger import senders
from bayesift.ledger.change import Change


def rename(change: Change, old: str, new: str) -> None:
    """Where both names know a message or a sender, the later entry stays."""
    connection = change.connection
    facts = senders.of_owner(connection, old)
    rows = change.rows_of(old)
    for row in rows:
        change.remove(row)
    change.add([x._replace(owner=new, step=None) for x in rows if x.extract], keep_newer=True)
    change.add_facts([fact._replace(owner=new) for fact in facts])
    senders.drop_owner(connection, change.next_number(), old)

    connection.execute("UPDATE history SET owner = ? WHERE owner = ?", (new, old))
    connection.execute(
        "UPDATE queue SET owner = ? WHERE owner = ? "
        "AND identity NOT IN (SELECT identity FROM queue WHERE owner = ?)",
        (new, old, new),
    )
    connection.execute(
        "INSERT INTO tallies SELECT ?, period, label, band, total FROM tallies WHERE owner = ? "
        "ON CONFLICT (owner, period, label, band) "
        "DO UPDATE SET total = tallies.total + excluded.total",
        (new, old),
    )
    for table in ("queue", "tallies"):
        connection.execute(f"DELETE FROM {table} WHERE owner = ?", (old,))
