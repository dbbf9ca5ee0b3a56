# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""A hash table from a key to its sums.

A token's key is even. Under odd keys the model keeps records of its own, which are never dropped.
"""

from __future__ import annotations

import mmap
from array import array
from contextlib import suppress
from typing import Any

import cython

from bayesift.model import sums as layout
from bayesift.tokens import characters

Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Cells: Any = cython.typedef(cython.const[cython.int][::1])
Scripts: Any = cython.typedef(cython.const[cython.uchar][::1])
OpenKeys: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore
OpenCells: Any = cython.typedef(cython.int[::1])  # type: ignore
Sums: Any = cython.typedef(cython.longlong[::1])  # type: ignore

SLOT_BYTES = 24
BLOCK_SLOTS = 32
MAX_SLOTS = 6 << 20

HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
STEPS = cython.declare(cython.Py_ssize_t, layout.STEPS)
SQUARES = cython.declare(cython.Py_ssize_t, layout.SQUARES)
WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
# A slot is a 64-bit key and then its sums, in 32-bit cells. The memory is viewed both ways.
_KEYS_APART = cython.declare(cython.const[cython.int], 3)
_CELLS_APART = cython.declare(cython.const[cython.int], 6)
_KEY_CELLS = cython.declare(cython.const[cython.int], 2)
_FIRST_SLOTS = 3072
_HUGE_PAGE = 2 << 20
_COUNTS_TALLIED = cython.declare(cython.const[cython.int], 64)
_NO_WORD = cython.declare(cython.uint, characters.NO_WORD)
_ONE = cython.declare(cython.longlong, layout.ONE)
_MASK = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
_ODD = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
_LARGEST = cython.declare(cython.longlong, 0x7FFFFFFF)
_ZERO = array("q", [0])


def blank_memory(size: int) -> mmap.mmap:
    """Zeroes that cost nothing until written, and that a forked process does not share."""
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


def memory_to_fill(size: int) -> mmap.mmap | bytearray:
    """Zeroes of which every page will be written. Both ways save most of the page faults."""
    if size < _HUGE_PAGE:
        return bytearray(size)
    memory = blank_memory(size)
    with suppress(OSError, AttributeError):  # it is only a hint
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


@cython.final
@cython.cclass
class SumTable:
    memory: Any = cython.declare(object, visibility="readonly")
    capacity = cython.declare(cython.longlong, visibility="readonly")
    used = cython.declare(cython.longlong, visibility="readonly")
    limit: cython.longlong
    is_writable: cython.bint
    key_view: Keys
    cells: Cells
    open_keys: OpenKeys  # the same, if they can be written
    open_cells: OpenCells
    touched: cython.ulonglong

    def __init__(self, memory: Any = None, used: int = 0, limit: int = 0) -> None:
        """An empty table, or one over `memory`. At `limit` slots it drops its rarest tokens."""
        self.limit = limit
        self.used = used
        self._adopt(blank_memory(SLOT_BYTES * _FIRST_SLOTS) if memory is None else memory)

    def _adopt(self, memory: Any) -> None:
        self.memory = memory
        self.capacity = len(memory) // SLOT_BYTES
        self.key_view = memoryview(memory).cast("Q")
        self.cells = memoryview(memory).cast("i")
        self.is_writable = not memoryview(memory).readonly
        if self.is_writable:
            self.open_keys = memoryview(memory).cast("Q")
            self.open_cells = memoryview(memory).cast("i")

    @cython.ccall
    @cython.nogil
    @cython.exceptval(check=False)
    def home(self, key: cython.ulonglong) -> cython.longlong:
        return cython.cast(cython.longlong, (key >> 32) * self.capacity >> 32)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find(self, key: cython.ulonglong) -> cython.longlong:
        """The key's slot, or the empty one where it belongs. A table is never full."""
        slot: cython.longlong = self.home(key)
        while self.key_view[_KEYS_APART * slot] != key and self.key_view[_KEYS_APART * slot] != 0:
            slot = slot + 1 if slot + 1 < self.capacity else 0
        return slot

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _claim(self, key: cython.ulonglong) -> cython.longlong:
        """The first cell of the key's sums. There must be room."""
        slot: cython.longlong = self._find(key)
        self.used += self.key_view[_KEYS_APART * slot] == 0
        self.open_keys[_KEYS_APART * slot] = key
        return _first_cell(slot)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _raise(self, cell: cython.longlong, more: cython.longlong) -> cython.void:
        self.open_cells[cell] = max(-_LARGEST, min(_LARGEST, self.cells[cell] + more))

    def add(
        self, tokens: Keys, label: cython.int, step: cython.longlong, times: cython.int
    ) -> None:
        """Adds one message's tokens, or with `times` -1 takes them away."""
        self._make_room(len(tokens))
        count: cython.Py_ssize_t = SPAM_COUNT if label else HAM_COUNT
        squared: cython.longlong = square(step)
        at: cython.Py_ssize_t
        cell: cython.longlong
        for at in range(len(tokens)):
            cell = self._claim(tokens[at])
            self.open_cells[cell + count] += times
            self._raise(cell + STEPS, times * step)
            self._raise(cell + SQUARES, times * squared)

    def add_record(
        self,
        key: cython.ulonglong,
        ham: cython.longlong,
        spam: cython.longlong,
        steps: cython.longlong = 0,
        rows: cython.longlong = 0,
    ) -> None:
        self._make_room(1)
        cell: cython.longlong = self._claim(key)
        self._raise(cell + HAM_COUNT, ham)
        self._raise(cell + SPAM_COUNT, spam)
        self._raise(cell + STEPS, steps)
        self._raise(cell + SQUARES, rows)

    def absorb(self, other: SumTable, rarest: cython.int = 0) -> None:
        """Adds the sums of `other`, except for tokens counted fewer than `rarest` times."""
        self._make_room(0 if rarest else other.used)
        source: cython.longlong
        cell: cython.longlong
        offset: cython.Py_ssize_t
        key: cython.ulonglong
        with cython.nogil:  # a large table takes long enough to hold up other threads' checks
            for source in range(other.capacity):
                key = other.key_view[_KEYS_APART * source]
                if key and not (rarest and _is_token(key) and other._count(source) < rarest):
                    cell = self._claim(key)
                    for offset in range(WIDTH):
                        self._raise(cell + offset, other.cells[_first_cell(source) + offset])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _count(self, slot: cython.longlong) -> cython.int:
        cell: cython.longlong = _first_cell(slot)
        count: cython.int = self.cells[cell + HAM_COUNT] + self.cells[cell + SPAM_COUNT]
        return count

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
            fresh: SumTable = SumTable(memory_to_fill(SLOT_BYTES * size))
            fresh.absorb(self, rarest)
            self._adopt(fresh.memory)
            self.used = fresh.used

    @cython.cfunc
    def _rarest_kept(self) -> cython.int:
        """The least count that leaves the table at most half full; 0 if there is none."""
        tally: Sums = _ZERO * _COUNTS_TALLIED
        slot: cython.longlong
        for slot in range(self.capacity):
            if _is_token(self.key_view[_KEYS_APART * slot]):
                tally[max(0, min(_COUNTS_TALLIED - 1, self._count(slot)))] += 1
        kept: cython.longlong = self.used
        for slot in range(_COUNTS_TALLIED - 1):
            kept -= tally[slot]
            if 2 * kept <= self.capacity:
                return slot + 1
        return 0

    def keys(self) -> array[int]:
        """Every key held, of tokens and of records."""
        found = array("Q", [0]) * self.used
        keys: OpenKeys = found
        count: cython.Py_ssize_t = 0
        slot: cython.longlong
        for slot in range(self.capacity):
            if self.key_view[_KEYS_APART * slot] and count < len(keys):
                keys[count] = self.key_view[_KEYS_APART * slot]
                count += 1
        return found[:count]

    def tokens(self) -> array[int]:
        return array("Q", [key for key in self.keys() if _is_token(key)])

    def spill(self, slot: cython.longlong) -> int:
        """The next block's first slot, if a look-up from `slot` could reach it; else -1."""
        block: cython.longlong = BLOCK_SLOTS
        while self.key_view[_KEYS_APART * slot]:
            slot += 1
            if slot % block == 0:
                return slot % self.capacity
        return -1

    def checksums(self, first: cython.longlong, count: cython.longlong) -> array[int]:
        """One for each of `count` blocks. Calling zlib for each would take ten times as long."""
        found = _ZERO * count
        sums: Sums = found
        words: cython.longlong = _KEYS_APART * BLOCK_SLOTS
        block: cython.longlong
        at: cython.longlong
        state: cython.ulonglong
        for block in range(count):
            state = first + block + 1
            for at in range((first + block) * words, (first + block + 1) * words):
                state = ((state ^ state >> 32) * _ODD + self.key_view[at]) & _MASK
            sums[block] = (state ^ state >> 32) & (_MASK >> 1)
        return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_cell(slot: cython.longlong) -> cython.longlong:
    return _CELLS_APART * slot + _KEY_CELLS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_token(key: cython.ulonglong) -> cython.bint:
    return key != 0 and not key & 1


@cython.ccall
@cython.exceptval(check=False)
def square(step: cython.longlong) -> cython.longlong:
    """What a step adds to a token's SQUARES."""
    return (step * step + _ONE // 2) // _ONE


def gather(tables: list[Any], wanted: Keys) -> array[int]:
    """The sums of each key, added up over `tables`. One that is no `SumTable` has an `add_to`."""
    found = _ZERO * (WIDTH * len(wanted))
    sums: Sums = found
    table: SumTable
    at: cython.Py_ssize_t
    cell: cython.longlong
    touched: cython.ulonglong
    for other in tables:
        if not isinstance(other, SumTable):
            other.add_to(found, wanted)
            continue
        table = other
        if table.used == 0:
            continue
        # This loop only fetches the slots into the cache, which it can do many at a time.
        last: cython.longlong = _KEYS_APART * table.capacity - 1
        touched = 0
        for at in range(len(wanted)):
            cell = _KEYS_APART * table.home(wanted[at])
            touched ^= table.key_view[cell] ^ table.key_view[min(cell + 2 * _KEYS_APART - 1, last)]
        table.touched = touched
        for at in range(len(wanted)):
            cell = _first_cell(table._find(wanted[at]))
            sums[WIDTH * at + HAM_COUNT] += table.cells[cell + HAM_COUNT]
            sums[WIDTH * at + SPAM_COUNT] += table.cells[cell + SPAM_COUNT]
            sums[WIDTH * at + STEPS] += table.cells[cell + STEPS]
            sums[WIDTH * at + SQUARES] += table.cells[cell + SQUARES]
    return found


def knows_a_word(tokens: Any, sums: Sums) -> bool:
    """Whether a word of the kept text or of the head was learned."""
    scripts: Scripts = tokens.scripts
    at: cython.Py_ssize_t
    for at in range(min(tokens.learned_count, len(scripts))):
        is_learned = sums[WIDTH * at + HAM_COUNT] + sums[WIDTH * at + SPAM_COUNT] > 0
        if is_learned and scripts[at] < _NO_WORD:
            return True
    return False
