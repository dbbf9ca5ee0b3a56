# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The scanning loop: from text to token hashes, with no string made on the way."""

from __future__ import annotations

import os
from array import array
from typing import Any

import cython

Entries: Any = cython.typedef(cython.const[cython.uint][::1])
Characters: Any = cython.typedef(cython.uint[::1])  # type: ignore
Positions: Any = cython.typedef(cython.ushort[::1])
Hashes: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore

# The layout of the character table, as `tools/character_table.py` writes it.
CODE = cython.declare(cython.const[cython.uint], 0x1FFFFF)
SCRIPT = cython.declare(cython.const[cython.uint], 0xF000000)
SPACE = cython.declare(cython.const[cython.uint], 0)
INVISIBLE = cython.declare(cython.const[cython.uint], 1)
SYMBOL = cython.declare(cython.const[cython.uint], 2)
DIGIT = cython.declare(cython.const[cython.uint], 3)
LETTER = cython.declare(cython.const[cython.uint], 4)
IDEOGRAPH = cython.declare(cython.const[cython.uint], 5)
LATIN = cython.declare(cython.const[cython.uint], 1)
HAN = cython.declare(cython.const[cython.uint], 2)
KANA = cython.declare(cython.const[cython.uint], 3)

with open(os.path.join(os.path.dirname(__file__), "characters.bin"), "rb") as _file:
    CHARACTER_TABLE = _file.read()

MASK = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
ODD = cython.declare(cython.const[cython.ulonglong], 0x2545F4914F6CDD1D)
MAX_CHARACTERS = cython.declare(cython.const[cython.int], 16384)
MAX_TOKENS = cython.declare(cython.const[cython.int], 16000)
SEEN_SLOTS = cython.declare(cython.const[cython.int], 32768)
MOST_LATIN = cython.declare(cython.const[cython.uint], 150)  # or padding would set the script
# A subject or a short text has few words, so its letter pairs and triples are evidence too.
SHORT_TEXT = cython.declare(cython.const[cython.int], 400)

# The two lowest bits of a token give its sort. The model keeps odd keys for its own records.
# Words are those of the text, the subject, links and attachment names.
WORD = cython.declare(cython.const[cython.uint], 0)
OTHER = cython.declare(cython.const[cython.uint], 2)

# Token, whether in the head, start and end. A measure of the whole text has an empty span.
Trace = list[tuple[int, bool, int, int]]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mix(state: cython.ulonglong, value: cython.ulonglong) -> cython.ulonglong:
    state = ((state ^ value) * ODD) & MASK
    return state ^ (state >> 29)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _salted(salt: cython.ulonglong, value: cython.ulonglong) -> cython.ulonglong:
    """Keeps equal values apart that mean different things."""
    return _mix((salt * ODD) & MASK, value)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _kind(entry: cython.uint) -> cython.uint:
    return entry >> 21 & 7


@cython.cfunc
@cython.exceptval(check=False)
def _bucket(number: cython.int) -> cython.int:
    """Two steps for each doubling."""
    bits: cython.int = 0
    while number >> bits:
        bits += 1
    return 2 * bits + (number >> (bits - 2) & 1 if bits > 2 else 0)


def hash_word(word: str) -> int:
    """The token for a whole string, as a word."""
    return _hash_stretch(word, 0, len(word))


@cython.cfunc
def _hash_stretch(word: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.ulonglong:
    state: cython.ulonglong = 1
    at: cython.Py_ssize_t
    for at in range(start, end):
        state = _mix(state, ord(word[at]))
    return (state >> 3 << 3) | 4 | WORD


_TEXT = cython.declare(cython.const[cython.ulonglong], 0)
_SUBJECT = cython.declare(cython.ulonglong, hash_word("subject"))
_LINK = cython.declare(cython.ulonglong, hash_word("link"))
_ATTACHMENT = cython.declare(cython.ulonglong, hash_word("attachment"))
_FROM = cython.declare(cython.ulonglong, hash_word("from"))
_DATE = cython.declare(cython.ulonglong, hash_word("date"))
_RECEIVED = cython.declare(cython.ulonglong, hash_word("received"))
_MESSAGE_ID = cython.declare(cython.ulonglong, hash_word("message-id"))
_TYPE = cython.declare(cython.ulonglong, hash_word("content-type"))
_ENCODING = cython.declare(cython.ulonglong, hash_word("content-transfer-encoding"))
_HTML = cython.declare(cython.ulonglong, hash_word("html"))


@cython.final
@cython.cclass
class Scanner:
    """Holds the working space of a scan, so each thread needs its own."""

    table: Entries
    chars: Characters  # the table entries of the field in hand
    places: Characters  # where each of those stood in the source
    count: cython.int
    buffer: Any
    tokens: Hashes
    size: cython.int
    room: cython.int
    seen: Positions  # a hash set of positions in `tokens`
    seen_mask: cython.int
    scripts: Characters
    fingerprint: cython.ulonglong
    field: cython.ulonglong
    repeats: cython.bint
    trace: Any
    in_head: cython.bint

    def __init__(self) -> None:
        self.table = memoryview(CHARACTER_TABLE).cast("I")
        self.chars = array("I", [0]) * (MAX_CHARACTERS + 10)
        self.places = array("I", [0]) * (MAX_CHARACTERS + 10)
        self.buffer = array("Q", [0]) * MAX_TOKENS
        self.tokens = self.buffer
        self.seen = array("H", [0]) * SEEN_SLOTS
        self.scripts = array("I", [0]) * 16

    def scan(
        self, head: str, text: str, repeats: cython.bint = False, trace: Any = None
    ) -> array[int]:
        """Returns the fingerprint, the main script's key, and then the tokens.

        Every occurrence of a token is added to `trace`, if that is a `Trace`.
        """
        at: cython.Py_ssize_t
        self.seen_mask = 1023
        at = 2 * (len(head) + len(text)) + 6 * min(len(text), SHORT_TEXT) + 4 * min(len(head), 500)
        while self.seen_mask < min(at, SEEN_SLOTS - 1):
            self.seen_mask = 2 * self.seen_mask + 1
        for at in range(self.seen_mask + 1):
            self.seen[at] = 0
        for at in range(16):
            self.scripts[at] = 0
        self.size = 2
        self.room = min(MAX_TOKENS, 3 * self.seen_mask // 4)
        self.fingerprint = 0
        self.repeats = repeats
        self.trace = trace

        self.in_head = False
        self.field = _TEXT
        self._read(text, 0, len(text))
        self._words()
        if not head:  # mail has its headers instead, which padding does not sway
            self._drop_separators()
            self._measure()
            if self.count <= SHORT_TEXT:
                self._letter_groups()
        self.in_head = True
        self._head(head)

        self.trace = None
        self.tokens[0] = (_mix(self.fingerprint, 1) >> 2 << 2) | (3 if head else 1)
        script: cython.uint = self._main_script()
        self.tokens[1] = (_mix(ODD, script) >> 2 << 2) | (3 if script == HAN else 1)
        found: array[int] = self.buffer[: self.size]
        return found

    def fold(self, text: str) -> str:
        """`text` as the scanner sees it: lowercase, simplified, half-width and undisguised."""
        self._read(text, 0, len(text))
        return "".join([chr(self.chars[at] & CODE) for at in range(self.count)])

    @cython.cfunc
    def _head(self, head: str) -> cython.void:
        start: cython.Py_ssize_t = 0
        colon: cython.Py_ssize_t
        charset: cython.Py_ssize_t
        end: cython.Py_ssize_t
        while start < len(head):
            end = head.find("\n", start)
            end = len(head) if end < 0 else end
            colon = head.find(":", start, end)
            self.field = _hash_stretch(head, start, colon)
            # How the text was encoded says nothing that a sender cannot change for free.
            if colon >= 0 and self.field != _ENCODING:
                charset = head.find("charset", colon, end) if self.field == _TYPE else -1
                self._read(head, colon + 1, end if charset < 0 else charset)
                if self.field in (_DATE, _RECEIVED):
                    self._blank_date()
                self._words()
                if self.field == _SUBJECT:
                    # What a word has come to mean in the text, it means in a subject too.
                    self.field = _TEXT
                    self._words()
                    self.field = _SUBJECT
                    self._drop_separators()
                    self._letter_groups()
            start = end + 1

    @cython.cfunc
    def _blank_date(self) -> cython.void:
        """Leaves of a date only its zone.

        People keep years of good mail and a month of spam, so this month would look like spam.
        """
        start: cython.int = 0
        end: cython.int = 0
        at: cython.int
        for at in range(self.count):
            if self.chars[at] & CODE == ord(";"):
                start = at
            elif self.chars[at] & CODE == ord(":"):
                end = at + 3
        if start or self.field == _DATE:
            for at in range(start, end if end > start else self.count):
                self.chars[at] = ord(" ")

    @cython.cfunc
    def _read(self, text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Folds a stretch of text into `chars`, dropping the invisible and surplus spaces."""
        table: Entries = self.table
        chars: Characters = self.chars
        places: Characters = self.places
        count: cython.int = 0
        spaces: cython.int = 7
        is_traced: cython.bint = self.trace is not None
        at: cython.Py_ssize_t
        code: cython.uint
        entry: cython.uint
        for at in range(start, min(end, start + MAX_CHARACTERS)):
            code = ord(text[at])
            if code < 0x20000:
                entry = table[code]
            elif code < 0x40000:
                entry = code | IDEOGRAPH << 21 | HAN << 24
            else:
                continue
            if _kind(entry) == INVISIBLE:
                continue
            # Each bit says whether one of the last three characters was a space.
            spaces = (spaces << 1 | (_kind(entry) == SPACE)) & 7
            if spaces == 7:
                continue
            chars[count] = entry
            if is_traced:
                places[count] = at
            count += 1
        while count and _kind(self.chars[count - 1]) == SPACE:
            count -= 1
        # Spaces past the end let the loops look ahead without checking.
        for at in range(count, count + 8):
            self.chars[at] = ord(" ")
        self.count = count

    @cython.cfunc
    def _measure(self) -> cython.void:
        """Emits the length of the text in hand, and its numbers of each sort of character."""
        at: cython.int
        digits: cython.int = 0
        capitals: cython.int = 0
        symbols: cython.int = 0
        for at in range(self.count):
            digits += _kind(self.chars[at]) == DIGIT
            symbols += _kind(self.chars[at]) == SYMBOL
            capitals += self.chars[at] >> 28
        # Twice each: as one token among hundreds, a measure would be learned too slowly.
        for at in range(2):
            self._emit(_salted(20 + at, _bucket(self.count)), OTHER, 0, 0)
            self._emit(_salted(22 + at, _bucket(self.count) >> 1), OTHER, 0, 0)
            self._emit(_salted(24 + at, _bucket(digits) >> 1), OTHER, 0, 0)
            self._emit(_salted(26 + at, _bucket(capitals) >> 1), OTHER, 0, 0)
            self._emit(_salted(28 + at, _bucket(symbols) >> 1), OTHER, 0, 0)

    @cython.cfunc
    def _main_script(self) -> cython.uint:
        # Other scripts count for more: a Han character says as much as several letters, and
        # all mail has Latin links and footers.
        best: cython.uint = LATIN
        most: cython.uint = min(self.scripts[LATIN], MOST_LATIN)
        script: cython.uint
        for script in range(16):
            if script != LATIN and 5 * self.scripts[script] > most:
                best, most = script, 5 * self.scripts[script]
        return KANA if best == HAN and 4 * self.scripts[KANA] > self.scripts[HAN] else best

    @cython.cfunc
    def _words(self) -> cython.void:
        """Emits words, and pairs of them whatever spaces and symbols stand between."""
        is_prose: cython.bint = self.field in (_TEXT, _SUBJECT)
        sort: cython.uint = WORD if is_prose or self.field in (_LINK, _ATTACHMENT) else OTHER
        chars: Characters = self.chars
        at: cython.int = 0
        start: cython.int
        previous_start: cython.int = 0
        previous: cython.ulonglong = 0
        content: cython.ulonglong = self.field
        word: cython.ulonglong
        entry: cython.uint
        script: cython.uint
        digits: cython.int
        length: cython.int
        while at < self.count:
            entry = chars[at]
            start = at
            at += 1
            if _kind(entry) <= SYMBOL:
                if is_prose and _kind(entry) == SYMBOL:
                    self._emit(_salted(3, entry & CODE), OTHER, start, at)
                    content = _mix(content, entry & CODE)
                continue
            word = entry & CODE
            script = entry & SCRIPT
            digits = _kind(entry) == DIGIT
            length = 1
            if _kind(entry) != IDEOGRAPH:
                while DIGIT <= _kind(chars[at]) <= LETTER:
                    word = (word * 1000003 + (chars[at] & CODE)) & MASK
                    script = max(script, chars[at] & SCRIPT)
                    digits += _kind(chars[at]) == DIGIT
                    at += 1
                length = at - start
                while 2 * length == at - start + 1 and self._spelled_on(at - 1, start):
                    word = (word * 1000003 + (chars[at + 1] & CODE)) & MASK
                    digits += _kind(chars[at + 1]) == DIGIT
                    length += 1
                    at += 2
            word = _mix(word, 2)
            content = _mix(content, word)
            self.scripts[script >> 24] += length * (is_prose and digits == 0)
            self._emit(word, sort, start, at)
            if digits:
                # The shape tells a price from a telephone number that was never seen before.
                self._emit(
                    _salted(4, 4 * min(digits, 20) + min(length - digits, 3)), OTHER, start, at
                )
            if previous and self.field != _HTML:
                self._emit(_mix((previous * 31) & MASK, word), OTHER, previous_start, at)
            previous, previous_start = word, start
        if sort == WORD or self.field in (_FROM, _MESSAGE_ID):
            # A sum, as the order of the headers is no part of the content.
            self.fingerprint = (self.fingerprint + content) & MASK

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _lone_after_gap(self, at: cython.int) -> cython.bint:
        """Whether one separator and then a one-letter word follow `at`."""
        return bool(
            _kind(self.chars[at + 1]) <= SYMBOL
            and DIGIT <= _kind(self.chars[at + 2]) <= LETTER
            and not DIGIT <= _kind(self.chars[at + 3]) <= LETTER
        )

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _spelled_on(self, at: cython.int, start: cython.int) -> cython.bint:
        """Whether a word that is spelled like v.i.a.g.r.a from `start` goes on past `at`."""
        if not self._lone_after_gap(at):
            return False
        gap: cython.uint = self.chars[at + 1]
        before: cython.uint = self.chars[at - 1] if at > start else 0
        after: cython.uint = self.chars[at + 3] if self._lone_after_gap(at + 2) else 0
        if gap == before:
            return True
        if not before and not after and _kind(gap) == SPACE:
            return False  # two short words, as in "am I a"
        # Amid another separator, as in "a f.r.e.e e-m.a.i.l", this one is real.
        if before and (before == after or (at > start + 2 and before == self.chars[at - 3])):
            return False
        if after and after != gap and (_kind(gap) == SPACE or after == self.chars[at + 5]):
            return _kind(after) == SPACE and not before
        return not before or _kind(before) == _kind(gap)

    @cython.cfunc
    def _drop_separators(self) -> cython.void:
        """Closes up text in which the same separator stands between every two characters."""
        chars: Characters = self.chars
        count: cython.int = min(1, self.count)
        dropped: cython.int = -9
        at: cython.int
        separator: cython.uint = 0
        for at in range(1, self.count + 6):
            if (
                at < self.count - 1
                and _kind(chars[at]) <= SYMBOL < _kind(chars[count - 1])
                and _kind(chars[at + 1]) > SYMBOL
                and ((dropped == at - 2 and chars[at] == separator) or self._repeats(at))
            ):
                dropped, separator = at, chars[at]
                continue
            chars[count], self.places[count] = chars[at], self.places[at]
            count += 1
        self.count = max(0, count - 6)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _repeats(self, at: cython.int) -> cython.bint:
        """Whether the separator at `at` comes again after each of the next characters."""
        again: cython.bint = self.chars[at + 2] == self.chars[at] and at + 2 < self.count
        # A space on each side of a one-letter word is no disguise.
        return bool(
            again and (_kind(self.chars[at]) == SYMBOL or self.chars[at + 4] == self.chars[at])
        )

    @cython.cfunc
    def _letter_groups(self) -> cython.void:
        at: cython.int
        end: cython.int
        window: cython.ulonglong = ord(" ")
        for at in range(self.count + 1 if self.count else 0):
            window = (window << 22 & MASK) >> 1 | (self.chars[at] & CODE)
            end = min(at + 1, self.count)
            # Two Han characters are a pair of words already.
            if not (at and _kind(self.chars[at - 1]) == _kind(self.chars[at]) == IDEOGRAPH):
                self._emit(_salted(8, window << 22 & MASK), OTHER, max(0, at - 1), end)
            if at:
                self._emit(_salted(9, window), OTHER, max(0, at - 2), end)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _emit(
        self, value: cython.ulonglong, sort: cython.uint, start: cython.int, end: cython.int
    ) -> cython.void:
        # The third bit keeps a token from being 0, which marks an empty slot.
        token: cython.ulonglong = (_mix(value, self.field) >> 3 << 3) | 4 | sort
        slot: cython.uint = token >> 32 & self.seen_mask
        size: cython.int = self.size
        if self.trace is not None:
            self._trace(token, start, end)
        if size == self.room:
            return
        if not self.repeats:
            while self.seen[slot]:
                if self.tokens[self.seen[slot]] == token:
                    return
                slot = (slot + 1) & self.seen_mask
            self.seen[slot] = size
        self.tokens[size] = token
        self.size = size + 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _trace(self, token: cython.ulonglong, start: cython.int, end: cython.int) -> cython.void:
        if end:
            start, end = self.places[start], self.places[end - 1] + 1
        self.trace.append((token, self.in_head, start, end))
