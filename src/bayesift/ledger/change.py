"""One writing transaction on the ledger."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bayesift.ledger.rows import Outcome, Plan, Row
from bayesift.ledger.schema import SITE, Connection

COLUMNS = "seq, owner, identity, id, label, by_person, time, step, extract"
PLAN_COLUMNS = "ham, spam, boundary, fitted, changed"
SAVE_PLAN = (
    "INSERT INTO layers VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in PLAN_COLUMNS.split(", "))
)
INSERT_ROW = f"INSERT INTO messages ({COLUMNS}, prior_boundary) VALUES ({', '.join('?' * 10)})"


def has_outgrown(fitted: int, rows: int) -> bool:
    """Goes once evaluation uses `live.policy`."""
    return rows >= min(fitted * 1.1, fitted + 10_000)


def read_plan(connection: Connection, owner: str) -> Plan:
    found = connection.execute(f"SELECT {PLAN_COLUMNS} FROM layers WHERE owner = ?", (owner,))
    return Plan(*found.fetchone() or ())


class Edit:
    """What one transaction has done to one owner's rows."""

    def __init__(self) -> None:
        self.added: list[Row] = []
        self.removed: list[Row] = []
        self.prior_boundary: int | None = None  # if a removed row had moved the boundary
        self.needs_refit = False  # as a row has no step, or later steps rest on a removed one


class Change:
    """It keeps each owner's counts, and puts the boundary past whatever needs a refit."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._counter: int = connection.execute("SELECT counter FROM state").fetchone()[0]
        self._plans: dict[str, Plan] = {}
        self._inserts: dict[tuple[str, bytes], tuple[Row, int | None]] = {}  # and prior boundary
        self._deletes: list[tuple[str, bytes]] = []
        self.edits: dict[str, Edit] = defaultdict(Edit)

    @property
    def removed(self) -> int:
        return sum(len(edit.removed) for edit in self.edits.values())

    def find(self, owner: str, identities: Sequence[bytes]) -> list[Row]:
        if not identities:
            return []
        self._flush()
        marks = ", ".join("?" * len(identities))
        found = self._connection.execute(
            f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND identity IN ({marks})",
            (owner, *identities),
        )
        return list(map(Row._make, found))

    def add(self, rows: Sequence[Row], *, keep_newer: bool = False) -> list[Outcome]:
        """Adds or replaces rows. With `keep_newer`, a row learned later than its rival stays."""
        wanted: dict[str, list[bytes]] = {}
        for row in rows:
            wanted.setdefault(row.owner, []).append(row.identity)
        present = {
            (owner, old.identity): old
            for owner, identities in wanted.items()
            if any(self.plan(owner).counts)
            for old in self.find(owner, identities)
        }
        outcomes: list[Outcome] = []
        for row in rows:
            old = present.get((row.owner, row.identity))
            outcome = _outcome(old, row, keep_newer)
            if outcome in ("moved", "updated") and old:
                self.remove(old)
            if outcome in ("learned", "moved", "updated"):
                present[row.owner, row.identity] = self._insert(row)
            outcomes.append(outcome)
        return outcomes

    def _insert(self, row: Row) -> Row:
        self.plan(row.owner).counts[row.label] += 1
        row = Row(self._next(), *row[1:])
        edit = self.edits[row.owner]
        edit.added.append(row)
        edit.needs_refit |= row.step is None
        self._inserts[row.owner, row.identity] = row, None
        return row

    def remove(self, row: Row) -> None:
        if (row.owner, row.identity) in self._inserts:
            self._flush()
        plan, edit = self.plan(row.owner), self.edits[row.owner]
        plan.counts[row.label] -= 1
        edit.removed.append(row)
        edit.needs_refit = True
        if row.seq == plan.boundary:
            edit.prior_boundary = self._one(
                "SELECT prior_boundary FROM messages WHERE seq = ?", row.seq
            )
        self._deletes.append((row.owner, row.identity))

    def unqueue(self, owner: str, identities: Sequence[bytes]) -> None:
        """Takes messages out of the review queue, which also holds mail that was never learned."""
        self._connection.executemany(
            "DELETE FROM queue WHERE owner = ? AND identity = ?",
            [(owner, identity) for identity in identities],
        )

    def note_removal(self, row: Row, tokens: bytes) -> None:
        """Lets readers subtract a removed row of the site."""
        self._connection.execute(
            "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)",
            (self._next(), row.seq, row.label, row.by_person, row.step, tokens),
        )

    def move_boundary(self, owner: str) -> None:
        """Calls for a refit up to the row added last, in a way that `undo` can take back."""
        plan, row = self.plan(owner), self.edits[owner].added[-1]
        self._inserts[owner, row.identity] = row, plan.boundary
        plan.boundary, plan.fitted = row.seq, sum(plan.counts)

    def undo(self, owner: str) -> None:
        """If only the newest row was removed, puts the plan back as it was before that came."""
        plan, edit = self.plan(owner), self.edits[owner]
        if edit.added or len(edit.removed) != 1 or edit.removed[0].seq < plan.boundary:
            return
        self._flush()
        rows = "FROM messages WHERE owner = ?"
        if (self._one(f"SELECT max(seq) {rows}", owner) or 0) > edit.removed[0].seq:
            return
        edit.needs_refit = False
        if edit.prior_boundary is not None:
            plan.boundary = edit.prior_boundary
            plan.fitted = self._one(f"SELECT count(*) {rows} AND seq <= ?", owner, plan.boundary)

    def refit_all(self) -> None:
        for (owner,) in [(SITE,), *self._connection.execute("SELECT owner FROM layers")]:
            self.edits[owner].needs_refit = True

    def finish(self) -> None:
        self._flush()
        kept = []
        for owner, edit in self.edits.items():
            plan = self.plan(owner)
            if edit.needs_refit:
                plan.boundary, plan.fitted = self._next(), sum(plan.counts)
            if owner == SITE or any(plan.counts):
                kept.append((owner, *plan.counts, plan.boundary, plan.fitted, self._next()))
            else:
                # A user with nothing learned leaves no name behind.
                self._connection.execute("DELETE FROM layers WHERE owner = ?", (owner,))
        if kept:
            self._connection.executemany(SAVE_PLAN, kept)
        if self.edits:
            self._connection.execute("UPDATE state SET counter = ?", (self._next(),))

    def _one(self, sql: str, *parameters: object) -> Any:
        return self._connection.execute(sql, parameters).fetchone()[0]

    def _flush(self) -> None:
        if self._deletes:
            for table in ("messages", "queue"):
                self._connection.executemany(
                    f"DELETE FROM {table} WHERE owner = ? AND identity = ?", self._deletes
                )
            self._deletes = []
        if self._inserts:
            self._connection.executemany(
                INSERT_ROW, [(*row, prior) for row, prior in self._inserts.values()]
            )
            self._inserts.clear()

    def plan(self, owner: str) -> Plan:
        if owner not in self._plans:
            self._plans[owner] = read_plan(self._connection, owner)
        return self._plans[owner]

    def _next(self) -> int:
        self._counter += 1
        return self._counter


def _outcome(old: Row | None, new: Row, keep_newer: bool) -> Outcome:
    if old is None:
        return "learned"
    same_text = new.id is None or old.extract == new.extract
    if old.label == new.label and same_text and old.by_person >= new.by_person:
        return "known"
    if old.by_person > new.by_person or (
        keep_newer and old.by_person == new.by_person and old.time > new.time
    ):
        return "outranked"
    return "updated" if old.label == new.label else "moved"
