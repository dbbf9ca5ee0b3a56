"""Goes round a mailbox, once or for good."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.filter import Filter
from bayesift.frontends.imap import folders
from bayesift.frontends.imap.account import AccessError, Account
from bayesift.frontends.imap.connection import Broken, Connection, Refused, Status
from bayesift.frontends.imap.sorting import sort
from bayesift.frontends.imap.state import State
from bayesift.frontends.imap.survey import Survey
from bayesift.frontends.imap.teaching import teach
from bayesift.frontends.imap.visit import Report, Visit
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict

_LONGEST_PAUSE = 300
_PAUSE_AFTER_REFUSAL = 300  # frequent failed logins get an account locked
_LEAST_ROUND = 0.2  # seconds, should a server have news without end
_REST_OF_A_MOVE = 3
_CLOSE_LOOK_EVERY = 3600


class Watcher:
    """`record` gets each verdict, and `tell` the report of each round, even of a broken one."""

    def __init__(
        self,
        spam_filter: Filter,
        account: Account,
        state: State,
        *,
        record: Callable[[Message, Verdict, str | None], None],
        tell: Callable[[Report], None],
        dry_run: bool = False,
    ) -> None:
        self._filter = spam_filter
        self._account = account
        self._state = state
        self._record = record
        self._tell = tell
        self._dry_run = dry_run
        self._next_close_look = 0.0
        self._last_inbox: Status | None = None

    def once(self) -> None:
        try:
            with self._connected() as connection:
                self._round(connection)
        except (Refused, OSError) as error:
            raise BayesiftError(self._describe(error)) from error

    def watch(self) -> None:
        """Never returns. Faults that need a person end it only before the first whole round."""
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
            self._tell(Report(problems=[f"{problem}; trying again in {pause} s"]))
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _describe(self, error: Exception) -> str:
        where = f"{self._account.host} port {self._account.port}"
        return (
            f"{'no connection to' if isinstance(error, Broken) else 'refused by'} {where}: {error}"
        )

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        connection = Connection(self._account)
        try:
            yield connection
        except BaseException:
            connection.close(politely=False)
            raise
        connection.close(politely=True)

    def _wait(self, connection: Connection, report: Report) -> None:
        time.sleep(_LEAST_ROUND)
        status, known = connection.open("INBOX"), self._state.status("INBOX")
        has_news = known != status
        is_repeat, self._last_inbox = status == self._last_inbox, status
        if is_repeat or not has_news:
            # IDLE tells of a rescue's copy in the inbox, but not of its removal from Junk.
            connection.wait(_REST_OF_A_MOVE if report.saw_half_a_move else self._account.interval)

    def _round(self, connection: Connection) -> Report:
        state = self._state
        layout = folders.lay_out(connection.folders(), self._account)
        report = Report(layout, is_first=state.status("INBOX") is None)
        visit = Visit(
            *(self._filter, self._account, connection, state, Survey(connection, state)),
            *(layout, self._record, self._dry_run, report),
        )
        try:
            self._survey(visit)
            teach(visit)
            sort(visit)
        except BaseException:
            report.layout = layout if report.learned or report.moved else None
            raise
        finally:
            report.held = visit.survey.held
            self._tell(report)
        return report

    def _survey(self, visit: Visit) -> None:
        layout, survey = visit.layout, visit.survey
        junk = layout.named(folders.JUNK)
        others = layout.named(folders.FILED, folders.TRASH)
        if everything := layout.named(folders.ALL):
            # What that folder holds is archived only if it is in none of these.
            others = [*everything, *layout.named(folders.OWN), *others]
        with visit.state.database:
            for name, role in visit.state.roles().items():
                if layout.roles.get(name) != role or name not in ("INBOX", *junk, *others):
                    visit.state.drop_folder(name)
        # Junk comes before and after the inbox, so that no rescue slips between the looks.
        has_gained = [survey.look(name, folders.JUNK) for name in junk]
        survey.look("INBOX", folders.INBOX)
        closely = any(has_gained) or time.monotonic() >= self._next_close_look
        for name in others:
            try:
                survey.look(name, layout.roles[name], closely=closely)
            except Broken:
                raise
            except Refused as error:
                visit.report.problems.append(f"cannot read {name}: {error}; try --ignore")
        for name in junk:
            survey.look(name, folders.JUNK, closely=False)
        if closely:
            self._next_close_look = time.monotonic() + _CLOSE_LOOK_EVERY
