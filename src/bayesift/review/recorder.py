"""Notes verdicts in memory, and writes them to the store from a thread of its own."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from bayesift.errors import InputError, StoreError
from bayesift.ledger import history, queue, tallies
from bayesift.ledger.history import HistoryRow
from bayesift.ledger.schema import SITE, Connection
from bayesift.ledger.users import normalise_user
from bayesift.live.model import LiveModel
from bayesift.mail.addresses import addresses
from bayesift.mail.extract import Extract
from bayesift.mail.message import Message
from bayesift.model.verdict import SCORE_RULES, Verdict
from bayesift.review.figures import band_of, days_counted
from bayesift.review.history_rows import history_rows
from bayesift.review.list_effects import checks_of
from bayesift.review.options import ReviewOptions
from bayesift.senders.sender import Sender
from bayesift.tokens import Tokenizer

FLUSH_SECONDS = 1.0
SWEEP_SECONDS = 60.0
MARGIN = 2.0  # in log odds: a score this close to the unsure range counts as doubtful
MOST_RECIPIENTS = 1000  # for one message, which is Postfix's default limit
_MOST_TEXTS_HELD = 1000
_MOST_ROWS_HELD = 50_000
_NAMES_REMEMBERED = 10_000

_log = logging.getLogger(__name__)


def is_doubtful(verdict: Verdict) -> bool:
    is_close = -MARGIN < verdict.log_odds < verdict.cutoff + MARGIN
    return verdict.label == "unsure" or (is_close and verdict.rule in SCORE_RULES)


class _Doubtful(NamedTuple):
    time: float
    log_odds: float
    extract: Extract


class _Held:
    """What waits for the next flush. `texts` are by owner and identity."""

    def __init__(self) -> None:
        self.rows: list[HistoryRow] = []
        self.site_counts: Counter[tallies.Key] = Counter()
        self.unsure: list[tuple[float, str, str]] = []  # time, owner and language
        self.texts: dict[tuple[str, bytes], _Doubtful] = {}


class Recorder:
    """Keeps the history and the tallies, and doubtful mail if that is turned on.

    It erases all three as they age. Any thread may use it, but a forked process needs its own.
    Close it before the filter.
    """

    def __init__(self, live: LiveModel) -> None:
        self._live = live
        self._options = ReviewOptions.read(live.settings)
        self._owner = lru_cache(_NAMES_REMEMBERED)(self._owner_if_any)
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        self._closed = threading.Event()
        self._held = _Held()
        self._next_sweep = 0.0
        self._rows_since_sweep = 0
        self._must_erase = self._is_failing = False
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def record(
        self,
        message: Message,
        verdict: Verdict,
        user: str | None = None,
        *,
        recipients: Sequence[str] = (),
        queue_id: str = "",
    ) -> None:
        """`user` is whom it was checked for. This never raises, and never waits for the store."""
        try:
            self._note(message, verdict, user, recipients, queue_id)
        except Exception:
            _log.exception("cannot record a verdict")

    def _note(
        self,
        message: Message,
        verdict: Verdict,
        user: str | None,
        recipients: Sequence[str],
        queue_id: str,
    ) -> None:
        now, extract = time.time(), message.extract
        names = recipients or ([user] if user else addresses(extract.field("to"))) or [""]
        by_owner = {self._owner(user or name): name for name in names[:MOST_RECIPIENTS]}
        checks = ""
        if extract.is_mail:
            readers = [[*by_owner]] if user or recipients else []
            arrival = self._live.senders.arrival(Sender(extract), readers, bool(recipients))
            checks = checks_of(arrival, has_user=bool(readers))
        rows = history_rows(now, extract, verdict, by_owner, queue_id, checks)
        is_kept = (
            self._options.queue
            and is_doubtful(verdict)
            and (user is None or self._owner(user) != SITE)
            and (extract.fields or extract.text.strip())
        )
        key = (self._owner(user), message.identity) if is_kept else None
        language = Tokenizer().scan(extract, True).language if verdict.label == "unsure" else ""
        with self._lock:
            held = self._held
            held.site_counts[SITE, verdict.label, band_of(verdict.log_odds)] += 1
            if len(held.rows) < _MOST_ROWS_HELD:
                held.rows += rows
                held.unsure += [(now, owner, language) for owner in {SITE, *by_owner} if language]
            if key and len(held.texts) < _MOST_TEXTS_HELD:
                held.texts[key] = _Doubtful(now, verdict.log_odds, extract.kept())

    def _owner_if_any(self, name: str | None) -> str:
        try:
            return normalise_user(name, self._live.settings.local_domains) if name else SITE
        except InputError:
            return SITE  # nobody can sign in under such a name

    def _run(self) -> None:
        while not self._closed.wait(FLUSH_SECONDS):
            self.flush()

    def flush(self) -> None:
        """Writes what is noted. If that fails, counts and rows are tried again, but not texts."""
        with self._flushing:
            with self._lock:
                held, self._held = self._held, _Held()
            try:
                if held.site_counts:
                    with self._live.store.ledger.database.writing() as connection:
                        self._write(connection, held)
                    held = _Held()
                    self._live.senders.note_passes()
                self._sweep_if_due()
                self._is_failing = False
            except StoreError as error:
                if not self._is_failing:
                    _log.warning("cannot record verdicts: %s", error)
                self._is_failing = True
                with self._lock:
                    self._held.site_counts.update(held.site_counts)
                    self._held.rows = (held.rows + self._held.rows)[-_MOST_ROWS_HELD:]

    def _write(self, connection: Connection, held: _Held) -> None:
        rows, unsure, texts = held.rows, held.unsure, held.texts
        # What any process has forgotten since it was noted here must not come back.
        if erasures := history.erasures(connection):
            skew = queue.CLOCK_SKEW if self._live.store.is_shared else 0.0
            owners = {row.owner for row in rows} | {owner for owner, _ in texts}
            gone = {x: erasures.get(history.erasure_subject(x), 0.0) + skew for x in owners}
            last_message = erasures.get(queue.ANY_MESSAGE, 0.0) + skew
            rows = [row for row in rows if row.time > gone[row.owner]]
            unsure = [each for each in unsure if each[0] > gone.get(each[1], 0.0)]
            texts = {
                (owner, identity): text
                for (owner, identity), text in texts.items()
                if text.time > max(gone[owner], last_message)
            }
        own_counts = Counter(
            (row.owner, row.label, band_of(row.log_odds)) for row in rows if row.owner
        )
        own_counts.update((owner, tallies.UNSURE_IN + name, 0) for _, owner, name in unsure)
        tallies.add(connection, date.today(), held.site_counts + own_counts)
        if self._options.history_size:
            history.add(connection, rows)
            self._rows_since_sweep += len(rows)
        arrivals = [
            queue.Waiting(*key, text.time, text.log_odds, text.extract.pack())
            for key, text in texts.items()
        ]
        if arrivals and queue.add(connection, arrivals, self._options.max_messages):
            self._must_erase = True

    def _sweep_if_due(self) -> None:
        options = self._options
        has_grown = self._rows_since_sweep > options.history_size // 10
        if not has_grown and time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + SWEEP_SECONDS
        self._rows_since_sweep = 0
        database = self._live.store.ledger.database
        with database.writing() as connection:
            tallies.drop_before(connection, days_counted()[0])
            history.trim(connection, options.oldest_in_history(), options.history_size)
            if queue.drop_older(connection, options.oldest_queued()):
                self._must_erase = True
        if self._must_erase:
            database.erase()
            self._must_erase = False

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._thread.join()
            self._next_sweep = 0.0
            self.flush()
