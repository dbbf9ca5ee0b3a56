"""The ledger's tables, and what it asks of a database."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from bayesift.errors import MissingStoreError, StoreError

FORMAT = 3
SITE = ""  # the owner of the rows that everybody's verdicts rest on
WAIT_SECONDS = 30.0  # the longest that a statement waits for a lock or an answer

# Each table's statements, by its name. No comment may hold a semicolon.
TABLES = {
    "state": """
-- One row. `counter` numbers every change. The next four describe the published snapshot: it
-- holds the site's rows up to `boundary`, less the removals up to `seen`. The last three say when
-- the next refit is due, when a process took it on, and why the last one failed.
CREATE TABLE state (
    counter {integer} NOT NULL, recipe TEXT NOT NULL, snapshot TEXT NOT NULL,
    boundary {integer} NOT NULL, seen {integer} NOT NULL,
    due DOUBLE PRECISION NOT NULL, claimed DOUBLE PRECISION NOT NULL, failure TEXT NOT NULL
);
INSERT INTO state VALUES (0, '{{}}', '', 0, 0, 0, 0, '')""",
    "revisions": """
-- A random name for each of the latest changes. A backup reuses the numbers of the changes that
-- it undid, but not their names, so a reader can tell whether this is still the store it knew.
CREATE TABLE revisions (counter {integer} PRIMARY KEY, name TEXT NOT NULL)""",
    "layers": """
-- One row for the site and one for each user. The `fitted` rows up to `boundary` are to be
-- fitted in order of identity. Each later row adds the step that it carries. `shares` is set
-- in the site's row if the lessons of all users teach the site too.
CREATE TABLE layers (
    owner TEXT PRIMARY KEY, ham {integer} NOT NULL, spam {integer} NOT NULL,
    boundary {integer} NOT NULL, fitted {integer} NOT NULL, changed {integer} NOT NULL,
    shares INTEGER NOT NULL
);
CREATE INDEX layers_by_change ON layers (changed)""",
    "messages": """
-- `step` is NULL for a row that waits for a refit. `prior_boundary` is set if the row moved
-- its layer's boundary, so that forgetting it can move that back. `checksum` is NULL only in a
-- ledger of format 1.
CREATE TABLE {messages} (
    seq {integer} PRIMARY KEY, owner TEXT NOT NULL, identity {blob} NOT NULL, id TEXT,
    label INTEGER NOT NULL, by_person INTEGER NOT NULL, time DOUBLE PRECISION NOT NULL,
    step INTEGER, prior_boundary {integer}, extract {extract} NOT NULL, checksum {integer},
    UNIQUE (owner, identity)
);
CREATE INDEX messages_in_order ON {messages} (owner, seq)""",
    "removals": """
-- Lets readers subtract a removed site row, until the next snapshot leaves it out.
CREATE TABLE removals (
    seq {integer} PRIMARY KEY, target {integer} NOT NULL, label INTEGER NOT NULL,
    by_person INTEGER NOT NULL, step INTEGER, tokens {blob} NOT NULL
)""",
    "senders": """
-- What is known of who writes. `key` is a digest, and only the allow and block lists keep `who`
-- in the clear. `source` is the identity of a lesson, or says that it was listed or seen.
-- `checksum` is NULL only in a ledger of format 2.
CREATE TABLE senders (
    seq {integer} PRIMARY KEY, owner TEXT NOT NULL, key {blob} NOT NULL, fact TEXT NOT NULL,
    source {blob} NOT NULL, time DOUBLE PRECISION NOT NULL, who TEXT NOT NULL, checksum {integer},
    UNIQUE (owner, source, key, fact)
);
CREATE INDEX senders_by_key ON senders (owner, key, fact, time)""",
    "senders_dropped": """
-- Tells mirrors that the change `seq` deleted the row `target` of `senders` or `messages`.
CREATE TABLE senders_dropped (seq {integer} NOT NULL, target {integer} NOT NULL);
CREATE INDEX senders_dropped_in_order ON senders_dropped (seq)""",
    "queue": """
-- Doubtful mail that waits for a person's label, if keeping it is turned on. `digest` is of its
-- text, and finds it when the same text is forgotten under another identity.
CREATE TABLE queue (
    owner TEXT NOT NULL, identity {blob} NOT NULL, time DOUBLE PRECISION NOT NULL,
    log_odds DOUBLE PRECISION NOT NULL, extract {blob} NOT NULL, digest {blob},
    PRIMARY KEY (owner, identity)
);
CREATE INDEX queue_by_digest ON queue (digest);
CREATE INDEX queue_by_identity ON queue (identity)""",
    "tallies": """
-- How many verdicts of each label were given, by time and by band of score.
CREATE TABLE tallies (
    owner TEXT NOT NULL, period {integer} NOT NULL, label TEXT NOT NULL, band INTEGER NOT NULL,
    total {integer} NOT NULL,
    PRIMARY KEY (owner, period, label, band)
)""",
    "history": """
-- Recent verdicts, one row for each recipient. `owner` is the recipient as a user name. `digest`
-- tells which later lesson corrected the verdict. `terms` are the parts of the score, and `checks`
-- say how the sender's authentication went. Both are empty in rows from format 2.
CREATE TABLE history (
    time DOUBLE PRECISION NOT NULL, owner TEXT NOT NULL, recipient TEXT NOT NULL,
    sender TEXT NOT NULL, list_id TEXT NOT NULL, message_id TEXT NOT NULL, queue_id TEXT NOT NULL,
    label TEXT NOT NULL, log_odds DOUBLE PRECISION NOT NULL, cutoff DOUBLE PRECISION NOT NULL,
    rule TEXT NOT NULL, digest {blob} NOT NULL,
    terms TEXT NOT NULL DEFAULT '', checks TEXT NOT NULL DEFAULT ''
);
CREATE INDEX history_in_order ON history (time)""",
    "confirmed": """
-- The learned messages whose doubted label a person has confirmed. A relabel renumbers a message.
CREATE TABLE confirmed (seq {integer} PRIMARY KEY)""",
    "erasures": """
-- When a message, or a user, was last forgotten, so that recorders drop what they still hold.
CREATE TABLE erasures (subject {blob} PRIMARY KEY, time DOUBLE PRECISION NOT NULL)""",
}


class Dialect:
    """What a database calls the types, and the table that holds the rows of `messages`."""

    def __init__(self, *, integer: str, blob: str, messages: str, extract: str) -> None:
        self.messages = messages
        self._names = {"integer": integer, "blob": blob, "messages": messages, "extract": extract}

    def run(self, connection: Connection, *scripts: str) -> None:
        for script in scripts:
            for statement in script.format(**self._names).split(";"):
                connection.execute(statement)


def check_format(found: int, name: str) -> None:
    if not 1 <= found <= FORMAT:
        raise StoreError(
            f"{name} has format version {found}, and this bayesift reads versions up to {FORMAT}; "
            "upgrade bayesift"
        )


def missing_store(name: str) -> MissingStoreError:
    error = MissingStoreError(
        f"there is no store at {name}; make one with `bayesift learn`, restore one with "
        "`bayesift import`, or name another with --db"
    )
    error.address = name
    return error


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

    def verify(self) -> str:
        """What is wrong with the database's own structure, as far as a client can tell."""
        return ""

    def erase(self, compact: bool = False) -> None:
        """Removes what deleted rows left in logs and free pages. `compact` rewrites the file.

        On PostgreSQL it does nothing, as only the server's administrator can reach those.
        """

    def close(self) -> None:
        raise NotImplementedError


class Transaction(Database):
    """An open transaction that stands in for its database. Whoever opened it erases afterwards."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._connection)

    writing = reading

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return list(self._connection.execute(sql, parameters))
