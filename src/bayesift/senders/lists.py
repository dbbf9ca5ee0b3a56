"""The entries of the allow and block lists, and which of them covers a sender."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.mail.addresses import sole_address
from bayesift.mail.domains import in_ascii
from bayesift.senders import marks
from bayesift.senders.book import Book
from bayesift.senders.sender import Sender

_SUFFIX = r"(?:\.[\w-]{1,63}){1,21}"
_LIST_ID = r"[\w!#$%&'+/=?^`{|}~.-]{1,255}"
_MOST_LABELS = 21
_ENTRIES = (marks.ALLOWED, marks.ALLOWED_UNAUTHENTICATED, marks.BLOCKED)


class Entry(NamedTuple):
    """`list` is "allow" or "block". An `unauthenticated` entry holds without the usual pass."""

    list: str
    who: str
    time: float
    unauthenticated: bool = False


def spelling(who: str) -> str:
    """`who` as the lists keep it. It may be pasted from a From or List-Id header."""
    if not isinstance(who, str):
        raise InputError(f"a sender is a string, not {type(who).__name__}")
    plain = who.strip().lower().removeprefix("mailto:").rstrip(".")
    plain = re.sub(r"^\*?@\*?(?=\.)|^\*", "", plain)
    if re.fullmatch(_SUFFIX, plain):
        return f".{in_ascii(plain[1:])}"
    if plain.startswith("@") and "." in plain and re.fullmatch(_SUFFIX, f".{plain[1:]}"):
        return f"@{in_ascii(plain[1:])}"
    if (address := sole_address(plain)) and address.isprintable() and "*" not in address:
        return _covering(address)[0][0]
    if ip := _ip_address(plain):
        return ip
    name = plain.rpartition("<")[2].removesuffix(">")
    if "." in name and re.fullmatch(_LIST_ID, name) and not _ip_address(name.partition("/")[0]):
        return in_ascii(name)
    raise InputError(
        f"{who[:60]!r} is not an address, a domain such as example.com, a suffix such as *.top, "
        "a list's id or one IP address"
    )


def entry_for(sender: Sender, books: Sequence[Book]) -> tuple[str, bool]:
    """The mark of the entry that covers a sender, if any, and whether it names a mailing list."""
    books = [book for book in books if book.has_entries]
    if not books:
        return "", False
    mark, who = narrowest(books, entries_covering(sender))
    claimed = {narrowest(books, _covering(claim))[0] for claim in sender.claims}
    if marks.BLOCKED in claimed:
        return marks.BLOCKED, False
    # An unclear From earns no trust, but what a program gave with a text is taken as true.
    if any(claimed) and not sender.is_mail:
        return marks.ALLOWED, False
    return mark, bool(mark) and who == sender.list_id


def entries_covering(sender: Sender) -> list[list[str]]:
    """The spellings of each entry that covers a sender's address or list, the narrowest first."""
    address, *domains = _covering(sender.address)
    return [address, [sender.list_id], *domains]


def narrowest(books: Sequence[Book], covering: list[list[str]]) -> tuple[str, str]:
    """The user's entries go before the site's. Of two spellings of a domain, the later counts."""
    for book in books:
        if any(book.records([*chain.from_iterable(covering)])):
            for spellings in covering:
                records = zip(spellings, book.records(spellings), strict=True)
                found = [(x.latest(y), y, who) for who, x in records for y in _ENTRIES if y in x]
                if found:
                    return max(found)[1:]
    return "", ""


def _covering(who: str) -> list[list[str]]:
    """The spellings of each entry that covers an address, the narrowest first."""
    mailbox, at, domain = who.rstrip(".").rpartition("@")
    if not at:
        return [[who and _ip_address(who)]]
    domain = in_ascii(domain)
    labels = domain.split(".")[-_MOST_LABELS:]
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    return [[f"{mailbox}@{domain}"], *[[f"@{x}", f".{x}", x] for x in domains]]


def _ip_address(text: str) -> str:
    """Its one spelling, or an empty string if it is none."""
    from ipaddress import ip_address

    try:
        found = ip_address(text)
    except ValueError:
        return ""
    return str(getattr(found, "ipv4_mapped", None) or found)
