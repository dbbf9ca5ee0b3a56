# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Turns text into entries of the character table, and undoes the disguises that span several."""

from __future__ import annotations

from array import array
from typing import Any

import cython

from bayesift.mail.extract import PASSAGE_BREAK
from bayesift.tokens import characters

Table: Any = cython.typedef(cython.const[cython.uint][::1])
Entries: Any = cython.typedef(cython.uint[::1])  # type: ignore

CODE = cython.declare(cython.uint, characters.CODE)
KIND = cython.declare(cython.uint, characters.KIND)
SPACE = cython.declare(cython.uint, characters.SPACE)
INVISIBLE = cython.declare(cython.uint, characters.INVISIBLE)
SYMBOL = cython.declare(cython.uint, characters.SYMBOL)
DIGIT = cython.declare(cython.uint, characters.DIGIT)
NUMERAL = cython.declare(cython.uint, characters.NUMERAL)
QUOTED = cython.declare(cython.uint, characters.QUOTED)
BREAK = cython.declare(cython.uint, characters.BREAK)

_TABLE = cython.declare(Table, memoryview(characters.TABLE).cast("I"))
_TABLE_SIZE = cython.declare(cython.uint, characters.TABLE_SIZE)
_RARE_HAN_END = cython.declare(cython.uint, characters.RARE_HAN_END)
_RARE_HAN = cython.declare(
    cython.uint, characters.IDEOGRAPH | characters.HAN << characters.SCRIPT_SHIFT
)
_PASSAGE_BREAK = cython.declare(cython.uint, ord(PASSAGE_BREAK))
_NUMERALS = "〇一二三四五六七八九零壹贰叁肆伍陆柒捌玖〇幺两参"  # each at its value, modulo ten
_PHONE_DIGITS = cython.declare(cython.int, 7)
_PADDING = cython.declare(cython.int, 8)  # spaces past the end, so that loops can look ahead


@cython.final
@cython.cclass
class Normalizer:
    """After `read`, `entries` has the folded text, and `origins` where each entry stood."""

    entries: Any = cython.declare(object, visibility="readonly")
    origins: Any = cython.declare(object, visibility="readonly")
    chars: Entries
    places: Entries
    count: cython.int

    def __init__(self, longest: int) -> None:
        self.chars = self.entries = array("I", [0]) * (longest + 2 * _PADDING)
        self.places = self.origins = array("I", [0]) * (longest + 2 * _PADDING)

    def read(self, text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> int:
        """Folds a stretch of text, less what is invisible and surplus spaces. Returns its size."""
        chars: Entries = self.chars
        places: Entries = self.places
        count: cython.int = 0
        spaces: cython.int = 7  # a bit for each of the last three entries that was a space
        seen: cython.uint = 0
        quoted: cython.uint = QUOTED if start < end and text[start] == ">" else 0
        at: cython.Py_ssize_t
        code: cython.uint
        entry: cython.uint
        for at in range(start, end):
            code = ord(text[at])
            if code < _TABLE_SIZE:
                entry = _TABLE[code]
            elif code < _RARE_HAN_END:
                entry = code | _RARE_HAN
            else:
                continue
            if entry == INVISIBLE:
                continue
            if code == ord("\n"):
                quoted = QUOTED if at + 1 < end and text[at + 1] == ">" else 0
            elif code == _PASSAGE_BREAK:
                entry, quoted, spaces = entry | BREAK, 0, 0
            spaces = (spaces << 1 | (entry & KIND == SPACE)) & 7
            seen |= entry
            chars[count], places[count] = entry | quoted, at
            count += spaces != 7
        while count and chars[count - 1] & KIND == SPACE:
            count -= 1
        for at in range(count, count + _PADDING):
            chars[at] = ord(" ")
        self.count = count
        if seen & NUMERAL:
            self._read_numerals()
        return count

    @cython.cfunc
    def _read_numerals(self) -> cython.void:
        """Makes digits of the Han numerals in what is long enough for a telephone number."""
        chars: Entries = self.chars
        start: cython.int = 0
        last: cython.int = 0
        digits: cython.int = 0
        numerals: cython.int = 0
        ones: cython.int = 0
        at: cython.int
        within: cython.int
        for at in range(self.count + 2):
            if chars[at] & NUMERAL or chars[at] & KIND == DIGIT:
                start = start if digits else at
                last = at
                digits += 1
                numerals += chars[at] & NUMERAL != 0
                ones += chars[at] & CODE == ord("一")
            elif digits and (at > last + 1 or chars[at] & KIND > SYMBOL):
                # A single numeral beside a number is the edge of a word, and 一 is often a dash.
                if digits >= _PHONE_DIGITS and numerals > max(1, ones):
                    for within in range(start, at):
                        if chars[within] & NUMERAL:
                            value = _NUMERALS.index(chr(chars[within] & CODE)) % 10
                            chars[within] = ord("0") + value | DIGIT | chars[within] & QUOTED
                digits = numerals = ones = 0

    def close_up(self) -> int:
        """Drops a separator that stands between every two characters. Returns the new size."""
        chars: Entries = self.chars
        count: cython.int = min(1, self.count)
        dropped: cython.int = -_PADDING
        at: cython.int
        separator: cython.uint = 0
        for at in range(1, self.count + _PADDING):
            if (
                at < self.count - 1
                and chars[at] & KIND <= SYMBOL < chars[count - 1] & KIND
                and chars[at + 1] & KIND > SYMBOL
                and ((dropped == at - 2 and chars[at] == separator) or self._repeats(at))
            ):
                dropped, separator = at, chars[at]
                continue
            chars[count], self.places[count] = chars[at], self.places[at]
            count += 1
        self.count = max(0, count - _PADDING)
        return self.count

    @cython.cfunc
    @cython.exceptval(check=False)
    def _repeats(self, at: cython.int) -> cython.bint:
        """Whether the separator at `at` comes again after each of the next characters."""
        separator: cython.uint = self.chars[at]
        again: cython.bint = self.chars[at + 2] == separator and at + 2 < self.count
        # A space on each side of a one-letter word is no disguise.
        return bool(again and (separator & KIND == SYMBOL or self.chars[at + 4] == separator))


def fold(text: str) -> tuple[str, array[int]]:
    """`text` in lowercase, simplified and undisguised, and where each character stood."""
    normalizer: Normalizer = Normalizer(len(text))
    count: cython.int = normalizer.read(text, 0, len(text))
    return "".join([chr(normalizer.chars[at] & CODE) for at in range(count)]), normalizer.origins
