"""Plain words as tokens, with Chinese cut into dictionary words."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from bayesift.mail.extract import GIVEN_FIELD, Extract
from bayesift.tokens.characters import NO_SCRIPT, NO_WORD
from bayesift.tokens.fields import Span, evidence
from bayesift.tokens.folding import fold
from bayesift.tokens.scan import NO_PLACES, Tokens
from bayesift.tokens.scanner import hash_word
from bayesift.tokens.tokenizer import Occurrence, Tokenizer, with_signs

_RUN = re.compile(r"[^\W_]+")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_PROSE = ("text", "subject")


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

    def _tokens(self, extract: Extract, for_learning: bool) -> Tokens:
        """All tokens are one part with no passages, as in a textbook."""
        hashes: list[int] = []
        scripts = bytearray()
        seen: set[int] = set()
        stop_words = _folded_set(self._stop_words)
        for name, value, start, end in _fields(extract):
            words = [x for x in self._cut(fold(value[start:end])[0]) if x not in stop_words]
            found = _hashed(name, words)
            if not self.repeats:
                found = [token for token in dict.fromkeys(found) if token not in seen]
                seen.update(found)
            hashes += found
            has_words = name in _PROSE or name.startswith(GIVEN_FIELD)
            scripts += bytes([NO_SCRIPT if has_words else NO_WORD]) * len(found)
        usual = super()._tokens(extract, for_learning=True)
        size, fingerprint, language = len(hashes), usual.fingerprint, usual.language
        tokens = Tokens(
            array("Q", hashes),
            bytes(scripts),
            NO_PLACES,
            size,
            size,
            fingerprint,
            language=language,
        )
        return with_signs(tokens, extract)

    def occurrences(self, extract: Extract) -> list[Occurrence]:
        stop_words = _folded_set(self._stop_words)
        found = []
        for name, value, first, last in _fields(extract):
            folded, origins = fold(value[first:last])
            words = self._cut(folded)
            end = 0
            for word, token in zip(words, _hashed(name, words), strict=True):
                start = folded.index(word, end)
                end = start + len(word)
                if word not in stop_words:
                    span = first + origins[start], first + origins[end - 1] + 1
                    found.append(Occurrence(token, name, value, *span))
        return found

    def _cut(self, folded: str) -> list[str]:
        runs = _RUN.findall(folded)
        if folded.isascii() or not _HAN.search(folded):
            return runs
        cut = _segmenter(self._dictionary).cut
        return [word for run in runs for word in (cut(run) if _HAN.search(run) else (run,))]


def _fields(extract: Extract) -> list[Span]:
    text = extract.kept_text()
    of_links, of_parts, of_headers = evidence(extract.fields)
    return [("text", text, 0, len(text)), *of_links, *of_parts, *of_headers]


def _hashed(field: str, words: list[str]) -> list[int]:
    if field in _PROSE:
        return list(map(hash_word, words))
    return [hash_word(f"{field}:{word}") for word in words]


@lru_cache(maxsize=4)
def _folded_set(words: str) -> frozenset[str]:
    return frozenset(fold(word.partition(" ")[0])[0] for word in words.splitlines())


@lru_cache(maxsize=2)
def _segmenter(dictionary: str) -> Any:
    import rjieba

    if not dictionary:
        return rjieba
    segmenter = rjieba.Jieba()  # the module's own is shared with the rest of the program
    for entry in dictionary.splitlines():
        word, _, frequency = entry.partition(" ")
        if folded := fold(word)[0]:
            segmenter.add_word(folded, int(frequency or 0) or None, None)
    return segmenter
