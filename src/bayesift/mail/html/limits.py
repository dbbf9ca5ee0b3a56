# cython: boundscheck=False, wraparound=False
"""Keeps the HTML parser's work in proportion to its input.

The standard's algorithm is quadratic in the depth of nesting and in the attributes of one element,
and copies unclosed formatting elements into every later paragraph. A page's effort is an upper
bound on all three, in steps of about a nanosecond or a byte of memory.
"""

from __future__ import annotations

import re

import cython

if cython.compiled:
    from cython.cimports.libc.string import memchr

PIECE_EFFORT = cython.declare(cython.longlong, 150_000_000)  # 12,000 tags at most
MESSAGE_EFFORT = 8 * PIECE_EFFORT
_NODE_SIZE = cython.declare(cython.int, 200)
_COPIES = cython.declare(cython.int, 3)  # of identical formatting elements, which the parser keeps
_FORMATTING = cython.declare(
    frozenset, frozenset(b"b big code em font i nobr s small strike strong tt u".split())
)
_MERGED = (b"html", b"body")  # a further such tag adds its attributes to the first


def bounded_pieces(page: bytes, allowed: int) -> tuple[list[tuple[bytes, int]], int]:
    """Pieces that are cheap to parse, each with its count of tags, and what is left of `allowed`.

    Nearly every page is one piece. What is past the allowance loses its tags, and keeps its text.
    """
    page = _without_open_comment(page)
    pieces: list[tuple[bytes, int]] = []
    start = 0
    while start < len(page):
        end, tags, effort = _piece_end(page, start, min(allowed, PIECE_EFFORT))
        if end == start:
            pieces.append((re.sub(rb"<[^<>]*+>?", b" ", page[start:]), 0))
            break
        pieces.append((page[start:end], tags))
        start = end
        allowed -= effort
    return pieces, allowed


def _without_open_comment(page: bytes) -> bytes:
    """A comment that never ends would take the rest of the text with it."""
    opened = page.rfind(b"<!--", 0, page.rfind(b"!") + len(b"!--"))  # one byte is sought faster
    if opened < 0 or page.find(b"-->", opened) >= 0:
        return page
    closed = page.rfind(b"-->") + 1
    return page[:closed] + page[closed:].replace(b"<!--", b"<!")


@cython.cfunc
def _piece_end(
    page: bytes, at: cython.Py_ssize_t, allowed: cython.longlong
) -> tuple[int, int, int]:
    """Every `<` is taken for a tag, so that no comment, script or quote can conceal one."""
    text: cython.p_const_uchar = page
    length: cython.Py_ssize_t = len(page)
    name_start: cython.Py_ssize_t
    name_end: cython.Py_ssize_t
    end: cython.Py_ssize_t
    tags: cython.longlong = 0
    attributes: cython.longlong
    merged: cython.longlong = 0
    size: cython.longlong
    copied: cython.longlong = 0  # the formatting elements that could be open together
    link: cython.longlong = 0  # of links, only one can be
    within_tags: cython.longlong = 0
    effort: cython.longlong
    formatting: dict[bytes, int] = {}
    while True:
        at = _find(page, ord("<"), at)
        if at == length:
            return at, tags, within_tags + tags * (tags + copied + link)
        tags += 1
        name_start = name_end = at + 1 + (at + 1 < length and text[at + 1] == ord("/"))
        if name_start < length and ord("a") <= text[name_start] | 32 <= ord("z"):
            while name_end < length and not _ends_name(text[name_end]):
                name_end += 1
            end, attributes = _tag_end(page, name_end)
            within_tags += end - at + attributes * attributes
            size = end - at + (attributes + 1) * _NODE_SIZE
            if name_start > at + 1:
                pass
            elif name_end == at + 2 and text[name_start] | 32 == ord("a"):
                link = max(link, size)
            elif _may_be_listed(text, name_start, name_end):
                name: bytes = page[name_start:name_end].lower()
                if name in _MERGED:
                    merged += attributes
                    within_tags += attributes * merged
                elif name in _FORMATTING:
                    tag: bytes = page[at:end]
                    formatting[tag] = count = formatting.get(tag, 0) + 1
                    copied += size if count <= _COPIES else 0
        effort = within_tags + tags * (tags + copied + link)
        if effort > allowed:
            return at, tags, effort
        at += 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _may_be_listed(
    text: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Spares making a string of the commonest names: table, td, tr, div, p, br, img and span."""
    second: cython.int = text[end - 1 if end - start == 1 else start + 1] | 32
    return second not in (ord("a"), ord("d"), ord("r"), ord("p")) and text[start] | 32 != ord("d")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_blank(byte: cython.int) -> cython.bint:
    return byte in (ord(" "), ord("\n"), ord("\r"), ord("\t"), ord("\f"))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.int) -> cython.bint:
    return byte <= ord(">") and (byte in (ord(">"), ord("/")) or _is_blank(byte))


@cython.cfunc
@cython.exceptval(check=False)
def _tag_end(page: bytes, at: cython.Py_ssize_t) -> tuple[cython.Py_ssize_t, cython.longlong]:
    """Where a tag ends, and how many attributes it has, as the standard's tokenizer reads it."""
    text: cython.p_const_uchar = page
    length: cython.Py_ssize_t = len(page)
    attributes: cython.longlong = 0
    quote: cython.int
    while at < length and text[at] != ord(">"):
        at += 1
        if _ends_name(text[at - 1]):
            continue
        attributes += 1
        while at < length and text[at] != ord("=") and not _ends_name(text[at]):
            at += 1
        while at < length and _is_blank(text[at]):
            at += 1
        if at == length or text[at] != ord("="):
            continue
        at += 1
        while at < length and _is_blank(text[at]):
            at += 1
        quote = text[at] if at < length else 0
        if quote in (ord('"'), ord("'")):
            at = _find(page, quote, at + 1)
            at += at < length
        else:
            while at < length and text[at] != ord(">") and not _is_blank(text[at]):
                at += 1
    return at, attributes


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(page: bytes, byte: cython.int, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where `byte` next stands, or else the end. Compiled, `bytes.find` is a slow call."""
    if not cython.compiled:
        return found if (found := page.find(byte, start)) >= 0 else len(page)
    text: cython.p_const_uchar = page
    place = cython.cast(cython.p_const_uchar, memchr(text + start, byte, len(page) - start))
    return place - text if place else len(page)
