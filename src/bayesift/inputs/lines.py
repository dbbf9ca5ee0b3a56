"""Text files, in whichever encoding and with whichever line endings they were saved."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import cast

from bayesift.errors import InputError

MAX_LINE = 1 << 25  # characters
_BLOCK = 1 << 18
# What Chinese and English systems save. Every further candidate is one more way to guess wrong.
_ENCODINGS = {"gbk": "gb18030", "gb18030": "gb18030", "big5": "cp950", "windows-1252": "cp1252"}
_DETECTED = 1 << 16  # bytes of the lines that are not ASCII
_ASCII = bytes(range(128))


def read_lines(path: str) -> Iterator[tuple[str, str]]:
    """Yields `FILE:LINE` and the text of every line, empty ones too. `-` is standard input."""
    with open_bytes(path) as stream:
        for number, line in enumerate(decode_lines(stream, path), 1):
            yield f"{path}:{number}", line


def read_text(path: str) -> str:
    """Returns a whole text file, with each line ending as `\\n`."""
    with open_bytes(path) as stream:
        return "".join(_decode(stream, path))


def open_bytes(path: str) -> AbstractContextManager[io.BufferedReader]:
    """Opens a file, or standard input for `-`."""
    if path == "-":
        return nullcontext(cast(io.BufferedReader, sys.stdin.buffer))
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def decode_lines(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """Yields each line without its ending, as soon as it has arrived."""
    unfinished: list[str] = []
    size = 0
    for text in _decode(stream, name):
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = "".join(unfinished) + lines[0]
            unfinished, size = [], 0
            yield from lines
        unfinished.append(rest)
        size += len(rest)
        if size > MAX_LINE:
            raise InputError(f"{name} has a line of more than {MAX_LINE:,} characters")
    if size:
        yield "".join(unfinished)


def _decode(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """Yields the text in pieces. The encoding stays open while there is only ASCII."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder = None
    encoding = "ascii"
    line = 1
    while True:
        block = stream.read1(_BLOCK)
        try:
            if decoder is not None:
                text = decoder.decode(block, final=not block)
            elif block.isascii() and b"\0" not in block:
                text = block.decode("ascii")
            else:
                block, sample = _with_sample(block, stream)
                encoding = _encoding_of(sample)
                decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(block).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{name}:{line}: this line is not {encoding.replace('_', '-')} text; the file is "
                "damaged, mixes encodings or is not text. Save it again as UTF-8"
            ) from error
        text = newlines.decode(text, final=not block)
        line += text.count("\n")
        yield text
        if not block:
            return


def _with_sample(block: bytes, stream: io.BufferedReader) -> tuple[bytes, bytes]:
    """Reads on, and returns all that is read and the part of it that shows the encoding."""
    data = bytearray(block)
    more = block
    wanted = 2 * _BLOCK if stream.seekable() else 0  # a pipe is not kept waiting for more lines
    while more and len(data) < MAX_LINE and (len(data) < wanted or not _ends_a_line(more)):
        data += (more := stream.read1(_BLOCK))
    block = bytes(data)
    # Ending at a line break cuts no character in two.
    end = max(block.rfind(b"\n"), block.rfind(b"\r")) if more else len(block)
    if _is_wide(block):
        return block, block[: end - end % 2 if more else end]
    return block, b"\n".join(line for line in block[:end].splitlines() if not line.isascii())


def _ends_a_line(data: bytes) -> bool:
    """Whether a line ends in `data`, other than ASCII lines before an unfinished one."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r"))
    return end >= 0 and (data[end:].isascii() or not data[:end].isascii())


def _is_wide(data: bytes) -> bool:
    return b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _encoding_of(sample: bytes) -> str:
    if _is_wide(sample) and (wide := _wide_encoding(sample)):
        return wide
    # What is UTF-8 but for a few bytes is not put to a guess, so that the damage gets named.
    lost = len(sample) - len(sample.decode(errors="ignore").encode())
    if not lost or 8 * lost < len(sample.translate(None, _ASCII)):
        return "utf_8"
    from chardetng_py import EncodingDetector

    sample = sample[:_DETECTED]
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    is_chinese = 2 * in_runs > len(sample.translate(None, _ASCII))
    detector = EncodingDetector()
    detector.feed(sample, last=False)
    # The hint favours GBK and Big5 alike, as both are in use under that domain.
    guess = detector.guess(tld=b"sg" if is_chinese else None, allow_utf8=False)
    return _ENCODINGS.get(guess.lower(), "gb18030" if is_chinese else "cp1252")


def _wide_encoding(sample: bytes) -> str | None:
    """UTF-16 and UTF-32, which chardetng leaves out, show in a mark or in their white space."""
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf_32"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    spaces, encoding = max(
        (sum(map(sample.decode(name, "ignore").count, " \r\n")), name)
        for name in ("utf_16_le", "utf_16_be")
    )
    return encoding if 4 * spaces > sum(map(sample.count, b" \r\n")) else None
