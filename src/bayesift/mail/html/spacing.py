# cython: boundscheck=False, wraparound=False
"""Collapses white space as a browser does."""

import cython

BLOCK_END = "\0"  # which no parsed text contains


def collapsed(text: str) -> str:
    """One space for a run of them, and a line end where a block ended."""
    buffer = bytearray(text.replace("\xa0", " ").encode("utf-8", "replace"))
    data: cython.p_uchar = buffer
    size: cython.Py_ssize_t = 0
    gap: cython.int = 0
    at: cython.Py_ssize_t
    for at in range(len(buffer)):
        if data[at] <= ord(" "):
            gap = ord("\n") if data[at] == 0 else gap or ord(" ")
            continue
        if gap and size:
            data[size] = gap
            size += 1
        gap = 0
        data[size] = data[at]
        size += 1
    return buffer[:size].decode()
