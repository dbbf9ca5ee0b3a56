"""Shows which workers are still responding, in memory that all processes share."""

from __future__ import annotations

import mmap

from bayesift.frontends.daemon.metrics import ROWS

_START_SECONDS = 600  # a starting worker may have to fit the model
_STALLED_SECONDS = 3  # longer than the largest message holds a worker up


class Heartbeats:
    """The supervisor counts each worker's silent seconds, and the worker resets the count.

    With a clock, all workers would look hung after the whole daemon had been suspended.
    """

    def __init__(self) -> None:
        self._silences = memoryview(mmap.mmap(-1, 4 * ROWS)).cast("i")

    def expect(self, row: int) -> None:
        self._silences[row] = -_START_SECONDS

    def beat(self, row: int) -> None:
        self._silences[row] = 0

    def count_second(self, row: int) -> int:
        self._silences[row] += 1
        return self._silences[row]

    def is_any_stalled(self) -> bool:
        return max(self._silences) > _STALLED_SECONDS
