"""One spelling for each user, whichever way the name came in."""

from __future__ import annotations

import time
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from bayesift.errors import InputError, StoreError

if TYPE_CHECKING:
    from bayesift.ledger import Store

MAX_NAME = 320
_MOST_REMEMBERED = 10_000  # senders choose the names that mail is checked for
_RECHECK_SECONDS = 60.0
_HAS_ROWS = " UNION ALL ".join(
    f"SELECT 1 FROM {table} WHERE owner = ?" for table in ("layers", "senders", "tallies")
)


def normalise_user(name: str, local_domains: Iterable[str] = ()) -> str:
    """`<Li@Example.org>` is `li@example.org`, or `li` if example.org is a local domain."""
    if not isinstance(name, str):
        raise InputError(f"a user name is a string, not {type(name).__name__}; use str()")
    plain = unicodedata.normalize("NFKC", name[: 2 * MAX_NAME]).strip().strip("<> ").casefold()
    mailbox, at, domain = plain.partition("@")
    domain = domain.rstrip(".")
    if not at or domain in (local.casefold() for local in local_domains):
        plain = mailbox
    else:
        plain = f"{mailbox}@{domain}"
    if not mailbox or len(plain) > MAX_NAME or not plain.isprintable():
        raise InputError(f"a user name is 1 to {MAX_NAME} printable characters, not {name[:40]!r}")
    return plain


def without_suffix(owner: str) -> str:
    """`li` for `li+shop`. Only to judge mail by, as `li+shop` may be somebody else's account."""
    mailbox, at, domain = owner.partition("@")
    return f"{mailbox.partition('+')[0] or mailbox}{at}{domain}"


class Users:
    """Finds a user's rows, also those from before the user's domain was named as local."""

    def __init__(
        self, store: Store, local_domains: Iterable[str], on_merge: Callable[[], None]
    ) -> None:
        self._store = store
        self._domains = [domain.casefold() for domain in local_domains]
        self._on_merge = on_merge
        self._found: dict[str, tuple[str, float]] = {}  # and until when that holds

    def owner(self, name: str) -> str:
        """The name that a user's rows are kept under."""
        owner = normalise_user(name, self._domains)
        if not self._domains or "@" in owner:
            return owner
        found, until = self._found.get(owner, (owner, 0.0))
        if time.monotonic() >= until:
            if len(self._found) >= _MOST_REMEMBERED:
                self._found.clear()
            found = self._gather(owner)
            self._found[owner] = found, time.monotonic() + _RECHECK_SECONDS
        return found

    def spellings(self, owner: str) -> list[str]:
        """Every name under which this user may have rows, the present one first."""
        owner = normalise_user(owner, self._domains)
        return [owner, *(f"{owner}@{domain}" for domain in self._domains if "@" not in owner)]

    def _gather(self, owner: str) -> str:
        """Moves the rows of a user's longer names to the short one."""
        local = self._store.local.database
        longer = self.spellings(owner)[1:]
        stranded = [name for name in longer if local.query(f"{_HAS_ROWS} LIMIT 1", [name] * 3)]
        if not stranded:
            return owner
        from bayesift.ledger.renaming import rename

        if not self._store.trouble:
            with suppress(StoreError):
                with self._store.ledger.change(erase=False) as change:
                    for name in stranded:
                        rename(change, name, owner)
                self._store.sync()
                self._on_merge()
                return owner
        # A store that cannot be written still scores.
        return owner if any(self._store.local.state(owner)[1].counts) else stranded[0]
