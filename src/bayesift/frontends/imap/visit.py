"""What the steps of one round share."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bayesift.filter import Filter
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.connection import Broken, Connection, Refused
from bayesift.frontends.imap.folders import Layout
from bayesift.frontends.imap.state import Place, State
from bayesift.frontends.imap.survey import Survey
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict


@dataclass
class Report:
    """What a round did, or on a dry run would do."""

    layout: Layout | None = None
    is_first: bool = False
    saw_half_a_move: bool = False
    learned: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and reason
    held: int = 0
    judged: Counter[str] = field(default_factory=Counter)
    moved: list[tuple[Verdict, str]] = field(default_factory=list)  # with the subject
    problems: list[str] = field(default_factory=list)


@dataclass
class Visit:
    filter: Filter
    account: Account
    connection: Connection
    state: State
    survey: Survey
    layout: Layout
    record: Callable[[Message, Verdict, str | None], None]
    dry_run: bool
    report: Report

    @property
    def user(self) -> str | None:
        return self.account.user or None

    def open(self, folder: str, *, writing: bool = False) -> bool:
        """False if the folder was renumbered since the survey, so that no UID can be trusted."""
        known = self.state.status(folder)
        status = self.connection.open(folder, writing=writing)
        return known is not None and known.validity == status.validity

    def download(self, places: Iterable[Place]) -> Iterator[tuple[Place, bytes]]:
        """Yields those that are still there."""
        by_folder: dict[str, dict[int, Place]] = defaultdict(dict)
        for place in places:
            by_folder[place.folder][place.uid] = place
        for folder, wanted in by_folder.items():
            try:
                if self.open(folder):
                    sizes = {uid: place.size for uid, place in wanted.items()}
                    for uid, raw in self.connection.bodies(sizes):
                        yield wanted[uid], raw
            except Broken:
                raise
            except Refused as error:
                self.report.problems.append(f"cannot read {folder}: {error}")

    def pass_over(self, place: Place) -> None:
        self.report.problems.append(f"cannot parse UID {place.uid} in {place.folder}; passed over")


def parse(raw: bytes) -> Message | None:
    """None if the parser fails, as one such message must not hold up the mailbox for good."""
    try:
        return Message.parse(raw)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a panic in a library is no Exception
        return None
