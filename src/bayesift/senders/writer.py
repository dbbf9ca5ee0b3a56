# cython: language_level=3
"""Who a message says that it is from."""

import re
from typing import NamedTuple

import cython

from bayesift.mail.extract import Extract


class Writer(NamedTuple):
    """All of it is the sender's claim. `results` are the Authentication-Results, newest first."""

    address: str
    name: str
    list_id: str
    replies_to: list[str]
    results: list[str]
    is_bulk: bool
    is_to_self: bool


def writer_of(extract: Extract) -> Writer | None:
    """None for a plain text."""
    if not extract.head:
        return None
    head: str = f"\n{extract.head}\n"
    address = _field(head, "\naddress:")
    list_id = _list_id(head)
    results: list[str] = []
    at: cython.Py_ssize_t = head.find("\nauthentication-results:")
    while at >= 0:
        results.append(head[head.find(":", at) + 1 : head.find("\n", at + 1)])
        at = head.find("\nauthentication-results:", at + 1)
    written = (
        address,
        _display_name(_field(head, "\nfrom:")),
        list_id,
        message_ids(_field(head, "\nin-reply-to:") + _field(head, "\nreferences:")),
        results,
        bool(list_id) or "\nlist-unsubscribe:" in head,
        bool(address) and _holds(_field(head, "\nto:").lower(), address),
    )
    return tuple.__new__(Writer, written)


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
    words = re.findall(r"[^\W\d_]+", name.casefold())
    letters = "".join(words)
    if len(letters) > 1 and "\u3400" <= min(letters) <= max(letters) <= "\u9fff":
        return letters
    return " ".join(sorted(words)) if len(words) > 1 else ""


@cython.cfunc
def _field(head: str, start: str) -> str:
    at: cython.Py_ssize_t = head.find(start)
    return head[at + len(start) : head.find("\n", at + 1)] if at >= 0 else ""


@cython.cfunc
def _display_name(mailbox: str) -> str:
    if "<" in mailbox:
        return mailbox[: mailbox.rfind("<")].strip("\"' ")
    return mailbox.partition("(")[2].strip(") ")


@cython.cfunc
def _holds(recipients: str, address: str) -> cython.bint:
    return address in recipients and address in re.split(r"[\s<>,;\"']+", recipients)


@cython.cfunc
def _list_id(head: str) -> str:
    """A list that has no List-Id gets the one that its address suggests."""
    value = _field(head, "\nlist-id:")
    if value:
        return value[value.rfind("<") + 1 :].partition(">")[0].strip().lower()
    value = _field(head, "\nlist-post:") or _field(head, "\nmailing-list:")
    address = re.search(r"([\w.+-]+)@([\w.-]+)", value) if value else None
    return f"{address[1]}.{address[2]}".lower() if address else ""
