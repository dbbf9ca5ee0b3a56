"""Counters in memory that all workers share, so that any worker can report the totals."""

from __future__ import annotations

import mmap
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, product
from types import SimpleNamespace
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from bayesift.frontends.daemon.options import MAX_WORKERS, PROTOCOLS
from bayesift.ledger.rows import Outcome
from bayesift.live.status import Status

ROWS = 4 * MAX_WORKERS  # one for the supervisor and for each worker, retiring ones too
_BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0)
_COUNTERS: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "verdicts": ("Verdicts given.", {"protocol": PROTOCOLS, "label": ("ham", "unsure", "spam")}),
    "lessons": ("Messages offered for learning.", {"outcome": get_args(Outcome)}),
    "sent": ("Sent messages whose recipients were noted.", {}),
    "refusals": ("Requests refused as malformed or not allowed.", {"protocol": PROTOCOLS}),
    "faults": ("Requests that failed in the daemon or its store.", {"protocol": PROTOCOLS}),
    "dropped_connections": ("Connections ended by a limit.", {"protocol": PROTOCOLS}),
    "milter_skipped": ("Authenticated or locally submitted messages.", {}),
    "milter_rejected": ("Messages rejected as spam.", {}),
    "worker_deaths": ("Workers that died or hung, and were replaced.", {}),
}
_KEYS = [
    (name, *values)
    for name, (_, labels) in _COUNTERS.items()
    for values in product(*labels.values())
]
_COLUMN = {key: column for column, key in enumerate(_KEYS)}
_SECONDS = len(_KEYS)
_BUCKETS = _SECONDS + 1
_WIDTH = _BUCKETS + len(_BOUNDS) + 1


class Metrics:
    """Create it before forking. Each process writes only to its own row, from one thread."""

    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * ROWS * _WIDTH)).cast("d")
        self.use_row(0)

    def use_row(self, row: int) -> None:
        """A row keeps its counts when another worker takes it over."""
        self._own = self._cells[row * _WIDTH : (row + 1) * _WIDTH]

    def count(self, *key: str) -> None:
        self._own[_COLUMN[key]] += 1

    def time_check(self, seconds: float) -> None:
        self._own[_SECONDS] += seconds
        self._own[_BUCKETS + bisect_left(_BOUNDS, seconds)] += 1

    def exposition(self, status: Status | None) -> bytes:
        """The text that Prometheus reads. `status` is None if the store gave none."""
        totals = [sum(self._cells[column::_WIDTH]) for column in range(_WIDTH)]
        families = [*_counters(totals), *_gauges(status)]
        return generate_latest(SimpleNamespace(collect=lambda: families))


def _counters(totals: list[float]) -> Iterator[Metric]:
    for name, (summary, labels) in _COUNTERS.items():
        family = CounterMetricFamily(f"bayesift_{name}", summary, labels=list(labels))
        for values in product(*labels.values()):
            family.add_metric(values, totals[_COLUMN[name, *values]])
        yield family
    buckets = zip([*map(str, _BOUNDS), "+Inf"], accumulate(totals[_BUCKETS:]), strict=True)
    yield HistogramMetricFamily(
        "bayesift_check_seconds",
        "Time to read and judge a message.",
        list(buckets),
        totals[_SECONDS],
    )


def _gauges(status: Status | None) -> Iterator[Metric]:
    # A shared store gives a status from its local copy while the database is down.
    is_up = status is not None and status.reachable
    yield GaugeMetricFamily("bayesift_store_up", "Whether the store answers.", is_up)
    if status is None:
        return
    learned = GaugeMetricFamily("bayesift_learned", "The site's messages.", labels=["label"])
    for label in ("ham", "spam"):
        learned.add_metric([label], getattr(status, label))
    yield learned
    for name, summary, value in (
        ("users", "Users with a model of their own.", status.users),
        ("ready", "Whether enough is learned to give verdicts.", status.ready),
        ("problems", "Problems that `bayesift status` lists.", len(status.problems)),
        ("lag_seconds", "How far the model may be behind the store.", status.lag_seconds),
    ):
        yield GaugeMetricFamily(f"bayesift_{name}", summary, value)
