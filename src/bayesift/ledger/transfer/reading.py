"""Checks an export from end to end, and then learns it."""

from __future__ import annotations

import json
import os
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from itertools import islice
from typing import BinaryIO

from bayesift.errors import InputError
from bayesift.ledger import Address, senders
from bayesift.ledger.change import Change
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import Outcome, Progress, Row
from bayesift.ledger.schema import SITE, Connection
from bayesift.ledger.senders import Fact
from bayesift.ledger.transfer import lines
from bayesift.ledger.transfer.lines import FORMAT, LONGEST_LINE, VERSION
from bayesift.ledger.users import normalise_user
from bayesift.model.recipe import Recipe

_BATCH = 500
_MALFORMED = (ValueError, KeyError, TypeError, RecursionError, OverflowError)
_REPLACED = ("messages", "layers", "confirmed", "senders", "senders_dropped", "revisions")


@contextmanager
def open_export(path: Address) -> Iterator[Export]:
    name = os.fspath(path)
    with open(name, "rb") as file:
        if not file.seekable():
            raise InputError(f"{name} is a pipe; an export is read twice, so save it to a file")
        yield Export(file, name)


class Export:
    """A file that has been found whole."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self._name = name
        self.recipe, self._version = self._header()
        self._messages = sum(isinstance(entry, Row) for entry in self._entries())

    def add_to(
        self,
        ledger: Ledger,
        local_domains: Sequence[str],
        progress: Progress | None,
        *,
        replace: bool = False,
    ) -> Counter[Outcome]:
        """With `replace`, the ledger holds nothing else afterwards, or is left as it was."""
        outcomes: Counter[Outcome] = Counter()
        entries = _renamed(self._entries(), local_domains)
        batches = iter(lambda: list(islice(entries, _BATCH)), [])

        def add(change: Change, batch: list[Row | Fact]) -> None:
            rows = [entry for entry in batch if isinstance(entry, Row)]
            outcomes.update(change.add(rows, keep_newer=True))
            facts = [entry for entry in batch if isinstance(entry, Fact)]
            senders.merge(change.connection, change.next_number, facts)
            if progress:
                progress("importing", outcomes.total(), self._messages)

        if replace:
            with ledger.database.writing() as connection:
                _clear(connection)
                for batch in batches:
                    add(change := Change(connection), batch)
                    change.finish()
            ledger.database.erase(compact=True)
        else:
            for batch in batches:
                with ledger.change() as change:
                    add(change, batch)
        return outcomes

    def _header(self) -> tuple[Recipe, int]:
        name = self._name
        try:
            header = json.loads(self._file.readline(LONGEST_LINE))
            is_ours = header["format"] == FORMAT
        except _MALFORMED:
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{name} was not written by `bayesift export`; "
                "for mail or tables use `bayesift learn`"
            )
        if (version := header.get("version")) not in range(1, VERSION + 1):
            raise InputError(f"{name} has version {version!r}; upgrade bayesift to read it")
        try:
            return Recipe(**header["recipe"]), version
        except (KeyError, TypeError, InputError) as error:
            raise InputError(f"{name}:1: the recipe is damaged: {error}") from error

    def _entries(self) -> Iterator[Row | Fact]:
        file, name = self._file, self._name
        file.seek(0)
        # Line ends and a byte order mark may have been changed on the way.
        digest = sha256(file.readline(LONGEST_LINE).removeprefix(BOM_UTF8).strip())
        closing = None
        messages = 0
        seen = set()  # version 1 has no digest, but never names a message twice
        for number, ended in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 2):
            if not (line := ended.strip()):
                continue
            try:
                if closing:
                    raise ValueError("it follows the closing record")
                if "messages" in (record := json.loads(line)):
                    closing = dict(record)
                    continue
                entry = lines.parse(record)
                if self._version == 1 and isinstance(entry, Row):
                    seen.add((entry.owner, entry.identity))
                    if len(seen) == messages:
                        raise ValueError("it repeats an earlier one")
            except _MALFORMED as error:
                raise InputError(f"{name}:{number}: a damaged record ({error!r:.100})") from error
            digest.update(line)
            messages += isinstance(entry, Row)
            yield entry
        if not closing or closing["messages"] != messages:
            raise InputError(
                f"{name} is incomplete: its closing count is missing or is not {messages}"
            )
        if (self._version > 1 or "sha256" in closing) and closing.get(
            "sha256"
        ) != digest.hexdigest():
            raise InputError(f"{name} was changed after it was written: its checksum is wrong")


def _renamed(entries: Iterable[Row | Fact], local_domains: Sequence[str]) -> Iterator[Row | Fact]:
    @cache
    def present_name(owner: str) -> str:
        try:
            return normalise_user(owner, local_domains)
        except InputError:
            return owner  # the site, or a name that only an earlier release took

    return (entry._replace(owner=present_name(entry.owner)) for entry in entries)


def _clear(connection: Connection) -> None:
    """Without its revisions it is another store, so every reader starts afresh."""
    for table in _REPLACED:
        connection.execute(f"DELETE FROM {table}")
    change = Change(connection)
    change.edits[SITE].needs_refit = True
    change.finish()
