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

Hashes: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Scripts: Any = cython.typedef(cython.const[cython.uchar][::1])
Numbers: Any = cython.typedef(cython.const[cython.uint][::1])
Votes: Any = cython.typedef(cython.uint[::1])  # type: ignore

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
_ENOUGH_IN_SCRIPT = 20
_ENOUGH_COMMON_WORDS = 12
_FEWEST_COMMON_WORDS = 2
_WORDS_PER_CHANCE = 25
_LONG = 40  # different words, among which some are a language's commonest
_HAN_PER_KANA = 4  # Japanese has fewer

_LATIN = cython.declare(cython.uint, characters.LATIN)
_SCRIPT_COUNT = characters.NO_WORD + 1
_NO_VOTE = array("I", [0])


@cache
def common_words() -> dict[str, str]:
    """The commonest words of each language in the Latin script, English first."""
    path = os.path.join(os.path.dirname(__file__), "common_words.txt")
    with open(path, encoding="utf-8") as file:
        entries = [entry.partition(":") for entry in file.read().split("\n\n")[1:]]
    return {language: words for language, _, words in entries}


def all_languages() -> list[str]:
    return [*BY_SCRIPT.values(), *common_words(), OTHER_LATIN]


@cache
def _speakers() -> dict[int, int]:
    """For the token of each common word, a bit for each language that has it."""
    from bayesift.tokens.scanner import word_tokens

    found: dict[int, int] = {}
    for number, words in enumerate(common_words().values()):
        for token in word_tokens(words):
            found[token] = found.get(token, 0) | 1 << number
    return found


def language_of(hashes: Hashes, scripts: Scripts, chosen: Numbers | None = None) -> str:
    """The language of the tokens that `scripts` covers, or of the `chosen` ones."""
    count: cython.Py_ssize_t = len(scripts) if chosen is None else len(chosen)
    tally = _NO_VOTE * _SCRIPT_COUNT
    words: Votes = tally
    at: cython.Py_ssize_t
    for at in range(count):
        words[scripts[at if chosen is None else chosen[at]]] += 1
    script = max(BY_SCRIPT, key=tally.__getitem__)
    if tally[script] and tally[script] >= min(words[_LATIN], _ENOUGH_IN_SCRIPT):
        is_japanese = _HAN_PER_KANA * tally[characters.KANA] > tally[characters.HAN]
        return BY_SCRIPT[characters.KANA if script == characters.HAN and is_japanese else script]
    if not words[_LATIN]:
        return NO_LANGUAGE

    speakers: dict[int, int] = _speakers()
    languages = list(common_words())
    tally = _NO_VOTE * len(languages)
    votes: Votes = tally
    token: cython.Py_ssize_t
    bits: cython.ulonglong
    number: cython.int
    for at in range(count):
        token = at if chosen is None else chosen[at]
        if scripts[token] == _LATIN:
            bits, number = speakers.get(hashes[token], 0), 0
            while bits:
                votes[number] += bits & 1
                bits, number = bits >> 1, number + 1
    english, *others = tally
    most = max(others)
    # Among many words, and in gibberish, a few are some language's by chance.
    fewest = min(_FEWEST_COMMON_WORDS + words[_LATIN] // _WORDS_PER_CHANCE, _ENOUGH_COMMON_WORDS)
    if most >= fewest and most > min(english, _ENOUGH_COMMON_WORDS - 1):
        return languages[1 + others.index(most)]
    if english >= _FEWEST_COMMON_WORDS:
        return languages[0]
    return OTHER_LATIN if words[_LATIN] >= _LONG else ANY_LATIN
