"""Checks an export from end to end, before any of it is used."""

from __future__ import annotations

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from typing import Any, BinaryIO

from bayesift.errors import InputError
from bayesift.ledger import Address
from bayesift.ledger.rows import Row
from bayesift.ledger.senders import Fact
from bayesift.ledger.transfer import lines
from bayesift.ledger.transfer.lines import FORMAT, LONGEST_LINE, VERSION
from bayesift.ledger.users import normalise_user
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings

_MALFORMED = (ValueError, KeyError, TypeError, RecursionError, OverflowError)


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
        self.recipe, self.settings, self._version = self._header()
        self.messages = sum(isinstance(entry, Row) for entry in self._entries())

    def entries(self, local_domains: Sequence[str]) -> Iterator[Row | Fact]:
        """The lessons and facts, with users' names as they are spelled now."""

        @cache
        def present_name(owner: str) -> str:
            try:
                return normalise_user(owner, local_domains)
            except InputError:
                return owner  # the site, or a name that only an earlier release took

        return (entry._replace(owner=present_name(entry.owner)) for entry in self._entries())

    def _header(self) -> tuple[Recipe, dict[str, Any] | None, int]:
        """Before version 3 there are no settings."""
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
            settings = Settings(**header["settings"]).for_export() if version > 2 else None
            return Recipe(**header["recipe"]), settings, version
        except (KeyError, TypeError, InputError) as error:
            raise InputError(
                f"{name}:1: the method or the settings are damaged: {error}"
            ) from error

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
