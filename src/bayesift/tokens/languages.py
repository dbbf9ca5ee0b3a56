# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Tells a text's language by its script, and within the Latin script by its commonest words.

Libraries for this take longer over one message than all the rest of a check.
"""

from __future__ import annotations

import os
from array import array
from functools import cache
from typing import Any

import cython

from bayesift.tokens import characters
from bayesift.tokens.scanner import Scanner

Hashes: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Scripts: Any = cython.typedef(cython.const[cython.uchar][::1])
OpenHashes: Any = cython.typedef(cython.ulonglong[::1])  # type: ignore
Counts: Any = cython.typedef(cython.uint[::1])  # type: ignore

NO_LANGUAGE = ""
ANY_LATIN = "Latin-script"  # too short to tell
OTHER_LATIN = "other Latin-script"
BY_SCRIPT = {
    characters.HAN: "Chinese",
    characters.KANA: "Japanese",
    characters.HANGUL: "Korean",
    characters.CYRILLIC: "Cyrillic",
    characters.GREEK: "Greek",
    characters.ARABIC: "Arabic-script",
    characters.HEBREW: "Hebrew",
    characters.THAI: "Thai",
    characters.INDIC: "Devanagari",
    characters.OTHER_SCRIPT: "other-script",
}

# Much mail has English links, footers and quotations. So another language needs only so many
# different words, however much English there is.
_ENOUGH_IN_SCRIPT = cython.declare(cython.uint, 20)
_ENOUGH_COMMON_WORDS = cython.declare(cython.uint, 12)
_FEWEST_COMMON_WORDS = cython.declare(cython.uint, 2)
_WORDS_PER_CHANCE = cython.declare(cython.uint, 25)
# Among so many different words, some are a language's commonest.
_LONG = cython.declare(cython.uint, 40)
_HAN_PER_KANA = cython.declare(cython.uint, 4)  # Japanese has fewer

_LATIN = cython.declare(cython.uint, characters.LATIN)
_HAN = cython.declare(cython.uint, characters.HAN)
_KANA = cython.declare(cython.uint, characters.KANA)
_NO_SCRIPT = cython.declare(cython.uint, characters.NO_SCRIPT)
_SCRIPT_COUNT = 2 * characters.PAIR
_ENGLISH = cython.declare(cython.const[cython.int], 0)
_SLOTS = cython.declare(cython.const[cython.uint], 8192)
_NO_COUNT = array("I", [0])


@cache
def common_words() -> dict[str, str]:
    """The commonest words of each language in the Latin script, English first."""
    path = os.path.join(os.path.dirname(__file__), "common_words.txt")
    with open(path, encoding="utf-8") as file:
        entries = [entry.partition(":") for entry in file.read().split("\n\n")[1:]]
    return {language: words for language, _, words in entries}


def all_languages() -> list[str]:
    return [*BY_SCRIPT.values(), *common_words(), OTHER_LATIN]


def _word_tokens(text: str) -> list[int]:
    """The tokens of a text's words, without pairs and the like."""
    hashes, scripts, *_ = Scanner(len(text)).scan({}, text, True)
    pairs = zip(hashes, scripts, strict=True)
    return [token for token, script in pairs if script < characters.NO_WORD]


@cython.final
@cython.cclass
class _CommonWords:
    """A hash table from a common word's token to a bit for each language that has it."""

    languages: list[str]
    tokens: OpenHashes
    speakers: Counts

    def __init__(self) -> None:
        self.languages = list(common_words())
        self.tokens = array("Q", [0]) * _SLOTS
        self.speakers = array("I", [0]) * _SLOTS
        for number, words in enumerate(common_words().values()):
            for token in _word_tokens(words):
                slot: cython.uint = self.find(token)
                self.tokens[slot] = token
                self.speakers[slot] |= 1 << number

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def find(self, token: cython.ulonglong) -> cython.uint:
        slot: cython.uint = token >> 32 & _SLOTS - 1
        while self.tokens[slot] and self.tokens[slot] != token:
            slot = slot + 1 & _SLOTS - 1
        return slot


_common_words_table = cache(_CommonWords)


def language_of(hashes: Hashes, scripts: Scripts) -> str:
    """The language of the tokens that `scripts` covers."""
    words: Counts = _NO_COUNT * _SCRIPT_COUNT
    at: cython.Py_ssize_t
    for at in range(len(scripts)):
        words[scripts[at]] += 1
    script: cython.Py_ssize_t = _HAN
    for at in range(_NO_SCRIPT):
        if at != _LATIN and words[at] > words[script]:
            script = at
    if words[script] and words[script] >= min(words[_LATIN], _ENOUGH_IN_SCRIPT):
        is_japanese = script == _HAN and _HAN_PER_KANA * words[_KANA] > words[_HAN]
        return BY_SCRIPT[_KANA if is_japanese else script]
    return _latin_language(hashes, scripts, words[_LATIN]) if words[_LATIN] else NO_LANGUAGE


@cython.cfunc
def _latin_language(hashes: Hashes, scripts: Scripts, word_count: cython.uint) -> str:
    table: _CommonWords = _common_words_table()
    votes: Counts = _NO_COUNT * len(table.languages)
    at: cython.Py_ssize_t
    bits: cython.uint
    number: cython.Py_ssize_t
    for at in range(len(scripts)):
        if scripts[at] == _LATIN:
            bits, number = table.speakers[table.find(hashes[at])], 0
            while bits:
                votes[number] += bits & 1
                bits, number = bits >> 1, number + 1
    other: cython.Py_ssize_t = _ENGLISH + 1
    for number in range(_ENGLISH + 1, len(votes)):
        if votes[number] > votes[other]:
            other = number
    # Among many words, and in gibberish, a few are some language's by chance.
    needed: cython.uint = _FEWEST_COMMON_WORDS + word_count // _WORDS_PER_CHANCE
    if votes[other] >= min(max(needed, votes[_ENGLISH] + 1), _ENOUGH_COMMON_WORDS):
        return table.languages[other]
    if votes[_ENGLISH] >= _FEWEST_COMMON_WORDS:
        return table.languages[_ENGLISH]
    return OTHER_LATIN if word_count >= _LONG else ANY_LATIN
