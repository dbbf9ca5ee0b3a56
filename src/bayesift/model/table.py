# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""A hash table from token to four integer sums: ham count, spam count, S and Q.

The first key of a message is its fingerprint, whose slot is a record of that message: how often
a person called it ham and spam, the sum of its steps, and how many rows it has.
"""

from __future__ import annotations

import mmap
from array import array
from typing import Any

import cython

Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Cells: Any = cython.typedef(cython.const[cython.int][::1])
OpenKeys: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore
OpenCells: Any = cython.typedef(cython.int[::1])  # type: ignore
Sums: Any = cython.typedef(cython.longlong[::1])  # type: ignore

SLOT_BYTES = 24
BLOCK_SLOTS = 32
MAX_SLOTS = 6 << 20

_MASK = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
_ODD = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
_LARGEST = cython.declare(cython.longlong, 0x7FFFFFFF)
_ZERO = array("q", [0])


def blank_memory(size: int) -> mmap.mmap:
    """Zeroes that cost nothing until written, and that a forked process does not share."""
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


@cython.final
@cython.cclass
class Table:
    memory: Any = cython.declare(object, visibility="readonly")
    capacity = cython.declare(cython.longlong, visibility="readonly")
    used = cython.declare(cython.longlong, visibility="readonly")
    limit: cython.longlong
    is_writable: cython.bint
    keys: Keys
    cells: Cells
    open_keys: OpenKeys  # the same, if they can be written
    open_cells: OpenCells
    touched: cython.ulonglong

    def __init__(self, memory: Any = None, used: int = 0, limit: int = 0) -> None:
        """An empty table, or one over `memory`. At `limit` slots it drops its rarest tokens."""
        self.limit = limit
        self.used = used
        self._adopt(blank_memory(SLOT_BYTES * 3072) if memory is None else memory)

    def _adopt(self, memory: Any) -> None:
        self.memory = memory
        self.capacity = len(memory) // SLOT_BYTES
        self.keys = memoryview(memory).cast("Q")
        self.cells = memoryview(memory).cast("i")
        self.is_writable = not memoryview(memory).readonly
        if self.is_writable:
            self.open_keys = memoryview(memory).cast("Q")
            self.open_cells = memoryview(memory).cast("i")

    @cython.ccall
    @cython.exceptval(check=False)
    def home(self, key: cython.ulonglong) -> cython.longlong:
        return cython.cast(cython.longlong, (key >> 32) * self.capacity >> 32)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _find(self, key: cython.ulonglong) -> cython.longlong:
        """The key's slot, or the empty one where it belongs. A table is never full."""
        slot: cython.longlong = (key >> 32) * self.capacity >> 32
        while self.keys[3 * slot] != key and self.keys[3 * slot] != 0:
            slot = slot + 1 if slot + 1 < self.capacity else 0
        return slot

    def add(
        self,
        tokens: Keys,
        label: cython.int,
        step: cython.longlong,
        by_person: cython.bint,
        sign: cython.int,
    ) -> None:
        """Adds one message, or with `sign` -1 takes it away."""
        self._make_room(len(tokens))
        keys: OpenKeys = self.open_keys
        cells: OpenCells = self.open_cells
        squared: cython.longlong = square(step)
        at: cython.Py_ssize_t
        slot: cython.longlong
        for at in range(len(tokens)):
            slot = self._find(tokens[at])
            self.used += keys[3 * slot] == 0
            keys[3 * slot] = tokens[at]
            cells[6 * slot + 2 + label] += sign * (at > 0 or by_person)
            cells[6 * slot + 4] = _saturated(cells[6 * slot + 4] + sign * step)
            cells[6 * slot + 5] = _saturated(cells[6 * slot + 5] + sign * (squared if at else 1))

    def absorb(self, other: Table, rarest: cython.int = 0) -> None:
        """Adds the sums of `other`, but for tokens that were counted under `rarest` times."""
        self._make_room(0 if rarest else other.used)
        keys: OpenKeys = self.open_keys
        cells: OpenCells = self.open_cells
        source: cython.longlong
        slot: cython.longlong
        cell: cython.int
        key: cython.ulonglong
        total: cython.longlong
        for source in range(other.capacity):
            key = other.keys[3 * source]
            if key == 0 or (rarest and not key & 1 and other._count(source) < rarest):
                continue
            slot = self._find(key)
            self.used += keys[3 * slot] == 0
            keys[3 * slot] = key
            for cell in range(2, 6):
                total = cells[6 * slot + cell]
                cells[6 * slot + cell] = _saturated(total + other.cells[6 * source + cell])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _count(self, slot: cython.longlong) -> cython.int:
        return int(self.cells[6 * slot + 2] + self.cells[6 * slot + 3])

    @cython.cfunc
    def _make_room(self, more: cython.longlong) -> cython.void:
        if not self.is_writable:
            raise ValueError("this table is read-only")
        while 4 * (self.used + more) > 3 * self.capacity:
            rarest = self._rarest_kept() if 0 < self.limit <= self.capacity else 0
            if rarest == 0 or 4 * more > self.capacity:
                rarest = 0
                size = 2 * self.capacity
                while 4 * (self.used + more) > 3 * size:
                    size *= 2
            else:
                size = self.capacity
            memory = blank_memory(SLOT_BYTES * size)
            if size > 100_000 and hasattr(mmap, "MADV_HUGEPAGE"):
                try:  # noqa: SIM105
                    memory.madvise(mmap.MADV_HUGEPAGE)
                except OSError:
                    pass  # only a hint, which saves most page faults
            fresh: Table = Table(memory)
            fresh.absorb(self, rarest)
            self._adopt(memory)
            self.used = fresh.used

    @cython.cfunc
    def _rarest_kept(self) -> cython.int:
        """The least count that leaves the table at most half full; 0 if there is none."""
        tally: Sums = _ZERO * 64
        slot: cython.longlong
        for slot in range(self.capacity):
            if self.keys[3 * slot] and not self.keys[3 * slot] & 1:
                tally[max(0, min(63, self._count(slot)))] += 1
        kept: cython.longlong = self.used
        for slot in range(63):
            kept -= tally[slot]
            if 2 * kept <= self.capacity:
                return slot + 1
        return 0

    def tokens(self) -> array[int]:
        """Every token held, without the model's own records."""
        found = array("Q")
        slot: cython.longlong
        for slot in range(self.capacity):
            if self.keys[3 * slot] and not self.keys[3 * slot] & 1:
                found.append(self.keys[3 * slot])
        return found

    def spill(self, slot: cython.longlong) -> int:
        """The next block's first slot, if a look-up from `slot` could reach it; else -1."""
        block: cython.longlong = BLOCK_SLOTS
        while self.keys[3 * slot]:
            slot += 1
            if slot % block == 0:
                return slot % self.capacity
        return -1

    def checksums(self, first: cython.longlong, count: cython.longlong) -> array[int]:
        """One for each of `count` blocks. Calling zlib for each would take ten times as long."""
        found = _ZERO * count
        sums: Sums = found
        words: cython.longlong = 3 * BLOCK_SLOTS
        block: cython.longlong
        at: cython.longlong
        state: cython.ulonglong
        for block in range(count):
            state = first + block + 1
            for at in range((first + block) * words, (first + block + 1) * words):
                state = ((state ^ state >> 32) * _ODD + self.keys[at]) & _MASK
            sums[block] = (state ^ state >> 32) & (_MASK >> 1)
        return found


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _saturated(value: cython.longlong) -> cython.int:
    return max(-_LARGEST, min(_LARGEST, value))


@cython.ccall
@cython.exceptval(check=False)
def square(step: cython.longlong) -> cython.longlong:
    """What a step adds to a token's SQUARES."""
    return (step * step + (1 << 19)) >> 20


def gather(tables: list[Table], tokens: Keys) -> array[int]:
    """The four sums of each token, added up over `tables`, one token after another."""
    found = _ZERO * (4 * len(tokens))
    sums: Sums = found
    table: Table
    at: cython.Py_ssize_t
    slot: cython.longlong
    keys: Keys
    capacity: cython.longlong
    touched: cython.ulonglong
    for table in tables:
        if table.used == 0:
            continue
        # With no branch between them, these loads wait for memory all at once.
        keys, capacity, touched = table.keys, table.capacity, 0
        for at in range(len(tokens)):
            slot = (tokens[at] >> 32) * capacity >> 32
            touched ^= keys[3 * slot] ^ keys[min(3 * slot + 5, 3 * capacity - 1)]
        table.touched = touched
        for at in range(len(tokens)):
            slot = 6 * table._find(tokens[at])
            sums[4 * at] += table.cells[slot + 2]
            sums[4 * at + 1] += table.cells[slot + 3]
            sums[4 * at + 2] += table.cells[slot + 4]
            sums[4 * at + 3] += table.cells[slot + 5]
    return found


def count_words(tokens: Keys, sums: Sums, least_ham: cython.double) -> tuple[int, int, int]:
    """How many of a message's words were learned; how many of those are in at least `least_ham`
    ham; and how many of the rest recur in spam.
    """
    known: cython.int = 0
    familiar: cython.int = 0
    strange: cython.int = 0
    is_word: cython.int
    ham: cython.longlong
    spam: cython.longlong
    at: cython.Py_ssize_t
    for at in range(len(tokens)):
        # Without a branch, as words and other tokens alternate unpredictably.
        is_word = tokens[at] & 3 == 0
        ham, spam = sums[4 * at], sums[4 * at + 1]
        known += is_word & (ham + spam > 0)
        familiar += is_word & (ham >= least_ham)
        strange += is_word & (ham < least_ham) & (spam > 1) & (spam > ham)
    return known, familiar, strange


def count_everyday_words(tokens: Keys, sums: Sums, least_ham: cython.double) -> tuple[int, int]:
    """How many words a message has, and how many of them are in at least `least_ham` ham."""
    words: cython.int = 0
    everyday: cython.int = 0
    at: cython.Py_ssize_t
    for at in range(len(tokens)):
        words += tokens[at] & 3 == 0
        everyday += (tokens[at] & 3 == 0) & (sums[4 * at] >= least_ham)
    return words, everyday
