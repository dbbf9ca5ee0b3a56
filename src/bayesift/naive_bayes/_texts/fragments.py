"""Explains a text's score by its words.

Tokens overlap: "free" is a word, part of two pairs, and several groups of letters. Each token's
evidence is spread over the characters that it came from, and gathered again by word.
"""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._texts.items import occurrences
from bayesift.naive_bayes.explanation import Terms

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|\S")
_TWO_UNSPACED = re.compile(rf"[{_UNSPACED}]{{2}}")

_Fragment = tuple[str, str]  # a field, and a word of it in lower case


def by_word(item: Any, hashes: Array, scores: Array, feature: str) -> Terms:
    """Gathers `scores`, a row for each of the item's tokens in `hashes`, into a row a word."""
    rows = {token: row for row, token in enumerate(hashes.tolist())}
    found = {each.token: each for each in reversed(occurrences(item)) if each.token in rows}
    leaning = np.ptp(np.nan_to_num(scores, neginf=0), axis=1).tolist()
    spans: dict[tuple[str, str], list[tuple[int, int, int]]] = defaultdict(list)
    shares: list[tuple[_Fragment, int, float]] = []
    for token, each in found.items():
        if each.source[each.start : each.end].strip():
            spans[each.field, each.source].append((each.start, each.end, rows[token]))
        else:  # a measure of the whole text
            shares.append(((each.field, each.spelling), rows[token], 1.0))
    for (field, source), places in spans.items():
        words = _word_at(source, sorted(places, key=lambda place: -leaning[place[2]]))
        for start, end, row in places:
            covered = [word for word in words[start:end] if word]
            shares += [((field, word), row, 1 / len(covered)) for word in covered]
    numbers: dict[_Fragment, int] = {}
    targets = [numbers.setdefault(fragment, len(numbers)) for fragment, _, _ in shares]
    spread = sparse.csr_array(
        ([share for _, _, share in shares], (targets, [row for _, row, _ in shares])),
        (len(numbers), len(hashes)),
    )
    described = [(feature if field == "text" else field, word) for field, word in numbers]
    return Terms(spread @ scores, described.__getitem__)


def _word_at(source: str, strongest_first: list[tuple[int, int, int]]) -> list[str]:
    """Gives the word that each character is part of. Chinese is cut into its strongest pairs."""
    words = [""] * len(source)
    for piece in _PIECE.finditer(source):
        words[piece.start() : piece.end()] = [piece[0].lower()] * len(piece[0])
    for start, end, _ in strongest_first:
        pair = source[start:end]
        if _TWO_UNSPACED.fullmatch(pair) and words[start:end] == list(pair):
            words[start:end] = pair, pair
    return words
