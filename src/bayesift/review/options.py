"""The `[review]` table of the settings."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from bayesift.settings import Settings
from bayesift.system import validation

_DAY = 86_400
_MOST_DAYS = 365
_DAYS = validation.number(f"a number above 0, up to {_MOST_DAYS}", lambda n: 0 < n <= _MOST_DAYS)
_RULES = {
    "queue": validation.SWITCH,
    "max_messages": validation.whole_number(1, 2000),
    "max_days": _DAYS,
    "history_size": validation.whole_number(0, 1_000_000),
    "history_days": _DAYS,
    "hosts": validation.texts("mail.example.org", lambda host: host and not {*"/* "} & {*host}),
}


class ReviewOptions(NamedTuple):
    """`docs/review.md` describes each."""

    queue: bool = False
    max_messages: int = 200
    max_days: float = 7
    history_size: int = 100_000
    history_days: float = 30
    hosts: Sequence[str] = ()

    @classmethod
    def read(cls, settings: Settings) -> ReviewOptions:
        return cls(**validation.validated(settings.review, _RULES, "review"))

    def oldest_queued(self) -> float:
        return time.time() - self.max_days * _DAY

    def oldest_in_history(self) -> float:
        return time.time() - self.history_days * _DAY
