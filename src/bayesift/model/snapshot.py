"""A layer as a file: a header line, the table, a checksum for each block of slots, and a
sample of good mail. It is copied and never mapped, as cutting a mapped file kills its readers.
"""

from __future__ import annotations

import os
import sys
import zlib
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from bayesift.model.layer import Layer
from bayesift.model.table import BLOCK_SLOTS, SLOT_BYTES, SumTable, blank_memory, memory_to_fill
from bayesift.tokens import VERSION, Tokens

# Raise the number with any change to the layout or to the default method's constants.
SIGNATURE = f"bayesift snapshot 3, tokens {VERSION:x}, {sys.byteorder}-endian"

_HEADER_BYTES = 4096
_LENGTH_BYTES = 4
_CHECKSUM_BYTES = 8
_BLOCK_BYTES = BLOCK_SLOTS * SLOT_BYTES
# Reading and verifying a large file costs more than judging a few messages from single blocks.
_SMALL_FILE = 2 << 20
_SINGLE_BLOCK_COST = 24  # in blocks that are read together


class SnapshotError(Exception):
    """A snapshot is missing, damaged or from another version. The ledger can replace it."""


class SiteLayer(Layer):
    """The site's fitted model, with the tokens of some good mail to weigh users' layers against."""

    def __init__(
        self,
        table: SumTable | None = None,
        messages: Sequence[int] = (0, 0),
        tokens: Sequence[int] = (0, 0),
        good: Sequence[Tokens] = (),
    ) -> None:
        super().__init__(table, messages, tokens)
        self._good = good

    def good_mail(self) -> Iterator[Tokens]:
        return iter(self._good)


def snapshot_parts(name: str, layer: Layer, notes: dict[str, Any]) -> list[memoryview]:
    """The bytes of the file, without a copy of the table."""
    table = layer.table
    blocks = table.capacity // BLOCK_SLOTS
    good = [each.to_bytes() for each in layer.good_mail()] if isinstance(layer, SiteLayer) else []
    sample = b"".join(len(each).to_bytes(_LENGTH_BYTES) + each for each in good)
    header = {
        **notes,
        "signature": SIGNATURE,
        "name": name,
        "table": f"{blocks} {table.used}",
        "messages": " ".join(map(str, layer.messages)),
        "tokens": " ".join(map(str, layer.tokens)),
        "sample": f"{len(sample)} {zlib.crc32(sample)}",
    }
    # Not JSON, whose import would slow every start.
    line = ";".join(f"{key}={value}" for key, value in header.items()).encode()
    first = (b"%08x%s\n" % (zlib.crc32(line), line)).ljust(_HEADER_BYTES)
    parts = (first, table.memory, table.checksums(0, blocks).tobytes(), sample)
    return [memoryview(part) for part in parts]


class Snapshot(SiteLayer):
    """A read-only layer. No slot is used before its block has been verified."""

    def __init__(self, path: str, name: str) -> None:
        try:
            self._file = open(path, "rb", buffering=0)  # noqa: SIM115
            header = _header(self._file.read(_HEADER_BYTES), name)
            self._blocks, used = map(int, header["table"].split())
            self._sample_bytes, self._sample_checksum = map(int, header["sample"].split())
            self._size = self._blocks * _BLOCK_BYTES
            self._file.seek(_HEADER_BYTES + self._size)
            checksums = self._file.read(_CHECKSUM_BYTES * self._blocks)
            rest = os.fstat(self._file.fileno()).st_size - self._file.tell()
        except OSError as error:
            raise SnapshotError(str(error)) from error
        if len(checksums) != _CHECKSUM_BYTES * self._blocks or rest != self._sample_bytes:
            raise SnapshotError("the file has the wrong length")
        self._checksums = array("q", checksums)
        self._memory = blank_memory(self._size)
        messages, tokens = ([*map(int, header[key].split())] for key in ("messages", "tokens"))
        super().__init__(SumTable(self._memory, used), messages, tokens)
        self.notes = header
        self._sample: bytes | None = None
        self.is_whole = False
        self._loaded: set[int] = set()
        if self._size < _SMALL_FILE or not hasattr(os, "pread"):
            self.load()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def good_mail(self) -> Iterator[Tokens]:
        sample, start = self._read_sample(), 0
        while start < len(sample):
            length = int.from_bytes(sample[start : start + _LENGTH_BYTES])
            start += _LENGTH_BYTES + length
            yield Tokens.from_bytes(sample[start - length : start])

    def _read_sample(self) -> bytes:
        if self._sample is None:
            sample = bytearray(self._sample_bytes)
            self._read_into(sample, _HEADER_BYTES + self._size + _CHECKSUM_BYTES * self._blocks)
            if zlib.crc32(sample) != self._sample_checksum:
                raise SnapshotError("a checksum is wrong")
            self._sample = bytes(sample)
        return self._sample

    def load(self, keys: array[int] | None = None) -> None:
        if self.is_whole:
            return
        try:
            if keys is None or len(self._loaded) + len(keys) > self._blocks // _SINGLE_BLOCK_COST:
                self._read_all()
            else:
                for key in keys:
                    self._read_from(self.table.home(key))
        except (OSError, ValueError, IndexError) as error:
            raise SnapshotError(str(error)) from error

    def _read_all(self) -> None:
        whole = memory_to_fill(self._size)
        self._read_into(whole, _HEADER_BYTES)
        table = SumTable(whole, self.table.used)
        if table.checksums(0, self._blocks) != self._checksums:
            raise SnapshotError("a checksum is wrong")
        self._read_sample()
        self.table, self.is_whole = table, True
        del self._memory, self._loaded
        self._file.close()

    def _read_into(self, memory: Any, offset: int) -> None:
        try:
            if hasattr(os, "preadv"):  # forked processes share the file's position
                os.preadv(self._file.fileno(), [memory], offset)
            else:
                self._file.seek(offset)
                self._file.readinto(memory)
        except OSError as error:
            raise SnapshotError(str(error)) from error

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


def _header(data: bytes, name: str) -> dict[str, str]:
    line = data[8:].partition(b"\n")[0]
    if not line or data[:8] != b"%08x" % zlib.crc32(line):
        raise SnapshotError("the header is damaged")
    header = dict(field.partition("=")[::2] for field in line.decode().split(";"))
    if header.get("signature") != SIGNATURE:
        raise SnapshotError("another version wrote it")
    if header.get("name") != name:
        raise SnapshotError("it is another snapshot")
    return header
