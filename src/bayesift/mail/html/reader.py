# cython: boundscheck=False, wraparound=False
"""The text that pages show and hide, and where they link to."""

from __future__ import annotations

from itertools import count
from typing import Any

import cython
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from bayesift.mail.html import elements
from bayesift.mail.html.cascade import has_quirks
from bayesift.mail.html.limits import MESSAGE_EFFORT, bounded_pieces
from bayesift.mail.html.sheet import NO_BLOCKS, STYLE_ALLOWANCE, Sheet
from bayesift.mail.html.spacing import BLOCK_END, collapsed
from bayesift.mail.html.styles import Styled, known_styles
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
_PAGE_NUMBERS = count(1)
_LONGEST_COLOUR = 128
_LINK_INK = ";color:linktext"

# Once glibc has freed a block this large, it keeps the parser's memory from one page to the next.
# Handing that back and faulting it in again took as long as the parsing.
bytes(8 << 20)


@cython.final
@cython.cclass
class _Tag:
    name: str
    alike: str
    is_shown: cython.bint
    is_link: cython.bint
    is_picture: cython.bint
    is_input: cython.bint

    def __init__(self, name: str) -> None:
        self.name, self.alike = name, elements.alike(name)
        self.is_shown = not name.startswith("-") and name not in elements.UNSHOWN
        self.is_link, self.is_picture, self.is_input = name == "a", name == "img", name == "input"


_TAGS = cython.declare(list, [None] * _KNOWN_TAGS)


@cython.final
@cython.cclass
class _Style:
    """A `Styled` in the form that is quickest to consult, as every node does."""

    looks: list[Any]
    children: dict[Any, _Style]
    opening: str
    closing: str
    cost: cython.Py_ssize_t
    page: cython.longlong  # the last that was charged for it
    is_present: cython.bint
    is_seen: cython.bint
    takes_room: cython.bint
    is_block: cython.bint

    def __init__(self, styled: Styled) -> None:
        self.looks, self.children, self.opening, self.closing, self.cost = styled
        self.is_present = self.is_seen = self.takes_room = self.is_block = False
        self.page = 0
        for look in self.looks:
            self.is_present |= look.is_present
            self.is_seen |= look.is_seen
            self.takes_room |= look.takes_room
            self.is_block |= look.is_present and look.is_block


@cython.final
@cython.cclass
class Reader:
    """Reads the pages of one message, which share its limits."""

    has_picture = cython.declare(cython.bint, visibility="readonly")
    asks_for_password = cython.declare(cython.bint, visibility="readonly")
    links: Any
    effort: cython.longlong
    allowance: cython.longlong
    page: cython.longlong
    shown: list[str]
    hidden: list[str]
    line_open: cython.bint
    sheet: Any
    settled: dict[Any, Any] | None  # None if there are no rules
    styles: Any
    blank: _Style
    is_spent: cython.bint
    link: Any  # the last `a` element, where it leads, and where its text starts
    target: str
    link_start: cython.Py_ssize_t

    def __init__(self, links: Links) -> None:
        self.links = links
        self.has_picture = self.asks_for_password = False
        self.effort, self.allowance = MESSAGE_EFFORT, STYLE_ALLOWANCE

    def read(self, page: str) -> tuple[str, str]:
        """The text that is shown, and the text that is hidden."""
        data = page.encode("utf-8", "replace")
        self.shown, self.hidden = [], []
        self.page = next(_PAGE_NUMBERS)
        self.is_spent = self.allowance < 0
        self.line_open = False
        is_quirky = has_quirks(data)
        self.styles = known_styles(is_quirky)
        self.blank = _Style(self.styles.blank)
        self.sheet = Sheet(self.allowance, is_quirky)
        pieces, self.effort = bounded_pieces(data, self.effort)
        for piece, tags in pieces:
            tree = LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS)
            self.sheet.begin(tree, tags)
            self.settled = self.sheet.settled if self.sheet.count else None
            self.walk(tree.root)
        self.allowance = self.sheet.allowance
        hidden = collapsed("".join(self.hidden)) if self.hidden else ""
        return collapsed("".join(self.shown)), hidden

    @cython.cfunc
    def walk(self, node: Any) -> None:
        style: _Style = self.blank
        inner: _Style
        tag: _Tag | None
        is_first: cython.bint = True  # among its siblings
        parents: list[Any] = []
        styles: list[_Style] = []
        self.link = None
        while node is not None:
            text = node.text_content
            tag = _tag_of(node) if text is None else None
            if tag is None:
                self.add_text(text, style, is_first)
            elif not tag.is_shown:
                self.pass_over(node, tag)
            else:
                inner = self.enter(node, tag, style)
                child = node.first_child
                if child is not None:
                    parents.append(node)
                    styles.append(style)
                    node, style, is_first = child, inner, True
                    continue
                self.leave(node, inner)
            node, is_first = node.next, False
            while node is None and parents:
                node = parents.pop()
                self.leave(node, style)
                node, style = node.next, styles.pop()

    @cython.cfunc
    def add_text(self, text: str, style: _Style, is_first: cython.bint) -> None:
        if _is_blank(text):
            # Layouts set no size between their columns, and spam does between letters.
            if self.line_open and (style.takes_room or not is_first):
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
    def pass_over(self, node: Any, tag: _Tag) -> None:
        if tag.name == "script":
            # An attached page runs it, to send its reader on.
            self.links.add_all_in(node.text().replace("\\/", "/"))
        elif tag.name == "-comment" and (comment := node.comment_content).startswith("[if"):
            self.hidden.append(elements.text_for_outlook(comment))

    @cython.cfunc
    def leave(self, node: Any, style: _Style) -> None:
        if node is self.link and len(self.shown) - self.link_start < _MOST_LINK_PIECES:
            text: str = "".join(self.shown[self.link_start :])
            if "." in text:
                self.links.add_text(text, self.target)
        if style.closing:
            self.shown.append(style.closing)
            self.line_open = True
        if style.is_block:
            self.end_line()

    @cython.cfunc
    def end_line(self) -> None:
        if self.line_open:
            self.shown.append(BLOCK_END)
            self.line_open = False

    @cython.cfunc
    def enter(self, node: Any, tag: _Tag, parent: _Style) -> _Style:
        """Writes what an element shows of itself, notes its link, and returns its style."""
        attributes: dict[str, Any] = node.attributes
        inline: str = ""
        styling: str = ""
        classes: str = ""
        id: str = ""
        source: str = ""
        has_label: cython.bint = tag.is_input
        use: cython.int
        target: str = ""
        name: str = tag.name
        self.has_picture |= tag.is_picture
        for attribute, value in attributes.items():
            found = _USES.get(attribute)
            if found is None:
                continue
            use = found
            if use == _STYLING:
                styling += elements.attribute_style(
                    name, attribute, (value or "")[:_LONGEST_COLOUR]
                )
            elif not value:
                continue
            elif use == _STYLE:
                inline = value
            elif use == _CLASS:
                classes = value
            elif use == _ID:
                id = value
            elif use == _TARGET:
                target = value
                styling += _LINK_INK if tag.is_link else ""
            elif use == _SOURCE:
                source = value
            else:
                has_label = True
        blocks: Any = NO_BLOCKS
        if self.settled is not None:
            blocks = self.settled.get((name, classes, id) if classes or id else name)
            if blocks is None:
                blocks = self.sheet.matching(node, name, classes, id)
                self.is_spent |= self.sheet.allowance < 0
        style: _Style = self.style_of(parent, tag.alike, styling, blocks, inline)
        if style.is_block:
            self.end_line()
        if style.opening:
            self.shown.append(style.opening)
            self.line_open = True
        if has_label:
            self.add_label(name, attributes, style)
        if style.is_present and (target or source):
            self.links.add(target or source, not target)
            if tag.is_link:
                self.link, self.target, self.link_start = node, target, len(self.shown)
        return style

    @cython.cfunc
    def style_of(self, parent: _Style, tag: str, styling: str, blocks: Any, inline: str) -> _Style:
        if self.is_spent:
            # Past the allowance, styles hide nothing.
            parent, styling, blocks, inline = self.blank, "", NO_BLOCKS, ""
        key = (tag, styling, inline, blocks) if styling or inline or blocks else tag
        style: _Style | None = parent.children.get(key)
        if style is None:
            if len(inline) + sum([len(block.text) for block in blocks]) > STYLE_ALLOWANCE:
                self.is_spent, self.sheet.allowance = True, -1
                return self.style_of(parent, tag, "", NO_BLOCKS, "")
            style = _Style(self.styles.child(parent.looks, tag, styling, blocks, inline))
            parent.children[key] = style
        # The charge is the same if the style was remembered, and so the result is too.
        if style.page != self.page:
            style.page = self.page
            self.sheet.allowance -= style.cost
            self.is_spent = self.sheet.allowance < 0
        return style

    @cython.cfunc
    def add_label(self, tag: str, attributes: dict[str, Any], style: _Style) -> None:
        if label := elements.label_of(tag, attributes):
            self.write(f" {label} ", style)
        if tag == "input" and (attributes.get("type") or "").lower() == "password":
            self.asks_for_password = True
        elif tag == "meta" and (attributes.get("http-equiv") or "").lower() == "refresh":
            self.links.add_all_in(attributes.get("content") or "")


@cython.cfunc
@cython.exceptval(check=False)
def _is_blank(text: str) -> cython.bint:
    for char in text:  # noqa: SIM110 (a generator costs more than the search)
        if not char.isspace():
            return False
    return True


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
