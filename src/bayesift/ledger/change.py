"""One writing transaction on the ledger, and the rules for when it calls for a refit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bayesift.ledger.rows import Outcome, Plan, Row
from bayesift.ledger.schema import SITE, Connection

COLUMNS = "seq, owner, identity, id, label, by_person, time, step, extract"
PLAN_COLUMNS = "ham, spam, boundary, fitted, changed"
SAVE_PLAN = (
    "INSERT INTO layers VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in PLAN_COLUMNS.split(", "))
)
INSERT_ROW = f"INSERT INTO messages ({COLUMNS}, prior_boundary) VALUES ({', '.join('?' * 10)})"
GROWTH = 1.1  # a layer is refitted each time it has grown this much
MOST_UNFITTED = 10_000  # or by this many rows, as each process holds their sums in memory


def has_outgrown(fitted: int, rows: int) -> bool:
    """Whether a layer that was fitted on `fitted` rows is due for a refit."""
    return rows >= min(fitted * GROWTH, fitted + MOST_UNFITTED)


def read_plan(connection: Connection, owner: str) -> Plan:
    found = connection.execute(f"SELECT {PLAN_COLUMNS} FROM layers WHERE owner = ?", (owner,))
    return Plan(*found.fetchone() or ())


class Change:
    """`tokens_of` gives a packed extract's tokens. Without it, a removal awaits the refit."""

    def __init__(self, connection: Connection, tokens_of: Callable[[bytes], bytes] | None) -> None:
        self._connection = connection
        self._tokens_of = tokens_of
        self._counter: int = connection.execute("SELECT counter FROM state").fetchone()[0]
        self._plans: dict[str, Plan] = {}
        self._changed: set[str] = set()
        self._unsettled: set[str] = set()
        self._inserts: dict[tuple[str, bytes], tuple[object, ...]] = {}
        self._deletes: list[tuple[str, bytes]] = []
        self.removed = 0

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
            if any(self._plan(owner).counts)
            for old in self.find(owner, identities)
        }
        outcomes: list[Outcome] = []
        for row in rows:
            old = present.get((row.owner, row.identity))
            outcome = _outcome(old, row, keep_newer)
            if outcome in ("moved", "updated") and old:
                self._unsettled.add(row.owner)
                self.remove(old)
            if outcome in ("learned", "moved", "updated"):
                present[row.owner, row.identity] = self._insert(row)
            outcomes.append(outcome)
        return outcomes

    def _insert(self, row: Row) -> Row:
        plan = self._plan(row.owner)
        plan.counts[row.label] += 1
        self._changed.add(row.owner)
        row = Row(self._next(), *row[1:])
        prior_boundary = None
        if row.step is None:
            self._unsettled.add(row.owner)
        elif has_outgrown(plan.fitted, sum(plan.counts)):
            prior_boundary = plan.boundary
            plan.boundary, plan.fitted = row.seq, sum(plan.counts)
        self._inserts[row.owner, row.identity] = (*row, prior_boundary)
        return row

    def remove(self, row: Row) -> None:
        if (row.owner, row.identity) in self._inserts:
            self._flush()
        plan = self._plan(row.owner)
        plan.counts[row.label] -= 1
        self._changed.add(row.owner)
        if not self._undo(row, plan):
            self._unsettled.add(row.owner)
        self._deletes.append((row.owner, row.identity))
        self.removed += 1
        if row.owner == SITE and self._tokens_of:
            tokens = self._tokens_of(row.extract)
            self._connection.execute(
                "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)",
                (self._next(), row.seq, row.label, row.by_person, row.step, tokens),
            )

    def unqueue(self, owner: str, identities: Sequence[bytes]) -> None:
        """Takes messages out of the review queue, which also holds mail that was never learned."""
        self._connection.executemany(
            "DELETE FROM queue WHERE owner = ? AND identity = ?",
            [(owner, identity) for identity in identities],
        )

    def _undo(self, row: Row, plan: Plan) -> bool:
        """Puts the plan back as it was before the row came, if subtracting the row is exact."""
        if row.owner in self._unsettled or row.seq < plan.boundary or not self._tokens_of:
            return False
        self._flush()
        execute = self._connection.execute
        newest, prior_boundary = execute(
            "SELECT seq, prior_boundary FROM messages WHERE owner = ? ORDER BY seq DESC LIMIT 1",
            (row.owner,),
        ).fetchone()
        if row.seq != newest:
            return False  # later steps rest on it
        if row.seq == plan.boundary:
            plan.boundary = prior_boundary
            plan.fitted = execute(
                "SELECT count(*) FROM messages WHERE owner = ? AND seq <= ?",
                (row.owner, prior_boundary),
            ).fetchone()[0]
        return True

    def refit_all(self) -> None:
        owners = self._connection.execute("SELECT owner FROM layers").fetchall()
        self._unsettled.update((SITE, *(owner for (owner,) in owners)))

    def finish(self) -> None:
        self._flush()
        for owner in self._unsettled:
            plan = self._plan(owner)
            plan.boundary, plan.fitted = self._next(), sum(plan.counts)
        kept = []
        for owner in self._changed | self._unsettled:
            plan = self._plans[owner]
            if owner == SITE or any(plan.counts):
                kept.append((owner, *plan.counts, plan.boundary, plan.fitted, self._next()))
            else:
                # A user with nothing learned leaves no name behind.
                self._connection.execute("DELETE FROM layers WHERE owner = ?", (owner,))
        if kept:
            self._connection.executemany(SAVE_PLAN, kept)
        if self._changed or self._unsettled:
            self._connection.execute("UPDATE state SET counter = ?", (self._next(),))

    def _flush(self) -> None:
        if self._deletes:
            for table in ("messages", "queue"):
                self._connection.executemany(
                    f"DELETE FROM {table} WHERE owner = ? AND identity = ?", self._deletes
                )
            self._deletes = []
        if self._inserts:
            self._connection.executemany(INSERT_ROW, list(self._inserts.values()))
            self._inserts.clear()

    def _plan(self, owner: str) -> Plan:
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
