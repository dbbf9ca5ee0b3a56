"""The ledger: one row for each learned message. The model is a function of it.

Every read leaves out the rows that fail their checksum.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bayesift.ledger import revisions
from bayesift.ledger.records import (
    COLUMNS,
    HEAD,
    NO_LIMIT,
    PAGE,
    read_head,
    read_plan,
    read_state,
    sound_row,
    sound_rows,
)
from bayesift.ledger.rows import LedgerHead, Plan, Removal, Row, State
from bayesift.ledger.schema import SITE, Connection, Database

if TYPE_CHECKING:
    from bayesift.ledger.change import Change

_REMOVALS = "SELECT target, label, by_person, step, tokens FROM removals WHERE"
_IDENTITY = Row._fields.index("identity")


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def change(self) -> Iterator[Change]:
        """One transaction. The text of what it removes is erased afterwards."""
        from bayesift.ledger.change import Change

        with self.database.writing() as connection:
            change = Change(connection)
            yield change
            change.finish()
        if change.removed:
            self.database.erase()

    def head(self) -> LedgerHead:
        return LedgerHead._make(self.database.query(HEAD)[0])

    def has_passed(self, counter: int, revision: str) -> bool:
        """False if the store was replaced or restored since a reader saw this revision."""
        with self.database.reading() as connection:
            return revisions.has_passed(connection, counter, revision)

    def origin(self) -> str:
        with self.database.reading() as connection:
            return revisions.origin(connection)

    def state(self, owner: str = SITE) -> tuple[State, Plan]:
        with self.database.reading() as connection:
            return read_state(connection), read_plan(connection, owner)

    def since(
        self, snapshot: str, rows_after: int, removals_after: int
    ) -> tuple[LedgerHead, list[Row], list[Removal]]:
        """The site's changes on top of `snapshot`; none if another has been published."""
        with self.database.reading() as connection:
            head = read_head(connection)
            if head.snapshot != snapshot:
                return head, [], []
            found = connection.execute(f"{_REMOVALS} seq > ? ORDER BY seq", (removals_after,))
            removals = list(map(Removal._make, found))
            return head, _rows_after(connection, SITE, rows_after), removals

    def removal(self, label: int, tokens: bytes) -> Removal | None:
        """The first removal of such a lesson since the last refit."""
        sql = f"{_REMOVALS} label = ? AND tokens = ? ORDER BY seq LIMIT 1"
        return next(map(Removal._make, self.database.query(sql, (label, tokens))), None)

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

    def rows(self, owner: str, boundary: int = NO_LIMIT) -> Iterator[Row]:
        """An owner's rows up to `boundary`, in order of identity, which shuffles them."""
        last = b""
        # The `+ 0` keeps the planner on the index that has the order.
        while page := self.database.query(
            f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity > ? "
            f"AND seq + 0 <= ? ORDER BY identity LIMIT {PAGE}",
            (owner, last, boundary),
        ):
            yield from sound_rows(page)
            if len(page) < PAGE:
                return
            last = page[-1][_IDENTITY]

    def shares(self) -> bool:
        """Whether users' lessons teach the site. Format 2 says so in the rows of the users."""
        return bool(self.database.query("SELECT 1 FROM layers WHERE shares = 1 LIMIT 1"))

    def shared_labels(self, boundary: int) -> list[tuple[bytes, int, str, int]]:
        """The identity, number, owner and label of each lesson that a user shares with the site."""
        sql = "SELECT identity, seq, owner, label FROM messages WHERE seq <= ? AND owner <> ?"
        return self.database.query(sql, (boundary, SITE)) if self.shares() else []

    def rows_at(self, numbers: Sequence[int]) -> Iterator[Row]:
        """The rows with these numbers, in their order, but for those that are gone."""
        for start in range(0, len(numbers), PAGE):
            wanted = numbers[start : start + PAGE]
            page = self.database.query(
                f"SELECT {COLUMNS} FROM messages WHERE seq IN ({', '.join('?' * len(wanted))})",
                wanted,
            )
            found = {row.seq: row for row in sound_rows(page)}
            yield from (found[seq] for seq in wanted if seq in found)

    def find(self, owner: str, identity: bytes) -> Row | None:
        found = self.database.query(
            f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity = ?", (owner, identity)
        )
        return sound_row(found[0]) if found else None

    def recent_steps(self, owner: str, count: int) -> tuple[int, int]:
        """Of an owner's newest rows, the summed steps of a person's spam and of a program's ham."""
        rows = self.database.query(
            "SELECT label, by_person, step FROM messages WHERE owner = ? ORDER BY seq DESC LIMIT ?",
            (owner, count),
        )
        spam = sum(step or 0 for label, by_person, step in rows if label and by_person)
        return spam, sum(step or 0 for label, by_person, step in rows if not (label or by_person))

    def identities(self, owner: str, label: int, before: float, keep: int) -> list[bytes]:
        """Of the rows learned before a time, those that are not among the `keep` newest."""
        found = self.database.query(
            "SELECT identity FROM (SELECT identity, time FROM messages "
            "WHERE owner = ? AND label = ? ORDER BY time DESC, seq DESC LIMIT ? OFFSET ?) "
            "AS older WHERE time < ?",
            (owner, label, NO_LIMIT, min(keep, NO_LIMIT), before),
        )
        return [identity for (identity,) in found]

    def note_failure(self, cause: str) -> None:
        """Keeps why a refit that nobody watches has failed, until one succeeds."""
        with self.database.writing() as connection:
            connection.execute("UPDATE state SET failure = ?", (cause,))

    def failure(self) -> str:
        return str(self.database.query("SELECT failure FROM state")[0][0])


def _rows_after(connection: Connection, owner: str, seq: int) -> list[Row]:
    found = connection.execute(
        f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND seq > ? AND step IS NOT NULL "
        "ORDER BY seq",
        (owner, seq),
    )
    return sound_rows(found)
