# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The scanning loop: from folded text to token hashes, with no string made on the way.

Saved models rest on these hashes, so a token keeps its hash for good.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython

from bayesift.mail.extract import FACTS, GIVEN_FIELD, Fields
from bayesift.tokens import characters
from bayesift.tokens.fields import evidence
from bayesift.tokens.folding import Normalizer

Numbers: Any = cython.typedef(cython.uint[::1])  # type: ignore
Hashes: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore
Scripts: Any = cython.typedef(cython.uchar[::1])

CODE = cython.declare(cython.uint, characters.CODE)
KIND = cython.declare(cython.uint, characters.KIND)
SPACE = cython.declare(cython.uint, characters.SPACE)
SYMBOL = cython.declare(cython.uint, characters.SYMBOL)
DIGIT = cython.declare(cython.uint, characters.DIGIT)
LETTER = cython.declare(cython.uint, characters.LETTER)
IDEOGRAPH = cython.declare(cython.uint, characters.IDEOGRAPH)
SCRIPT = cython.declare(cython.uint, characters.SCRIPT)
SCRIPT_SHIFT = cython.declare(cython.uint, characters.SCRIPT_SHIFT)
NO_SCRIPT = cython.declare(cython.uint, characters.NO_SCRIPT)
NO_WORD = cython.declare(cython.uint, characters.NO_WORD)
PAIR = cython.declare(cython.uint, characters.PAIR)
CAPITAL = cython.declare(cython.uint, characters.CAPITAL)
QUOTED = cython.declare(cython.uint, characters.QUOTED)
BREAK = cython.declare(cython.uint, characters.BREAK)
PASSAGE_END = cython.declare(cython.uint, characters.PASSAGE_END)

MASK = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)
ODD = cython.declare(cython.const[cython.ulonglong], 0x2545F4914F6CDD1D)
# A subject or a short text has few words, so its letter pairs and triples are evidence too.
SHORT_TEXT = cython.declare(cython.const[cython.int], 400)
LONGEST_FIELD = cython.declare(cython.const[cython.int], 4096)  # characters that count
FIRST_EMOJI = cython.declare(cython.const[cython.uint], 0x2600)
EMOJI_PLANE = cython.declare(cython.const[cython.uint], 0x1F000)
LAST_DINGBAT = cython.declare(cython.const[cython.uint], 0x27BF)

# A token's three lowest bits. It is never 0, which is an empty slot. Only a mark is odd.
WORD = cython.declare(cython.const[cython.uint], 4)
OTHER = cython.declare(cython.const[cython.uint], 6)
MARK = cython.declare(cython.const[cython.uint], 1)  # counts messages with a field or a fact

# Salts keep equal values apart that mean different things. A measure has two.
WORD_SALT = cython.declare(cython.const[cython.uint], 2)
SYMBOL_SALT = cython.declare(cython.const[cython.uint], 3)
SHAPE_SALT = cython.declare(cython.const[cython.uint], 4)
PAIR_SALT = cython.declare(cython.const[cython.uint], 8)
TRIPLE_SALT = cython.declare(cython.const[cython.uint], 9)
LENGTH_SALT = cython.declare(cython.const[cython.uint], 20)
ROUGH_LENGTH_SALT = cython.declare(cython.const[cython.uint], 22)
DIGITS_SALT = cython.declare(cython.const[cython.uint], 24)
CAPITALS_SALT = cython.declare(cython.const[cython.uint], 26)
SYMBOLS_SALT = cython.declare(cython.const[cython.uint], 28)

_MOST_PER_CHARACTER = cython.declare(cython.const[cython.int], 3)  # a word, its shape and a pair
_MEASURES = cython.declare(cython.const[cython.int], 10)
_PER_FIELD = cython.declare(cython.const[cython.int], 30)  # tokens, roughly
_FEWEST_SLOTS = cython.declare(cython.const[cython.int], 256)
# An empty slot points at the first entry of `hashes`, which holds the token that is looked for.
_NONE = cython.declare(cython.const[cython.uint], 0)
_FIRST = cython.declare(cython.const[cython.uint], 1)

# Called with a token, its field's name and value, its start and end, and its index in `places`
# or -1. A measure of the whole text has an empty span.
Tracer = Any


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
@cython.exceptval(check=False)
def _bucket(number: cython.int) -> cython.int:
    """Two steps for each doubling."""
    bits: cython.int = 0
    while number >> bits:
        bits += 1
    return 2 * bits + (number >> (bits - 2) & 1 if bits > 2 else 0)


@cython.ccall
def hash_word(word: str) -> cython.ulonglong:
    """The token for a whole string."""
    state: cython.ulonglong = 1
    at: cython.Py_ssize_t
    for at in range(len(word)):
        state = _mix(state, ord(word[at]))
    return (state >> 3 << 3) | WORD


_TEXT = cython.declare(cython.const[cython.ulonglong], 0)
_SUBJECT = cython.declare(cython.ulonglong, hash_word("subject"))
_WITH_WORDS = frozenset(("subject", "link", "link-name", "attachment"))
_OF_MAIL = ("subject", "received", "message-id")
_IDENTIFYING = frozenset((*_WITH_WORDS, "from", "address", "colleague", "message-id"))


@cython.final
@cython.cclass
class Scanner:
    """The working space for texts of up to `longest` characters. Each thread needs its own."""

    longest = cython.declare(cython.Py_ssize_t, visibility="readonly")
    normalizer: Any
    chars: Numbers  # the folded field in hand
    count: cython.int
    field: cython.ulonglong
    source: Any  # its name and value, for the tracer

    hash_buffer: Any
    script_buffer: Any
    hashes: Hashes
    scripts: Scripts
    size: cython.uint
    seen: Numbers  # a hash set of numbers in `hashes`
    seen_mask: cython.uint
    place_buffer: Any
    places: Numbers
    place_count: cython.Py_ssize_t
    is_placed: cython.bint
    has_quotes: cython.bint
    repeats: cython.bint
    tracer: Tracer

    def __init__(self, longest: int) -> None:
        self.longest = longest = max(longest, LONGEST_FIELD)
        self.normalizer = Normalizer(longest)
        self.chars = self.normalizer.entries
        self.places = self.place_buffer = array("I", [0]) * (_MOST_PER_CHARACTER * (longest + 1))
        self.seen = array("I", [0])
        self.hash_buffer, self.script_buffer = array("Q"), bytearray()

    def scan(
        self,
        fields: Fields,
        kept: str,
        is_mail: cython.bint,
        repeats: cython.bint = False,
        with_marks: cython.bint = False,
        parts: tuple[tuple[str, str], ...] = (),
        tracer: Tracer = None,
    ) -> tuple[Any, ...]:
        """Returns the arguments for `Tokens`.

        `parts` names the texts, together at most `longest`, whose places are wanted.
        """
        if max(len(kept), sum([len(text) for _, text in parts])) > self.longest:
            raise ValueError("the text is too long for this scanner")
        self.size, self.place_count = _FIRST, 0
        self._resize(_PER_FIELD * len(fields) + len(kept) + 4 * min(len(kept), SHORT_TEXT))
        self.repeats = repeats
        self.tracer = tracer
        self.has_quotes = False

        is_whole: cython.bint = bool(parts) and parts[0][1] is kept
        self._read("text", kept, 0, len(kept))
        fingerprint: cython.ulonglong = self._words(True, is_whole)
        # Only a plain text is measured, as padding would change the measures of mail. A text with
        # no more headers than From and To counts as a plain text.
        is_text: cython.bint = not is_mail or (with_marks and fields.keys().isdisjoint(_OF_MAIL))
        if is_text:
            self.count = self.normalizer.close_up()
            self._measure()
            if self.count <= SHORT_TEXT:
                self._letter_groups()
                # A passage would lack the letter groups, so none is looked for.
                self.place_count = 0
        text_places: cython.Py_ssize_t = self.place_count
        of_links, of_parts, of_headers = evidence(fields) if fields else ((), (), ())
        fingerprint += self._fields(of_links, False)
        head_start: cython.uint = self.size - _FIRST
        fingerprint += self._fields(of_parts, False)
        fingerprint += self._fields(of_headers, with_marks)
        facts: list[str] = fields[FACTS][0].split() if with_marks and FACTS in fields else []
        for fact in facts:
            self._mark(hash_word(fact))
        learned_count: cython.uint = self.size - _FIRST
        for name, text in parts[is_whole:]:
            self._place(PASSAGE_END)
            self._read(name, text, 0, len(text))
            self._words(True, True)
            text_places = self.place_count if name == "text" else text_places

        self.tracer = self.source = None
        return (
            self.hash_buffer[_FIRST : self.size],
            bytes(self.script_buffer[_FIRST : self.size]),
            self.place_buffer[: self.place_count],
            head_start,
            learned_count,
            _mix(fingerprint & MASK, is_mail) | 1,
            facts,
            not is_text,
            text_places if self.has_quotes else -1,
        )

    @cython.cfunc
    def _fields(self, spans: Any, with_marks: cython.bint) -> cython.ulonglong:
        """Emits the fields' tokens. Returns a hash of their content that ignores their order."""
        content: cython.ulonglong = 0
        words: cython.ulonglong
        marked: cython.ulonglong = 0
        name: str
        is_given: cython.bint
        for name, value, start, end in spans:
            self._read(name, value, start, min(end, start + LONGEST_FIELD))
            self.field = hash_word(name)
            if with_marks and self.field != marked:
                marked = self.field
                self._mark(marked)
            is_given = name.startswith(GIVEN_FIELD)
            words = self._words(is_given or name in _WITH_WORDS, False)
            if is_given or name in _IDENTIFYING:
                content = (content + words) & MASK
            if self.field == _SUBJECT:
                # What a word has come to mean in the text, it means in a subject too.
                self.field = _TEXT
                self._words(True, False)
                self.field = _SUBJECT
                self.count = self.normalizer.close_up()
                self._letter_groups()
        return content

    @cython.cfunc
    def _mark(self, name: cython.ulonglong) -> cython.void:
        """`name` is the `hash_word` of a field's or a fact's name."""
        self._make_room(1)
        self.hashes[self.size], self.scripts[self.size] = name | MARK, NO_WORD
        self.size += 1

    @cython.cfunc
    def _read(
        self, name: str, text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.void:
        self.count = self.normalizer.read(text, start, end)
        self.field = _TEXT
        if self.tracer is not None:
            self.source = name, text

    @cython.cfunc
    def _measure(self) -> cython.void:
        """Emits the length of the text in hand, and its numbers of each sort of character."""
        at: cython.int
        digits: cython.int = 0
        capitals: cython.int = 0
        symbols: cython.int = 0
        for at in range(self.count):
            digits += self.chars[at] & KIND == DIGIT
            symbols += self.chars[at] & KIND == SYMBOL
            capitals += self.chars[at] & CAPITAL != 0
        self._make_room(_MEASURES)
        # Each measure gives two tokens. As one among hundreds, it would be learned too slowly.
        for at in range(2):
            self._emit(_salted(LENGTH_SALT + at, _bucket(self.count)), OTHER, NO_WORD, 0, 0)
            self._emit_roughly(ROUGH_LENGTH_SALT + at, self.count)
            self._emit_roughly(DIGITS_SALT + at, digits)
            self._emit_roughly(CAPITALS_SALT + at, capitals)
            self._emit_roughly(SYMBOLS_SALT + at, symbols)

    @cython.cfunc
    def _emit_roughly(self, salt: cython.uint, number: cython.int) -> cython.void:
        self._emit(_salted(salt, _bucket(number) >> 1), OTHER, NO_WORD, 0, 0)

    @cython.cfunc
    def _words(self, has_words: cython.bint, with_places: cython.bint) -> cython.ulonglong:
        """Emits words, and pairs of them whatever stands between. Returns a hash of them all."""
        is_prose: cython.bint = self.field in (_TEXT, _SUBJECT)
        sort: cython.uint = WORD if has_words else OTHER
        scriptless: cython.uint = NO_SCRIPT if has_words else NO_WORD
        chars: Numbers = self.chars
        at: cython.int = 0
        start: cython.int
        previous_start: cython.int = 0
        previous: cython.ulonglong = 0
        content: cython.ulonglong = self.field
        word: cython.ulonglong
        entry: cython.uint
        script: cython.uint
        previous_script: cython.uint = NO_WORD
        digits: cython.int
        length: cython.int
        while at < self.count:
            entry = chars[at]
            start = at
            at += 1
            if entry & KIND == SPACE:
                if entry & BREAK and with_places:
                    self._place(PASSAGE_END)
                continue
            # Quoted lines form no passage, as good mail may quote a spam.
            self.is_placed = with_places and not entry & QUOTED
            self.has_quotes |= with_places != self.is_placed
            self._make_room(_MOST_PER_CHARACTER)
            word = entry & CODE
            if entry & KIND == SYMBOL:
                if is_prose:
                    is_emoji: cython.bint = (
                        word >= EMOJI_PLANE or FIRST_EMOJI <= word <= LAST_DINGBAT
                    )
                    script = NO_SCRIPT if is_emoji else NO_WORD
                    self._emit(_salted(SYMBOL_SALT, word), OTHER, script, start, at)
                    content = _mix(content, word)
                continue
            script = entry & SCRIPT
            digits = entry & KIND == DIGIT
            length = 1
            if entry & KIND != IDEOGRAPH:
                while DIGIT <= chars[at] & KIND <= LETTER:
                    word = (word * 1000003 + (chars[at] & CODE)) & MASK
                    script = max(script, chars[at] & SCRIPT)
                    digits += chars[at] & KIND == DIGIT
                    at += 1
                length = at - start
                while 2 * length == at - start + 1 and self._spelled_on(at - 1, start):
                    word = (word * 1000003 + (chars[at + 1] & CODE)) & MASK
                    digits += chars[at + 1] & KIND == DIGIT
                    length += 1
                    at += 2
            word = _mix(word, WORD_SALT)
            content = _mix(content, word)
            script = script >> SCRIPT_SHIFT if self.field == _TEXT and not digits else scriptless
            self._emit(word, sort, script, start, at)
            if digits:
                # The shape tells a price from a telephone number that was never seen before.
                shape: cython.int = 4 * min(digits, 20) + min(length - digits, 3)
                self._emit(_salted(SHAPE_SALT, shape), OTHER, NO_WORD, start, at)
            if previous:
                of_pair: cython.uint = PAIR | (script if script == previous_script else NO_WORD)
                self._emit(_mix((previous * 31) & MASK, word), OTHER, of_pair, previous_start, at)
            previous, previous_start, previous_script = word, start, script
        self.is_placed = False
        return content

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _lone_after_gap(self, at: cython.int) -> cython.bint:
        """Whether one separator and then a one-letter word follow `at`."""
        return bool(
            self.chars[at + 1] & KIND <= SYMBOL
            and DIGIT <= self.chars[at + 2] & KIND <= LETTER
            and not DIGIT <= self.chars[at + 3] & KIND <= LETTER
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
        if not before and not after and gap & KIND == SPACE:
            return False  # two short words, as in "am I a"
        # If another separator stands between the letters on either side, as in
        # "a f.r.e.e e-m.a.i.l", this one ends a word.
        if before and (before == after or (at > start + 2 and before == self.chars[at - 3])):
            return False
        if after and after != gap and (gap & KIND == SPACE or after == self.chars[at + 5]):
            return after & KIND == SPACE and not before
        return not before or before & KIND == gap & KIND

    @cython.cfunc
    def _letter_groups(self) -> cython.void:
        at: cython.int
        end: cython.int
        window: cython.ulonglong = ord(" ")  # the last three characters, in 21 bits each
        self._make_room(2 * (self.count + 1))
        for at in range(self.count + 1 if self.count else 0):
            window = (window << 22 & MASK) >> 1 | (self.chars[at] & CODE)
            end = min(at + 1, self.count)
            # Two Han characters are a pair of words already.
            if not (at and self.chars[at - 1] & KIND == self.chars[at] & KIND == IDEOGRAPH):
                pair: cython.ulonglong = _salted(PAIR_SALT, window << 22 & MASK)
                self._emit(pair, OTHER, NO_WORD, max(0, at - 1), end)
            if at:
                self._emit(_salted(TRIPLE_SALT, window), OTHER, NO_WORD, max(0, at - 2), end)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _emit(
        self,
        value: cython.ulonglong,
        sort: cython.uint,
        script: cython.uint,
        start: cython.int,
        end: cython.int,
    ) -> cython.void:
        """Adds a token, for which there must be room.

        It avoids branches, because the processor cannot predict which tokens are new.
        """
        token: cython.ulonglong = (_mix(value, self.field) >> 3 << 3) | sort
        slot: cython.uint = token >> 32 & self.seen_mask
        size: cython.uint = self.size
        if self.tracer is not None:
            self._trace(token, start, end)
        self.hashes[_NONE] = token
        number: cython.uint = self.seen[slot]
        while self.hashes[number] != token:
            slot = (slot + 1) & self.seen_mask
            number = self.seen[slot]
        is_new: cython.uint = (number == _NONE) | self.repeats
        number += is_new * (size - number)
        self.seen[slot], self.hashes[size], self.size = number, token, size + is_new
        self.places[self.place_count] = number - _FIRST
        self.place_count += self.is_placed
        self.scripts[size] = script

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _place(self, number: cython.uint) -> cython.void:
        self.places[self.place_count] = number
        self.place_count += 1

    @cython.cfunc
    @cython.inline
    def _make_room(self, more: cython.uint) -> cython.void:
        if 2 * (self.size + more) > self.seen_mask:
            self._resize(2 * (self.size + more))

    @cython.cfunc
    def _resize(self, tokens: cython.Py_ssize_t) -> cython.void:
        """Sizes the set for so many tokens. A small one is quick to clear and stays in cache."""
        slots: cython.uint = _FEWEST_SLOTS
        while slots < 2 * tokens:
            slots *= 2
        if slots > len(self.seen):
            self.seen = array("I", [0]) * slots
            self.hashes = self.hash_buffer = self.hash_buffer + array("Q", [0]) * (slots // 2)
            self.scripts = self.script_buffer = self.script_buffer + bytes(slots // 2)
        seen: Numbers = self.seen
        slot: cython.Py_ssize_t
        number: cython.uint
        for slot in range(slots):
            seen[slot] = 0
        self.seen_mask = slots - 1
        for number in range(_FIRST, self.size):
            slot = self.hashes[number] >> 32 & self.seen_mask
            while seen[slot] and self.hashes[seen[slot]] != self.hashes[number]:
                slot = (slot + 1) & self.seen_mask
            seen[slot] = number

    @cython.cfunc
    @cython.exceptval(check=False)
    def _trace(self, token: cython.ulonglong, start: cython.int, end: cython.int) -> cython.void:
        if end:
            start, end = self.normalizer.origins[start], self.normalizer.origins[end - 1] + 1
        self.tracer(token, *self.source, start, end, self.place_count if self.is_placed else -1)
