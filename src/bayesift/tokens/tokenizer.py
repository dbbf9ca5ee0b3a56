"""The default tokenizer: words, word pairs and their shapes."""

from __future__ import annotations

import threading
import zlib
from array import array

from bayesift.mail.extract import Extract
from bayesift.tokens.characters import TABLE
from bayesift.tokens.forwarding import note_above_forward, says_forward
from bayesift.tokens.scan import Tokens
from bayesift.tokens.scanner import Scanner, Tracer

# Raise the number whenever a message would get other tokens or another language; every snapshot
# is then rebuilt. The table is part of it, as Unicode differs between the Pythons that build it.
VERSION = 3 << 32 | zlib.crc32(TABLE)

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
_LONGEST_KEPT_SCANNER = 1 << 18


class Occurrence:
    """Where a token came from. `start` and `end` count within `source`, the field's value.

    `field` is "text", "hidden" or a name in the head. A measure of the whole text, such as its
    length, has an empty span.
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
    scanner: Scanner | None = None

    def scanner_for(self, length: int) -> Scanner:
        scanner = self.scanner
        if scanner is None or scanner.longest < length:
            scanner = Scanner(max(min(2 * length, _LONGEST_KEPT_SCANNER), length))
            if length <= _LONGEST_KEPT_SCANNER:
                self.scanner = scanner
        return scanner


_per_thread = _PerThread()


class Tokenizer:
    """With `repeats`, a token is given as often as it occurs. `Tokens` describes the marks."""

    def __init__(self, repeats: bool = False, with_marks: bool = False) -> None:
        self.repeats = repeats
        self.with_marks = with_marks

    def scan(self, extract: Extract, for_learning: bool = False) -> Tokens:
        """`for_learning` leaves out what only a verdict needs."""
        if for_learning or not extract.documents:
            return self._tokens(extract, for_learning)
        tokens = self._tokens(extract.judged, False)
        # A person's label is found by what was learned, and documents are not.
        tokens.fingerprint = self._tokens(extract, True).fingerprint
        return tokens

    def _tokens(self, extract: Extract, for_learning: bool) -> Tokens:
        tokens = self._scan(extract, with_places=not (for_learning or self.repeats))
        if for_learning:
            return tokens
        if "subject" in extract.fields and says_forward(extract.field("subject")):
            note = note_above_forward(extract.text)
            if note is not None:
                tokens.is_forward = True
                tokens.own_places = len(self._scan(Extract(extract.fields, note), True).places)
        return with_signs(tokens, extract)

    def hashes(self, extract: Extract) -> array[int]:
        """The tokens that would be learned of a message."""
        return self.scan(extract, for_learning=True).learned

    def occurrences(self, extract: Extract) -> list[Occurrence]:
        """Where each token that would be learned stands in `extract.kept()`."""
        found: list[Occurrence] = []

        def note(token: int, field: str, source: str, start: int, end: int, _: int) -> None:
            found.append(Occurrence(token, field, source, start, end))

        self._scan(extract, with_places=False, tracer=note)
        return found

    def occurrences_at(self, extract: Extract, places: range) -> list[Occurrence]:
        """Where each token of a stretch of `Tokens.places` stands in the text."""
        found: list[Occurrence] = []

        def note(token: int, field: str, source: str, start: int, end: int, place: int) -> None:
            if place in places:
                found.append(Occurrence(token, field, source, start, end))

        self._scan(extract, with_places=True, tracer=note)
        return found

    def _scan(self, extract: Extract, with_places: bool, tracer: Tracer = None) -> Tokens:
        text, hidden, kept = extract.text, extract.hidden, extract.kept_text()
        parts: tuple[tuple[str, str], ...] = ()
        longest = len(kept)
        if with_places:
            parts = (("text", text), ("hidden", hidden)) if hidden else (("text", text),)
            longest += len(text) + len(hidden)
        scanner = _per_thread.scanner_for(longest)
        options = self.repeats, self.with_marks
        return Tokens(*scanner.scan(extract.fields, kept, extract.is_mail, *options, parts, tracer))


def with_signs(tokens: Tokens, extract: Extract) -> Tokens:
    """Notes the two signs that can decide a verdict without any lessons."""
    tokens.has_gtube = GTUBE in extract.text
    tokens.is_unreadable = "unreadable" in extract.fields
    return tokens
