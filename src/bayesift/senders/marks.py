"""The marks that the ledger keeps about senders, and which of them a lesson leaves.

A mark is one thing that happened, such as "junked". Its subject is what it happened to: an address,
or a string from `about_list` and the like. A pass means that a trusted server authenticated a
message. Stores hold the marks' names and the subjects' keys, so neither may change.
"""

from __future__ import annotations

# `hashlib` has the same function, but loads OpenSSL, which would slow every start.
from _blake2 import blake2b

from bayesift.ledger import senders as table
from bayesift.mail.domains import registered_domain
from bayesift.senders import names
from bayesift.senders.authentication import Authentication
from bayesift.senders.sender import Sender

# About an entry of the lists.
ALLOWED = "allow"
ALLOWED_UNAUTHENTICATED = "allow unauthenticated"
BLOCKED = "block"
# About an address, from mail that a user sent.
WRITTEN_TO = table.WRITTEN_TO
WRITTEN_TO_BY_SOMEBODY = table.WRITTEN_TO_BY_SOMEBODY
OWN = "own"
# About an address, its failures or a list: a person called its mail good, or spam, or kept it.
GOOD = "good"
JUNKED = "junked"
KEPT = "kept"
# About an address: its mail was called good as a correction, and not as an example.
RESCUED = "rescued"
# About the passes of an address, a domain or a list, from its good mail.
PASSED = "passed"
NOT_PASSED = "not passed"
# About an address, or a domain's passes: this junked message was no forgery.
JUNKED_PASSED = "junked and passed"
# About a list: this junked message was a reply, or came from a sender of good mail.
JUNKED_TALK = "junked talk"
# About a Message-ID: it was sent from here, and `sent_to` marks say where to.
SENT = "sent"
# About a name. In older stores also about a Message-ID, whose recipients are then unknown.
KNOWN = "known"

# How many good messages each mark counts as. One kept message may be spam that nobody minded.
WORTH = {KEPT: 1, GOOD: 2, WRITTEN_TO_BY_SOMEBODY: 7, WRITTEN_TO: 10, RESCUED: 10}
WELL_KNOWN = 2  # so many good messages show that a sender's mail is wanted
VOUCHING = (WRITTEN_TO, WRITTEN_TO_BY_SOMEBODY, RESCUED)  # a person chose this very address

Marks = list[tuple[str, str]]  # each is a subject and a mark


def about_list(list_id: str) -> str:
    return list_id and f"list {list_id}"


def about_passes(subject: str) -> str:
    return subject and f"passes {subject}"


def about_failures(address: str) -> str:
    return address and f"failures {address}"


def about_domain(host: str) -> str:
    return host and f"passes @{registered_domain(host)}"


def about_message(message_id: str) -> str:
    return message_id and f"message {message_id}"


def sent_to(message_id: str, host: str) -> str:
    """The mark which says that a message went to a domain. It is hashed, to hide the domain."""
    return f"to {key(f'{message_id} {registered_domain(host)}').hex()}"


def key(subject: str) -> bytes:
    """What the ledger keeps in place of a subject."""
    return blake2b(subject.encode(errors="replace"), digest_size=16).digest()


def of_good(sender: Sender, checked: Authentication, mark: str) -> Marks:
    """`mark` is KEPT, GOOD or RESCUED."""
    found = [(about_failures(sender.address), mark)] if checked.failed else []
    if found and mark != RESCUED and not sender.list_id:
        return found  # it takes a rescue to speak for what looks forged
    found += [(sender.address, mark), (about_list(sender.list_id), KEPT if mark == KEPT else GOOD)]
    if mark != KEPT and sender.address and not sender.list_id:  # a list changes names
        found += [(name, KNOWN) for name in names.to_remember(sender.name)]
    return found + of_passes(sender, checked)


def of_passes(sender: Sender, checked: Authentication) -> Marks:
    """Whether this good message passed authentication, for its list, address and domain."""
    if not checked.is_expected:
        return []
    found = [(about_passes(about_list(sender.list_id)), checked.list_passed)]
    if checked.passed or not sender.list_id:  # a list breaks its members' signatures
        subjects = about_passes(sender.address), about_domain(sender.domain)
        found += [(subject, checked.passed) for subject in subjects]
    return [(subject, PASSED if passed else NOT_PASSED) for subject, passed in found if subject]


def of_junked(sender: Sender, checked: Authentication, is_talk: bool) -> Marks:
    """A forgery says nothing about the address that it borrows."""
    found = [(about_list(sender.list_id), JUNKED_TALK if is_talk else JUNKED)]
    if checked.passed:
        found += [(sender.address, JUNKED_PASSED), (about_domain(sender.domain), JUNKED_PASSED)]
    else:
        found.append((about_failures(sender.address) if checked.failed else sender.address, JUNKED))
    return found
