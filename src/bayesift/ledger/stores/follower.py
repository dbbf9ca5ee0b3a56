"""The thread that keeps a node's mirror up to date, so that no check has to."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable

FOLLOW_SECONDS = 0.2
_RETRY_SECONDS = 0.5


class Follower:
    """Calls the method `attempt` again and again, for as long as its object lives.

    `attempt` returns whether it succeeded, and calls its argument once the database has answered.
    """

    def __init__(self, attempt: Callable[[Callable[[], None]], bool]) -> None:
        self._attempt = weakref.WeakMethod(attempt)
        self._changed = threading.Condition()
        self._started = self._answered = self._finished = 0
        self._is_wanted = self._is_stopped = False
        threading.Thread(target=self._run, name="bayesift-follower", daemon=True).start()

    def await_round(self, seconds: float) -> bool:
        """Waits for a new round to end. False if the database gave no answer within `seconds`."""
        with self._changed:
            wanted = self._started + 1
            self._is_wanted = True
            self._changed.notify_all()
            while self._finished < wanted and not self._is_stopped:
                # Cutting a long download short would keep a brief command behind for ever.
                if not self._changed.wait(seconds) and self._answered < self._started:
                    return False
            return True

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def _note_answer(self) -> None:
        self._answered = self._started

    def _run(self) -> None:
        pause = FOLLOW_SECONDS
        try:
            while True:
                with self._changed:
                    self._finished = self._started
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._is_wanted or self._is_stopped, pause)
                    self._started += 1
                    self._is_wanted = False
                if self._is_stopped or not (attempt := self._attempt()):
                    return
                pause = FOLLOW_SECONDS if attempt(self._note_answer) else _RETRY_SECONDS
                del attempt
        finally:
            self.stop()
