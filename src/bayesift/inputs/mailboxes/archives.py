"""Opens compressed files and archives as streams. Nothing is unpacked to disk."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from bayesift.errors import InputError
from bayesift.inputs.mailboxes import formats
from bayesift.inputs.mailboxes.mbox import Stream

ALWAYS_UNPACKED = 64 << 20
MOST_GROWTH = 200  # a file may also unpack to this many times its size; real mail needs 3 to 30
MOST_LAYERS = 3  # a compressed Maildir in a compressed tar has three
_LZ4_CHUNK = 1 << 20  # the most that Dovecot allows
_ZSTD_STEP = 1024  # bytes, which can unpack to 32 MB
_OFFICE_FILES = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


class Content:
    """A stream whose `start` can be looked at before it is read."""

    def __init__(self, name: str, stream: Stream, count: Callable[[int], None]) -> None:
        self.name = name
        self._stream = stream
        self._count = count
        self._unread = b""
        self.start = self._unread = self.read(formats.TELLING_LENGTH)

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        with _naming_damage(self.name):
            while len(data) < size and (more := self._stream.read(size - len(data))):
                self._count(len(more))
                data += more
        return data


class Archive:
    def __init__(self, file: IO[bytes], name: str, is_wanted: Callable[[str], object]) -> None:
        self._file = file
        self._name = name
        self._is_wanted = is_wanted
        self._room = ALWAYS_UNPACKED

    def contents(self) -> Iterator[Content]:
        """What the file holds: itself, its unpacked form, or its members as `FILE/MEMBER`."""
        whole = Content(self._name, self._file, self._count_packed)
        with _naming_damage(self._name):
            if formats.packing(whole.start) == "zip" and self._file.seekable():
                self._count_packed(self._file.seek(0, os.SEEK_END))
                yield from self._zip_members()
            else:
                yield from self._within(whole, 0)

    def _count_packed(self, size: int) -> None:
        self._room += MOST_GROWTH * size

    def _count_unpacked(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise InputError(
                f"{self._name} unpacks to over {MOST_GROWTH} times its size, which mail does not; "
                "if you trust it, unpack it first"
            )

    def _opened(self, name: str, stream: Stream, layers: int) -> Iterator[Content]:
        return self._within(Content(name, stream, self._count_unpacked), layers + 1)

    def _within(self, content: Content, layers: int) -> Iterator[Content]:
        packing = formats.packing(content.start)
        if packing in (None, "zip") or layers == MOST_LAYERS:
            yield content  # if it is still packed, the reader refuses it
        elif packing == "tar":
            with tarfile.open(fileobj=content, mode="r|") as archive:  # type: ignore[call-overload]
                for member in archive:
                    name = f"{content.name}/{member.name.removeprefix('./')}"
                    if member.isfile() and self._is_wanted(name):
                        yield from self._opened(name, archive.extractfile(member), layers)
        else:
            yield from self._opened(content.name, _decompressed(content, packing), layers)

    def _zip_members(self) -> Iterator[Content]:
        with zipfile.ZipFile(self._file) as archive:
            if _OFFICE_FILES.intersection(archive.namelist()):
                raise InputError(
                    f"{self._name} is not mail: it is an Office file; for a table use --labelled"
                )
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                name = f"{self._name}/{member.filename}"
                if member.is_dir() or not self._is_wanted(name):
                    continue
                try:
                    stream = archive.open(member)
                except RuntimeError as error:  # a password, or a method that Python lacks
                    raise InputError(f"cannot unpack {name}: {error}") from error
                with stream:
                    yield from self._opened(name, stream, 0)


def _decompressed(content: Any, packing: str | None) -> Stream:
    if packing == "gzip":
        return gzip.GzipFile(fileobj=content, mode="rb")
    if packing == "bzip2":
        return bz2.BZ2File(content)
    if packing == "xz":
        return lzma.LZMAFile(content)
    return _ChunkReader(_zstd_chunks(content) if packing == "zstd" else _lz4_chunks(content))


class _ChunkReader:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def read(self, size: int, /) -> bytes:
        if data := self._chunk.read(size):
            return data
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.read(size)


def _zstd_chunks(content: Stream) -> Iterator[bytes]:
    """Unpacks zstd. The library's own reader would not notice that a file is cut short."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    try:
        while packed := frame.unused_data or content.read(_ZSTD_STEP):
            frame = decompressor.decompressobj() if frame.eof else frame
            if chunk := frame.decompress(packed):
                yield chunk
    except zstandard.ZstdError as error:
        raise OSError(error) from error
    if not frame.eof:
        raise EOFError("it is cut short")


def _lz4_chunks(content: Stream) -> Iterator[bytes]:
    """Dovecot's own format: the size of the largest chunk, then each block's length and bytes."""
    from lz4 import block

    content.read(len(formats.DOVECOT_LZ4))
    largest = min(int.from_bytes(content.read(4)), _LZ4_CHUNK)
    try:
        while length := int.from_bytes(content.read(4)):
            yield block.decompress(content.read(min(length, _LZ4_CHUNK)), largest)
    except block.LZ4BlockError as error:
        raise OSError(error) from error


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"cannot read {name}: {error}") from error
