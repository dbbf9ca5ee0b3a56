"""Who a message says that it is from."""

from __future__ import annotations

import re

from bayesift.mail.addresses import addresses
from bayesift.mail.extract import GIVEN_FIELD, Extract

_OPENING = 1000  # characters of the text, by which copies of one message are told
_ABSENT = [""]
_LIST_HEADERS = ("list-id", "list-post", "mailing-list")
_GIVEN_ADDRESSES = (f"{GIVEN_FIELD}email", f"{GIVEN_FIELD}from")
_GIVEN_IP = f"{GIVEN_FIELD}ip"


class Sender:
    """The sender can forge all of this, except the first of `results` and of `received`.

    `address` is empty unless From names one clearly. The block list also covers `claims`: the
    addresses in an unclear From, or those that a program gave with a text.
    """

    def __init__(self, extract: Extract) -> None:
        fields, get = extract.fields, extract.fields.get
        self.is_mail = extract.is_mail
        self.address = get("address", _ABSENT)[0].rstrip(".")
        self.domain = self.address.rpartition("@")[2]
        self.claims = get("claims", _ABSENT)[0].split() if self.is_mail else _given(fields)
        self.name = _display_name(get("from", _ABSENT)[0])
        self.list_id = "" if fields.keys().isdisjoint(_LIST_HEADERS) else _list_id(extract)
        self.is_bulk = bool(self.list_id) or "list-unsubscribe" in fields
        self.is_bounce = "returns" in fields
        self.is_answer = "in-reply-to" in fields
        self.results = fields.get("authentication-results", [])
        self.received = fields.get("received", [])
        self.opening = extract.text[:_OPENING]
        self._own_id = get("message-id", _ABSENT)[0]
        self._cited = (
            get("in-reply-to", _ABSENT)[0]
            + get("references", _ABSENT)[0]
            + get("returns", _ABSENT)[0]
        )
        self._recipients = get("to", _ABSENT)[0]

    @property
    def message_id(self) -> str:
        return "".join(message_ids(self._own_id)[:1])

    @property
    def replies_to(self) -> list[str]:
        return message_ids(self._cited) if self._cited else []

    @property
    def is_to_self(self) -> bool:
        return self.address in self._recipients.lower() and self.address in addresses(
            self._recipients
        )


def sender_of(extract: Extract) -> Sender | None:
    """None for a plain text."""
    return Sender(extract) if extract.fields else None


def message_ids(value: str) -> list[str]:
    """What stands between each pair of angle brackets."""
    pieces = [piece.partition(">") for piece in value.split("<")[1:]]
    return [within for within, end, _ in pieces if within and end]


def _given(fields: dict[str, list[str]]) -> list[str]:
    values = [value for name in _GIVEN_ADDRESSES for value in fields.get(name, ())]
    return [address for value in values for address in addresses(value)] + fields.get(_GIVEN_IP, [])


def _display_name(mailbox: str) -> str:
    if "<" in mailbox:
        return mailbox[: mailbox.rfind("<")].strip("\"' ")
    return mailbox.partition("(")[2].strip(") ")


def _list_id(extract: Extract) -> str:
    """A list that has no List-Id gets the one that its address suggests."""
    if named := extract.field("list-id").rpartition("<")[2].partition(">")[0].strip():
        return named.lower()
    posting = extract.field("list-post") or extract.field("mailing-list")
    address = re.search(r"([\w.+-]+)@([\w.-]+)", posting) if posting else None
    return f"{address[1]}.{address[2]}".lower() if address else ""
