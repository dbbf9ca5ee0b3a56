# cython: boundscheck=False, wraparound=False
"""Who a message says that it is from."""

from __future__ import annotations

import re
from typing import Any

import cython

from bayesift.mail.extract import Extract


@cython.final
@cython.cclass
class Writer:
    """All of it is the sender's claim. `results` are the Authentication-Results, newest first."""

    address: Any = cython.declare(str, visibility="readonly")
    name: Any = cython.declare(str, visibility="readonly")
    list_id: Any = cython.declare(str, visibility="readonly")
    replies_to: Any = cython.declare(list, visibility="readonly")
    results: Any = cython.declare(list, visibility="readonly")
    is_bulk = cython.declare(cython.bint, visibility="readonly")
    is_to_self = cython.declare(cython.bint, visibility="readonly")

    def __init__(self, head: str) -> None:
        self.address = self.name = self.list_id = ""
        self.replies_to, self.results = [], []
        self.is_bulk = False
        recipients = list_address = ""
        start: cython.Py_ssize_t = 0
        colon: cython.Py_ssize_t
        end: cython.Py_ssize_t
        while start < len(head):
            end = head.find("\n", start)
            end = len(head) if end < 0 else end
            colon = head.find(":", start, end)
            name: str = head[start:colon] if colon > 0 else ""
            if name == "address":
                self.address = head[colon + 1 : end]
            elif name == "from":
                self.name = _display_name(head[colon + 1 : end])
            elif name == "to":
                recipients = head[colon + 1 : end].lower()
            elif name in ("in-reply-to", "references"):
                self.replies_to += message_ids(head[colon + 1 : end])
            elif name == "authentication-results":
                self.results.append(head[colon + 1 : end])
            elif name == "list-id":
                self.list_id = _within_brackets(head[colon + 1 : end])
            elif name in ("list-post", "mailing-list"):
                list_address = head[colon + 1 : end]
            elif name == "list-unsubscribe":
                self.is_bulk = True
            start = end + 1
        self.list_id = self.list_id or _id_from_address(list_address)
        self.is_bulk |= bool(self.list_id)
        self.is_to_self = _holds(recipients, self.address)


def writer_of(extract: Extract) -> Writer | None:
    """None for a plain text."""
    return Writer(extract.head) if extract.is_mail else None


def message_ids(value: str) -> list[str]:
    """What stands between each pair of angle brackets."""
    found: list[str] = []
    start: cython.Py_ssize_t = value.find("<")
    end: cython.Py_ssize_t = value.find(">", start + 1)
    while 0 <= start < end:
        if end > start + 1:
            found.append(value[start + 1 : end])
        start = value.find("<", end)
        end = value.find(">", start + 1)
    return found


def full_name(name: str) -> str:
    """One spelling of a person's name, or "" for a word such as Support that anybody may use."""
    words = "".join([char if char.isalpha() else " " for char in name.casefold()]).split()
    letters = "".join(words)
    if len(letters) > 1 and "\u3400" <= min(letters) <= max(letters) <= "\u9fff":
        return letters
    return " ".join(sorted(words)) if len(words) > 1 else ""


@cython.cfunc
def _display_name(mailbox: str) -> str:
    if "<" in mailbox:
        return mailbox[: mailbox.rfind("<")].strip("\"' ")
    return mailbox.partition("(")[2].strip(") ")


@cython.cfunc
def _holds(recipients: str, address: str) -> cython.bint:
    is_possible = bool(address) and address in recipients
    return is_possible and address in re.split(r"[\s<>,;\"']+", recipients)


@cython.cfunc
def _within_brackets(value: str) -> str:
    return value[value.rfind("<") + 1 :].partition(">")[0].strip().lower()


@cython.cfunc
def _id_from_address(value: str) -> str:
    """A list that has no List-Id gets the one that its address suggests."""
    address = re.search(r"([\w.+-]+)@([\w.-]+)", value) if value else None
    return f"{address[1]}.{address[2]}".lower() if address else ""
