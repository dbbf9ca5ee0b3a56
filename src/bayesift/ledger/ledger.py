"""The ledger: one row for each learned message. The model is a function of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bayesift.ledger.change import COLUMNS, Change, read_plan
from bayesift.ledger.rows import Head, Plan, Removal, Row, State
from bayesift.ledger.schema import SITE, Connection, Database

_PAGE = 500  # long reads go by pages, as an open transaction would keep erased text in the log
_HEAD = (
    "SELECT counter, snapshot, state.boundary <> coalesce(layers.boundary, 0), "
    "coalesce(fitted, 0) FROM state LEFT JOIN layers ON owner = ''"
)


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def change(self, erase: bool = True) -> Iterator[Change]:
        with self.database.writing() as connection:
            change = Change(connection)
            yield change
            change.finish()
        if change.removed and erase:
            self.database.erase()

    def head(self) -> Head:
        return Head._make(self.database.query(_HEAD)[0])

    def state(self, owner: str = SITE) -> tuple[State, Plan]:
        with self.database.reading() as connection:
            return read_state(connection), read_plan(connection, owner)

    def since(
        self, snapshot: str, rows_after: int, removals_after: int
    ) -> tuple[Head, list[Row], list[Removal]]:
        """The site's changes on top of `snapshot`; none if another has been published."""
        with self.database.reading() as connection:
            head = Head._make(connection.execute(_HEAD).fetchone())
            if head.snapshot != snapshot:
                return head, [], []
            removals = connection.execute(
                "SELECT target, label, by_person, step, tokens FROM removals "
                "WHERE seq > ? ORDER BY seq",
                (removals_after,),
            ).fetchall()
            rows = _rows_after(connection, SITE, rows_after)
            return head, rows, list(map(Removal._make, removals))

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
        return map(Row._make, self._paged(COLUMNS, 2, owner, boundary))

    def fitted(self, owner: str, boundary: int) -> Iterator[tuple[bytes, int, int, bytes]]:
        """Like `rows`, with only the identity, label, `by_person` and extract of each."""
        return self._paged("identity, label, by_person, extract", 0, owner, boundary)

    def _paged(self, columns: str, identity_at: int, owner: str, boundary: int) -> Iterator[Any]:
        last = b""
        while True:
            # The `+ 0` keeps the planner on the index that has the order.
            page = self.database.query(
                f"SELECT {columns} FROM messages WHERE owner = ? AND identity > ? "
                f"AND seq + 0 <= ? ORDER BY identity LIMIT {_PAGE}",
                (owner, last, boundary),
            )
            yield from page
            if len(page) < _PAGE:
                return
            last = page[-1][identity_at]

    def find(self, owner: str, identity: bytes) -> Row | None:
        found = self.database.query(
            f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity = ?", (owner, identity)
        )
        return Row._make(found[0]) if found else None

    def newest(self, up_to: int) -> int:
        """The number of the site's last row up to a change, or 0."""
        found = self.database.query(
            "SELECT max(seq) FROM messages WHERE owner = ? AND seq <= ?", (SITE, up_to)
        )
        return found[0][0] or 0

    def identity_at(self, seq: int) -> str:
        found = self.database.query("SELECT identity FROM messages WHERE seq = ?", (seq,))
        return found[0][0].hex() if found else ""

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
        """Deletes what is kept about an owner apart from learned messages."""
        with self.database.writing() as connection:
            for table in ("queue", "tallies"):
                connection.execute(f"DELETE FROM {table} WHERE owner = ?", (owner,))

    def drop_queued(self, before: float) -> None:
        """Deletes the mail that came into anyone's review queue before a time."""
        with self.database.writing() as connection:
            connection.execute("DELETE FROM queue WHERE time < ?", (before,))

    def publish(self, state: State) -> None:
        with self.database.writing() as connection:
            holds_tokens = write_state(connection, state)
        if holds_tokens:
            self.database.erase()


def write_state(connection: Connection, state: State) -> int:
    """Names a new snapshot. Returns how many removals it has made needless."""
    connection.execute(
        "UPDATE state SET recipe = ?, snapshot = ?, boundary = ?, seen = ?", state[1:]
    )
    return int(connection.execute("DELETE FROM removals WHERE seq <= ?", (state.seen,)).rowcount)


def read_state(connection: Connection) -> State:
    found = connection.execute("SELECT counter, recipe, snapshot, boundary, seen FROM state")
    return State._make(found.fetchone())


def _rows_after(connection: Connection, owner: str, seq: int) -> list[Row]:
    found = connection.execute(
        f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND seq > ? AND step IS NOT NULL "
        "ORDER BY seq",
        (owner, seq),
    )
    return list(map(Row._make, found))
