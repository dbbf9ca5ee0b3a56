"""One spelling for each user, whichever way the name came in."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from bayesift.errors import InputError
from bayesift.ledger.schema import Database

MAX_NAME = 320
_HAS_ROWS = " OR ".join(
    f"EXISTS (SELECT 1 FROM {table} WHERE owner = column1)"
    for table in ("layers", "senders", "tallies")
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


def longer_names(owner: str, local_domains: Iterable[str]) -> list[str]:
    """The names that a user's rows had before their domain was named as local."""
    return [f"{owner}@{x.casefold()}" for x in local_domains if owner and "@" not in owner]


def with_rows(local: Database, names: list[str]) -> list[str]:
    sql = f"SELECT column1 FROM (VALUES {', '.join(['(?)'] * len(names))}) WHERE {_HAS_ROWS}"
    return [name for (name,) in local.query(sql, names)] if names else []
