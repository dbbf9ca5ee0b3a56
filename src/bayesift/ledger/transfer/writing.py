"""Writes an export, and never in place of a better backup."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from bayesift.errors import InputError, StoreError
from bayesift.ledger import Address, revisions, senders
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import sound_rows
from bayesift.ledger.rows import Progress
from bayesift.ledger.schema import SITE
from bayesift.ledger.transfer import lines
from bayesift.ledger.transfer.lines import FORMAT, VERSION, Record
from bayesift.system.files import saving

_HEADER_START = f'{{"format": "{FORMAT}"'.encode()
_LONGEST_CLOSING = 1000

_log = logging.getLogger(__name__)


class Contents(NamedTuple):
    """What a closing record says: the messages written and left out, and the store's origin."""

    messages: int = 0
    damaged: int = 0
    store: str | None = None


def write_export(ledger: Ledger, path: Address, progress: Progress | None) -> int:
    path = os.fspath(path)
    earlier = _contents(path)
    start = ledger.state()[0]
    digest = sha256()
    messages = damaged = 0
    with saving(path) as file:

        def write(record: Record) -> None:
            line = json.dumps(record, ensure_ascii=False).encode()
            digest.update(line)
            file.write(line + b"\n")

        write({"format": FORMAT, "version": VERSION, "recipe": json.loads(start.recipe)})
        for records, left_out in _lessons(ledger):
            for record in records:
                write(record)
            messages += len(records)
            damaged += left_out
            if progress:
                progress("exporting", messages, None)
        for fact in senders.apart_from_lessons(ledger.database):
            write(lines.of_fact(fact))
        with ledger.database.reading() as connection:
            if not revisions.has_passed(connection, start.counter, start.revision):
                raise StoreError("the store was replaced or much changed meanwhile; run it again")
            contents = Contents(messages, damaged, revisions.origin(connection))
        write({**contents._asdict(), "sha256": digest.hexdigest()})
        _spare(path, earlier, contents)
    if damaged:
        _log.warning("%s lacks %d damaged messages; `bayesift status` names them", path, damaged)
    return messages


def _lessons(ledger: Ledger) -> Iterator[tuple[list[Record], int]]:
    """Pages of records, each with the number of damaged rows that it lacks."""
    for owner in (SITE, *ledger.users()[0]):
        for page in ledger.pages(owner):
            rows = senders.with_facts(ledger.database, sound_rows(page))
            yield list(map(lines.of_row, rows)), len(page) - len(rows)


def _contents(path: str) -> Contents:
    """Of the export that is at a path already, if there is a whole one."""
    if not os.path.isfile(path) or not (size := os.path.getsize(path)):
        return Contents()
    with open(path, "rb") as file:
        if file.read(len(_HEADER_START)) != _HEADER_START:
            raise InputError(f"{path} exists and is no export; choose another name")
        file.seek(max(0, size - _LONGEST_CLOSING))
        last_line = file.read().rstrip().rpartition(b"\n")[2]
    try:
        closing = json.loads(last_line)
        return Contents(
            int(closing["messages"]), int(closing.get("damaged", 0)), closing.get("store")
        )
    except (ValueError, KeyError, TypeError):
        return Contents()


def _spare(path: str, earlier: Contents, new: Contents) -> None:
    """The earlier export may be all that is left of a lost store, or of a damaged message."""
    if new.store != earlier.store and 2 * new.messages < earlier.messages:
        raise StoreError(
            f"{path} holds {earlier.messages:,} messages, and this store only {new.messages:,}. "
            "If the store was lost, restore it with `bayesift import`; else choose another name"
        )
    if new.damaged > earlier.damaged and earlier.messages:
        kept = f"{path}.before-damage-{new.damaged}"
        os.replace(os.path.realpath(path), kept)
        _log.warning("the earlier export is kept as %s; importing it mends the store", kept)
