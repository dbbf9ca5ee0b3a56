"""One writing transaction on the ledger, and the rules for when it calls for a refit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from bayesift.store.rows import Outcome, Plan, Row
from bayesift.store.schema import SITE, Connection

COLUMNS = "seq, owner, identity, id, label, by_person, time, step, extract"
PLAN_COLUMNS = "ham, spam, boundary, fitted, changed"
GROWTH = 1.1  # a layer is refitted each time it has grown this much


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
        self._unsettled: set[str] = set()
        self._inserts: dict[tuple[str, bytes], tuple[object, ...]] = {}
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
        present = {
            (owner, old.identity): old
            for owner in {row.owner for row in rows}
            for old in self.find(owner, [row.identity for row in rows if row.owner == owner])
        }
        outcomes: list[Outcome] = []
        for row in rows:
            old = present.get((row.owner, row.identity))
            outcome = _outcome(old, row, keep_newer)
            if outcome in ("moved", "updated") and old:
                self.remove(old)
                self._unsettled.add(row.owner)
            if outcome in ("learned", "moved", "updated"):
                present[row.owner, row.identity] = self._insert(row)
            outcomes.append(outcome)
        return outcomes

    def _insert(self, row: Row) -> Row:
        plan = self._plan(row.owner)
        plan.counts[row.label] += 1
        row = Row(self._next(), *row[1:])
        prior_boundary = None
        if row.step is None:
            self._unsettled.add(row.owner)
        elif sum(plan.counts) >= plan.fitted * GROWTH:
            prior_boundary = plan.boundary
            plan.boundary, plan.fitted = row.seq, sum(plan.counts)
        self._inserts[row.owner, row.identity] = (*row, prior_boundary)
        return row

    def remove(self, row: Row) -> None:
        self._flush()
        execute = self._connection.execute
        plan = self._plan(row.owner)
        plan.counts[row.label] -= 1
        newest, prior_boundary = execute(
            "SELECT seq, prior_boundary FROM messages WHERE owner = ? ORDER BY seq DESC LIMIT 1",
            (row.owner,),
        ).fetchone()
        execute("DELETE FROM messages WHERE seq = ?", (row.seq,))
        execute("DELETE FROM queue WHERE owner = ? AND identity = ?", (row.owner, row.identity))
        self.removed += 1
        if row.owner == SITE and self._tokens_of:
            execute(
                "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)",
                (
                    *(self._next(), row.seq, row.label, row.by_person, row.step),
                    self._tokens_of(row.extract),
                ),
            )
        # Later steps rest on earlier rows, so only the newest row can be undone by subtracting.
        if row.seq != newest or row.seq < plan.boundary or not self._tokens_of:
            self._unsettled.add(row.owner)
        elif row.seq == plan.boundary:
            plan.boundary = prior_boundary
            plan.fitted = execute(
                "SELECT count(*) FROM messages WHERE owner = ? AND seq <= ?",
                (row.owner, prior_boundary),
            ).fetchone()[0]

    def refit_all(self) -> None:
        owners = self._connection.execute("SELECT owner FROM layers").fetchall()
        self._unsettled.update((SITE, *(owner for (owner,) in owners)))

    def finish(self) -> None:
        self._flush()
        for owner in self._unsettled:
            plan = self._plan(owner)
            plan.boundary, plan.fitted = self._next(), sum(plan.counts)
        for owner, plan in self._plans.items():
            self._connection.execute("DELETE FROM layers WHERE owner = ?", (owner,))
            # A user with nothing learned leaves no name behind.
            if owner == SITE or any(plan.counts):
                self._connection.execute(
                    "INSERT INTO layers VALUES (?, ?, ?, ?, ?, ?)",
                    (owner, *plan.counts, plan.boundary, plan.fitted, self._next()),
                )
        if self._plans:
            self._connection.execute("UPDATE state SET counter = ?", (self._next(),))

    def _flush(self) -> None:
        if self._inserts:
            self._connection.executemany(
                f"INSERT INTO messages ({COLUMNS}, prior_boundary) VALUES ({', '.join('?' * 10)})",
                list(self._inserts.values()),
            )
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
