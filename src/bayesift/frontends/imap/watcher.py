"""Runs one round on a mailbox, or runs rounds until it is stopped."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.filter import Filter
from bayesift.frontends.imap.account import AccessError, Account
from bayesift.frontends.imap.connection import Broken, FolderStatus, ImapConnection, Refused
from bayesift.frontends.imap.folders import lay_out
from bayesift.frontends.imap.provider import trust_provider
from bayesift.frontends.imap.replies import back_off, in_words
from bayesift.frontends.imap.round import Record, Round, RoundReport
from bayesift.frontends.imap.sorting import sort
from bayesift.frontends.imap.state import MailboxState
from bayesift.frontends.imap.teaching import teach
from bayesift.frontends.imap.tracking import Tracker
from bayesift.inputs.mailboxes import folders

_LONGEST_PAUSE = 300
_PAUSE_AFTER_REFUSAL = 300  # frequent failed logins get an account locked
_LONGEST_WAIT_ONCE = 60  # a single round waits no longer for a server that asked it to
_TRIES_ONCE = 3
_LEAST_ROUND = 0.2  # seconds, in case a server reports changes all the time
_REST_OF_A_MOVE = 3
_CLOSE_LOOK_EVERY = 3600


@dataclass
class Watcher:
    """`record` gets each verdict, and `tell` the report of each round, even of a broken one."""

    filter: Filter
    account: Account
    state: MailboxState
    record: Record
    tell: Callable[[RoundReport], None]
    dry_run: bool
    _next_close_look: float = 0.0
    _last_inbox: FolderStatus | None = None

    def once(self) -> None:
        for tries_left in reversed(range(_TRIES_ONCE)):
            if self._back_off_left() > _LONGEST_WAIT_ONCE:
                raise BayesiftError(
                    f"{self.account.host} has asked for a pause; "
                    f"try again in {self._back_off_left():.0f} s"
                )
            try:
                with self._connected() as connection:
                    self._round(connection)
                return
            except (Refused, OSError) as error:
                if not (tries_left and back_off(error)):
                    raise BayesiftError(self._describe(error)) from error

    def watch(self) -> None:
        """Never returns. It raises only if the login, settings or store fail in the first round."""
        has_worked = False
        pause = 1
        while True:
            try:
                with self._connected() as connection:
                    while True:
                        report = self._round(connection)
                        has_worked = True
                        self._wait(connection, report)
                        pause = 1
            except (AccessError, InputError, StoreError) as error:
                if not has_worked:
                    raise
                problem = str(error)
                if isinstance(error, AccessError) and pause > 2:
                    pause = _PAUSE_AFTER_REFUSAL
            except (Refused, OSError) as error:
                problem = self._describe(error)
            seconds = max(pause, self._back_off_left())
            self.tell(RoundReport(problems=[f"{problem}; trying again in {seconds:.0f} s"]))
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _describe(self, error: Exception) -> str:
        is_lost = isinstance(error, Broken) and not back_off(error)
        where = f"{self.account.host} port {self.account.port}"
        return f"{'no connection to' if is_lost else 'refused by'} {where}: {in_words(error)}"

    def _back_off_left(self) -> float:
        return float(max(0, self.state.note("back_off_ends") - time.time()))

    @contextmanager
    def _connected(self) -> Iterator[ImapConnection]:
        if seconds := self._back_off_left():
            time.sleep(seconds)
        connection = None
        try:
            connection = ImapConnection(self.account)
            yield connection
        except BaseException as error:
            if connection:
                connection.close(politely=False)
            if seconds := back_off(error):
                with self.state.database:  # so that the next run from cron honours it too
                    self.state.put_notes(back_off_ends=time.time() + seconds)
            raise
        connection.close(politely=True)

    def _wait(self, connection: ImapConnection, report: RoundReport) -> None:
        time.sleep(_LEAST_ROUND)
        status, known = connection.open("INBOX"), self.state.status("INBOX")
        has_news = known != status
        is_repeat, self._last_inbox = status == self._last_inbox, status
        if is_repeat or not has_news:
            # Look again soon if a move is half done, as IDLE reports nothing about Junk. Do the
            # same after our own move, when we may have seen changes that are not learned yet.
            is_unfinished = report.saw_half_a_move or (report.moved and not self.dry_run)
            connection.wait(_REST_OF_A_MOVE if is_unfinished else self.account.interval)

    def _round(self, connection: ImapConnection) -> RoundReport:
        state = self.state
        layout = lay_out(connection.folders(), self.account)
        report = RoundReport(layout, is_first=state.status("INBOX") is None)
        this_round = Round(
            *(self.filter, self.account, connection, state, Tracker(connection, state)),
            *(layout, self.record, self.dry_run, report),
        )
        try:
            self._look_round(this_round)
            trust_provider(this_round)
            teach(this_round)
            sort(this_round)
        except BaseException:
            report.layout = layout if report.learned or report.moved else None
            raise
        finally:
            self.tell(report)
            if connection.downloaded:
                with state.database:
                    state.put_notes(downloaded=state.note("downloaded") + connection.downloaded)
                connection.downloaded = 0
        return report

    def _look_round(self, this_round: Round) -> None:
        layout = this_round.layout
        junk = layout.named(folders.JUNK)
        others = layout.named(folders.SENT, folders.FILED, folders.TRASH)
        if everything := layout.named(folders.ALL):
            # A message in All Mail counts as archived only if it is in no other folder.
            others = [*everything, *layout.named(folders.DRAFTS), *others]
        with this_round.state.database:
            for name, role in this_round.state.roles().items():
                if layout.roles.get(name) != role or name not in ("INBOX", *junk, *others):
                    this_round.state.drop_folder(name)
        # Read Junk before and after the inbox, so that no move from Junk to the inbox is missed.
        has_gained = [this_round.look(name) for name in junk]
        this_round.look("INBOX")
        closely = any(has_gained) or time.monotonic() >= self._next_close_look
        for name in others:
            with this_round.despite_refusal(f"cannot read {name} (--ignore leaves it out)"):
                this_round.look(name, closely=closely)
        for name in junk:
            this_round.look(name, closely=False)
        if closely:
            self._next_close_look = time.monotonic() + _CLOSE_LOOK_EVERY
