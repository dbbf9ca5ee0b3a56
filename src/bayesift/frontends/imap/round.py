"""What the steps of one round share."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.connection import Broken, ImapConnection, Refused
from bayesift.frontends.imap.folders import FolderRoles
from bayesift.frontends.imap.replies import in_words
from bayesift.frontends.imap.state import MailboxState, MessagePlace
from bayesift.frontends.imap.tracking import Tracker
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict

Record = Callable[[Message, Verdict, str | None], None]


class Spam(NamedTuple):
    verdict: Verdict
    subject: str
    is_providers_spam: bool  # it has `X-Spam-Flag: YES`, which Zimbra and others move to Junk

    @classmethod
    def of(cls, message: Message, verdict: Verdict) -> Spam:
        says_spam = any(value.strip().lower() == "yes" for value in message.header("x-spam-flag"))
        return cls(verdict, message.subject[:200], says_spam)


@dataclass
class RoundReport:
    """What a round did, or on a dry run would do."""

    layout: FolderRoles | None = None
    is_first: bool = False
    saw_half_a_move: bool = False
    provider: str | None = None  # whose Authentication-Results are believed from now on
    learned: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and reason
    put_off: int = 0  # lessons that wait because of the daily download limit
    judged: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and reason
    left: int = 0  # spam left in the inbox, as a person may have put it there
    moved: list[Spam] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass
class Round:
    filter: Filter
    account: Account
    connection: ImapConnection
    state: MailboxState
    tracker: Tracker
    layout: FolderRoles
    record: Record
    dry_run: bool
    report: RoundReport

    @property
    def user(self) -> str | None:
        return self.account.user or None

    def open(self, folder: str, *, writing: bool = False) -> bool:
        """False if the folder was renumbered since the last look, so that no UID can be trusted."""
        known = self.state.status(folder)
        status = self.connection.open(folder, writing=writing)
        return known is not None and known.validity == status.validity

    def look(self, folder: str, *, closely: bool = True) -> bool:
        has_gained = self.tracker.look(folder, self.layout.roles[folder], closely=closely)
        self._report_skipped(folder)
        return has_gained

    def download(
        self, places: Iterable[MessagePlace], *, heads: bool = False
    ) -> Iterator[tuple[MessagePlace, bytes]]:
        """Yields each message that still exists, with its bytes."""
        by_folder: dict[str, dict[int, MessagePlace]] = defaultdict(dict)
        for place in places:
            by_folder[place.folder][place.uid] = place
        for folder, wanted in by_folder.items():
            with self.despite_refusal(f"cannot read {folder}"):
                if self.open(folder):
                    sizes = {uid: place.size for uid, place in wanted.items()}
                    for uid, raw in self.connection.contents(sizes, heads=heads):
                        yield wanted[uid], raw
                    self._report_skipped(folder)

    @contextmanager
    def despite_refusal(self, what: str) -> Iterator[None]:
        """Reports a refused command, and lets the round go on."""
        try:
            yield
        except Broken:
            raise
        except Refused as error:
            self.report.problems.append(f"{what}: {in_words(error)}")

    def _report_skipped(self, folder: str) -> None:
        for uid, reason in self.connection.skipped.items():
            self.report.problems.append(f"cannot read UID {uid} in {folder}: {reason}; skipped")

    def pass_over(self, place: MessagePlace) -> None:
        self.report.problems.append(f"cannot parse UID {place.uid} in {place.folder}; skipped")


def parse(raw: bytes) -> Message | None:
    """None if the parser fails, as one such message must not block the mailbox forever."""
    try:
        return Message.parse(raw)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a Rust library's panic is not an Exception
        return None
