"""`Filter.senders`: keeps the lists, notes sent mail, and says how a message's sender stands."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from bayesift.ledger import Store
from bayesift.ledger import senders as table
from bayesift.ledger.schema import SITE
from bayesift.model.standing import Standing
from bayesift.senders import lists, marks, route
from bayesift.senders.authentication import authenticate, server_of
from bayesift.senders.book import Book
from bayesift.senders.sender import Sender
from bayesift.senders.standing import Arrival, for_all, is_trusted, standing, subjects_of
from bayesift.settings import Settings
from bayesift.system.batches import batches

if TYPE_CHECKING:
    from bayesift.mail.message import Item
    from bayesift.senders.waves import Waves

_MOST_USES = 20_000  # each use can add to a book, so after so many all books are dropped
_MOST_PASSES_HELD = 10_000
_SENT_BATCH = 500

Reader = Sequence[str]  # the owners whose marks count for one recipient, the site last


class Senders:
    """Safe across threads. `owner` gives the name that a user's rows are kept under."""

    def __init__(
        self, store: Store, settings: Settings, owner: Callable[[str | None], str]
    ) -> None:
        self._store = store
        self._owner = owner
        self._also_trusted: set[str] = set()
        self._books: dict[str, Book] = {}
        self._uses = 0
        self._new_passes: set[tuple[str, str]] = set()
        self.use_settings(settings)

    def use_settings(self, settings: Settings) -> None:
        servers = [*settings.trusted_servers, *self._also_trusted]
        self._local_domains = {domain.lower() for domain in settings.local_domains}
        self._trusted = {server and server_of(server) for server in servers}
        self._has_own_servers = bool(settings.trusted_servers)
        self._shares = settings.share_lessons
        self._position: object = None
        self._waves: Waves | None = None

    def allow(self, who: str, *, user: str | None = None, unauthenticated: bool = False) -> str:
        """Mail from an address, a domain or a list is ham. Returns `who` as it is kept.

        It needs the pass that its sender usually has, unless it may be `unauthenticated`.
        """
        mark = marks.ALLOWED_UNAUTHENTICATED if unauthenticated else marks.ALLOWED
        return self._put(mark, who, user)

    def block(self, who: str, *, user: str | None = None) -> str:
        return self._put(marks.BLOCKED, who, user)

    def remove(self, who: str, *, user: str | None = None) -> bool:
        """Takes `who` off either list. False if it was on neither."""
        owner, key = self._owner(user), marks.key(lists.spelling(who))
        with self._store.ledger.database.writing() as connection:
            was_listed = table.drop_listed(connection, owner, key)
        self._store.ledger.database.erase()
        self._follow_write()
        return was_listed

    def list(self, *, user: str | None = None) -> Sequence[lists.Entry]:
        """The user's own entries, or the site's."""
        found = table.from_source(self._store.ledger.database, self._owner(user), table.LISTED)
        return sorted(
            lists.Entry(x.fact.split()[0], x.who, x.time, x.fact == marks.ALLOWED_UNAUTHENTICATED)
            for x in found
        )

    def trust(self, server: str) -> None:
        """Adds to `trusted_servers` for this `Filter`. "" is a server that writes no id."""
        self._also_trusted = self._also_trusted | {server}
        self._trusted = self._trusted | {server and server_of(server)}

    def note_sent(self, items: Iterable[Item], *, user: str | None = None) -> int:
        """Notes whom a user wrote to. Returns how many of the messages a person had written."""
        from bayesift.ledger.history import suspected
        from bayesift.mail.message import as_message
        from bayesift.senders.sent import answered_ids, of_sent

        owner, noted = self._owner(user), 0
        for batch in batches(map(as_message, items), _SENT_BATCH):
            self._store.sync()
            book = Book(self._store.local.database, owner)
            answered = [*chain.from_iterable(map(answered_ids, batch))]
            suspect_ids = suspected(self._store.ledger.database, owner, answered)
            each_ones = [of_sent(message, book, suspect_ids) for message in batch]
            noted += sum(map(bool, each_ones))
            found = {(owner, *each) for each in chain.from_iterable(each_ones)}
            if self._shares and owner != SITE:
                written_to = [subject for _, subject, mark in found if mark == marks.WRITTEN_TO]
                found |= {(SITE, address, marks.WRITTEN_TO_BY_SOMEBODY) for address in written_to}
            self._write(_seen(found))
        return noted

    def note_kept(self, kept: Iterable[tuple[Sender | None, bytes, str | None]]) -> None:
        """Counts mail that was kept, and is not learned, toward its senders' past.

        Each message is given as its sender, its identity and the user who kept it.
        """
        rows: list[table.Fact] = []
        for sender, identity, user in kept:
            if sender is None:
                continue
            owner = self._owner(user)
            found = marks.of_good(sender, authenticate(sender, self._trusted), marks.KEPT)
            # The number comes from the message, so noting it again adds nothing.
            numbered = {marks.KEPT: f"{marks.KEPT}/{identity[0]}", marks.PASSED: marks.PASSED}
            new = _seen((owner, x, numbered[mark]) for x, mark in found if mark in numbered)
            there = table.about(self._store.local.database, owner, [row.key for row in new])
            known = {(key, mark) for key, mark, *_ in there}
            rows += [row for row in new if (row.key, row.fact) not in known]
        self._write(rows)

    def note_passes(self) -> None:
        """Stores which trusted senders' mail was seen to pass, as a check itself never writes."""
        passes, self._new_passes = self._new_passes, set()
        if rows := _seen((owner, subject, marks.PASSED) for owner, subject in passes):
            with self._store.ledger.database.writing() as connection:
                # The name of a user who was forgotten meanwhile must not come back.
                table.add(connection, [x for x in rows if table.has_owner(connection, x.owner)])
            self._follow_write()

    def of_lesson(
        self, sender: Sender, owner: str, is_spam: bool, by_person: bool, is_correction: bool
    ) -> Sequence[tuple[bytes, str]]:
        """The keys and marks that a lesson adds."""
        checked = authenticate(sender, self._trusted)
        if not is_spam:
            persons_mark = marks.RESCUED if is_correction else marks.GOOD
            found = marks.of_good(sender, checked, persons_mark if by_person else marks.KEPT)
        else:
            found = [(marks.about_message(sender.message_id), marks.JUNKED)]
            if by_person:
                found += marks.of_junked(sender, checked, self._is_talk(sender))
        keyed = [(marks.key(subject), mark) for subject, mark in found if subject]
        if is_spam and by_person and self._shares and owner != SITE:
            from bayesift.senders import waves

            if sketch := b"".join(waves.sketch(sender.opening)):
                keyed.append((sketch, waves.REPORTED))
        return keyed

    def follow(self, position: object) -> None:
        """`position` is any value that changes whenever the ledger does."""
        if position != self._position:
            if self._shares:
                from bayesift.senders.waves import Waves

                self._waves = self._waves or Waves()
                self._waves.follow(self._store.local.database)
            self._books, self._position = {}, position

    def read_ahead(self, senders: Iterable[Sender], reader: Reader) -> None:
        """Reads what `standing` needs for many senders in one query, and not in one for each."""
        subjects = [subject for sender in senders for subject in subjects_of(sender)]
        for owner in reader:
            self._book(owner).records(subjects)

    def standing(self, sender: Sender, readers: Sequence[Reader], is_incoming: bool) -> Standing:
        """`is_incoming` says that a mail server is taking the message from outside."""
        arrival = self.arrival(sender, readers, is_incoming)
        each_ones = []
        for reader in readers:
            books = [*map(self._book, reader)]
            each_ones.append(standing(arrival, books, self._is_own(sender.address, reader)))
            if arrival.checked.is_expected and is_trusted(each_ones[-1]):
                self._hold_passes(arrival, books)
        found = each_ones[0] if len(each_ones) == 1 else for_all(each_ones)
        if not self._waves or found.relation or found.is_allowed or not sender.is_mail:
            return found
        is_reported = self._waves.covers(self._store.local.database, arrival, found.is_doubted)
        return found._replace(relation="reported") if is_reported else found

    def arrival(self, sender: Sender, readers: Sequence[Reader], is_incoming: bool) -> Arrival:
        """How a message was authenticated, and whether it came from outside the site."""
        checked, domain = authenticate(sender, self._trusted), sender.domain
        if sender.is_bounce and not is_incoming and route.origin(sender.received) == route.INSIDE:
            return Arrival(sender, checked, claims_colleague=False, is_internal=True)
        is_local = domain in self._local_domains
        owners = chain.from_iterable(readers)
        if checked.passed or not (is_local or any(x.endswith(f"@{domain}") for x in owners)):
            return Arrival(sender, checked, claims_colleague=False, is_internal=False)
        # A user's domain may be a provider's, whose other customers are no colleagues.
        is_local = (
            is_local or self._has_own_servers or route.is_received_in(sender.received, domain)
        )
        origin = route.origin(sender.received, domain) if is_local else ""
        # Without a route, results show that it came from outside: servers check nothing else.
        is_checked = is_local and not origin and not sender.received and bool(sender.results)
        is_outside = is_incoming or origin == route.OUTSIDE or is_checked
        return Arrival(sender, checked, is_outside, origin == route.INSIDE)

    def _hold_passes(self, arrival: Arrival, books: Sequence[Book]) -> None:
        """Remembers that a trusted sender passed, so that mail without a pass will look forged."""
        found = marks.of_passes(arrival.sender, arrival.checked)
        subjects = [subject for subject, mark in found if mark == marks.PASSED]
        # If the site trusts the sender too, the pass is noted for all users.
        while subjects and books[1:] and is_trusted(standing(arrival, books[1:], is_own=False)):
            books = books[1:]
        for subject, record in zip(subjects, books[0].records(subjects), strict=True):
            if marks.PASSED not in record and len(self._new_passes) < _MOST_PASSES_HELD:
                self._new_passes.add((books[0].owner, subject))

    def _is_talk(self, sender: Sender) -> bool:
        """Whether it is a list's own mail: an answer, or a post by a known member.

        Spam fakes a subject's "Re:", and some webmail writes References into every new message.
        """
        if not sender.list_id or sender.is_answer:
            return bool(sender.list_id)
        (member,) = Book(self._store.local.database, SITE).records([sender.address])
        return marks.GOOD in member and not sender.is_to_self

    def _is_own(self, address: str, reader: Reader) -> bool:
        mailbox, _, domain = address.partition("@")
        return address in reader or (mailbox in reader and domain in self._local_domains)

    def _book(self, owner: str) -> Book:
        self._uses += 1
        if self._uses % _MOST_USES == 0:
            self._books = {}
        book = self._books.get(owner)
        if book is None:
            book = self._books[owner] = Book(self._store.local.database, owner)
        return book

    def _put(self, mark: str, who: str, user: str | None) -> str:
        owner, who = self._owner(user), lists.spelling(who)
        entry = table.Fact(owner, marks.key(who), mark, table.LISTED, time.time(), who)
        with self._store.ledger.database.writing() as connection:
            table.drop_listed(connection, owner, entry.key)
            table.add(connection, [entry])
        self._follow_write()
        return who

    def _write(self, rows: Sequence[table.Fact]) -> None:
        if rows:
            with self._store.ledger.database.writing() as connection:
                table.add(connection, rows)
            self._follow_write()

    def _follow_write(self) -> None:
        self._store.sync()
        self._books = {}


def _seen(found: Iterable[tuple[str, str, str]]) -> list[table.Fact]:
    now = time.time()
    return [
        table.Fact(owner, marks.key(subject), mark, table.SEEN, now)
        for owner, subject, mark in found
        if subject
    ]
