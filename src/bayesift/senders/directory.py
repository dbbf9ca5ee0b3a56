"""`Filter.senders`: keeps the lists, notes sent mail, and says how a message's writer stands."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from bayesift.ledger import Store
from bayesift.ledger import senders as table
from bayesift.ledger.schema import SITE
from bayesift.model.standing import Standing
from bayesift.senders import facts, lists
from bayesift.senders.authentication import Authentication, authenticate
from bayesift.senders.book import Book
from bayesift.senders.standing import for_all, standing, subjects_of
from bayesift.senders.writer import Writer
from bayesift.settings import Settings
from bayesift.system.batches import batches

if TYPE_CHECKING:
    from bayesift.mail.message import Item

MOST_RESCUED_AT_ONCE = 20  # more good messages in one go are examples, and vouch for nobody
_MOST_USES = 20_000  # of all books, which then start anew, as each use can add to them
_MOST_PASSES_HELD = 10_000
_SENT_BATCH = 500

Reader = Sequence[str]  # the owners whose facts count for one recipient, the site last


class Senders:
    """Safe across threads. `owner` gives the name that a user's rows are kept under."""

    def __init__(
        self, store: Store, settings: Settings, owner: Callable[[str | None], str]
    ) -> None:
        self._store = store
        self._owner = owner
        self._local_domains = {domain.lower() for domain in settings.local_domains}
        self._trusted = {server.lower() for server in settings.trusted_servers}
        self._books: dict[str, Book] = {}
        self._uses = 0
        self._position: object = None
        self._new_passes: set[tuple[str, str]] = set()

    def allow(self, who: str, *, user: str | None = None) -> str:
        """Mail from an address, an `@domain` or a list's id is ham. Returns `who` as it is kept."""
        return self._put(facts.ALLOWED, who, user)

    def block(self, who: str, *, user: str | None = None) -> str:
        return self._put(facts.BLOCKED, who, user)

    def remove(self, who: str, *, user: str | None = None) -> bool:
        """Takes `who` off either list. False if it was on neither."""
        owner, key = self._owner(user), facts.key(lists.spelling(who))
        with self._store.ledger.database.writing() as connection:
            was_listed = table.drop_listed(connection, owner, key)
        self._store.ledger.database.erase()
        self._follow_write()
        return was_listed

    def list(self, *, user: str | None = None) -> Sequence[lists.Entry]:
        """The user's own entries, or the site's."""
        found = table.from_source(self._store.ledger.database, self._owner(user), table.LISTED)
        return sorted(lists.Entry(each.fact, each.who, each.time) for each in found)

    def trust(self, server: str) -> None:
        """Adds to `trusted_servers` for this `Filter`. "" is a server that writes no id."""
        self._trusted = self._trusted | {server.lower()}

    def note_sent(self, items: Iterable[Item], *, user: str | None = None) -> int:
        """Notes whom a user wrote to. Returns how many of the messages a person had written."""
        from bayesift.mail.message import as_message
        from bayesift.senders.sent import of_sent

        owner, noted = self._owner(user), 0
        each_ones = (of_sent(as_message(item)) for item in items)
        for batch in batches(each_ones, _SENT_BATCH):
            noted += sum(map(bool, batch))
            if rows := _seen({(owner, *found) for of_one in batch for found in of_one}):
                with self._store.ledger.database.writing() as connection:
                    table.add(connection, rows)
                self._follow_write()
        return noted

    def note_passes(self) -> None:
        """Stores which trusted senders' mail was seen to pass, as a check itself never writes."""
        passes, self._new_passes = self._new_passes, set()
        if rows := _seen((owner, subject, facts.PASSED) for owner, subject in passes):
            with self._store.ledger.database.writing() as connection:
                # The name of a user who was forgotten meanwhile must not come back.
                table.add(connection, [x for x in rows if table.has_owner(connection, x.owner)])
            self._follow_write()

    def of_lesson(
        self, writer: Writer | None, is_spam: bool, by_person: bool, learned_with: int
    ) -> Sequence[tuple[bytes, str]]:
        """The keys and facts that a lesson adds, if it is one of `learned_with` in one call."""
        if writer is None or (is_spam and not by_person):
            return ()
        checked = authenticate(writer, self._trusted)
        if is_spam:
            found = facts.of_junked(writer, checked, self._is_talk(writer))
        else:
            fact = facts.RESCUED if learned_with <= MOST_RESCUED_AT_ONCE else facts.GOOD
            found = facts.of_good(writer, checked, fact if by_person else None)
        return [(facts.key(subject), fact) for subject, fact in found]

    def follow(self, position: object) -> None:
        """`position` is any value that changes whenever the ledger does."""
        if position != self._position:
            self._books, self._position = {}, position

    def read_ahead(self, writers: Iterable[Writer], reader: Reader) -> None:
        """Spares `standing` a query for each of these writers."""
        subjects = [subject for writer in writers for subject in subjects_of(writer)]
        for owner in reader:
            self._book(owner).records(subjects)

    def standing(self, writer: Writer, readers: Sequence[Reader], is_incoming: bool) -> Standing:
        """`is_incoming` says that a mail server is taking the message from outside."""
        checked = authenticate(writer, self._trusted)
        # Colleagues' mail does not come from outside, but forgeries of it do.
        claims_colleague = is_incoming and not checked.passed and self._is_local(writer, readers)
        found = []
        for reader in readers:
            books = [*map(self._book, reader)]
            is_own = claims_colleague or self._is_own(writer.address, reader)
            found.append(standing(writer, checked, books, is_own))
            if checked.passed and _is_trusted(found[-1]) and not writer.list_id:
                self._hold_pass(writer, checked, books)
        return found[0] if len(found) == 1 else for_all(found)

    def _hold_pass(self, writer: Writer, checked: Authentication, books: Sequence[Book]) -> None:
        """A forger can leave a signature out, so a trusted sender must go on passing."""
        # It goes into the widest book that trusts the sender.
        while books[1:] and _is_trusted(standing(writer, checked, books[1:], is_own=False)):
            books = books[1:]
        keeper, subject = books[0], facts.about_passes(writer.address)
        if not keeper.records([subject])[0] and len(self._new_passes) < _MOST_PASSES_HELD:
            self._new_passes.add((keeper.owner, subject))

    def _is_talk(self, writer: Writer) -> bool:
        """Whether it is a list's own mail. Spam fakes a subject's "Re:", so that is no sign."""
        if not writer.list_id or writer.replies_to:
            return bool(writer.list_id)
        (member,) = Book(self._store.local.database, SITE).records([writer.address])
        return facts.GOOD in member and not writer.is_to_self

    def _is_local(self, writer: Writer, readers: Sequence[Reader]) -> bool:
        domain = writer.address.rpartition("@")[2]
        owners = chain.from_iterable(readers)
        return domain in self._local_domains or any(x.endswith(f"@{domain}") for x in owners)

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

    def _put(self, fact: str, who: str, user: str | None) -> str:
        owner, who = self._owner(user), lists.spelling(who)
        entry = table.Fact(owner, facts.key(who), fact, table.LISTED, time.time(), who)
        with self._store.ledger.database.writing() as connection:
            table.drop_listed(connection, owner, entry.key)
            table.add(connection, [entry])
        self._follow_write()
        return who

    def _follow_write(self) -> None:
        self._store.sync()
        self._books = {}


def _seen(found: Iterable[tuple[str, str, str]]) -> list[table.Fact]:
    now = time.time()
    return [
        table.Fact(owner, facts.key(subject), fact, table.SEEN, now)
        for owner, subject, fact in found
    ]


def _is_trusted(found: Standing) -> bool:
    return found.is_allowed or found.relation in ("reply", "correspondent")
