# cython: boundscheck=False, wraparound=False
"""Shortens a long text without letting filler use up the room."""

from __future__ import annotations

import cython

SEARCHED = 2_000_000
BLANKS_KEPT = cython.declare(cython.int, 4)


def both_ends(text: str, start: int, end: int) -> str:
    """The first `start` and last `end` characters, not counting long runs without a word."""
    first = _take(text[:SEARCHED], start + end + 1)
    if len(first) <= start + end and len(text) <= SEARCHED:
        return first
    last = _take(text[: -SEARCHED - 1 : -1], end)[::-1]
    return f"{first[:start]}\n{last}"


def _take(text: str, room: cython.Py_ssize_t) -> str:
    pieces: list[str] = []
    begin: cython.Py_ssize_t = 0
    blanks: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    while at < len(text) and room > 0:
        if text[at].isalnum():
            if blanks > BLANKS_KEPT:
                begin = at
            blanks = 0
        else:
            blanks += 1
            if blanks == BLANKS_KEPT + 1:
                pieces.append(text[begin:at])
        room -= blanks <= BLANKS_KEPT
        at += 1
    if blanks <= BLANKS_KEPT:
        pieces.append(text[begin:at])
    return "".join(pieces)
