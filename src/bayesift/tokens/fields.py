# cython: language_level=3
"""Which parts of an extract's head are evidence, for every tokenizer."""

from __future__ import annotations

import cython

# A field's name, its value, and the start and end of the part that counts.
Field = tuple[str, str, int, int]

_NO_EVIDENCE = frozenset(
    (
        # A forger writes these, and `senders` knows which to believe.
        *("authentication-results", "arc-authentication-results", "received-spf", "references"),
        *("claims", "returns"),
        # A sender changes this for free.
        "content-transfer-encoding",
        "address",  # is read with `from`
    )
)
# A list's server writes the same into all its mail, and so into spam that is sent through it.
# Its address among the recipients says that once.
_OF_A_LIST = ("list-id", "list-post", "mailing-list")
_WRITTEN_BY_LIST = frozenset((*_OF_A_LIST, "sender", "errors-to", "list-unsubscribe", "precedence"))
_OF_LINKS = frozenset(("link", "link-name", "link-text", "domain"))
_TELLING_TRAIT = "password"
_SECONDS = len(":00")


def evidence(head: str) -> tuple[list[Field], list[Field]]:
    """The notes on links, which are part of the text as padding can add to them; and the rest."""
    lines: list[tuple[str, str, str]] = [line.partition(":") for line in head.split("\n")]
    name: str
    value: str
    last: dict[str, str] = {name: value for name, _, value in lines}
    is_listed: cython.bint = not last.keys().isdisjoint(_OF_A_LIST)
    links: list[Field] = []
    found: list[Field] = []
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    for name, _, value in lines:
        if not value or name in _NO_EVIDENCE or (is_listed and name in _WRITTEN_BY_LIST):
            continue
        start, end = 0, len(value)
        # Of a date only the zone counts: people keep years of good mail and a month of spam,
        # so this month would look like spam.
        if name == "received":
            if is_listed and value is not last[name]:
                continue  # only the first hop tells of the writer
            end = value.rfind(";") if ";" in value else end
        elif name == "date":
            start = min(end, value.rfind(":") + _SECONDS) if ":" in value else end
        elif name == "content-type":
            end = max(0, value.lower().find("charset")) or end
        elif name == "html":
            # A page's elements all say the same, that it is a page, and would outvote the rest.
            start = value.find(_TELLING_TRAIT)
            if start < 0:
                continue
            end = start + len(_TELLING_TRAIT)
        elif name == "from":
            found += _writer(value, last)
            continue
        (links if name in _OF_LINKS else found).append((name, value, start, end))
    return links, found


@cython.cfunc
def _writer(value: str, headers: dict[str, str]) -> list[Field]:
    """The display name up to any address in it, and the real address, each under its own name."""
    end: cython.Py_ssize_t = (
        value.rfind(" ", 0, value.find("@")) + 1 if "@" in value else len(value)
    )
    name: Field = ("from", value, 0, end)
    # Extracts that were stored without the address have it last in the header.
    address: str = headers["address"] if "address" in headers else _last_address(value)
    local, _, domain = address.rpartition("@")
    recipients: str = f"{headers.get('to', '')} {headers.get('cc', '')}".lower()
    if not local:
        return [name]
    # Anybody can claim to be the reader, or to write from the reader's domain.
    if _has_address(recipients, address):
        return []
    if _has_address(recipients, f"@{domain}"):
        return [name, ("colleague", address, 0, len(local))]
    return [name, ("address", address, 0, len(address))]


@cython.cfunc
def _has_address(recipients: str, address: str) -> cython.bint:
    return address in recipients and any(
        word == address or (address[0] == "@" and word.endswith(address))
        for word in _words(recipients)
    )


@cython.cfunc
def _last_address(value: str) -> str:
    return ["", *[word for word in _words(value.lower()) if "@" in word]][-1]


@cython.cfunc
def _words(value: str) -> list[str]:
    for separator in '<>,;"':
        value = value.replace(separator, " ")
    return value.split()
