"""A layer as a file: a line of JSON, the table, and a checksum for each block of slots."""

from __future__ import annotations

import json
import mmap
import os
import sys
import zlib
from array import array
from contextlib import suppress
from typing import Any

from bayesift.model.layer import Layer
from bayesift.model.table import BLOCK_SLOTS, SLOT_BYTES, Table, blank_memory
from bayesift.tokens import VERSION, Tokens

# Raise the number with any change to the layout or to the default method's constants.
SIGNATURE = f"bayesift snapshot 1, tokens {VERSION:x}, {sys.byteorder}-endian"

_HEADER_BYTES = 4096
_BLOCK_BYTES = BLOCK_SLOTS * SLOT_BYTES
# Reading and verifying a large file costs more than judging a few messages from single blocks.
_SMALL_FILE = 2 << 20
_SINGLE_BLOCK_COST = 24  # in blocks that are read together
# A private copy is safe from whatever happens to the file. A larger table is mapped, so that
# a machine's processes share one copy.
LARGEST_COPIED = 32 << 20


class SnapshotError(Exception):
    """A snapshot is missing, damaged or from another version. The ledger can replace it."""


def snapshot_parts(name: str, layer: Layer, notes: dict[str, Any]) -> list[memoryview]:
    """The bytes of the file, without a copy of the table."""
    table = layer.table
    blocks = table.capacity // BLOCK_SLOTS
    header = {"blocks": blocks, "used": table.used, "totals": [layer.messages, layer.tokens]}
    line = json.dumps({"signature": SIGNATURE, "name": name, **header, "notes": notes}).encode()
    first = (b"%08x%s\n" % (zlib.crc32(line), line)).ljust(_HEADER_BYTES)
    parts = (first, table.memory, table.checksums(0, blocks).tobytes())
    return [memoryview(part) for part in parts]


class Snapshot(Layer):
    """A read-only layer. No slot is used before its block has been verified."""

    def __init__(self, path: str, name: str) -> None:
        try:
            self._file = open(path, "rb", buffering=0)  # noqa: SIM115
            self._stamp = self._current_stamp()
            header = _header(self._file.read(_HEADER_BYTES), name)
            self._blocks: int = header["blocks"]
            self._size = self._blocks * _BLOCK_BYTES
            self._file.seek(_HEADER_BYTES + self._size)
            checksums = self._file.read(8 * self._blocks + 1)
        except OSError as error:
            raise SnapshotError(str(error)) from error
        if len(checksums) != 8 * self._blocks:
            raise SnapshotError("the file has the wrong length")
        self._checksums = array("q", checksums)
        self._memory = blank_memory(self._size)
        super().__init__(Table(self._memory, header["used"]), *header["totals"])
        self.notes: dict[str, Any] = header["notes"]
        self.is_whole = self._is_mapped = False
        self._loaded: set[int] = set()
        if self._size < _SMALL_FILE or not hasattr(os, "pread"):
            self.load()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def load(self, tokens: Tokens | None = None) -> None:
        if self.is_whole:
            return
        try:
            if self._is_mapped:
                # Before each use, as reading the map of a file that was cut kills the process.
                if self._current_stamp() != self._stamp:
                    raise SnapshotError("something wrote into the file")
            elif tokens is None or len(self._loaded) > self._blocks // _SINGLE_BLOCK_COST:
                self._read_all()
            else:
                for token in tokens:
                    self._read_from(self.table.home(token))
        except (OSError, ValueError, IndexError) as error:
            raise SnapshotError(str(error)) from error

    def _read_all(self) -> None:
        is_copied = self._size <= LARGEST_COPIED
        if is_copied:
            whole = blank_memory(self._size)
            with suppress(OSError, AttributeError):  # only a hint, which saves most page faults
                whole.madvise(mmap.MADV_HUGEPAGE)
            self._file.seek(_HEADER_BYTES)
            self._file.readinto(whole)
            table = Table(whole, self.table.used)
        else:
            length = _HEADER_BYTES + self._size
            whole = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ)
            table = Table(memoryview(whole)[_HEADER_BYTES:], self.table.used)
        if table.checksums(0, self._blocks) != self._checksums:
            raise SnapshotError("a checksum is wrong")
        self.table = table
        self.is_whole, self._is_mapped = is_copied, not is_copied
        del self._memory, self._loaded
        if is_copied:
            self._file.close()

    def _read_from(self, slot: int) -> None:
        """Reads blocks until the first empty slot, where a look-up from `slot` ends."""
        while slot >= 0:
            block = slot // BLOCK_SLOTS
            if block not in self._loaded:
                start = block * _BLOCK_BYTES
                data = os.pread(self._file.fileno(), _BLOCK_BYTES, _HEADER_BYTES + start)
                self._memory[start : start + _BLOCK_BYTES] = data
                if self.table.checksums(block, 1)[0] != self._checksums[block]:
                    raise SnapshotError("a checksum is wrong")
                self._loaded.add(block)
            slot = self.table.spill(slot)


def _header(data: bytes, name: str) -> dict[str, Any]:
    line = data[8:].partition(b"\n")[0]
    if not line or data[:8] != b"%08x" % zlib.crc32(line):
        raise SnapshotError("the header is damaged")
    header: dict[str, Any] = json.loads(line)
    if header["signature"] != SIGNATURE:
        raise SnapshotError("another version wrote it")
    if header.get("name") != name:
        raise SnapshotError("it is another snapshot")
    return header
