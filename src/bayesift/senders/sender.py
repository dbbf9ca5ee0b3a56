"""Who a message says that it is from."""

from __future__ import annotations

import re

from bayesift.mail.addresses import addresses
from bayesift.mail.extract import GIVEN_FIELD, Extract

_OPENING = 1000  # characters of the text, by which copies of one message are told
_GIVEN_ADDRESSES = (f"{GIVEN_FIELD}email", f"{GIVEN_FIELD}from")
_GIVEN_IP = f"{GIVEN_FIELD}ip"
_REPEATED = frozenset(("authentication-results", "received", *_GIVEN_ADDRESSES, _GIVEN_IP))


class Sender:
    """All of it is the sender's claim, but for the newest of `results` and `received`.

    `address` is empty unless From names one clearly. The block list also covers `claims`: the
    addresses in an unclear From, or those that a program gave with a text.
    """

    def __init__(self, extract: Extract) -> None:
        fields, repeated = _fields(extract.head)
        get = fields.get
        self.is_mail = extract.is_mail
        self.address = get("address", "").rstrip(".")
        self.domain = self.address.rpartition("@")[2]
        self.claims = get("claims", "").split() if self.is_mail else _given(repeated)
        self.name = _display_name(get("from", ""))
        self.list_id = _list_id(fields)
        self.is_bulk = bool(self.list_id) or "list-unsubscribe" in fields
        self.is_bounce = "returns" in fields
        self.results = repeated.get("authentication-results", [])
        self.received = repeated.get("received", [])
        self.opening = extract.text[:_OPENING]
        self._own_id = get("message-id", "")
        self._cited = get("in-reply-to", "") + get("references", "") + get("returns", "")
        self._recipients = get("to", "")

    @property
    def message_id(self) -> str:
        return "".join(message_ids(self._own_id)[:1])

    @property
    def replies_to(self) -> list[str]:
        return message_ids(self._cited) if self._cited else []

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


def _fields(head: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The value of each field, and all values in order of those that can be repeated."""
    fields: dict[str, str] = {}
    repeated: dict[str, list[str]] = {}
    for line in head.split("\n"):
        name, _, value = line.partition(":")
        if name in _REPEATED:
            repeated.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return fields, repeated


def _given(fields: dict[str, list[str]]) -> list[str]:
    values = [value for name in _GIVEN_ADDRESSES for value in fields.get(name, ())]
    return [address for value in values for address in addresses(value)] + fields.get(_GIVEN_IP, [])


def _display_name(mailbox: str) -> str:
    if "<" in mailbox:
        return mailbox[: mailbox.rfind("<")].strip("\"' ")
    return mailbox.partition("(")[2].strip(") ")


def _list_id(fields: dict[str, str]) -> str:
    """A list that has no List-Id gets the one that its address suggests."""
    if named := fields.get("list-id", "").rpartition("<")[2].partition(">")[0].strip():
        return named.lower()
    posting = fields.get("list-post") or fields.get("mailing-list")
    address = re.search(r"([\w.+-]+)@([\w.-]+)", posting) if posting else None
    return f"{address[1]}.{address[2]}".lower() if address else ""
