"""The facts that the ledger keeps about senders, and which of them a lesson gives."""

from __future__ import annotations

# `hashlib` has the same function, but loads OpenSSL, which would slow every start.
from _blake2 import blake2b
from functools import lru_cache

from bayesift.senders.authentication import Authentication
from bayesift.senders.writer import Writer, full_name

# About an address, a domain or a list, said outright.
ALLOWED = "allow"
BLOCKED = "block"
# About an address, from mail that the user sent.
WRITTEN_TO = "written to"
OWN = "own"
# About an address or a list, from a person's label.
GOOD = "good"
JUNKED = "junked"
# About an address: its mail was called good as a correction, and not as one of many examples.
RESCUED = "rescued"
# About an address's passes, from its good mail.
PASSED = "passed"
NOT_PASSED = "not passed"
# About an address: this junked message was no forgery.
JUNKED_PASSED = "junked and passed"
# About a list: this junked message was a reply, or came from a writer of good mail.
JUNKED_TALK = "junked talk"
# About a Message-ID or a name.
KNOWN = "known"


def about_list(list_id: str) -> str:
    return list_id and f"list {list_id}"


def about_passes(address: str) -> str:
    return f"passes {address}"


@lru_cache(maxsize=4096)
def about_name(name: str) -> str:
    """Empty for a name that anybody may use."""
    name = full_name(name)
    return name and f"name {name}"


def about_message(message_id: str) -> str:
    return f"message {message_id}"


def key(subject: str) -> bytes:
    """What the ledger keeps in place of an address, or of what `about_list` and the like give."""
    return blake2b(subject.encode(errors="replace"), digest_size=16).digest()


def of_good(writer: Writer, checked: Authentication, fact: str | None) -> list[tuple[str, str]]:
    """Each subject and fact. `fact` is None for a program's label, which vouches for nobody."""
    found = []
    is_direct = not writer.list_id  # a list changes names, and breaks signatures
    if writer.address and is_direct and checked.is_expected:
        found.append((about_passes(writer.address), PASSED if checked.passed else NOT_PASSED))
    if fact and writer.address:
        found.append((writer.address, fact))
        if is_direct and (name := about_name(writer.name)):
            found.append((name, KNOWN))
    if fact and writer.list_id:
        found.append((about_list(writer.list_id), GOOD))
    return found


def of_junked(writer: Writer, checked: Authentication, is_talk: bool) -> list[tuple[str, str]]:
    """Each subject and fact. A forgery says nothing about the address that it borrows."""
    found = []
    if writer.address and not checked.failed:
        found.append((writer.address, JUNKED_PASSED if checked.passed else JUNKED))
    if writer.list_id:
        found.append((about_list(writer.list_id), JUNKED_TALK if is_talk else JUNKED))
    return found
