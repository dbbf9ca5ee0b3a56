"""Matches a query against extracts. Letter case and the form of a Han character do not count."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache

from bayesift.errors import InputError
from bayesift.mail.extract import Extract
from bayesift.tokens.scanner import CHARACTER_TABLE

MAX_QUERY = 200
_HAN = range(0x3400, 0xA000)
_CODE_BITS = 0x1FFFFF
_TERM = re.compile(r'["“]([^"”]+)["”]|([^\s"“”]+)')


class Query:
    """Every word must occur, in a header, the text or the id. Quotes make one word of several."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY:
            raise InputError(f"a search has at most {MAX_QUERY} characters")
        terms = [(phrase or word).split() for phrase, word in _TERM.findall(text.lower())]
        self._patterns = [
            re.compile(r"\s+".join("".join(map(_any_form, word)) for word in words))
            for words in terms
        ]

    def matches(self, extract: Extract, id: str | None) -> bool:
        if not self._patterns:
            return True
        whole = f"{id or ''}\n{extract.head}\n{extract.text}".lower()
        return all(pattern.search(whole) for pattern in self._patterns)


def _any_form(character: str) -> str:
    forms = None if character.isascii() else _han_forms().get(character)
    return f"[{forms}]" if forms else re.escape(character)


@cache
def _han_forms() -> dict[str, str]:
    """For each character that the tokenizer folds, all that it folds alike."""
    table = memoryview(CHARACTER_TABLE).cast("I")
    groups: defaultdict[str, str] = defaultdict(str)
    for code in _HAN:
        if (folded := table[code] & _CODE_BITS) != code:
            groups[chr(folded)] += chr(code)
    return {form: folded + others for folded, others in groups.items() for form in folded + others}
