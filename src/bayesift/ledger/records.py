"""How rows, plans and the state are read from their tables and written to them."""

from __future__ import annotations

import struct
from binascii import crc32
from collections.abc import Iterable, Sequence
from typing import Any

from bayesift.errors import StoreError
from bayesift.ledger import revisions
from bayesift.ledger.rows import LedgerHead, Plan, Row, State
from bayesift.ledger.schema import Connection
from bayesift.model.recipe import Recipe

COLUMNS = "seq, owner, identity, id, label, by_person, time, step, extract, checksum"
INSERT_ROW = f"INSERT INTO messages ({COLUMNS}, prior_boundary) VALUES ({', '.join('?' * 11)})"
PLAN_COLUMNS = "ham, spam, boundary, fitted, changed, shares"
SAVE_PLAN = (
    f"INSERT INTO layers (owner, {PLAN_COLUMNS}) VALUES ({', '.join('?' * 7)}) "
    "ON CONFLICT (owner) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in PLAN_COLUMNS.split(", "))
)
HEAD = (
    "SELECT counter, snapshot, "
    # A removal holds a forgotten lesson's tokens, and only a refit deletes it.
    "state.boundary <> coalesce(layers.boundary, 0) OR EXISTS (SELECT 1 FROM removals), "
    f"{revisions.CURRENT}, due, claimed "
    "FROM state LEFT JOIN layers ON owner = ''"
)
NO_LIMIT = 1 << 62
PAGE = 500  # long reads go by pages, as an open transaction would keep erased text in the log
DAMAGED = -1  # no row's checksum
_NUMBERS = struct.Struct("<qqqd")


def checksum(row: Row) -> int:
    """A part of the format. It leaves out the row's number, which is only its place."""
    names = f"{row.owner}\n{row.id or ''}\n".encode()
    numbers = _NUMBERS.pack(row.label, row.by_person, row.step or 0, row.time)
    return crc32(row.extract, crc32(names + row.identity + numbers))


def sound_row(record: Sequence[Any]) -> Row | None:
    """The row in a record of `COLUMNS`, unless it is damaged."""
    row, expected = Row(*record[:-1]), record[-1]
    try:
        return row if expected in (checksum(row), None) else None
    except (TypeError, struct.error):  # SQLite keeps each value's type beside it
        return None


def sound_rows(records: Iterable[Sequence[Any]]) -> list[Row]:
    return list(filter(None, map(sound_row, records)))


def read_plan(connection: Connection, owner: str) -> Plan:
    found = connection.execute(f"SELECT {PLAN_COLUMNS} FROM layers WHERE owner = ?", (owner,))
    return Plan(*found.fetchone() or ())


def read_head(connection: Connection) -> LedgerHead:
    return LedgerHead._make(connection.execute(HEAD).fetchone())


def read_state(connection: Connection) -> State:
    found = connection.execute(
        f"SELECT counter, recipe, snapshot, boundary, seen, {revisions.CURRENT} FROM state"
    )
    return State._make(found.fetchone())


def stored_recipe(text: str) -> Recipe:
    try:
        return Recipe.from_json(text)
    except (ValueError, TypeError) as error:
        raise StoreError(
            f"the ledger's record of its method is damaged ({error}); restore a backup, or run "
            "`bayesift rebuild --method default`"
        ) from error


def is_outdated(connection: Connection, fitted: State, start: State) -> bool:
    """Whether a fit that began at `start` was overtaken by another, or by a restored backup."""
    now = read_state(connection)
    return (
        now.seen > fitted.seen
        or now.recipe != start.recipe
        or not revisions.has_passed(connection, start.counter, start.revision)
    )


def write_state(connection: Connection, state: State) -> int:
    """Names a new snapshot. Returns how many removals it has made needless."""
    connection.execute(
        "UPDATE state SET recipe = ?, snapshot = ?, boundary = ?, seen = ?, "
        "claimed = 0, failure = ''",
        (state.recipe, state.snapshot, state.boundary, state.seen),
    )
    return int(connection.execute("DELETE FROM removals WHERE seq <= ?", (state.seen,)).rowcount)
