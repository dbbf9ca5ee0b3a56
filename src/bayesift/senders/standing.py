"""Works out what a user's marks, and the site's, say about the sender of a message.

It first asks what the past says if the sender is who it claims to be. If the message then shows a
sign of forgery, it takes away all that would protect it.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from bayesift.model.standing import STRANGER, TRUSTED, UNWANTED, Standing
from bayesift.senders import marks, names, past
from bayesift.senders.authentication import Authentication
from bayesift.senders.book import NOTHING, Book, Record, consult
from bayesift.senders.lists import entry_for
from bayesift.senders.sender import Sender

RETRIED_FOR = 10 * 86_400  # seconds; twice as long as RFC 5321 advises a server to keep trying


class Arrival(NamedTuple):
    """What is known of a message, whoever reads it."""

    sender: Sender
    checked: Authentication
    claims_colleague: bool  # it has an address of the site, but came from outside without a pass
    is_internal: bool  # a colleague or the site's own server wrote it, and it never left the site


def subjects_of(sender: Sender) -> list[str]:
    """What is looked up for every message: its address, its list, and whom its name stands for."""
    # Lists put their own address under a member's name, so a name means nothing there.
    named = () if sender.list_id else names.to_look_up(sender.name)
    return [sender.address, marks.about_list(sender.list_id), *named]


def standing(arrival: Arrival, books: Sequence[Book], is_own: bool) -> Standing:
    """`books` are the user's and then the site's. `is_own` says that it has the user's address."""
    sender, checked = arrival.sender, arrival.checked
    record, its_list, *namesakes = consult(books, subjects_of(sender))
    entry, is_lists_entry = entry_for(sender, books)
    if entry == marks.ALLOWED_UNAUTHENTICATED:
        return Standing(is_allowed=True, is_verified=checked.passed)
    is_allowed = entry == marks.ALLOWED
    is_list_allowed = is_allowed and is_lists_entry
    cited = _cited(sender, books)
    sign = _sign_of_forgery(arrival, books, record, is_allowed and not is_list_allowed)
    # A list's good mail says nothing for a post, as spam comes through lists too.
    is_new = not (record or marks.JUNKED_TALK in its_list or any(namesakes))
    if is_new and not (entry or cited or sign or checked.passed):
        return STRANGER  # the quick way out, which most messages take

    # Anybody can write a list's name into a header.
    is_list_doubted = checked.is_expected and _lacks_lists_pass(arrival, books)
    if is_list_doubted and is_list_allowed:
        sign = sign or "lacks_usual_pass"
    hosts = [sender.domain] if is_list_doubted else [sender.domain, sender.list_id]
    # Anybody can read the id of a post to a list, so a reply must come from where the post went.
    is_reply = bool(cited) and (_went_to(cited, hosts) or (sender.is_bounce and _is_recent(cited)))
    if is_reply and sender.is_bounce:
        is_true = arrival.is_internal or (checked.passed and _went_to(cited, [sender.domain]))
        found = Standing(past=-past.MOST, relation="reply", is_true_bounce=is_true)
    else:
        found = _past(arrival, books, record, its_list, is_reply, is_own or marks.OWN in record)
    if entry or checked.passed:
        found = found._replace(
            is_allowed=is_allowed, is_blocked=entry == marks.BLOCKED, is_verified=checked.passed
        )
    if not sign:
        may_use_name = is_allowed or is_reply or marks.OWN in record
        is_borrowed = any(namesakes) and not may_use_name and past.borrows_name(record, namesakes)
        return _unprotected(found, "borrows_name") if is_borrowed else found

    # Lists and forwarders break signatures honestly, but a forger can claim to be one.
    knows_list = not is_list_doubted and bool(its_list.good or is_list_allowed)
    if knows_list and checked.list_passed:
        return found
    # Where the claim is not proven, it can only excuse the sign. It earns no protection.
    is_known = is_allowed or marks.OWN in record or record.good >= marks.WELL_KNOWN
    is_relayed = bool(sender.list_id or checked.is_forwarded)
    is_excused = knows_list or (is_relayed and not (is_known or arrival.claims_colleague))
    # A real colleague's mail can come from outside too.
    may_be_honest = sign == "claims_colleague" or (checked.is_forwarded and not is_own)
    found = _unprotected(found, "" if is_excused else sign, may_be_honest)
    return found._replace(is_mixed=checked.failed and _has_mixed_failures(sender, books))


def is_trusted(found: Standing) -> bool:
    return found.is_allowed or (found.relation in TRUSTED and not found.is_blocked)


def for_all(standings: Sequence[Standing]) -> Standing:
    """For a message with several recipients, the one who thinks best of its sender decides."""
    mildest = min(
        standings,
        key=lambda x: (not x.is_allowed, x.is_blocked, not is_trusted(x), bool(x.relation), x.past),
    )
    suspected = [each for each in standings if each.forgery]
    if is_trusted(mildest) or not suspected:
        return mildest
    first = suspected[0]
    return mildest._replace(
        is_doubted=first.is_doubted, forgery=first.forgery, may_be_honest=first.may_be_honest
    )


def _unprotected(found: Standing, sign: str, may_be_honest: bool = False) -> Standing:
    """Keeps only what speaks against the sender, and adds the sign of forgery."""
    return Standing(
        is_blocked=found.is_blocked,
        is_verified=found.is_verified,
        # Doubt withholds the facts in a message's favour, which could junk honest mail.
        is_doubted=sign in ("failed_authentication", "lacks_usual_pass") and not may_be_honest,
        past=max(found.past, 0.0),
        relation=found.relation if found.relation in UNWANTED else "",
        forgery=sign,
        may_be_honest=may_be_honest,
        may_be_namesake=found.may_be_namesake,
    )


def _past(
    arrival: Arrival,
    books: Sequence[Book],
    record: Record,
    its_list: Record,
    is_reply: bool,
    is_own: bool,
) -> Standing:
    """What the past says, if the sender is who it claims."""
    sender, passed = arrival.sender, arrival.checked.passed
    is_written_to = marks.WRITTEN_TO in record and not is_own
    # Spam often has one address in both From and To, and that says nothing about its owner.
    if is_own or (record and not (is_written_to or sender.is_bulk) and sender.is_to_self):
        record = NOTHING
    # Junked mail without a pass may have been forged, so it is not held against mail with one.
    reports = (marks.JUNKED_PASSED,) if passed else (marks.JUNKED_PASSED, marks.JUNKED)
    junked = record.count(*reports, after=record.latest(marks.RESCUED))
    if is_reply:
        # The user asked for an answer, so even a junked sender's is judged by its words.
        return Standing(is_mixed=True) if junked else Standing(past=-past.MOST, relation="reply")
    if its_list and (junked or not is_written_to) and past.is_unwanted_list(its_list):
        return Standing(relation="junked")
    if junked and past.is_unwanted(record, reports, sender.is_bulk):
        is_sites = record is books[-1].records([sender.address])[0]
        return Standing(relation="junked", may_be_namesake=is_sites and not (passed or record.good))
    if (is_written_to or marks.RESCUED in record) and not junked:
        return Standing(past=-past.MOST, relation="correspondent")
    if (good := record.good) or junked:
        is_proven = passed or record.count(*marks.VOUCHING)
        weight = past.log_odds(good, junked, past.MOST if is_proven else past.MOST_UNPROVEN)
        return Standing(past=weight, is_mixed=bool(junked) and good >= marks.WELL_KNOWN)
    if passed and not is_own:
        (domain,) = consult(books, [marks.about_domain(sender.domain)])
        counts = domain.count(marks.PASSED), domain.count(marks.JUNKED_PASSED)
        return Standing(past=past.log_odds(*counts, past.MOST_OF_DOMAIN, past.MOST_OF_DOMAIN))
    return STRANGER


def _has_mixed_failures(sender: Sender, books: Sequence[Book]) -> bool:
    """Whether good mail and spam from its address have both failed, as behind a forwarder."""
    (failures,) = consult(books, [marks.about_failures(sender.address)])
    return marks.JUNKED in failures and failures.good >= marks.WELL_KNOWN


def _cited(sender: Sender, books: Sequence[Book]) -> list[tuple[str, Record]]:
    """The id and the record of each message that it cites, and that was sent from here."""
    found: list[tuple[str, Record]] = []
    for book in books:
        if book.has_sent_mail and (ids := sender.replies_to):
            records = zip(ids, book.records([*map(marks.about_message, ids)]), strict=True)
            found += [(id, x) for id, x in records if marks.SENT in x or marks.KNOWN in x]
    return found


def _went_to(cited: list[tuple[str, Record]], hosts: list[str]) -> bool:
    """Whether a cited message went to one of the hosts. Older stores do not say, so it may have."""
    return any(
        marks.SENT not in record or any(marks.sent_to(id, x) in record for x in hosts if x)
        for id, record in cited
    )


def _is_recent(cited: list[tuple[str, Record]]) -> bool:
    """Any server on a message's way may bounce it, but only until the servers give up on it."""
    return any(record.latest(marks.SENT) > time.time() - RETRIED_FOR for _, record in cited)


def _sign_of_forgery(
    arrival: Arrival, books: Sequence[Book], record: Record, is_allowed: bool
) -> str:
    sender, checked = arrival.sender, arrival.checked
    if checked.failed:
        return "failed_authentication"
    if arrival.claims_colleague:
        return "claims_colleague"
    if checked.passed or not checked.is_expected or arrival.is_internal:
        return ""
    (passes,) = consult(books, [marks.about_passes(sender.address)])
    if is_allowed and not passes:  # an entry for a domain covers addresses that were never seen
        is_lacking = _mostly_passed(*consult(books, [marks.about_domain(sender.domain)]))
    else:
        is_lacking = bool(passes) and past.usually_passes(passes, marks.RESCUED in record)
    return "lacks_usual_pass" if is_lacking else ""


def _lacks_lists_pass(arrival: Arrival, books: Sequence[Book]) -> bool:
    list_id = arrival.sender.list_id
    if not list_id or arrival.checked.list_passed:
        return False
    # The entry `example.com` names a domain as well, so a forger could give that as a list's id.
    subjects = marks.about_list(list_id), f"@{list_id}"
    of_list, of_domain = consult(books, [*map(marks.about_passes, subjects)])
    return _mostly_passed(of_list or of_domain)


def _mostly_passed(passes: Record) -> bool:
    return passes.count(marks.PASSED) > passes.count(marks.NOT_PASSED)
