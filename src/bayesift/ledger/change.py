"""One writing transaction on the ledger."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bayesift.ledger import history, queue, revisions, senders
from bayesift.ledger.records import (
    COLUMNS,
    INSERT_ROW,
    SAVE_PLAN,
    checksum,
    read_head,
    read_plan,
    sound_row,
)
from bayesift.ledger.rows import LedgerHead, Outcome, Plan, Row
from bayesift.ledger.schema import SITE, Connection
from bayesift.model.layer import HAM, SPAM

_MOST_PARAMETERS = 500


class Edit:
    """What one transaction has done to one owner's rows."""

    def __init__(self) -> None:
        self.added: list[Row] = []
        self.removed: list[Row] = []
        self.prior_boundary: int | None = None  # if a removed row had moved the boundary
        self.needs_refit = False  # as later steps rest on a removed row, for example


class Change:
    """It keeps each owner's counts, and puts the boundary past whatever needs a refit."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._first = self._counter = revisions.read_counter(connection)
        self._plans: dict[str, Plan] = {}
        self._inserts: dict[tuple[str, bytes], tuple[Row, int | None]] = {}  # and prior boundary
        self._deletes: list[Row] = []
        self.edits: dict[str, Edit] = defaultdict(Edit)

    @property
    def added(self) -> int:
        return sum(len(edit.added) for edit in self.edits.values())

    @property
    def removed(self) -> int:
        return sum(len(edit.removed) for edit in self.edits.values())

    def find(self, owner: str, identities: Sequence[bytes]) -> list[Row]:
        """A damaged row comes with an empty extract, so that it can be removed or replaced."""
        self._flush()
        rows = []
        for start in range(0, len(identities), _MOST_PARAMETERS):
            wanted = identities[start : start + _MOST_PARAMETERS]
            found = self.connection.execute(
                f"SELECT {COLUMNS} FROM messages "
                f"WHERE owner = ? AND identity IN ({', '.join('?' * len(wanted))})",
                (owner, *wanted),
            )
            rows += [sound_row(record) or _emptied(Row(*record[:-1])) for record in found]
        return rows

    def rows_of(self, owner: str) -> list[Row]:
        self._flush()
        found = self.connection.execute("SELECT identity FROM messages WHERE owner = ?", (owner,))
        return self.find(owner, [identity for (identity,) in found])

    def add(self, rows: Sequence[Row], *, keep_newer: bool = False) -> list[Outcome]:
        """Adds or replaces rows. A row with no extract only removes the one that it replaces.

        With `keep_newer`, a row is not replaced by one that was learned earlier.
        """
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
            if outcome not in ("known", "outranked"):
                if old:
                    self.remove(present.pop((row.owner, row.identity)))
                if row.extract:
                    present[row.owner, row.identity] = self._insert(row)
            outcomes.append(outcome)
        return outcomes

    def add_facts(self, facts: Sequence[senders.Fact]) -> None:
        """Of another store or another user, after the lessons that they came from."""
        self._flush()
        senders.merge(self.connection, self.next_number, facts)

    def _insert(self, row: Row) -> Row:
        row, plan = Row(self.next_number(), *row[1:]), self.plan(row.owner)
        plan.counts[row.label] += 1
        self.edits[row.owner].added.append(row)
        if row.step is None:
            plan.boundary = row.seq
        if self._is_shared(row):  # it reaches the site's model only by a refit
            self.plan(SITE).boundary = row.seq
            self.edits.setdefault(SITE, Edit())
        self._inserts[row.owner, row.identity] = row, None
        return row

    def remove(self, row: Row) -> None:
        if (row.owner, row.identity) in self._inserts:
            self._flush()
        plan, edit = self.plan(row.owner), self.edits[row.owner]
        edit.removed.append(row)
        edit.needs_refit = True
        if self._is_shared(row):
            self.edits[SITE].needs_refit = True
        if row.seq == plan.boundary:
            edit.prior_boundary = self._one(
                "SELECT prior_boundary FROM messages WHERE seq = ?", row.seq
            )
        self._deletes.append(row)
        if row.extract:
            plan.counts[row.label] -= 1
        else:  # the damage may be in its label
            self._flush()
            counted = "SELECT count(*) FROM messages WHERE owner = ?"
            ham = self._one(f"{counted} AND label = ?", row.owner, HAM)
            plan.counts[HAM], plan.counts[SPAM] = ham, self._one(counted, row.owner) - ham

    def _is_shared(self, row: Row) -> bool:
        return row.owner != SITE and self.plan(SITE).shares

    def unlearn(self, owner: str, identities: Sequence[bytes]) -> list[Row]:
        """Removes those that are learned, and returns them."""
        rows = self.find(owner, identities)
        for row in rows:
            self.remove(row)
        return rows

    def forget(self, owner: str, identities: Sequence[bytes]) -> None:
        """Unlearns messages, and deletes their verdicts, and their text wherever it waits."""
        rows = self.unlearn(owner, identities)
        extracts = [row.extract for row in rows]
        queue.forget(self.connection, identities, extracts)
        history.forget(self.connection, owner, extracts)

    def forget_owner(self, owner: str) -> None:
        """Deletes all that is kept of a user."""
        rows = self.rows_of(owner)
        for row in rows:
            self.remove(row)
        queue.forget(self.connection, [row.identity for row in rows], [x.extract for x in rows])
        history.forget_owner(self.connection, owner)
        senders.drop_shared_by(self.connection, self.next_number(), owner)
        senders.drop_owner(self.connection, self.next_number(), owner)

    def expire_traces(self, before: float) -> None:
        """Deletes what is older than a time, apart from lessons and the lists of senders."""
        history.expire(self.connection, before)
        senders.drop_seen_before(self.connection, self.next_number(), before)

    def note_removal(self, row: Row, tokens: bytes) -> None:
        """Lets readers subtract a removed row of the site."""
        self.connection.execute(
            "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?)",
            (self.next_number(), row.seq, row.label, row.by_person, row.step, tokens),
        )

    def head(self) -> LedgerHead:
        """As it was before this change."""
        return read_head(self.connection)

    def schedule(self, due: float, claimed: float) -> None:
        """Notes when the next refit is due, and when a process took it on."""
        self.connection.execute("UPDATE state SET due = ?, claimed = ?", (due, claimed))

    def size(self, owner: str) -> int:
        """How many rows a refit would read. The site's include those that users share."""
        plan = self.plan(owner)
        return sum(plan.counts) + (self.users_rows() if plan.shares else 0)

    def users_rows(self) -> int:
        stored = self._one("SELECT sum(ham + spam) FROM layers WHERE owner <> ?", SITE) or 0
        edits = (edit for owner, edit in self.edits.items() if owner != SITE)
        return int(stored) + sum(len(edit.added) - len(edit.removed) for edit in edits)

    def move_boundary(self, owner: str) -> None:
        """Calls for a refit up to the row added last, if it can in a way that `undo` takes back."""
        plan, row = self.plan(owner), self.edits[owner].added[-1]
        if row.step is None or (owner, row.identity) not in self._inserts:
            self.edits[owner].needs_refit = True
        else:
            self._inserts[owner, row.identity] = row, plan.boundary
            plan.boundary, plan.fitted = row.seq, self.size(owner)

    def undo(self, owner: str) -> None:
        """If only the newest row was removed, puts the plan back as it was before that came."""
        plan, edit = self.plan(owner), self.edits[owner]
        if edit.added or len(edit.removed) != 1:
            return
        (row,) = edit.removed
        self._flush()
        rows = "FROM messages WHERE owner = ?"
        newest = self._one(f"SELECT max(seq) {rows}", owner) or 0
        is_fitted = row.seq <= plan.boundary and edit.prior_boundary is None
        if is_fitted or row.seq < newest or not row.extract:
            return
        edit.needs_refit = False
        if edit.prior_boundary is not None:
            plan.boundary = edit.prior_boundary
            later = self._one(f"SELECT count(*) {rows} AND seq > ?", owner, plan.boundary)
            plan.fitted = self.size(owner) - later

    def refit_all(self) -> None:
        for (owner,) in [(SITE,), *self.connection.execute("SELECT owner FROM layers")]:
            self.edits[owner].needs_refit = True

    def finish(self) -> None:
        self._flush()
        kept, emptied = [], []
        for owner, edit in self.edits.items():
            plan = self.plan(owner)
            if edit.needs_refit:
                plan.boundary = self.next_number()
            if edit.needs_refit or any(row.step is None for row in edit.added):
                plan.fitted = self.size(owner)
            changed, shares = self.next_number(), int(plan.shares)
            if owner == SITE or any(plan.counts):
                kept.append((owner, *plan.counts, plan.boundary, plan.fitted, changed, shares))
            else:  # a user with nothing learned leaves no name behind
                emptied.append((owner,))
        self._many("DELETE FROM layers WHERE owner = ?", emptied)
        self._many(SAVE_PLAN, kept)
        if self._counter != self._first:
            revisions.advance(self.connection, self._first, self.next_number())

    def plan(self, owner: str) -> Plan:
        if owner not in self._plans:
            self._plans[owner] = read_plan(self.connection, owner)
        return self._plans[owner]

    def next_number(self) -> int:
        self._counter += 1
        return self._counter

    def _one(self, sql: str, *parameters: object) -> Any:
        return self.connection.execute(sql, parameters).fetchone()[0]

    def _many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self.connection.executemany(sql, rows)

    def _flush(self) -> None:
        if self._deletes:
            lessons = [(row.owner, row.identity) for row in self._deletes]
            for table in ("messages", "queue"):
                self._many(f"DELETE FROM {table} WHERE owner = ? AND identity = ?", lessons)
            self._many("DELETE FROM confirmed WHERE seq = ?", [(x.seq,) for x in self._deletes])
            number = self.next_number()
            self._many(
                "INSERT INTO senders_dropped VALUES (?, ?)",
                [(number, x.seq) for x in self._deletes],
            )
            senders.drop_lessons(self.connection, number, lessons)
            self._deletes = []
        if self._inserts:
            inserts = self._inserts.values()
            self._many(INSERT_ROW, [(*row[:-1], checksum(row), prior) for row, prior in inserts])
            facts = [
                senders.Fact(row.owner, key, fact, row.identity, row.time)
                for row, _ in inserts
                for key, fact in row.senders
            ]
            senders.insert(self.connection, self.next_number, facts)
            self._inserts.clear()


def _emptied(row: Row) -> Row:
    return Row(row.seq, row.owner, row.identity, None, HAM, 0, 0.0, None, b"")


def _outcome(old: Row | None, new: Row, keep_newer: bool) -> Outcome:
    if not new.extract:
        return "outranked" if old and old.by_person > new.by_person else "empty"
    if old is None or not old.extract:
        return "learned"
    same_text = new.id is None or old.extract == new.extract
    if old.label == new.label and same_text and old.by_person >= new.by_person:
        return "known"
    if old.by_person > new.by_person or (
        keep_newer and old.by_person == new.by_person and old.time > new.time
    ):
        return "outranked"
    return "updated" if old.label == new.label else "moved"
