# cython: boundscheck=False, wraparound=False
"""Cuts CSS into rules, selectors and declarations.

A style sheet has hundreds of rules, of which a page uses few. Cutting first leaves the libraries
that match selectors and parse values only those few, which is twenty times as fast.
"""

from __future__ import annotations

import re

import cython


def without_comments(css: str) -> str:
    pieces: list[str] = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    last: cython.Py_ssize_t = css.rfind("/*")
    quote: cython.uint = 0  # what ends the string or bare address that is open
    char: cython.uint
    while at <= last:
        char = ord(css[at])
        at += 1
        if char == ord("\\"):
            at += 1
        elif quote == ord(")") and char in (ord('"'), ord("'")):
            quote = char
        elif quote:
            quote = 0 if char in (quote, ord("\n")) else quote
        elif char in (ord('"'), ord("'")):
            quote = char
        elif char == ord("(") and css.endswith("url(", 0, at):
            quote = ord(")")
        elif char == ord("/") and css[at] == "*":
            pieces.append(css[start : at - 1])
            end: cython.Py_ssize_t = css.find("*/", at + 1)
            start = at = end + len("*/") if end >= 0 else len(css)
    return "".join([*pieces, css[start:]]) if pieces else css


def rules(css: str) -> list[tuple[str, str]]:
    """What stands before each block, and the block's inside."""
    found: list[tuple[str, str]] = []
    start: cython.Py_ssize_t = 0
    opened: cython.Py_ssize_t
    closed: cython.Py_ssize_t
    while (opened := _find(css, start, ord("{"))) < len(css):
        prelude: str = css[start:opened].strip()
        if prelude.startswith(("<!--", "-->")):
            prelude = prelude.replace("<!--", "").replace("-->", "").lstrip()
        if prelude.startswith("@") and ";" in prelude:
            prelude = split(prelude, ord(";")).pop().lstrip()  # after @import and its like
        closed = _find(css, opened + 1, ord("}"))
        found.append((prelude, css[opened + 1 : closed]))
        start = closed + 1
    return found


def declarations(block: str) -> list[tuple[str, str]]:
    """Each property's name, in lowercase unless it is a variable's, and its value."""
    found: list[tuple[str, str]] = []
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    colon: cython.Py_ssize_t
    while start < len(block):
        end = _find(block, start, ord(";"))
        colon = block.find(":", start, end)
        if colon > 0:
            name: str = block[start:colon].strip()
            found.append((name if name.startswith("--") else name.lower(), block[colon + 1 : end]))
        start = end + 1
    return found


@cython.ccall
def split(css: str, separator: cython.uint) -> list[str]:
    pieces: list[str] = []
    start: cython.Py_ssize_t = 0
    end: cython.Py_ssize_t
    while start <= len(css):
        end = _find(css, start, separator)
        pieces.append(css[start:end])
        start = end + 1
    return pieces


def needs(selector: str) -> tuple[str, str]:
    """What a match needs: a `.class`, `#id`, tag or `*` of its own, and any name before it."""
    key: str = "*"
    earlier: str = ""
    at: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t
    char: cython.uint
    begins_compound: cython.bint = True
    while at < len(selector):
        start = at
        char = ord(selector[at])
        at += 1
        if char <= ord(" ") or char in (ord(">"), ord("+"), ord("~")):
            earlier = earlier or (key if key.startswith((".", "#")) else "")
            key, begins_compound = "*", True
            continue
        if char in (ord("("), ord("[")):
            at = _find(selector, at, ord(")") if char == ord("(") else ord("]")) + 1
        else:
            while at < len(selector) and _is_in_name(ord(selector[at])):
                at += 1 + (selector[at] == "\\")
            if char in (ord("."), ord("#")) or (begins_compound and _is_in_name(char)):
                key = selector[start:at]
        begins_compound = False
    if "\\" in selector:
        return "*" if re.search(r"\\[0-9a-fA-F]", selector) else key.replace("\\", ""), ""
    return key, earlier


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_in_name(char: cython.uint) -> cython.bint:
    return (
        ord("a") <= char | 32 <= ord("z")
        or ord("0") <= char <= ord("9")
        or char in (ord("-"), ord("_"), ord("\\"))
        or char > 127
    )


@cython.cfunc
@cython.exceptval(check=False)
def _find(css: str, at: cython.Py_ssize_t, wanted: cython.uint) -> cython.Py_ssize_t:
    """Where `wanted` next stands outside strings and brackets, or else the end."""
    depth: cython.Py_ssize_t = 0
    quote: cython.uint = 0
    char: cython.uint
    while at < len(css):
        char = ord(css[at])
        if char == ord("\\"):
            at += 1
        elif quote:
            quote = 0 if char in (quote, ord("\n")) else quote
        elif char == wanted and not depth:
            return at
        elif char in (ord('"'), ord("'")):
            quote = char
        elif char in (ord("("), ord("["), ord("{")):
            depth += 1
        elif char in (ord(")"), ord("]"), ord("}")):
            depth -= depth > 0
        at += 1
    return len(css)
