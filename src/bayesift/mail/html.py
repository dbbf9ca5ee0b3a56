# cython: boundscheck=False, wraparound=False
"""The visible text of HTML, the hosts that it links to, and what it is built from."""

from __future__ import annotations

import re
from typing import Any

import cython
from selectolax.lexbor import LexborHTMLParser

from bayesift.mail import style
from bayesift.mail.html_limits import RENAMED, bounded_pieces, without_open_comment

# What an element does to the text, and what an attribute is good for.
_TEXT = cython.declare(cython.const[cython.int], 1)
_SKIPPED = cython.declare(cython.const[cython.int], 2)
_BLOCK = cython.declare(cython.const[cython.int], 3)
_INLINE = cython.declare(cython.const[cython.int], 4)
_STYLE = cython.declare(cython.const[cython.int], 5)
_LINK = cython.declare(cython.const[cython.int], 6)
_INK = cython.declare(cython.const[cython.int], 7)
_PAPER = cython.declare(cython.const[cython.int], 8)
_HIDDEN = cython.declare(cython.const[cython.int], 9)
_SELECTOR = cython.declare(cython.const[cython.int], 10)

_UNSHOWN = "-comment script style title template noframes iframe noembed"
_BLOCKS = """address article aside blockquote br button caption center dd div dl dt fieldset figure
    footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section table td textarea
    th tr ul"""
_ROLES = cython.declare(dict, {"-text": _TEXT, None: _SKIPPED})
_ROLES.update(dict.fromkeys(_UNSHOWN.split(), _SKIPPED))
_ROLES.update(dict.fromkeys(_BLOCKS.split(), _BLOCK))
_TRAITS = cython.declare(dict, {})
for _name in f"{_UNSHOWN} {_BLOCKS} a b font i img input span strong u".split():
    _TRAITS[_name] = _TRAITS[RENAMED + _name] = _name
_USES = cython.declare(dict, {"style": _STYLE, "href": _LINK, "src": _LINK, "hidden": _HIDDEN})
_USES.update({"color": _INK, "text": _INK, "bgcolor": _PAPER, "background": _PAPER})
_USES.update({"class": _SELECTOR, "id": _SELECTOR})

_HOST = re.compile(r"\s*+(?i:https?:)?//(?:[^/?#@]{0,200}@)?([^/?#:\s]{1,100})")
MAX_HOSTS = cython.declare(cython.int, 12)
_SAME_COLOUR = cython.declare(cython.int, 24)
_INHERITED = cython.declare(cython.int, style.INHERITED)
_TRANSPARENT = cython.declare(cython.int, style.TRANSPARENT)


@cython.final
@cython.cclass
class _Look:
    """How the text of an element shows."""

    removed: cython.bint
    tiny: cython.bint
    ink: cython.int
    paper: cython.int
    hidden: cython.bint

    @cython.cfunc
    def changed(
        self, removed: cython.bint, tiny: cython.int, ink: cython.int, paper: cython.int
    ) -> _Look:
        look: _Look = _Look.__new__(_Look)
        look.removed = self.removed or removed
        look.tiny = self.tiny if tiny == _INHERITED else tiny != 0
        look.ink = self.ink if ink == _INHERITED else ink
        look.paper = self.paper if paper in (_INHERITED, _TRANSPARENT) else paper
        look.hidden = look.removed or look.tiny or _blends(look.ink, look.paper)
        return look

    def __init__(self) -> None:
        self.removed = self.tiny = self.hidden = False
        self.ink = 0
        self.paper = style.WHITE


@cython.cfunc
def _blends(ink: cython.int, paper: cython.int) -> cython.bint:
    if ink < 0 or paper < 0:
        return ink == _TRANSPARENT
    red: cython.int = (ink >> 16) - (paper >> 16)
    green: cython.int = (ink >> 8 & 255) - (paper >> 8 & 255)
    blue: cython.int = (ink & 255) - (paper & 255)
    return abs(red) + abs(green) + abs(blue) < _SAME_COLOUR


class Page:
    def __init__(self, text: str, hidden: str, hosts: dict[str, bool], traits: set[str]) -> None:
        self.text = text
        self.hidden = hidden
        self.hosts = hosts
        self.traits = traits


def read_html(pages: list[str]) -> Page:
    reader: _Reader = _Reader()
    for piece in bounded_pieces([without_open_comment(html) for html in pages]):
        reader.walk(LexborHTMLParser(piece).root)
    traits = {_TRAITS[name] for name in reader.tags if name in _TRAITS}
    text, hidden = _tidy("".join(reader.shown)), _tidy(" ".join(reader.hidden))
    if hidden:
        traits.add("hidden")
        if not text:
            text, hidden = hidden, ""  # with nothing else to read, it was probably not hidden
    return Page(text, hidden, reader.hosts, traits)


def _tidy(text: str) -> str:
    """One space for a run of them, and a line end for NUL, which marks the end of a block."""
    buffer = bytearray(text.replace("\xa0", " ").encode())
    data: cython.p_uchar = buffer
    size: cython.Py_ssize_t = 0
    gap: cython.int = 0
    at: cython.Py_ssize_t
    for at in range(len(buffer)):
        if data[at] <= 32:
            gap = ord("\n") if data[at] == 0 else gap or ord(" ")
            continue
        if gap and size:
            data[size] = gap
            size += 1
        gap = 0
        data[size] = data[at]
        size += 1
    return buffer[:size].decode()


@cython.final
@cython.cclass
class _Reader:
    shown: list[str]
    hidden: list[str]
    hosts: dict[str, bool]
    tags: set[str]
    rules: dict[str, str]
    line_open: cython.bint
    last_host: str

    def __init__(self) -> None:
        self.shown = []
        self.hidden = []
        self.hosts = {}
        self.tags = set()
        self.rules = {}
        self.last_host = "\0"
        self.line_open = False

    @cython.cfunc
    def walk(self, node: Any) -> None:
        look: _Look = _Look()
        inner: _Look
        text: str
        attributes: dict[str, Any]
        above: list[tuple[Any, _Look, bool]] = []
        role: cython.int
        is_block: cython.bint
        while node is not None:
            tag = node.tag
            role = _ROLES.get(tag, _INLINE)
            if role == _TEXT:
                text = node.text_content
                if self.line_open or not text.isspace():
                    (self.hidden if look.hidden else self.shown).append(text)
                    self.line_open = True
            elif role == _SKIPPED:
                self.tags.add(tag or "")
                if tag == "style" and len(self.rules) < style.MAX_RULES:
                    self.rules.update(style.class_and_id_rules(node.text()))
            else:
                self.tags.add(tag)
                attributes = node.attributes
                inner = self.enter(attributes, look) if attributes else look
                is_block = role == _BLOCK and not inner.removed
                if is_block:
                    self.end_line()
                child = node.first_child
                if child is not None:
                    above.append((node, look, is_block))
                    node, look = child, inner
                    continue
            node = node.next
            while node is None and above:
                node, look, is_block = above.pop()
                if is_block:
                    self.end_line()
                node = node.next

    @cython.cfunc
    def end_line(self) -> None:
        if self.line_open:
            self.shown.append("\0")
            self.line_open = False

    @cython.cfunc
    def enter(self, attributes: dict[str, Any], look: _Look) -> _Look:
        """Notes an element's link, and returns the look that its attributes give it."""
        declared: str = ""
        value: str
        use: cython.int
        for name, given in attributes.items():
            use = _USES.get(name, 0)
            if use == _HIDDEN:
                look = look.changed(True, _INHERITED, _INHERITED, _INHERITED)
            if use == 0 or not given:
                continue
            value = given
            if use == _STYLE:
                declared = f"{declared};{value}" if declared else value
            elif use == _LINK and len(self.hosts) < MAX_HOSTS:
                self.note_link(value)
            elif use == _INK:
                look = look.changed(False, _INHERITED, style.colour(value[:40]), _INHERITED)
            elif use == _PAPER:
                look = look.changed(False, _INHERITED, _INHERITED, style.colour(value[:40]))
            elif use == _SELECTOR and self.rules:
                for word in value.split(None, 8):
                    if rule := self.rules.get(f".{word}" if name == "class" else f"#{word}"):
                        declared = f"{rule};{declared}"
        if declared:
            if len(declared) > 2000:
                declared = f"{declared[:1000]};{declared[len(declared) - 1000 :]}"
            removed, tiny, ink, paper = style.effect(declared)
            look = look.changed(removed, tiny, ink, paper)
        return look

    @cython.cfunc
    def note_link(self, link: str) -> None:
        # A page links to the same few hosts again and again.
        if not link.startswith(self.last_host) and (host := _HOST.match(link)):
            self.hosts[host[1].lower()] = True
            self.last_host = f"{host[0]}/"
