# cython: boundscheck=False, wraparound=False
"""The text that pages show and hide, where they link to, and what they are built from."""

from __future__ import annotations

import re
from typing import Any

import cython
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from bayesift.mail import direction
from bayesift.mail.html import elements
from bayesift.mail.html.cascade import cascade, has_quirks
from bayesift.mail.html.limits import MESSAGE_EFFORT, bounded_pieces
from bayesift.mail.html.look import Look
from bayesift.mail.html.sheet import STYLE_ALLOWANCE, Sheet
from bayesift.mail.links import Links

# What an attribute is good for.
_STYLE = cython.declare(cython.const[cython.int], 1)
_CLASS = cython.declare(cython.const[cython.int], 2)
_ID = cython.declare(cython.const[cython.int], 3)
_STYLING = cython.declare(cython.const[cython.int], 4)
_TARGET = cython.declare(cython.const[cython.int], 5)
_SOURCE = cython.declare(cython.const[cython.int], 6)
_LABEL = cython.declare(cython.const[cython.int], 7)
_USES = cython.declare(dict, {"style": _STYLE, "class": _CLASS, "id": _ID, "src": _SOURCE})
_USES.update(dict.fromkeys(elements.STYLING, _STYLING))
_USES.update(dict.fromkeys(("href", "xlink:href", "action", "formaction"), _TARGET))
_USES.update(dict.fromkeys(("alt", "value", "placeholder", "http-equiv"), _LABEL))

_KNOWN_TAGS = cython.declare(cython.Py_ssize_t, 1000)  # the parser numbers other names afresh
_MOST_LINK_PIECES = cython.declare(cython.Py_ssize_t, 40)
_LINK_INK = ";color:linktext"
_BLOCK_END = "\0"


@cython.final
@cython.cclass
class _Tag:
    name: str
    is_text: cython.bint
    is_shown: cython.bint

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_text = name == "-text"
        self.is_shown = not name.startswith("-") and name not in elements.UNSHOWN


_TAGS = cython.declare(list, [None] * _KNOWN_TAGS)


@cython.final
@cython.cclass
class _Style:
    """What all elements have in common that are styled alike and have alike ancestors."""

    looks: list[Look]
    is_present: cython.bint
    is_seen: cython.bint
    takes_room: cython.bint
    opening: str  # what the element adds before its text, and after it
    closing: str
    is_block: cython.bint
    children: dict[Any, _Style]

    def __init__(self, looks: list[Look]) -> None:
        self.looks = looks
        self.is_present = self.is_seen = self.takes_room = self.is_block = False
        self.opening = self.closing = ""
        self.children = {}
        for look in looks:
            self.is_present |= look.is_present
            self.is_seen |= look.is_seen
            self.takes_room |= look.takes_room
            self.is_block |= look.is_present and look.is_block
            if look.forced_direction:
                self.opening = direction.OVERRIDES[look.forced_direction]
                self.closing = direction.END_OVERRIDE


@cython.final
@cython.cclass
class Reader:
    """Reads the pages of one message, which share its limits."""

    traits = cython.declare(set, visibility="readonly")
    links: Any
    effort: cython.longlong
    allowance: cython.longlong
    tags: set[_Tag]
    shown: list[str]
    hidden: list[str]
    line_open: cython.bint
    sheet: Any
    has_rules: cython.bint
    is_quirky: cython.bint
    target: str  # of the element that was entered last

    def __init__(self, links: Links) -> None:
        self.links = links
        self.traits = set()
        self.effort, self.allowance = MESSAGE_EFFORT, STYLE_ALLOWANCE

    def read(self, page: str) -> tuple[str, str]:
        """The text that is shown, and the text that is hidden."""
        data = page.encode("utf-8", "replace")
        self.shown, self.hidden, self.tags = [], [], set()
        self.line_open = False
        self.is_quirky = has_quirks(data)
        self.sheet = Sheet(self.allowance, self.is_quirky)
        pieces, self.effort = bounded_pieces(data, self.effort)
        for piece, tags in pieces:
            tree = LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS)
            self.sheet.begin(tree, tags)
            self.has_rules = bool(self.sheet.rules)
            self.walk(tree.root)
        self.allowance = self.sheet.allowance
        tag: _Tag
        for tag in self.tags:
            if tag.name in elements.TRAITS:
                self.traits.add(tag.name)
        hidden = _tidy("".join(self.hidden)) if self.hidden else ""
        if hidden:
            self.traits.add("hidden")
        return _tidy("".join(self.shown)), hidden

    @cython.cfunc
    def walk(self, node: Any) -> None:
        style: _Style = _Style([Look()])
        inner: _Style
        tag: _Tag
        above: list[tuple[Any, _Style, str, int]] = []
        while node is not None:
            tag = _tag_of(node)
            if tag.is_text:
                self.add_text(node, style)
            elif not tag.is_shown:
                self.tags.add(tag)
                self.pass_over(node, tag.name)
            else:
                self.tags.add(tag)
                inner = self.enter(node, tag.name, style)
                child = node.first_child
                if child is not None:
                    above.append((node, style, self.target, len(self.shown)))
                    node, style = child, inner
                    continue
                self.leave(inner)
            node = node.next
            while node is None and above:
                self.leave(style)
                node, style, target, start = above.pop()
                if target and len(self.shown) - start < _MOST_LINK_PIECES:
                    self.links.add_text("".join(self.shown[start:]), target)
                node = node.next

    @cython.cfunc
    def add_text(self, node: Any, style: _Style) -> None:
        text: str = node.text_content
        if text.isspace():
            # Layouts set no size between their columns, and spam does between letters.
            if self.line_open and (style.takes_room or node.prev is not None):
                self.shown.append(" ")
            if not style.is_seen:
                self.hidden.append(" ")
        else:
            self.write(text, style)

    @cython.cfunc
    def write(self, text: str, style: _Style) -> None:
        if style.is_seen:
            self.shown.append(text)
            self.line_open = True
        else:
            self.hidden.append(f" {text}")
            if style.takes_room:
                self.shown.append(" ")

    @cython.cfunc
    def pass_over(self, node: Any, name: str) -> None:
        if name == "script":
            self.links.add_all_in(node.text())  # an attached page runs it, to send its reader on
        elif name == "-comment" and (comment := node.comment_content).startswith("[if"):
            # Only Outlook shows this.
            words = re.sub(r"(?is)<(xml|style)\b.*?(?:</\1>|\Z)|<[^<>]*+>?|&#?\w+;", " ", comment)
            self.hidden.append(f" {words.partition('>')[2]}")

    @cython.cfunc
    def leave(self, style: _Style) -> None:
        if style.closing:
            self.shown.append(style.closing)
            self.line_open = True
        if style.is_block:
            self.end_line()

    @cython.cfunc
    def end_line(self) -> None:
        if self.line_open:
            self.shown.append(_BLOCK_END)
            self.line_open = False

    @cython.cfunc
    def enter(self, node: Any, tag: str, parent: _Style) -> _Style:
        """Writes what an element shows of itself, notes its link, and returns its style."""
        attributes: dict[str, Any] = node.attributes
        inline: str = ""
        styling: str = ""
        classes: str = ""
        id: str = ""
        source: str = ""
        has_label: cython.bint = False
        use: cython.int
        self.target = ""
        for name, value in attributes.items():
            found = _USES.get(name)
            if found is None:
                continue
            use = found
            if use == _STYLING:
                styling += elements.attribute_style(tag, name, value or "")
            elif not value:
                continue
            elif use == _STYLE:
                inline = value
            elif use == _CLASS:
                classes = value
            elif use == _ID:
                id = value
            elif use == _TARGET:
                self.target = value
                styling += _LINK_INK if tag == "a" else ""
            elif use == _SOURCE:
                source = value
            else:
                has_label = True
        rules = self.sheet.matching(node, tag, classes, id) if self.has_rules else ()
        key = (tag, styling, inline, rules) if styling or inline or rules else tag
        style: _Style | None = parent.children.get(key)
        if style is None:
            style = parent.children[key] = self.style_of(parent, tag, styling, rules, inline)
        if style.is_block:
            self.end_line()
        if style.opening:
            self.shown.append(style.opening)
            self.line_open = True
        if has_label:
            self.add_label(tag, attributes, style)
        if not style.is_present:
            self.target = ""
        elif self.target:
            self.links.add(self.target)
        elif source:
            self.links.add(source)
        return style

    @cython.cfunc
    def style_of(
        self, parent: _Style, tag: str, styling: str, rules: tuple[Any, ...], inline: str
    ) -> _Style:
        self.sheet.allowance -= 10 + len(inline) + sum([len(rule.block) for rule in rules])
        default = elements.default_style(tag, self.is_quirky)
        if self.sheet.allowance < 0:
            return _Style(cascade([Look()], tag, default, [], "", self.is_quirky)[0])
        own = [rule for rule in rules if not rule.side]
        looks, _ = cascade(parent.looks, tag, default + styling, own, inline, self.is_quirky)
        style: _Style = _Style(looks)
        if len(own) < len(rules):
            style.opening += self.added_text(looks, rules, "before")
            style.closing = self.added_text(looks, rules, "after") + style.closing
        return style

    @cython.cfunc
    def added_text(self, parents: list[Look], rules: tuple[Any, ...], side: str) -> str:
        own = [rule for rule in rules if rule.side == side]
        looks, content = cascade(parents, side, "", own, "", self.is_quirky)
        return str(content) if _Style(looks).is_seen else ""

    @cython.cfunc
    def add_label(self, tag: str, attributes: dict[str, Any], style: _Style) -> None:
        """Text that stands in an attribute."""
        label = None
        if tag == "img":
            is_dot = attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1")
            label = None if is_dot else attributes.get("alt")
        elif tag == "input":
            kind = (attributes.get("type") or "").lower()
            if kind == "password":
                self.traits.add(kind)
            if kind not in ("hidden", "checkbox", "radio"):
                label = attributes.get("value") or attributes.get("placeholder")
        elif tag == "meta" and (attributes.get("http-equiv") or "").lower() == "refresh":
            self.links.add_all_in(attributes.get("content") or "")
        if label:
            self.write(f" {label} ", style)


@cython.cfunc
@cython.inline
def _tag_of(node: Any) -> _Tag:
    number: cython.Py_ssize_t = node.tag_id
    if number >= _KNOWN_TAGS:
        return _Tag((node.tag or "-").lower())
    tag: _Tag = _TAGS[number]
    if tag is None:
        tag = _TAGS[number] = _Tag((node.tag or "-").lower())
    return tag


def _tidy(text: str) -> str:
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
