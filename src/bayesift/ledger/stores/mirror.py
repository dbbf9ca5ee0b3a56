"""Copies what scoring needs of a shared ledger into a node's own SQLite file.

That is the state, the site's changes since the snapshot, all rows of the users, and the senders.
"""

from __future__ import annotations

from bayesift.ledger import revisions, senders
from bayesift.ledger.records import COLUMNS, INSERT_ROW, PLAN_COLUMNS, SAVE_PLAN, read_state
from bayesift.ledger.rows import State
from bayesift.ledger.schema import SITE, Connection

_STATE = ("counter", "recipe", "snapshot", "boundary", "seen", "due", "claimed", "failure")
# Enough to tell whether a mirror is up to date. The recipe changes only with the snapshot.
POSITION = f"SELECT counter, snapshot, due, claimed, failure, {revisions.CURRENT} FROM state"
_COPIED = ("layers", "messages", "removals", "revisions", "senders")
_ROWS = f"SELECT {COLUMNS}, prior_boundary FROM messages WHERE"
_WITH_NO_ROWS = "owner <> '' AND NOT EXISTS (SELECT 1 FROM messages WHERE owner = layers.owner)"
_PAGE = 2000


def copy_changes(source: Connection, mirror: Connection, state: State) -> bool:
    """Makes the mirror show `state`, which `source` shows. True if that deleted anything."""

    def copy(select: str, insert: str, after: int) -> None:
        while page := source.execute(
            f"{select} seq > ? ORDER BY seq LIMIT {_PAGE}", (after,)
        ).fetchall():
            mirror.executemany(insert, page)
            after = page[-1][0]

    old = read_state(mirror)
    if is_other := not revisions.has_passed(source, old.counter, old.revision):
        for table in _COPIED:
            mirror.execute(f"DELETE FROM {table}")
        old = State(0, "", "", 0, 0)
    listing = "SELECT target FROM senders_dropped WHERE seq > ?"
    dropped = source.execute(listing, (old.counter,)).fetchall() if old.counter else []
    for table in ("messages", "senders"):
        mirror.executemany(f"DELETE FROM {table} WHERE seq = ?", dropped)
    rows_after = removals_after = old.counter
    if old.snapshot != state.snapshot or not old.counter:
        mirror.execute("DELETE FROM messages WHERE owner = ?", (SITE,))
        mirror.execute("DELETE FROM removals")
        rows_after, removals_after = state.boundary, 0
    into_removals = "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)"
    copy("SELECT * FROM removals WHERE", into_removals, removals_after)
    copy(f"{_ROWS} owner = '' AND step IS NOT NULL AND", INSERT_ROW, rows_after)
    copy(f"{_ROWS} owner > '' AND", INSERT_ROW, old.counter)
    copy(f"SELECT seq, {senders.COLUMNS}, checksum FROM senders WHERE", senders.INSERT, old.counter)
    plans = f"SELECT owner, {PLAN_COLUMNS} FROM layers WHERE changed > ?"
    mirror.executemany(SAVE_PLAN, source.execute(plans, (old.counter,)).fetchall())
    if dropped:
        mirror.execute(f"DELETE FROM layers WHERE {_WITH_NO_ROWS}")
    columns = ", ".join(_STATE)
    values = source.execute(f"SELECT {columns} FROM state").fetchone()
    mirror.execute(f"UPDATE state SET ({columns}) = ({', '.join('?' * len(values))})", values)
    mirror.execute("INSERT OR IGNORE INTO revisions VALUES (?, ?)", (state.counter, state.revision))
    revisions.drop_old(mirror, old.counter, state.counter)
    return is_other or bool(dropped)
