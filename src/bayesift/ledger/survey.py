"""Reads every lesson and every fact about senders, and finds out what is damaged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from bayesift.ledger import senders
from bayesift.ledger.records import COLUMNS, NO_LIMIT, PAGE, sound_row
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import Connection, Database
from bayesift.ledger.senders import Fact


class LedgerSurvey:
    """It goes through the tables in their own order, so that a damaged index hides nothing."""

    def __init__(self, database: Database) -> None:
        self.damaged: list[Row] = []  # any field of these may be wrong, even in its type
        self.fault = ""  # any other sign of damage
        self._database = database
        self._rows: Counter[str] = Counter()  # by owner
        self._facts = 0

    def pages(self) -> Iterator[list[Row | Fact]]:
        """What is sound, oldest first. What changes meanwhile may come twice."""
        after = 0
        while after != NO_LIMIT:
            with self._database.reading() as connection:
                rows = connection.execute(
                    f"SELECT {COLUMNS} FROM messages WHERE seq > ? ORDER BY seq LIMIT {PAGE}",
                    (after,),
                ).fetchall()
                last = rows[-1][0] if len(rows) == PAGE else NO_LIMIT
                facts = senders.between(connection, after, last)
                self._rows.update(owner for _, owner, *_ in rows)
                self._facts += len(facts)
                if last == NO_LIMIT:
                    self._check_totals(connection)
            found: list[Row | Fact] = []
            for record in rows:
                if row := sound_row(record):
                    found.append(row)
                else:
                    self.damaged.append(Row(*record[:-1]))
            if None in facts:
                self.fault = "a fact about a sender fails its checksum"
            yield [*found, *filter(None, facts)]
            after = last
        self.fault = self._database.verify() or self.fault

    def _check_totals(self, connection: Connection) -> None:
        """More than the totals is no fault, as rows may have gone since they were read."""
        totals = connection.execute("SELECT owner, ham + spam FROM layers").fetchall()
        if any(total is None or self._rows[owner] < total for owner, total in totals):
            self.fault = "it holds fewer lessons than it has counted"
        if self._facts < connection.execute("SELECT count(*) FROM senders").fetchone()[0]:
            self.fault = "it holds fewer facts about senders than it has counted"
