"""The entries of the allow and block lists: an address, an `@domain` or a list's id."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.mail.addresses import sole_address

_DOMAIN = r"(?:[\w-]{1,63}\.){1,20}[\w-]{1,63}"
_LIST_ID = r"[\w!#$%&'*+/=?^`{|}~.-]{1,255}"


class Entry(NamedTuple):
    """`list` is "allow" or "block"."""

    list: str
    who: str
    time: float


def spelling(who: str) -> str:
    """`who` as the lists keep it. It may be pasted from a From or List-Id header."""
    if not isinstance(who, str):
        raise InputError(f"a sender is a string, not {type(who).__name__}")
    plain = who.strip().lower().removeprefix("mailto:").removeprefix("*").rstrip(".")
    if plain.startswith("@") and re.fullmatch(_DOMAIN, plain[1:]):
        return f"@{_in_ascii(plain[1:])}"
    if (address := sole_address(plain)) and address.isprintable():
        mailbox, _, domain = address.rpartition("@")
        return f"{mailbox}@{_in_ascii(domain)}"
    list_id = plain.rpartition("<")[2].removesuffix(">")
    if "." in list_id and re.fullmatch(_LIST_ID, list_id):
        return list_id
    raise InputError(
        f"{who[:60]!r} is not an address, a domain such as @example.com, or a list's id"
    )


def matching(address: str) -> Iterator[str]:
    """The entries that cover an address, the narrowest first. A domain covers its subdomains."""
    mailbox, _, domain = address.rpartition("@")
    domain = _in_ascii(domain)
    yield f"{mailbox}@{domain}"
    while "." in domain:
        yield f"@{domain}"
        domain = domain.partition(".")[2]


def _in_ascii(domain: str) -> str:
    try:
        return domain if domain.isascii() else domain.encode("idna").decode()
    except UnicodeError:
        return domain
