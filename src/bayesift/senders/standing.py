"""Works out from one person's marks, and the site's, how a message's sender stands with them."""

from collections.abc import Sequence
from typing import NamedTuple

from bayesift.model.standing import STRANGER, TRUSTED, UNWANTED, Standing
from bayesift.senders import marks, names, past
from bayesift.senders.authentication import Authentication
from bayesift.senders.book import NOTHING, Book, Record, consult
from bayesift.senders.lists import entry_for
from bayesift.senders.sender import Sender


class Arrival(NamedTuple):
    """What is known of a message, whoever reads it."""

    sender: Sender
    checked: Authentication
    claims_colleague: bool  # it has an address of the site, and came from outside without a pass
    is_colleagues: bool  # it has such an address, and never left the site


def subjects_of(sender: Sender) -> list[str]:
    """What is looked up for every message: its address, its list, and whom it names."""
    # Lists put their own address under a member's name.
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
    answered = _answered(sender, books)
    sign = _sign_of_forgery(arrival, books, record, is_allowed and not is_lists_entry)
    # A list's good mail says nothing for a post, as spam comes through lists too.
    is_new = not (record or marks.JUNKED_TALK in its_list or any(namesakes))
    if is_new and not (entry or answered or sign or checked.passed):
        return STRANGER  # as most are

    # Anybody can write a list's name into a header.
    is_list_doubted = checked.is_expected and _lacks_lists_pass(arrival, books)
    if is_list_doubted and is_lists_entry and is_allowed:
        sign = sign or "lacks_usual_pass"
    hosts = [sender.domain] if is_list_doubted else [sender.domain, sender.list_id]
    is_reply = bool(answered) and any(_went_to(hosts, sender.is_bounce, *each) for each in answered)
    # Spam often claims to come from its own recipient.
    is_own = is_own or marks.OWN in record
    found = _past(arrival, books, record, its_list, is_reply, is_own)
    if entry or checked.passed:
        found = found._replace(
            is_allowed=is_allowed, is_blocked=entry == marks.BLOCKED, is_verified=checked.passed
        )
    if not sign:
        if not any(namesakes) or is_allowed or is_reply or marks.OWN in record:
            return found
        return _suspected(found, "borrows_name") if borrows_name(record, namesakes) else found

    # Lists and forwarders break signatures, but a forger can claim to be one. So the claim only
    # spares a stranger suspicion, and nothing protects unless a known list is seen to have sent it.
    knows_list = not is_list_doubted and bool(its_list.good or (is_lists_entry and is_allowed))
    if knows_list and checked.list_passed:
        return found
    is_known = is_allowed or marks.OWN in record or record.good >= marks.WELL_KNOWN
    is_relayed = bool(sender.list_id or checked.is_forwarded)
    is_excused = knows_list or (is_relayed and not (is_known or arrival.claims_colleague))
    return _suspected(found, "" if is_excused else sign)


def borrows_name(record: Record, namesakes: Sequence[Record]) -> bool:
    """Whether a name is familiar from other addresses, and not from the one with this record."""
    if marks.GOOD in record and record.good == marks.WORTH[marks.GOOD]:
        # Asking "is this you?" flags a message as answered, which makes it one good example.
        first = record.latest(marks.GOOD)
        return any(time < first for x in namesakes for time, _ in x.get(marks.KNOWN, ()))
    return record.good < marks.WELL_KNOWN and any(x.is_familiar() for x in namesakes)


def is_trusted(found: Standing) -> bool:
    return found.is_allowed or (found.relation in TRUSTED and not found.is_blocked)


def for_all(standings: Sequence[Standing]) -> Standing:
    """For several recipients: what protects one protects the message, and only all condemn it."""
    mildest = min(
        standings,
        key=lambda x: (not x.is_allowed, x.is_blocked, not is_trusted(x), bool(x.relation), x.past),
    )
    suspected = [each for each in standings if each.forgery]
    if is_trusted(mildest) or not suspected:
        return mildest
    return mildest._replace(is_doubted=suspected[0].is_doubted, forgery=suspected[0].forgery)


def _suspected(found: Standing, sign: str) -> Standing:
    """Takes away all that protects."""
    return Standing(
        is_blocked=found.is_blocked,
        is_verified=found.is_verified,
        # Doubt withholds the facts in a message's favour, which could junk a real colleague's.
        is_doubted=sign in ("failed_authentication", "lacks_usual_pass"),
        past=max(found.past, 0.0),
        relation=found.relation if found.relation in UNWANTED else "",
        forgery=sign,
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
    # Reports of mail without a pass may have been of forgeries.
    reports = (marks.JUNKED_PASSED,) if passed else (marks.JUNKED_PASSED, marks.JUNKED)
    is_written_to = marks.WRITTEN_TO in record and not is_own
    if is_own or (record and not (is_written_to or sender.is_bulk) and sender.is_to_self):
        record = NOTHING
    is_reported = marks.JUNKED in record or marks.JUNKED_PASSED in record
    junked = record.count(*reports, after=record.latest(marks.RESCUED)) if is_reported else 0
    if is_reply:
        # The user asked for it, so an earlier report leaves it to the content.
        if junked and not sender.is_bounce:
            return Standing(is_mixed=True)
        return Standing(past=-past.MOST, relation="reply")
    if its_list and (junked or not is_written_to) and past.is_unwanted_list(its_list):
        return Standing(relation="junked")
    if junked and past.is_unwanted(record, reports, sender.is_bulk):
        is_sites = record is books[-1].records([sender.address])[0]
        return Standing(relation="junked", may_be_namesake=is_sites and not (passed or record.good))
    is_vouched_for = is_written_to or marks.RESCUED in record
    if is_vouched_for and not junked:
        return Standing(past=-past.MOST, relation="correspondent")
    if (good := record.good) or junked:
        is_proven = passed or is_vouched_for or marks.WRITTEN_TO_BY_SOMEBODY in record
        weight = past.log_odds(good, junked, past.MOST if is_proven else past.MOST_UNPROVEN)
        return Standing(past=weight, is_mixed=bool(junked) and good >= marks.WELL_KNOWN)
    if passed and not is_own:
        (domain,) = consult(books, [marks.about_domain(sender.domain)])
        counts = domain.count(marks.PASSED), domain.count(marks.JUNKED_PASSED)
        return Standing(past=past.log_odds(*counts, past.MOST_OF_DOMAIN, past.MOST_OF_DOMAIN))
    return STRANGER


def _answered(sender: Sender, books: Sequence[Book]) -> list[tuple[str, Record]]:
    """The id and the record of each message from here that it cites."""
    found: list[tuple[str, Record]] = []
    for book in books:
        if book.has_sent_mail and (cited := sender.replies_to):
            records = zip(cited, book.records([*map(marks.about_message, cited)]), strict=True)
            found += [(id, x) for id, x in records if marks.SENT in x or marks.KNOWN in x]
    return found


def _went_to(hosts: list[str], is_bounce: bool, message_id: str, record: Record) -> bool:
    """Anybody can read the id of a post to a list, so a reply must come from where it went."""
    if is_bounce or marks.SENT not in record:
        return True
    return any(marks.sent_to(message_id, host) in record for host in hosts if host)


def _sign_of_forgery(
    arrival: Arrival, books: Sequence[Book], record: Record, is_allowed: bool
) -> str:
    sender, checked = arrival.sender, arrival.checked
    if checked.failed:
        return "failed_authentication"
    if arrival.claims_colleague:
        return "claims_colleague"
    if checked.passed or not checked.is_expected or arrival.is_colleagues:
        return ""
    passes, misses = _passes(books, marks.about_passes(sender.address))
    if is_allowed and not (passes or misses):  # an entry covers addresses that were never seen
        passes, misses = _passes(books, marks.about_domain(sender.domain))
        return "lacks_usual_pass" if passes > misses else ""
    # One miss may have been a forgery that was answered or kept, unless it was rescued.
    excused = 0 if marks.RESCUED in record else 1
    return "lacks_usual_pass" if passes > misses and misses <= excused else ""


def _lacks_lists_pass(arrival: Arrival, books: Sequence[Book]) -> bool:
    list_id = arrival.sender.list_id
    if not list_id or arrival.checked.list_passed:
        return False
    passes, misses = _passes(books, marks.about_passes(marks.about_list(list_id)))
    if not (passes or misses):  # the entry `example.com` is meant for a domain's own mail too
        passes, misses = _passes(books, marks.about_passes(f"@{list_id}"))
    return passes > misses


def _passes(books: Sequence[Book], subject: str) -> tuple[int, int]:
    """How much of a subject's good mail had a pass, and how much had none."""
    (record,) = consult(books, [subject])
    return record.count(marks.PASSED), record.count(marks.NOT_PASSED)
