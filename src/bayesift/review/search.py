"""Matches a query against extracts, whatever form each character has and however lines wrap."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import pairwise

from bayesift.errors import InputError
from bayesift.mail.extract import Extract
from bayesift.tokens.characters import CODE, TABLE

MAX_QUERY = 200
_BASIC_PLANE = range(0x10000)
_TERM = re.compile(r'["“＂「『]([^"”＂」』]+)["”＂」』]|([^\s"“”＂「」『』，、；。]+)')
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff]")
_WRAP = r"(?:\s[\s>]*)"  # a reply puts a mark before each quoted line
# Taiwan and the mainland write these differently. A search matches both, unlike the tokenizer.
_SAME_IN_USE = dict(zip("帐覆画瞭砲姪暱妳牠藉", "账复划了炮侄昵你它借", strict=True))


class SearchQuery:
    """Every word must occur, in a header, the text or the id. Quotes make one word of several."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY:
            raise InputError(f"a search has at most {MAX_QUERY} characters")
        found = _TERM.findall(without_invisible(text).lower())
        terms = [(phrase or word).split() for phrase, word in found]
        self._patterns = [re.compile(_WRAP.join(map(_pattern, words))) for words in terms]

    def matches(self, extract: Extract, id: str | None) -> bool:
        if not self._patterns:
            return True
        whole = f"{id or ''}\n{extract.head}\n{extract.text}".lower()
        return all(pattern.search(whole) for pattern in self._patterns)


def without_invisible(text: str) -> str:
    """Copied text often brings zero-width spaces and marks of direction with it."""
    return "".join(char for char in text if unicodedata.category(char) != "Cf")


def _pattern(word: str) -> str:
    """Chinese has no spaces, so a line may end within a word."""
    return _any_form(word[0]) + "".join(
        (f"{_WRAP}?" if _UNSPACED.search(left + right) else "") + _any_form(right)
        for left, right in pairwise(word)
    )


def _any_form(character: str) -> str:
    return f"[{re.escape(_forms().get(character, character))}]"


@cache
def _forms() -> dict[str, str]:
    """Maps each character to all its forms, such as full-width and traditional ones."""
    table = memoryview(TABLE).cast("I")
    groups: defaultdict[str, str] = defaultdict(str)
    for code in _BASIC_PLANE:
        folded = chr(table[code] & CODE)
        folded = _SAME_IN_USE.get(folded, folded)
        if folded != chr(code) and folded.isprintable() and not folded.isspace():
            groups[folded] += chr(code)
    return {form: folded + others for folded, others in groups.items() for form in folded + others}
