"""The ledger's tables, and what it asks of a database."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from bayesift.errors import MissingStoreError, StoreError

FORMAT = 1
SITE = ""  # the owner of the rows that everybody's verdicts rest on

_TABLES = """
-- One row. `counter` numbers every change. The other columns describe the published snapshot:
-- it holds the site's rows up to `boundary`, less the removals up to `seen`.
CREATE TABLE state (
    counter {integer} NOT NULL, recipe TEXT NOT NULL, snapshot TEXT NOT NULL,
    boundary {integer} NOT NULL, seen {integer} NOT NULL
);
INSERT INTO state VALUES (0, '{{}}', '', 0, 0);

-- One row for the site and one for each user. The `fitted` rows up to `boundary` are to be
-- fitted in order of identity. Each later row adds the step that it carries.
CREATE TABLE layers (
    owner TEXT PRIMARY KEY, ham {integer} NOT NULL, spam {integer} NOT NULL,
    boundary {integer} NOT NULL, fitted {integer} NOT NULL, changed {integer} NOT NULL
);
CREATE INDEX layers_by_change ON layers (changed);

-- `step` is NULL for a row that waits for a refit. `prior_boundary` is set if the row moved
-- its layer's boundary, so that forgetting it can move that back.
CREATE TABLE {messages} (
    seq {integer} PRIMARY KEY, owner TEXT NOT NULL, identity {blob} NOT NULL, id TEXT,
    label INTEGER NOT NULL, by_person INTEGER NOT NULL, time DOUBLE PRECISION NOT NULL,
    step INTEGER, prior_boundary {integer}, extract {extract} NOT NULL,
    UNIQUE (owner, identity)
);
CREATE INDEX messages_in_order ON {messages} (owner, seq);

-- Lets readers subtract a removed site row, until the next snapshot leaves it out.
CREATE TABLE removals (
    seq {integer} PRIMARY KEY, target {integer} NOT NULL, label INTEGER NOT NULL,
    by_person INTEGER NOT NULL, step INTEGER, tokens {blob} NOT NULL
);

-- Doubtful mail that waits for a person's label, if keeping it is turned on.
CREATE TABLE queue (
    owner TEXT NOT NULL, identity {blob} NOT NULL, time DOUBLE PRECISION NOT NULL,
    log_odds DOUBLE PRECISION NOT NULL, extract {blob} NOT NULL,
    PRIMARY KEY (owner, identity)
);

-- How many verdicts of each label were given, by time and by band of score.
CREATE TABLE tallies (
    owner TEXT NOT NULL, period {integer} NOT NULL, label TEXT NOT NULL, band INTEGER NOT NULL,
    total {integer} NOT NULL,
    PRIMARY KEY (owner, period, label, band)
)"""


def statements(*, integer: str, blob: str, messages: str, extract: str) -> list[str]:
    """`messages` is that table's name, and the others are types."""
    return _TABLES.format(integer=integer, blob=blob, messages=messages, extract=extract).split(";")


def check_format(found: int, name: str) -> None:
    if found != FORMAT:
        raise StoreError(
            f"{name} has format version {found}, and this bayesift reads version {FORMAT}; "
            "upgrade bayesift"
        )


def missing_store(name: str) -> MissingStoreError:
    return MissingStoreError(
        f"there is no store at {name}; make one with `bayesift learn`, or name another with --db"
    )


class Connection(Protocol):
    """Takes `?` for parameters."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Database:
    """Every fault is raised as a `StoreError`."""

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one moment, and waits for no writer."""
        raise NotImplementedError

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """The rows of one statement that only reads, and so needs no transaction."""
        raise NotImplementedError

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that excludes other writers, so that changes commit in their order."""
        raise NotImplementedError

    def erase(self, compact: bool = False) -> None:
        """Removes what deleted rows left in logs and free pages. `compact` rewrites the file."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
