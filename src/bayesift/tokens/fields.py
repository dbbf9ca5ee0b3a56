# cython: language_level=3
"""Which parts of an extract's fields are evidence, for every tokenizer."""

from __future__ import annotations

import cython

from bayesift.mail.extract import FACTS, Fields

# A field's name, its value, and the start and end of the part that counts.
Span = tuple[str, str, int, int]

_NO_EVIDENCE = frozenset(
    (
        # A forger writes these, and `senders` knows which to believe.
        *("authentication-results", "arc-authentication-results", "received-spf", "references"),
        *("claims", "returns"),
        # A spammer can change this at no cost.
        "content-transfer-encoding",
        "address",  # is read with `from`
        FACTS,  # are weighed apart
    )
)
# A list's server writes the same into all its mail, and so into spam that is sent through it.
# The list's address among the recipients is evidence enough of the list.
_OF_A_LIST = ("list-id", "list-post", "mailing-list")
_NO_EVIDENCE_ON_A_LIST = _NO_EVIDENCE.union(
    _OF_A_LIST, ("sender", "errors-to", "list-unsubscribe", "precedence")
)
_OF_LINKS = frozenset(("link", "link-name", "link-text", "domain"))
_OF_PARTS = frozenset(("attachment", "part", "html", "unreadable"))
_TELLING_TRAIT = "password"
_SECONDS = len(":00")


def evidence(fields: Fields) -> tuple[list[Span], list[Span], list[Span]]:
    """The notes on links, the notes on parts, and the headers or given fields.

    Links count as part of the text, since padding can add to them.
    """
    is_listed: cython.bint = not fields.keys().isdisjoint(_OF_A_LIST)
    left_out: frozenset[str] = _NO_EVIDENCE_ON_A_LIST if is_listed else _NO_EVIDENCE
    links: list[Span] = []
    parts: list[Span] = []
    headers: list[Span] = []
    found: list[Span]
    name: str
    values: list[str]
    value: str
    for name, values in fields.items():
        if name in left_out:
            continue
        found = links if name in _OF_LINKS else parts if name in _OF_PARTS else headers
        # On a list, only the first hop tells of the writer.
        for value in values[-1:] if is_listed and name == "received" else values:
            if name == "from":
                found += _writer(value, fields)
            elif value:
                found.append(_span(name, value))
    return links, parts, headers


@cython.cfunc
def _span(name: str, value: str) -> Span:
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t = len(value)
    # Of a date only the zone counts: people keep years of good mail and a month of spam,
    # so this month would look like spam.
    if name == "received":
        end = value.rfind(";") if ";" in value else end
    elif name == "date":
        start = min(end, value.rfind(":") + _SECONDS) if ":" in value else end
    elif name == "content-type":
        end = max(0, value.lower().find("charset")) or end
    elif name == "html":
        # A page's elements all say the same, that it is a page, and would outvote the rest.
        start = max(0, value.find(_TELLING_TRAIT))
        end = start + len(_TELLING_TRAIT) if _TELLING_TRAIT in value else start
    return name, value, start, end


@cython.cfunc
def _writer(value: str, fields: Fields) -> list[Span]:
    """The display name up to any address in it, and the real address, each under its own name."""
    end: cython.Py_ssize_t = (
        value.rfind(" ", 0, value.find("@")) + 1 if "@" in value else len(value)
    )
    name: Span = ("from", value, 0, end)
    # Extracts that were stored without the address have it last in the header.
    address: str = fields["address"][0] if "address" in fields else _last_address(value)
    local, _, domain = address.rpartition("@")
    if not local:
        return [name] if value else []
    recipients: str = " ".join([*fields.get("to", ()), *fields.get("cc", ())]).lower()
    # Anybody can claim to be the reader, or to write from the reader's domain.
    if _has_address(recipients, address):
        return []
    if _has_address(recipients, f"@{domain}"):
        return [name, ("colleague", address, 0, len(local))]
    return [name, ("address", address, 0, len(address))]


@cython.cfunc
def _has_address(recipients: str, address: str) -> cython.bint:
    if address not in recipients:
        return False
    words: list[str] = _words(recipients)
    return address in words or (address[0] == "@" and f"{address} " in " ".join([*words, ""]))


@cython.cfunc
def _last_address(value: str) -> str:
    return ["", *[word for word in _words(value.lower()) if "@" in word]][-1]


@cython.cfunc
def _words(value: str) -> list[str]:
    for separator in '<>,;"':
        value = value.replace(separator, " ")
    return value.split()
