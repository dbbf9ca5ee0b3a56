# cython: boundscheck=False, wraparound=False
"""Keeps the HTML parser's work in proportion to its input.

The standard's algorithm is quadratic in the depth of nesting and in the attributes of one tag,
and copies unclosed formatting elements into every later paragraph.
"""

from __future__ import annotations

import re

import cython

MAX_TAGS = cython.declare(cython.int, 3000)
MAX_ATTRIBUTES = cython.declare(cython.int, 1000)
PIECES_AT_EACH_END = 3
_HARMLESS_LENGTH = 30_000
_HARMLESS_TAGS = 800

_FORMATTING = r"(?=(?i:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])"
RENAMED = "x-"


def without_open_comment(page: str) -> str:
    """A comment that never ends would take the rest of the text with it."""
    opened = page.rfind("<!--")
    if opened < 0 or page.find("-->", opened) >= 0:
        return page
    closed = page.rfind("-->") + 1
    return page[:closed] + page[closed:].replace("<!--", "<!")


def bounded_pieces(pages: list[str]) -> list[str]:
    """Pieces of `pages` that are each cheap to parse; of very many, those at both ends."""
    pieces: list[str] = []
    for page in pages:
        pieces += _cut(page) if len(page) > _HARMLESS_LENGTH else [page]
    if len(pieces) > 2 * PIECES_AT_EACH_END:
        del pieces[PIECES_AT_EACH_END : len(pieces) - PIECES_AT_EACH_END]
    return [_without_formatting(piece) for piece in pieces]


def _without_formatting(html: str) -> str:
    if len(html) < 8 * _HARMLESS_TAGS or (
        len(html) < 2 * _HARMLESS_LENGTH and html.count("<") < _HARMLESS_TAGS
    ):
        return html
    # Under an unknown name they are plain inline elements, which the parser never copies.
    html = re.sub(f"<{_FORMATTING}", f"<{RENAMED}", html)
    return re.sub(f"</{_FORMATTING}", f"</{RENAMED}", html)


def _cut(html: str) -> list[str]:
    pieces: list[str] = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    tags: cython.int = 0
    # The most attributes that a tag could have by now, if the parser were in the bare part of
    # it, or within either quote. Following all three needs no knowledge of comments or scripts.
    bare: cython.int = 0
    double: cython.int = 0
    single: cython.int = 0
    closed: cython.int
    previous: cython.uint = 0
    char: cython.uint
    for at in range(len(html) - 1):
        char = ord(html[at])
        if char > ord(">"):
            previous = char
            continue
        if char == ord(">"):
            bare = 0
        elif char == ord("<") and html[at + 1].isalpha():
            bare = max(bare, 1)
            tags += 1
        elif char == ord('"'):
            closed = double
            double = bare if previous == ord("=") else 0
            bare = max(bare + (bare > 0), closed)
        elif char == ord("'"):
            closed = single
            single = bare if previous == ord("=") else 0
            bare = max(bare + (bare > 0), closed)
        elif char <= ord(" ") or char == ord("/"):
            bare += bare > 0
        if char > ord(" "):
            previous = char
        if tags > MAX_TAGS or bare > MAX_ATTRIBUTES:
            pieces.append(html[start:at])
            start = at
            tags = double = single = 0
            bare = char == ord("<")
    pieces.append(html[start:])
    return pieces
