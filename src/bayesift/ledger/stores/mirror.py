"""Copies what scoring needs of a shared ledger into a node's own SQLite file.

That is the state, the site's changes since the snapshot, all rows of the users, and the senders.
"""

from __future__ import annotations

from bayesift.ledger import revisions, senders
from bayesift.ledger.records import COLUMNS, INSERT_ROW, PLAN_COLUMNS, SAVE_PLAN, read_state
from bayesift.ledger.rows import State
from bayesift.ledger.schema import SITE, Connection
from bayesift.ledger.sqlite.database import wasted_bytes

_STATE = ("counter", "snapshot", "boundary", "seen", "due", "claimed", "failure")
# Enough to tell whether a mirror is up to date.
POSITION = f"SELECT {', '.join(_STATE)}, {revisions.CURRENT} FROM state"
_COPIED = ("layers", "messages", "removals", "revisions", "senders")
_PAGE = 2000


def copy_changes(source: Connection, mirror: Connection, state: State) -> bool:
    """Makes the mirror show `state`, which `source` shows. True if that leaves words to erase."""
    old, waste = read_state(mirror), wasted_bytes(mirror)
    if is_other := not revisions.has_passed(source, old.counter, old.revision):
        for table in _COPIED:
            mirror.execute(f"DELETE FROM {table}")
        old = State(0, "", "", 0, 0)
    rows_after = removals_after = old.counter
    if old.snapshot != state.snapshot or not old.counter:
        mirror.execute("DELETE FROM messages WHERE owner = ?", (SITE,))
        mirror.execute("DELETE FROM removals")
        rows_after, removals_after = state.boundary, 0
    removals = source.execute("SELECT * FROM removals WHERE seq > ?", (removals_after,)).fetchall()
    mirror.executemany("INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)", removals)
    for _, target, *_ in removals:
        mirror.execute("DELETE FROM messages WHERE seq = ?", (target,))
    _copy_rows(source, mirror, "owner = '' AND step IS NOT NULL", rows_after)
    _copy_users(source, mirror, old.counter)
    has_dropped = senders.copy_changes(source, mirror, old.counter)
    columns = ", ".join(("recipe", *_STATE))
    values = source.execute(f"SELECT {columns} FROM state").fetchone()
    mirror.execute(f"UPDATE state SET ({columns}) = ({', '.join('?' * len(values))})", values)
    mirror.execute("INSERT OR IGNORE INTO revisions VALUES (?, ?)", (state.counter, state.revision))
    revisions.drop_old(mirror, old.counter, state.counter)
    return is_other or has_dropped or wasted_bytes(mirror) != waste


def _copy_rows(source: Connection, mirror: Connection, condition: str, after: int) -> None:
    """An older row of the same identity gives way."""
    while True:
        page = source.execute(
            f"SELECT {COLUMNS}, prior_boundary FROM messages WHERE {condition} AND seq > ? "
            f"ORDER BY seq LIMIT {_PAGE}",
            (after,),
        ).fetchall()
        if page:
            mirror.executemany(
                "DELETE FROM messages WHERE owner = ? AND identity = ?", [row[1:3] for row in page]
            )
            mirror.executemany(INSERT_ROW, page)
            after = page[-1][0]
        if len(page) < _PAGE:
            return


def _copy_users(source: Connection, mirror: Connection, after: int) -> None:
    plans = source.execute(
        f"SELECT owner, {PLAN_COLUMNS} FROM layers WHERE changed > ?", (after,)
    ).fetchall()
    mirror.executemany(SAVE_PLAN, plans)
    users = [(owner, ham + spam) for owner, ham, spam, *_ in plans if owner != SITE]
    if users:
        # As a range, so that the index skips the site's rows.
        _copy_rows(source, mirror, "owner > ''", after)
    # Deleting leaves no record, which would be a trace of the user, so counts show it.
    for owner, total in users:
        held = mirror.execute("SELECT count(*) FROM messages WHERE owner = ?", (owner,))
        if held.fetchone()[0] != total:
            _drop_missing(source, mirror, owner)
    counted = "SELECT count(*) FROM layers"
    if mirror.execute(counted).fetchone() != source.execute(counted).fetchone():
        owners = "SELECT owner FROM layers"
        for gone in set(mirror.execute(owners)) - set(source.execute(owners)):
            mirror.execute("DELETE FROM messages WHERE owner = ?", gone)
            mirror.execute("DELETE FROM layers WHERE owner = ?", gone)


def _drop_missing(source: Connection, mirror: Connection, owner: str) -> None:
    listing = ("SELECT seq, identity FROM messages WHERE owner = ?", (owner,))
    wanted, held = set(source.execute(*listing)), set(mirror.execute(*listing))
    mirror.executemany("DELETE FROM messages WHERE seq = ?", [row[:1] for row in held - wanted])
