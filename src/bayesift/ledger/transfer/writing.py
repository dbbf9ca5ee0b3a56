"""Writes an export, and never in place of a better backup."""

from __future__ import annotations

import json
import logging
import os
from hashlib import sha256
from typing import NamedTuple

from bayesift.errors import InputError, StoreError
from bayesift.ledger import Address, revisions
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.rows import Progress, Row
from bayesift.ledger.survey import LedgerSurvey
from bayesift.ledger.transfer import lines
from bayesift.ledger.transfer.lines import FORMAT, VERSION, Record
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings
from bayesift.system.files import saving

_HEADER_START = f'{{"format": "{FORMAT}"'.encode()
_LONGEST_CLOSING = 1000

_log = logging.getLogger(__name__)


class _Contents(NamedTuple):
    """What a closing record says: how many messages there are, and which store they came from."""

    messages: int
    store: str | None


class _Damaged(Exception):
    pass


def write_export(
    ledger: Ledger, settings: Settings, path: Address, progress: Progress | None
) -> int:
    path = os.fspath(path)
    try:
        return _write(ledger, settings, path, progress, may_lack=not _contents(path))
    except _Damaged as damage:
        beside = f"{path}.damaged"
        _write(ledger, settings, beside, progress, may_lack=True)
        raise StoreError(
            f"the ledger is damaged: {damage}. So {path} stays as it was, and what could be read "
            f"is in {beside}. Import the first with --replace, and then the second without"
        ) from None


def _write(
    ledger: Ledger, settings: Settings, path: str, progress: Progress | None, may_lack: bool
) -> int:
    earlier, start, survey = _contents(path), ledger.state()[0], LedgerSurvey(ledger.database)
    boundaries = dict(ledger.database.query("SELECT owner, boundary FROM layers"))
    try:
        recipe, damage = stored_recipe(start.recipe), ""
    except StoreError:
        recipe, damage = Recipe(), "its method is lost"
    digest = sha256()
    messages = 0
    with saving(path) as file:

        def write(record: Record) -> None:
            line = json.dumps(record, ensure_ascii=False).encode()
            digest.update(line)
            file.write(line + b"\n")

        choices = {"recipe": recipe.choices, "settings": settings.for_export()}
        write({"format": FORMAT, "version": VERSION, **choices})
        for page in survey.pages():
            for entry in page:
                if isinstance(entry, Row):
                    is_fitted = entry.seq <= boundaries.get(entry.owner, entry.seq)
                    write(lines.of_row(entry._replace(step=None) if is_fitted else entry))
                    messages += 1
                else:
                    write(lines.of_fact(entry))
            if progress:
                progress("exporting", messages, None)
        with ledger.database.reading() as connection:
            if not revisions.has_passed(connection, start.counter, start.revision):
                raise StoreError("the store was replaced or much changed meanwhile; run it again")
            contents = _Contents(messages, revisions.origin(connection))
        write({**contents._asdict(), "sha256": digest.hexdigest()})
        if survey.damaged:
            damage = f"{len(survey.damaged):,} of its messages cannot be read"
        if (damage := damage or survey.fault) and not may_lack:
            raise _Damaged(damage)
        if earlier and earlier.store != contents.store and 2 * messages < earlier.messages:
            raise StoreError(
                f"{path} holds {earlier.messages:,} messages, and this store only {messages:,}. "
                "If the store was lost, restore it with `bayesift import`; else choose another name"
            )
    if damage:
        _log.warning("%s may be incomplete, as the ledger is damaged: %s", path, damage)
    return messages


def _contents(path: str) -> _Contents | None:
    """Of the export that is at a path already, if there is a whole one."""
    if not os.path.isfile(path) or not (size := os.path.getsize(path)):
        return None
    with open(path, "rb") as file:
        if file.read(len(_HEADER_START)) != _HEADER_START:
            raise InputError(f"{path} exists and is no export; choose another name")
        file.seek(max(0, size - _LONGEST_CLOSING))
        last_line = file.read().rstrip().rpartition(b"\n")[2]
    try:
        closing = json.loads(last_line)
        return _Contents(int(closing["messages"]), closing.get("store"))
    except (ValueError, KeyError, TypeError):
        return None
