"""What the allow and block lists will do with a sender's next message."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from bayesift.ledger import browsing
from bayesift.ledger.history import HistoryRow, Scope
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import without_suffix
from bayesift.live.model import LiveModel
from bayesift.mail.addresses import sole_address
from bayesift.mail.extract import Extract
from bayesift.review import history
from bayesift.senders import lists, marks
from bayesift.senders.authentication import Authentication
from bayesift.senders.book import Book
from bayesift.senders.sender import Sender
from bayesift.senders.standing import Arrival, standing

NO_USER = "no_user"  # the mail was checked for nobody, so that no user's lists counted
_CHECKS = (*Authentication._fields, "claims_colleague", "is_colleagues", NO_USER)
_VERDICTS_COMPARED = 200
_MOST_EXCEPTIONS = 10


class ListEffect(NamedTuple):
    """`who` is the entry that covers the sender, on the `list` ("allow" or "block") of `owner`.

    `address` is empty unless the sender has one that a list can take. `obstacle` says why the
    entry will not hold: it is a sign of forgery, or `NO_USER`.
    """

    address: str
    list: str = ""
    who: str = ""
    owner: str = SITE
    is_waived: bool = False  # the entry holds without authentication
    obstacle: str = ""


def checks_of(arrival: Arrival, has_user: bool) -> str:
    """The names of the checks that were true for a message, as the history stores them."""
    results = (*arrival.checked, arrival.claims_colleague, arrival.is_internal, not has_user)
    return " ".join([name for name, is_true in zip(_CHECKS, results, strict=True) if is_true])


class ListEffects:
    """The present lists. A user sees their own and the site's, and the administrator all."""

    def __init__(self, live: LiveModel, user: str | None) -> None:
        self._live = live
        self._user = user
        self._ledger = live.store.ledger
        self._book = cache(partial(Book, self._ledger.database))

    def after(self, row: HistoryRow) -> ListEffect:
        """What the lists would do with another message like the one in this row."""
        return self._effect(_sender(row.sender, row.list_id), row.owner, row.checks.split())

    def exceptions(self, list_name: str, who: str) -> list[ListEffect]:
        """The cases in which an entry that was just made will not have its effect."""
        who = lists.spelling(who)
        found: dict[ListEffect, ListEffect] = {}
        for case in chain(self._recent_mail(who), self._rival_entries(list_name, who)):
            if case.list != list_name or case.obstacle:
                found.setdefault(case if case.obstacle else case._replace(address=""), case)
            if len(found) == _MOST_EXCEPTIONS:
                break
        return list(found.values())

    def _recent_mail(self, who: str) -> Iterator[ListEffect]:
        rows = history.find(self._live, who.lstrip("@."), self._user, _VERDICTS_COMPARED, Scope())
        for row in {(row.owner, row.sender): row for row in reversed(rows)}.values():
            if _covers(who, _sender(row.sender, row.list_id)):
                yield self.after(row)

    def _rival_entries(self, list_name: str, who: str) -> Iterator[ListEffect]:
        """Another list may name the same sender, even if no mail has come from it lately."""
        viewer = None if self._user is None else self._live.owner(self._user)
        covered = _example_of(who)
        for owner, mark, rival in browsing.list_entries(self._ledger.database, viewer):
            if not mark.startswith(list_name):
                sender = covered if _covers(rival, covered) else _example_of(rival)
                if _covers(who, sender):
                    yield self._effect(sender, owner, [])

    def _effect(self, sender: Sender, recipient: str, checks: list[str]) -> ListEffect:
        address = sole_address(sender.address)
        books = [*map(self._book, self._list_owners(recipient, checks))]
        for book in books:
            mark, who = lists.narrowest([book], lists.entries_covering(sender))
            if mark:
                *results, claims_colleague, is_internal, no_user = (x in checks for x in _CHECKS)
                arrival = Arrival(sender, Authentication(*results), claims_colleague, is_internal)
                obstacle = standing(arrival, books, False).forgery if mark == marks.ALLOWED else ""
                if no_user and book.owner != SITE:
                    obstacle = NO_USER
                is_waived = mark == marks.ALLOWED_UNAUTHENTICATED
                return ListEffect(address, mark.split()[0], who, book.owner, is_waived, obstacle)
        return ListEffect(address)

    def _list_owners(self, recipient: str, checks: list[str]) -> list[str]:
        """Whose lists count, in order. A user is never shown another user's."""
        if self._user is not None:
            return [recipient, SITE]
        if NO_USER in checks:
            return [SITE]
        # Mail to `li+shop` is judged as `li`'s, unless that name has lessons of its own.
        is_alias = "+" in recipient and not any(self._ledger.state(recipient)[1].counts)
        return [*dict.fromkeys((recipient, without_suffix(recipient) if is_alias else SITE, SITE))]


def _sender(address: str, list_id: str = "") -> Sender:
    return Sender(Extract({"address": [address], "list-id": [list_id]}, ""))


def _example_of(who: str) -> Sender:
    """A sender that this entry covers. For a domain, its address starts with the `@`."""
    return _sender(who if "@" in who else f"@{who.lstrip('.')}")


def _covers(who: str, sender: Sender) -> bool:
    return any(who in spellings for spellings in lists.entries_covering(sender))
