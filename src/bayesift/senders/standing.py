# cython: language_level=3
"""Works out from one person's facts, and the site's, how a message's writer stands with them."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.mail.addresses import addresses
from bayesift.model.standing import STRANGER, Standing
from bayesift.senders import facts
from bayesift.senders.authentication import Authentication
from bayesift.senders.book import Book, Record
from bayesift.senders.lists import matching
from bayesift.senders.writer import Writer

REPORTS_TO_JUNK = 5
REPORTS_AFTER_GOOD_MAIL = 10  # it takes more to show a change of mind
# Much of a list's own mail is its members' talk, and hardly any of the spam sent through it is.
LEAST_SHARE_OF_TALK = 0.25

_MOST_TYPED = 3
_WELCOME = (facts.GOOD, facts.RESCUED, facts.WRITTEN_TO)
_AS_SPACE = str.maketrans(dict.fromkeys("<>()[]\"'\\", " "))


def standing(
    writer: Writer, checked: Authentication, books: Sequence[Book], is_own: bool
) -> Standing:
    """`books` are the user's, if there are any, and then the site's.

    `is_own` says that the message claims to be from that user, or from a colleague.
    """
    sender, its_list, *namesakes = _first_records(books, subjects_of(writer))
    listed, is_listed_by_id = _listed(books, writer)
    is_reply = any(book.sent_any(writer.replies_to) for book in books)
    lacks_pass = checked.is_expected and not checked.passed
    is_doubted = checked.failed or (lacks_pass and _has_always_passed(writer.address, books))
    if not (sender or its_list or any(namesakes) or listed or is_reply or is_doubted):
        return Standing(is_verified=True) if checked.passed else STRANGER
    is_known = listed == facts.ALLOWED or bool(sender.latest(*_WELCOME, facts.OWN))
    # Spam often claims to come from its own recipient.
    is_own = is_own or facts.OWN in sender
    may_be_own = is_own or (writer.is_to_self and not writer.is_bulk)

    junks_list = _keeps_junking_list(its_list)
    junks_sender = not may_be_own and _keeps_junking(sender, writer, checked)
    is_rescued = facts.RESCUED in sender and not sender.count(*_junkings(checked))
    is_correspondent = (facts.WRITTEN_TO in sender and not (is_own or junks_sender)) or (
        is_rescued and not (may_be_own or junks_list)
    )
    junked = "junked" if junks_list or junks_sender else ""
    borrows_name = not (is_known or is_reply) and any(
        x.latest(*_WELCOME, facts.KNOWN) for x in namesakes
    )
    claimed = Standing(
        is_allowed=listed == facts.ALLOWED,
        is_blocked=listed == facts.BLOCKED,
        is_verified=checked.passed,
        relation="reply" if is_reply else "correspondent" if is_correspondent else junked,
        forgery="borrows_name" if borrows_name else "",
    )
    if not is_doubted:
        return claimed

    # Lists and forwarders break signatures, but a forger can claim to be one. So the claim only
    # spares a stranger suspicion, and nothing protects unless a known list is seen to have sent it.
    knows_list = facts.GOOD in its_list or (is_listed_by_id and claimed.is_allowed)
    is_from_list = knows_list and checked.list_passed
    is_excused = knows_list or (bool(writer.list_id or checked.is_forwarded) and not is_known)
    sign = "failed_authentication" if checked.failed else "lacks_usual_pass"
    return Standing(
        is_allowed=claimed.is_allowed and is_from_list,
        is_blocked=claimed.is_blocked,
        is_doubted=not is_excused,
        relation="reply" if is_reply and is_from_list else junked,
        forgery="" if is_excused else sign,
    )


def subjects_of(writer: Writer) -> list[str]:
    """What is looked up for every message: its address, its list, and whom it names."""
    return [writer.address, facts.about_list(writer.list_id), *_named(writer)]


def for_all(standings: Sequence[Standing]) -> Standing:
    """For several recipients: what protects one protects the message, and only all condemn it."""
    for each in standings:
        if each.is_allowed or (not each.is_blocked and each.relation not in ("", "junked")):
            return each
    return Standing(
        is_blocked=all(each.is_blocked for each in standings),
        is_verified=standings[0].is_verified,
        is_doubted=any(each.is_doubted for each in standings),
        relation="junked" if all(each.is_blocked or each.relation for each in standings) else "",
        forgery=max(each.forgery for each in standings),
    )


def _first_records(books: Sequence[Book], subjects: list[str]) -> list[Record]:
    """What the user knows of each, or else what the site does."""
    found = books[0].records(subjects)
    for book in books[1:]:
        found = [own or other for own, other in zip(found, book.records(subjects), strict=True)]
    return found


def _has_always_passed(address: str, books: Sequence[Book]) -> bool:
    (passes,) = _first_records(books, [facts.about_passes(address)])
    return facts.PASSED in passes and facts.NOT_PASSED not in passes


def _listed(books: Sequence[Book], writer: Writer) -> tuple[str, bool]:
    """The list that has the narrowest entry for the writer, and whether that is a list's id."""
    for book in books:
        if book.listed:
            address, *domains = matching(writer.address)
            for who in (address, writer.list_id, *domains):
                if who in book.listed:
                    return book.listed[who], who == writer.list_id
    return "", False


def _junkings(checked: Authentication) -> tuple[str, ...]:
    """The reports that count against a message. Those without a pass may have been forgeries."""
    return (facts.JUNKED_PASSED,) if checked.passed else (facts.JUNKED_PASSED, facts.JUNKED)


def _keeps_junking(sender: Record, writer: Writer, checked: Authentication) -> bool:
    last_welcome = sender.latest(*_WELCOME)
    reports = sender.count(*_junkings(checked), after=last_welcome)
    if not last_welcome:
        return reports >= REPORTS_TO_JUNK
    # A shop's receipts and a contact form's enquiries share their address with what is junked.
    return writer.is_bulk and reports >= REPORTS_AFTER_GOOD_MAIL


def _keeps_junking_list(its_list: Record) -> bool:
    last_good = its_list.latest(facts.GOOD)
    talk = its_list.count(facts.JUNKED_TALK, after=last_good)
    reports = talk + its_list.count(facts.JUNKED, after=last_good)
    needed = REPORTS_AFTER_GOOD_MAIL if last_good else REPORTS_TO_JUNK
    return reports >= needed and talk >= LEAST_SHARE_OF_TALK * max(reports, REPORTS_AFTER_GOOD_MAIL)


def _named(writer: Writer) -> list[str]:
    """Whom the display name stands for: a person by name, or the addresses typed in it."""
    if writer.list_id or not writer.name:
        return []  # lists put their own address under a member's name
    if "@" in writer.name:
        return addresses(",".join(writer.name.translate(_AS_SPACE).split()))[:_MOST_TYPED]
    return [facts.about_name(writer.name)]
