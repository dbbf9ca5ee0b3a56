"""The ledger: one row for each learned message. The model is a function of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayesift.store.change import COLUMNS, Change, read_plan
from bayesift.store.rows import Plan, Removal, Row, State
from bayesift.store.schema import SITE, Connection, Database

_PAGE = 500  # long reads go by pages, as an open transaction would keep erased text in the log


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def change(self, tokens_of: Callable[[bytes], bytes] | None = None) -> Iterator[Change]:
        with self.database.writing() as connection:
            change = Change(connection, tokens_of)
            yield change
            change.finish()
        if change.removed:
            self.database.erase()

    def state(self, owner: str = SITE) -> tuple[State, Plan]:
        with self.database.reading() as connection:
            return _state(connection), read_plan(connection, owner)

    def since(
        self, snapshot: str, rows_after: int, removals_after: int
    ) -> tuple[State, list[Row], list[Removal]]:
        """The site's changes on top of `snapshot`; none if another has been published."""
        with self.database.reading() as connection:
            state = _state(connection)
            if state.snapshot != snapshot or state.counter == min(rows_after, removals_after):
                return state, [], []
            removals = connection.execute(
                "SELECT target, label, by_person, step, tokens FROM removals "
                "WHERE seq > ? ORDER BY seq",
                (removals_after,),
            ).fetchall()
            return state, _rows_after(connection, SITE, rows_after), removals

    def rows_after(self, owner: str, seq: int) -> tuple[Plan, list[Row]]:
        with self.database.reading() as connection:
            return read_plan(connection, owner), _rows_after(connection, owner, seq)

    def users(self, changed_after: int = -1) -> tuple[dict[str, int], int]:
        """When each user's rows last changed, if since then; and how many users there are."""
        with self.database.reading() as connection:
            changed = connection.execute(
                "SELECT owner, changed FROM layers WHERE changed > ? AND owner <> ?",
                (changed_after, SITE),
            ).fetchall()
            total = connection.execute("SELECT count(*) FROM layers WHERE owner <> ?", (SITE,))
            return dict(changed), total.fetchone()[0]

    def rows(self, owner: str, boundary: int = 1 << 62) -> Iterator[Row]:
        """An owner's rows up to `boundary`, in order of identity, which shuffles them."""
        last = b""
        while True:
            with self.database.reading() as connection:
                # The `+ 0` keeps the planner on the index that has the order.
                page = connection.execute(
                    f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity > ? "
                    f"AND seq + 0 <= ? ORDER BY identity LIMIT {_PAGE}",
                    (owner, last, boundary),
                ).fetchall()
            yield from map(Row._make, page)
            if len(page) < _PAGE:
                return
            last = page[-1][2]

    def find(self, owner: str, identity: bytes) -> Row | None:
        with self.database.reading() as connection:
            found = connection.execute(
                f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity = ?",
                (owner, identity),
            ).fetchone()
        return Row._make(found) if found else None

    def identities(self, owner: str, label: int, before: float, keep: int) -> list[bytes]:
        """Of the rows learned before a time, those that are not among the `keep` newest."""
        with self.database.reading() as connection:
            found = connection.execute(
                "SELECT identity FROM (SELECT identity, time FROM messages "
                "WHERE owner = ? AND label = ? ORDER BY time DESC, seq DESC LIMIT ? OFFSET ?) "
                "AS older WHERE time < ?",
                (owner, label, 1 << 62, keep, before),
            )
            return [identity for (identity,) in found]

    def drop_traces(self, owner: str) -> None:
        """Erases what is kept about an owner apart from learned messages."""
        with self.database.writing() as connection:
            for table in ("queue", "tallies"):
                connection.execute(f"DELETE FROM {table} WHERE owner = ?", (owner,))
        self.database.erase()

    def publish(self, state: State) -> None:
        with self.database.writing() as connection:
            connection.execute(
                "UPDATE state SET recipe = ?, snapshot = ?, boundary = ?, seen = ?", state[1:]
            )
            purged = connection.execute("DELETE FROM removals WHERE seq <= ?", (state.seen,))
            holds_tokens = purged.rowcount
        if holds_tokens:
            self.database.erase()


def _state(connection: Connection) -> State:
    found = connection.execute("SELECT counter, recipe, snapshot, boundary, seen FROM state")
    return State._make(found.fetchone())


def _rows_after(connection: Connection, owner: str, seq: int) -> list[Row]:
    found = connection.execute(
        f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND seq > ? AND step IS NOT NULL "
        "ORDER BY seq",
        (owner, seq),
    )
    return list(map(Row._make, found))
