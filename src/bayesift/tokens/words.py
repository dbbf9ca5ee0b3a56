"""Plain words as tokens, with Chinese cut into dictionary words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from bayesift.mail.extract import Extract
from bayesift.tokens.scanner import hash_word
from bayesift.tokens.tokenizer import FIRST_TOKEN, Occurrence, Tokenizer, Tokens, per_thread

_RUN = re.compile(r"[^\W_]+")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_PROSE = ("text", "subject")
_NOT_A_WORD = 2  # the scanner's mark for a token that does not make a message known


class WordTokenizer(Tokenizer):
    """An entry of `dictionary` is a word, or a word, a space and its frequency."""

    def __init__(
        self, repeats: bool, dictionary: Sequence[str] = (), stop_words: Sequence[str] = ()
    ) -> None:
        if not find_spec("rjieba"):  # its import loads a dictionary, so it waits for Chinese text
            raise ModuleNotFoundError("word tokens need rjieba: the 'words' extra", name="rjieba")
        super().__init__(repeats)
        # One string is quick to pickle and to look up, however long the list.
        self._dictionary = "\n".join(dictionary)
        self._stop_words = "\n".join(stop_words)

    def scan(self, extract: Extract) -> Tokens:
        found: list[int] = []
        stop_words = _folded_set(self._stop_words)
        for field, source in _fields(extract):
            words = self._cut(per_thread.scanner.fold(source))
            if not self.repeats:
                words = list(dict.fromkeys(words))
            if stop_words:
                words = [word for word in words if word not in stop_words]
            found += _hashed(field, words)
        tokens = super().scan(extract)[:FIRST_TOKEN]
        tokens.fromlist(found if self.repeats else list(dict.fromkeys(found)))
        return tokens

    def occurrences(self, extract: Extract) -> list[Occurrence]:
        fold = per_thread.scanner.fold
        stop_words = _folded_set(self._stop_words)
        found = []
        for field, source in _fields(extract):
            # Folding drops spaces and invisible characters, and maps each other one to one.
            places = [place for place, char in enumerate(source) if fold(char)]
            folded = fold(source)
            words, unspaced = self._cut(folded), folded.replace(" ", "")
            end = 0
            for word, token in zip(words, _hashed(field, words), strict=True):
                start = unspaced.index(word, end)
                end = start + len(word)
                if word not in stop_words:
                    span = places[start], places[end - 1] + 1
                    found.append(Occurrence(token, field, source, *span))
        return found

    def _cut(self, folded: str) -> list[str]:
        runs = _RUN.findall(folded)
        if folded.isascii() or not _HAN.search(folded):
            return runs
        cut = _segmenter(self._dictionary).cut
        return [word for run in runs for word in (cut(run) if _HAN.search(run) else (run,))]


def _fields(extract: Extract) -> Iterator[tuple[str, str]]:
    yield "text", extract.text
    for line in extract.head.split("\n"):
        field, _, value = line.partition(":")
        # As for the default tokens, a date is no evidence: spam is kept for less long than ham.
        if field == "received":
            value = value.rsplit(";", 1)[0]
        if value and field != "date":
            yield field, value


def _hashed(field: str, words: list[str]) -> list[int]:
    if field in _PROSE:
        return list(map(hash_word, words))
    return [hash_word(f"{field}:{word}") | _NOT_A_WORD for word in words]


@lru_cache(maxsize=4)
def _folded_set(words: str) -> frozenset[str]:
    return frozenset(per_thread.scanner.fold(word.partition(" ")[0]) for word in words.splitlines())


@lru_cache(maxsize=2)
def _segmenter(dictionary: str) -> Any:
    import rjieba

    if not dictionary:
        return rjieba
    segmenter = rjieba.Jieba()  # the module's own is shared with the rest of the program
    for entry in dictionary.splitlines():
        word, _, frequency = entry.partition(" ")
        if folded := per_thread.scanner.fold(word):
            segmenter.add_word(folded, int(frequency or 0) or None, None)
    return segmenter
