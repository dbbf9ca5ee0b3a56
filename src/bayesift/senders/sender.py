"""Who a message says that it is from."""

from __future__ import annotations

import re

from bayesift.mail.addresses import addresses
from bayesift.mail.extract import GIVEN_FIELD, Extract

_OPENING = 1500  # characters of the text, by which copies of one message are told
_GIVEN_ADDRESSES = (f"{GIVEN_FIELD}email", f"{GIVEN_FIELD}from")
_GIVEN_IP = f"{GIVEN_FIELD}ip"
_READ = frozenset(
    (
        *("address", "claims", "from", "to", "message-id", "in-reply-to", "references", "returns"),
        *("authentication-results", "received", *_GIVEN_ADDRESSES, _GIVEN_IP),
        *("list-id", "list-post", "mailing-list", "list-unsubscribe"),
    )
)


class Sender:
    """All of it is the sender's claim, but for the newest of `results` and `received`.

    `address` is empty unless From names one clearly. The block list also covers `claims`: the
    addresses in an unclear From, or those that a program gave with a text.
    """

    def __init__(self, extract: Extract) -> None:
        fields = _fields(extract.head)
        first = {name: values[0] for name, values in fields.items()}
        self.is_mail = extract.is_mail
        self.address = first.get("address", "").rstrip(".")
        self.claims = first.get("claims", "").split() if self.is_mail else _given(fields)
        self.name = _display_name(first.get("from", ""))
        self.list_id = _list_id(first)
        self.is_bulk = bool(self.list_id) or "list-unsubscribe" in first
        self.is_bounce = "returns" in first
        self.message_id = "".join(message_ids(first.get("message-id", ""))[:1])
        cited = [first[name] for name in ("in-reply-to", "references", "returns") if name in first]
        self.replies_to = message_ids("".join(cited))
        self.results = fields.get("authentication-results", [])
        self.received = fields.get("received", [])
        self.opening = extract.text[:_OPENING]
        self._recipients = first.get("to", "")

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    @property
    def is_to_self(self) -> bool:
        return self.address in addresses(self._recipients)


def sender_of(extract: Extract) -> Sender | None:
    """None for a plain text."""
    return Sender(extract) if extract.head else None


def message_ids(value: str) -> list[str]:
    """What stands between each pair of angle brackets."""
    pieces = [piece.partition(">") for piece in value.split("<")[1:]]
    return [within for within, end, _ in pieces if within and end]


def _fields(head: str) -> dict[str, list[str]]:
    """The values of each field that tells of the sender, in the head's order."""
    fields: dict[str, list[str]] = {}
    for line in head.split("\n"):
        name, _, value = line.partition(":")
        if name in _READ:
            fields.setdefault(name, []).append(value)
    return fields


def _given(fields: dict[str, list[str]]) -> list[str]:
    values = [value for name in _GIVEN_ADDRESSES for value in fields.get(name, ())]
    return [address for value in values for address in addresses(value)] + fields.get(_GIVEN_IP, [])


def _display_name(mailbox: str) -> str:
    if "<" in mailbox:
        return mailbox[: mailbox.rfind("<")].strip("\"' ")
    return mailbox.partition("(")[2].strip(") ")


def _list_id(first: dict[str, str]) -> str:
    """A list that has no List-Id gets the one that its address suggests."""
    if named := first.get("list-id", "").rpartition("<")[2].partition(">")[0].strip():
        return named.lower()
    posting = first.get("list-post") or first.get("mailing-list")
    address = re.search(r"([\w.+-]+)@([\w.-]+)", posting) if posting else None
    return f"{address[1]}.{address[2]}".lower() if address else ""
