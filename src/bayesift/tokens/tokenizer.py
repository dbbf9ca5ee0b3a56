"""The default tokenizer: words, word pairs and their shapes."""

from __future__ import annotations

import threading
import zlib
from array import array
from typing import TypeAlias

from bayesift.mail.extract import Extract
from bayesift.tokens.scanner import CHARACTER_TABLE, Scanner, Trace

# Raise the number whenever a text would get other tokens; every snapshot is then rebuilt.
# The table is part of it, as Unicode's classes differ between the Pythons that may build it.
VERSION = 1 << 32 | zlib.crc32(CHARACTER_TABLE)

# A fingerprint of the content, a key for the main script, and from FIRST_TOKEN on the tokens.
Tokens: TypeAlias = "array[int]"
FIRST_TOKEN = 2
IS_HAN = 2  # the bit of the script's key that marks Chinese
IS_MAIL = 2  # the bit of the fingerprint that tells mail from plain text


class Occurrence:
    """Where a token came from. `start` and `end` count within `source`, the field's value.

    `field` is "text" or a header's name. A measure of the whole text, such as its length, has
    an empty span.
    """

    __slots__ = ("end", "field", "source", "start", "token")

    def __init__(self, token: int, field: str, source: str, start: int, end: int) -> None:
        self.token = token
        self.field = field
        self.source = source
        self.start = start
        self.end = end

    @property
    def spelling(self) -> str:
        text = " ".join(self.source[self.start : self.end].split())
        return text if self.end else "(length and mix of characters)"


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scanner = Scanner()


per_thread = _PerThread()


class Tokenizer:
    """With `repeats`, a token is given as often as it occurs."""

    def __init__(self, repeats: bool = False) -> None:
        self.repeats = repeats

    def scan(self, extract: Extract) -> Tokens:
        return per_thread.scanner.scan(extract.head, extract.text, self.repeats)

    def hashes(self, extract: Extract) -> array[int]:
        """The tokens that would be learned of a message."""
        return self.scan(extract)[FIRST_TOKEN:]

    def occurrences(self, extract: Extract) -> list[Occurrence]:
        trace: Trace = []
        head = extract.head
        per_thread.scanner.scan(head, extract.text, self.repeats, trace)
        found = []
        value_start = value_end = 0
        field = value = ""
        for token, in_head, start, end in trace:
            if not in_head:
                found.append(Occurrence(token, "text", extract.text, start, end))
                continue
            if not value_start <= start < value_end:
                line_start = head.rfind("\n", 0, start) + 1
                field, _, value = head[line_start:].partition("\n")[0].partition(":")
                value_start = line_start + len(field) + 1
                value_end = value_start + len(value)
            start, end = start - value_start, end - value_start
            found.append(Occurrence(token, field, value, start, end))
        return found


_DEFAULT = Tokenizer()


def hash_text(text: str) -> memoryview:
    """The distinct tokens of a plain text, as 64-bit hashes."""
    return memoryview(_DEFAULT.scan(Extract.bounded("", text)))[FIRST_TOKEN:]


def spell_text(text: str) -> dict[int, str]:
    """What each token of `hash_text` stands for."""
    found = _DEFAULT.occurrences(Extract.bounded("", text))
    return {occurrence.token: occurrence.spelling for occurrence in reversed(found)}
