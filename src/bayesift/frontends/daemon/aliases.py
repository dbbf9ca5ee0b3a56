"""Finds who gets the mail to an address, from files in the form of Postfix's alias tables."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from bayesift.errors import BayesiftError, InputError, unreadable
from bayesift.inputs.lines import read_lines
from bayesift.ledger.users import without_suffix

# A name and its targets, as in virtual(5) or aliases(5). Patterns and settings do not match.
_ENTRY = re.compile(r"([^\s:/=][^\s:]*)(?:\s*:|\s)\s*([^\s=].*)")
_TARGET = re.compile(r'"[^"]*"|[^\s,]+')
_NO_MAILBOX = ("|", "/", ":include:")  # a program, a file or a list of addresses

_Table = dict[str, list[str]]


class Aliases:
    """A file is read again when it changes. Names without a domain are at the `local_domains`."""

    def __init__(self, paths: Sequence[str], local_domains: Sequence[str]) -> None:
        self._paths = paths
        self._domains = [domain.lower() for domain in local_domains]
        self._tables: dict[str, tuple[int, _Table]] = {}  # with the file's time of change
        self._follow_files()

    def readers(self, recipient: str) -> list[str]:
        """The mailboxes that mail to `recipient` ends in."""
        try:
            self._follow_files()
        except InputError as error:
            raise BayesiftError(str(error)) from error  # it is not the client's mistake
        found, waiting = [], [recipient]
        seen = {recipient.lower()}
        for address in waiting:
            for target in self._targets(address.lower()) or [address]:
                if without_suffix(target).lower() == without_suffix(address).lower():
                    found.append(address)
                elif target not in seen:
                    seen.add(target)
                    waiting.append(target)
        return found

    def _targets(self, address: str) -> list[str]:
        """Looks an address up as Postfix does: whole, without `+suffix`, by name, and by domain."""
        mailbox, _, domain = address.partition("@")
        keys = [address, without_suffix(address)]
        if domain in self._domains:
            keys += [mailbox, without_suffix(mailbox)]
        for key in [*keys, f"@{domain}"]:
            for _, table in self._tables.values():
                if key in table:
                    return [self._address_of(target, address) for target in table[key]]
        return []

    def _address_of(self, target: str, alias: str) -> str:
        if target.startswith(_NO_MAILBOX):
            return alias
        if target.startswith("@"):
            return alias.partition("@")[0] + target
        return f"{target}@{self._domains[0]}" if self._domains and "@" not in target else target

    def _follow_files(self) -> None:
        for path in self._paths:
            try:
                changed = os.stat(path).st_mtime_ns
            except OSError as error:
                raise unreadable(path, error) from error
            if path not in self._tables or self._tables[path][0] != changed:
                self._tables[path] = changed, _read_table(path)


def _read_table(path: str) -> _Table:
    entries: list[list[str]] = []
    for place, line in read_lines(path):
        if line.strip()[:1] not in ("", "#"):
            if entries and line[0].isspace():
                entries[-1][1] += line
            else:
                entries.append([place, line.lstrip()])
    table: _Table = {}
    for place, text in entries:
        if not (entry := _ENTRY.fullmatch(text.lower())):
            raise InputError(
                f"{place}: expected an alias, and then the addresses that get its mail"
            )
        table.setdefault(entry[1], [x.strip('"\\') for x in _TARGET.findall(entry[2])])
    return table
