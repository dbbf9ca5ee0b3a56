"""One spelling for each user, whichever way the name came in."""

import unicodedata
from collections.abc import Iterable

from bayesift.errors import InputError

MAX_NAME = 320


def normalise_user(name: str, local_domains: Iterable[str] = ()) -> str:
    """`<Li+Shop@Example.org>` is `li@example.org`, or `li` if example.org is a local domain."""
    if not isinstance(name, str):
        raise InputError(f"a user name is a string, not {type(name).__name__}; use str()")
    plain = unicodedata.normalize("NFKC", name[: 2 * MAX_NAME]).strip().strip("<>").casefold()
    mailbox, at, domain = plain.partition("@")
    if at:
        mailbox = mailbox.partition("+")[0] or mailbox
    domain = domain.rstrip(".")
    if not at or domain in (local.casefold() for local in local_domains):
        plain = mailbox
    else:
        plain = f"{mailbox}@{domain}"
    if not mailbox or len(plain) > MAX_NAME or not plain.isprintable():
        raise InputError(f"a user name is 1 to {MAX_NAME} printable characters, not {name[:40]!r}")
    return plain
