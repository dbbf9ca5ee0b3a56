"""The ways in which people look through learned messages."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.ledger.records import COLUMNS, sound_rows
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import Database
from bayesift.ledger.senders import LISTED

_MOST_PARAMETERS = 500


def older(database: Database, owner: str, before: int, count: int) -> tuple[list[Row], int]:
    """The newest rows whose numbers are below `before`, and the next `before`: 0 at the end."""
    found = database.query(
        f"SELECT {COLUMNS} FROM messages WHERE owner = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
        (owner, before, count),
    )
    if len(found) < count:
        return sound_rows(found), 0
    last_seq, *_ = found[-1]
    return sound_rows(found), last_seq


def learned_since(database: Database, owner: str | None, start: float, most: int) -> list[Row]:
    """Of the `most` newest rows, those learned from `start` on. With no `owner`, everybody's."""
    whose, values = ("", ()) if owner is None else ("WHERE owner = ?", (owner,))
    found = database.query(
        f"SELECT {COLUMNS} FROM messages WHERE time >= ? "
        f"AND seq IN (SELECT seq FROM messages {whose} ORDER BY seq DESC LIMIT ?)",
        (start, *values, most),
    )
    return sound_rows(found)


def labelled_among(database: Database, owner: str, identities: Sequence[bytes]) -> set[bytes]:
    """Those that a person has labelled."""
    labelled: set[bytes] = set()
    for start in range(0, len(identities), _MOST_PARAMETERS):
        batch = identities[start : start + _MOST_PARAMETERS]
        found = database.query(
            "SELECT identity FROM messages WHERE owner = ? AND by_person = 1 "
            f"AND identity IN ({', '.join('?' * len(batch))})",
            (owner, *batch),
        )
        labelled.update(identity for (identity,) in found)
    return labelled


def list_entries(database: Database, owner: str | None) -> list[tuple[str, str, str]]:
    """The owner, mark and spelling of each allow or block entry. With no `owner`, everybody's."""
    whose, values = ("", ()) if owner is None else ("AND owner = ?", (owner,))
    return database.query(
        f"SELECT owner, fact, who FROM senders WHERE source = ? {whose}", (LISTED, *values)
    )


def confirmed(database: Database) -> set[int]:
    """The numbers of the rows whose label a person has looked at again, and kept."""
    return {seq for (seq,) in database.query("SELECT seq FROM confirmed")}


def set_confirmed(database: Database, seq: int, is_confirmed: bool) -> None:
    with database.writing() as connection:
        connection.execute("DELETE FROM confirmed WHERE seq = ?", (seq,))
        if is_confirmed:
            connection.execute("INSERT INTO confirmed VALUES (?)", (seq,))
