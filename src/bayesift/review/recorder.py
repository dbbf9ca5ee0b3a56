"""Notes verdicts in memory, and writes them to the store from a thread of its own."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bayesift.errors import InputError, StoreError
from bayesift.ledger.schema import SITE
from bayesift.mail.extract import Extract
from bayesift.mail.message import Message
from bayesift.model.decision import LABELLED
from bayesift.model.verdict import Verdict
from bayesift.review import queue, tallies
from bayesift.review.options import Options

if TYPE_CHECKING:
    from bayesift.filter import Filter

FLUSH_SECONDS = 1.0
SWEEP_SECONDS = 60.0
MARGIN = 2.0  # in log odds: how near to a mistake a verdict counts as doubtful
_MOST_HELD = 1000  # messages between two flushes
_MOST_TALLIES_HELD = 50_000

_log = logging.getLogger(__name__)


def is_doubtful(verdict: Verdict) -> bool:
    is_close = -MARGIN < verdict.log_odds < verdict.cutoff + MARGIN
    return verdict.label == "unsure" or (is_close and verdict.reason != LABELLED)


class Recorder:
    """Tallies verdicts, queues doubtful mail if that is turned on, and erases it as it ages.

    It is safe across threads and forks. Close it before the filter.
    """

    def __init__(self, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._database = spam_filter.store.ledger.database
        self._options = Options.read(spam_filter.settings)
        self._start()

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        self._closed = threading.Event()
        self._counts: Counter[tallies.Key] = Counter()
        self._held: dict[tuple[str, bytes], tuple[float, float, Extract]] = {}
        self._next_sweep = 0.0
        self._must_erase = self._is_failing = False
        self._process = os.getpid()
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
        """Never raises, and never waits for the store."""
        try:
            if self._process != os.getpid():
                self._start()
            self._note(message, verdict, self._filter.owner(user))
        except InputError:
            pass  # nobody can sign in under such a name
        except Exception:
            _log.exception("cannot record a verdict")

    def _note(self, message: Message, verdict: Verdict, owner: str) -> None:
        cell = (tallies.today(), verdict.label, tallies.band_of(verdict.log_odds))
        extract = message.extract
        is_kept = (
            self._options.queue
            and len(self._held) < _MOST_HELD
            and is_doubtful(verdict)
            and (extract.head or extract.text.strip())
        )
        identity = message.identity if is_kept else None
        with self._lock:
            self._counts[SITE, *cell] += 1
            if owner != SITE and len(self._counts) < _MOST_TALLIES_HELD:
                self._counts[owner, *cell] += 1
            if identity:
                self._held[owner, identity] = (time.time(), verdict.log_odds, extract)

    def _run(self) -> None:
        while not self._closed.wait(FLUSH_SECONDS):
            self.flush()

    def flush(self) -> None:
        """Writes what is noted. If the store fails, the counts wait for the next try."""
        with self._flushing:
            with self._lock:
                counts, self._counts = self._counts, Counter()
                held, self._held = self._held, {}
            try:
                self._write(counts, held)
                counts.clear()
                if time.monotonic() >= self._next_sweep:
                    self._sweep()
                self._is_failing = False
            except StoreError as error:
                if not self._is_failing:
                    _log.warning("cannot record verdicts: %s", error)
                self._is_failing = True
                with self._lock:
                    self._counts.update(counts)

    def _write(
        self,
        counts: Counter[tallies.Key],
        held: dict[tuple[str, bytes], tuple[float, float, Extract]],
    ) -> None:
        if not counts:
            return
        arrivals = [
            queue.Waiting(*key, arrived, log_odds, extract.pack())
            for key, (arrived, log_odds, extract) in held.items()
        ]
        with self._database.writing() as connection:
            tallies.add(connection, counts)
            if arrivals and queue.add(connection, arrivals, self._options):
                self._must_erase = True

    def _sweep(self) -> None:
        self._next_sweep = time.monotonic() + SWEEP_SECONDS
        with self._database.writing() as connection:
            tallies.drop_old(connection)
            if queue.drop_old(connection, self._options):
                self._must_erase = True
        if self._must_erase:
            self._database.erase()
            self._must_erase = False

    def close(self) -> None:
        if self._process == os.getpid() and not self._closed.is_set():
            self._closed.set()
            self._thread.join()
            self._next_sweep = 0.0
            self.flush()
