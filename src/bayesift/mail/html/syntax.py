# cython: boundscheck=False, wraparound=False
"""The loops over a page's characters: those of its tags, its CSS and its text.

CSS is searched in a copy that has one byte for each character, as bytes are much quicker to read.
"""

from __future__ import annotations

from collections.abc import Iterable

import cython

from bayesift.mail.html.properties import MARGINS, PROPERTIES, SIZES

if cython.compiled:
    from cython.cimports.libc.string import memchr

BLOCK_END = "\0"  # which no parsed text contains

# What things cost, in the budget's units of work.
_STEP = cython.declare(cython.const[cython.int], 8)
_TAG = cython.declare(cython.const[cython.int], 1500)
_NODE_SIZE = cython.declare(cython.const[cython.int], 200)

# Tags that can make the parser slow.
_LINK = cython.declare(cython.const[cython.int], 1)  # of which only one can be open
_MERGED = cython.declare(cython.const[cython.int], 2)  # it adds its attributes to the first such
_FORMATTING = cython.declare(cython.const[cython.int], 3)

_COPIES = cython.declare(cython.const[cython.int], 3)  # that the parser keeps of identical elements
_IS_SYNTAX = cython.declare(bytes, bytes([byte in b"\\\"'\n()[]{},;" for byte in range(256)]))

# When a declaration can hide text.
_WITH_OVERFLOW = cython.declare(cython.const[cython.int], 1)
_IF_NEGATIVE = cython.declare(cython.const[cython.int], 2)
_ALWAYS = cython.declare(cython.const[cython.int], 3)


def without_open_comment(page: bytes) -> bytes:
    """A comment that never ends would take the rest of the text with it."""
    opened = page.rfind(b"<!--", 0, page.rfind(b"!") + len(b"!--"))  # one byte is sought faster
    if opened < 0 or page.find(b"-->", opened) >= 0:
        return page
    closed = page.rfind(b"-->") + 1
    return page[:closed] + page[closed:].replace(b"<!--", b"<!")


def piece_end(page: bytes, at: cython.Py_ssize_t, allowed: cython.longlong) -> tuple[int, int, int]:
    """Where a piece must end to cost no more than `allowed`, its longest tag, and its cost.

    The standard's parser is quadratic in the depth of nesting and in the attributes of one element,
    and copies unclosed formatting elements into every later paragraph. The cost bounds all three.
    Every `<` is taken for a tag, so that no comment, script or quote can conceal one.
    """
    text: cython.p_const_uchar = page
    length: cython.Py_ssize_t = len(page)
    name_start: cython.Py_ssize_t
    name_end: cython.Py_ssize_t
    end: cython.Py_ssize_t
    tags: cython.longlong = 0
    attributes: cython.longlong
    longest: cython.Py_ssize_t = 0
    merged: cython.longlong = 0
    size: cython.longlong
    copied: cython.longlong = 0  # the formatting elements that could be open together
    link: cython.longlong = 0
    within_tags: cython.longlong = 0
    cost: cython.longlong = 0
    formatting: dict[bytes, int] = {}
    while True:
        at = _next(page, ord("<"), at)
        if at == length:
            return at, longest, cost
        tags += 1
        name_start = name_end = at + 1 + (at + 1 < length and text[at + 1] == ord("/"))
        if name_start < length and ord("a") <= text[name_start] | 32 <= ord("z"):
            while name_end < length and not _ends_name(text[name_end]):
                name_end += 1
            end, attributes = _tag_end(page, name_end)
            longest = max(longest, end - at)
            within_tags += (end - at + attributes * attributes) * _STEP + attributes * _NODE_SIZE
            size = end - at + (attributes + 1) * _NODE_SIZE
            kind: cython.int = _KINDS[_name_hash(page, at + 1, name_end)]
            if kind == _LINK:
                link = max(link, size)
            elif kind == _MERGED:
                merged += attributes
                within_tags += attributes * merged * _STEP
            elif kind == _FORMATTING:
                tag: bytes = page[at:end]
                formatting[tag] = count = formatting.get(tag, 0) + 1
                copied += size if count <= _COPIES else 0
        if within_tags + tags * (_TAG + tags + copied + link) > allowed:
            return at, longest, cost
        cost = within_tags + tags * (_TAG + tags + copied + link)
        at += 1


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
            at = _next(page, quote, at + 1)
            at += at < length
        else:
            while at < length and text[at] != ord(">") and not _is_blank(text[at]):
                at += 1
    return at, attributes


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _next(page: bytes, byte: cython.int, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where `byte` next stands, or else the end. Compiled, `bytes.find` is a slow call."""
    if not cython.compiled:
        return found if (found := page.find(byte, start)) >= 0 else len(page)
    text: cython.p_const_uchar = page
    place = cython.cast(cython.p_const_uchar, memchr(text + start, byte, len(page) - start))
    return place - text if place else len(page)


def without_comments(css: str) -> str:
    data: bytes = css.encode("ascii", "replace")
    text: cython.p_const_uchar = data
    pieces: list[str] = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    last: cython.Py_ssize_t = data.rfind(b"/*")
    quote: cython.int = 0  # what ends the string or bare address that is open
    while at <= last:
        char: cython.int = text[at]
        at += 1
        if char == ord("\\"):
            at += 1
        elif char in (ord('"'), ord("'")) and quote in (0, ord(")")):
            quote = char
        elif quote:
            quote = 0 if char in (quote, ord("\n")) else quote
        elif char == ord("(") and data.endswith(b"url(", 0, at):
            quote = ord(")")
        elif char == ord("/") and text[at] == ord("*"):
            pieces.append(css[start : at - 1])
            end: cython.Py_ssize_t = data.find(b"*/", at + 1)
            start = at = end + len("*/") if end >= 0 else len(data)
    return " ".join([*pieces, css[start:]])


def rules(css: str) -> list[tuple[str, str]]:
    """What stands before each block, and the block's inside."""
    found: list[tuple[str, str]] = []
    data: bytes = css.encode("ascii", "replace")
    start: cython.Py_ssize_t = 0
    opened: cython.Py_ssize_t
    while (opened := _find(data, start, ord("{"))) < len(data):
        closed: cython.Py_ssize_t = _find(data, opened + 1, ord("}"))
        prelude: str = _trimmed(css, data, start, opened)
        if prelude and prelude[0] in "<-":
            prelude = prelude.replace("<!--", "").replace("-->", "").lstrip()
        found.append((prelude, css[opened + 1 : closed]))
        start = closed + 1
    return found


def declarations(block: str, with_sizes: cython.bint) -> list[str]:
    """Those that may hide text. Sizes and positive margins can only help others to do so."""
    found: list[str] = []
    start: cython.Py_ssize_t = 0
    block = without_comments(block) if "*" in block else block
    data: bytes = block.encode("ascii", "replace")
    while start < len(data):
        end: cython.Py_ssize_t = _find(data, start, ord(";"))
        when: cython.int = _WHEN[_name_hash(data, start, end)]
        if when == _IF_NEGATIVE and data.count(b"-", data.find(b":", start, end), end):
            when = _ALWAYS
        if when == _ALWAYS or (when and with_sizes):
            found.append(_trimmed(block, data, start, end))
        start = end + 1
    return found


@cython.cfunc
@cython.exceptval(check=False)
def _name_hash(data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.uint:
    """A hash of a tag's or declaration's name, in any case. It is 0 for a variable or an escape."""
    text: cython.p_const_uchar = data
    hashed: cython.uint = 1
    previous: cython.int = 0
    while start < end and text[start] != ord(":"):
        if text[start] == ord("\\") or text[start] == previous == ord("-"):
            return 0
        if text[start] > ord(" "):
            hashed = (hashed * 33 + (text[start] | 32)) & 0x3FFF
        previous = text[start]
        start += 1
    return hashed


def _by_hash(*groups: tuple[Iterable[str], int]) -> bytes:
    """A table of names. Another name that shares a hash only costs a little more."""
    table = bytearray(0x4000)
    for names, value in groups:
        for name in names:
            table[_name_hash(name.encode(), 0, len(name))] = value
    return bytes(table)


_INLINES = "b big code em font i nobr s small strike strong tt u"
_KINDS = cython.declare(
    bytes, _by_hash((["a"], _LINK), (["html", "body"], _MERGED), (_INLINES.split(), _FORMATTING))
)
_NAMES = [*PROPERTIES, "--"]
_WHEN = cython.declare(
    bytes, _by_hash((_NAMES, _ALWAYS), (SIZES, _WITH_OVERFLOW), (MARGINS, _IF_NEGATIVE))
)


def last_name(selector: str) -> str:
    """The tag, `.class` or `#id` that a selector plainly ends in, or nothing."""
    at: cython.Py_ssize_t = len(selector)
    while at and (selector[at - 1].isalnum() or selector[at - 1] in "-_"):
        at -= 1
    if at == len(selector) or selector[at].isdigit() or selector[at] == "-" or "\\" in selector:
        return ""
    if not at or selector[at - 1] in " >+~":
        return selector[at:]
    return selector[at - 1 :] if selector[at - 1] in ".#" else ""


@cython.cfunc
def _trimmed(css: str, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> str:
    text: cython.p_const_uchar = data
    while start < end and text[start] <= ord(" "):
        start += 1
    while start < end and text[end - 1] <= ord(" "):
        end -= 1
    return css[start:end]


def split(css: str, separator: cython.int) -> list[str]:
    pieces: list[str] = []
    data: bytes = css.encode("ascii", "replace")
    start: cython.Py_ssize_t = 0
    while start <= len(data):
        end: cython.Py_ssize_t = _find(data, start, separator)
        pieces.append(_trimmed(css, data, start, end))
        start = end + 1
    return pieces


@cython.cfunc
@cython.exceptval(check=False)
def _find(data: bytes, at: cython.Py_ssize_t, wanted: cython.int) -> cython.Py_ssize_t:
    """Where `wanted` next stands outside strings and brackets, or else the end."""
    text: cython.p_const_uchar = data
    is_syntax: cython.p_const_uchar = _IS_SYNTAX
    length: cython.Py_ssize_t = len(data)
    depth: cython.Py_ssize_t = 0
    quote: cython.int = 0
    while at < length:
        char: cython.int = text[at]
        if not is_syntax[char]:
            pass
        elif char == ord("\\"):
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
    return length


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


def for_outlook(comment: str) -> str:
    """The markup in a conditional comment, if it has words or links. Most hold only layout."""
    if not comment.startswith("[if"):
        return ""
    markup: str = comment.partition(">")[2].rpartition("<![")[0]
    for opening, closing in (("<xml", "</xml>"), ("<style", "</style>")):
        if opening in markup:
            markup = markup.partition(opening)[0] + markup.rpartition(closing)[2]
    is_in_tag: cython.bint = False
    for char in markup:
        if char in "<>":
            is_in_tag = char == "<"
        elif not is_in_tag and char > " ":
            return markup
    return markup if "href" in markup else ""
