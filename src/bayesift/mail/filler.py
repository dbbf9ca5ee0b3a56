# cython: boundscheck=False, wraparound=False
"""Finds the start and the end of a long text. Long runs of spaces or symbols do not count."""

from __future__ import annotations

import cython

BLANKS_KEPT = cython.declare(cython.int, 4)


def both_ends(text: str, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> tuple[str, str, str]:
    """The first `start` characters, the middle, and the last `end` characters."""
    first, reached = _take(text, 0, len(text), 1, start)
    last, stopped = _take(text, len(text) - 1, reached - 1, -1, end)
    return first, text[reached : stopped + 1], last


@cython.cfunc
def _take(
    text: str,
    at: cython.Py_ssize_t,
    stop: cython.Py_ssize_t,
    step: cython.Py_ssize_t,
    room: cython.Py_ssize_t,
) -> tuple[str, int]:
    """Walks from `at` toward `stop`. Returns what it kept, in order, and where it ended."""
    pieces: list[str] = []
    begin: cython.Py_ssize_t = at
    blanks: cython.Py_ssize_t = 0
    code: cython.uint
    while at != stop and room > 0:
        code = ord(text[at])
        if ord("a") <= code | 32 <= ord("z") or (code >= ord("0") and text[at].isalnum()):
            if blanks > BLANKS_KEPT:
                begin = at
            blanks = 0
        else:
            blanks += 1
            if blanks == BLANKS_KEPT + 1:
                pieces.append(text[begin:at] if step > 0 else text[at + 1 : begin + 1])
        room -= blanks <= BLANKS_KEPT
        at += step
    if blanks <= BLANKS_KEPT:
        pieces.append(text[begin:at] if step > 0 else text[at + 1 : begin + 1])
    if step < 0:
        pieces.reverse()
    return "".join(pieces), at
