"""Text files, in whichever encoding and with whichever line endings they were saved."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import cast

from bayesift.errors import InputError, unreadable

MAX_LINE = 1 << 25  # characters
_BLOCK = 1 << 18
# What Chinese and English systems save. Every further candidate is one more way to guess wrong.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = (*_UNICODE, "gb18030", "big5", "cp1252")
# Plain words say nothing about the encoding, and would outweigh a few Chinese names.
_TELLING_WORDS = rb"(?<!\S)[!-~]*+[\x80-\xff]\S*+(?: \S++)?"
_SAMPLE = 1000  # bytes
_NO_EVIDENCE = 0.0005  # the confidence in an encoding that merely allows the bytes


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
        raise unreadable(path, error) from error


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
    """Yields the text in pieces. The encoding is chosen at the first byte that is not ASCII."""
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
                block += b"" if block.endswith(b"\n") else stream.readline(MAX_LINE)
                encoding = _encoding_of(block)
                decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(block).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{name}:{line}: this line is not {encoding} text; the file is "
                "damaged, mixes encodings or is not text. Save it again as UTF-8"
            ) from error
        text = newlines.decode(text, final=not block)
        line += text.count("\n")
        yield text
        if not block:
            return


def _encoding_of(block: bytes) -> str:
    """Guesses the encoding. If none fits, it says UTF-8, so that the error names the bad line."""
    import chardet

    found = chardet.detect(
        block if b"\0" in block else b" ".join([*re.findall(_TELLING_WORDS, block), b""]),
        max_bytes=_SAMPLE,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    name = found["encoding"] if found["confidence"] > _NO_EVIDENCE else None
    return "cp950" if name == "big5hkscs" else name or "utf-8"  # Windows has its own Big5
