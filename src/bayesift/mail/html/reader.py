# cython: boundscheck=False, wraparound=False
"""The text that pages show and hide, and where they link to."""

from __future__ import annotations

import re
from typing import Any

import cython
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.direction import END_OVERRIDE, OVERRIDES
from bayesift.mail.html import cascade, elements, syntax, views
from bayesift.mail.html.colours import BLACK, CURRENT, OF_BODY, UNKNOWN, WHITE, over
from bayesift.mail.html.sheet import StyleSheet
from bayesift.mail.html.syntax import BLOCK_END
from bayesift.mail.html.values import FAR, MEDIUM
from bayesift.mail.links import Links, site_of

SMALLEST_FONT = cython.declare(cython.double, 3.0)  # pixels
FAINTEST = cython.declare(cython.double, 0.047)  # in contrast, where 1 is black on white
_PIECE_COST = 100 * MICROSECOND
_CONTENT_COST = 2 * MICROSECOND  # of a character that a style adds to the text
_MOST_LINK_PIECES = 40
_VIEWS = cython.declare(cython.int, views.COUNT)
_TAGS = cython.declare(list, [None] * 1000)  # by number; the parser numbers other names afresh

# The bits of a look's `sight`.
_PRESENT = cython.declare(cython.const[cython.int], 1)  # the element is in sight
_TAKES_ROOM = cython.declare(cython.const[cython.int], 2)  # its text does, seen or not
_SEEN = cython.declare(cython.const[cython.int], 4)  # its text is

# What an attribute does to an element's style.
_CLASS = cython.declare(cython.const[cython.int], 1)
_ID = cython.declare(cython.const[cython.int], 2)
_STYLE = cython.declare(cython.const[cython.int], 3)
_STYLING = cython.declare(cython.const[cython.int], 4)
_LINK = cython.declare(cython.const[cython.int], 5)
_USES = cython.declare(dict, {"class": _CLASS, "id": _ID, "style": _STYLE, "href": _LINK})
_USES.update(dict.fromkeys(elements.STYLING, _STYLING))

_BLOCK = cython.declare(cython.int, cascade.BLOCK)
_BOX = cython.declare(cython.int, cascade.BOX)
_APART = cython.declare(cython.int, cascade.APART)
_REMOVED = cython.declare(cython.int, cascade.REMOVED)
_UNUSUAL = cython.declare(cython.int, cascade.UNUSUAL)

# Once glibc has freed a block this large, it keeps the parser's memory from one page to the next.
# Handing that back and faulting it in again took as long as the parsing.
bytes(8 << 20)


@cython.final
@cython.no_gc
@cython.freelist(64)
@cython.cclass
class _Look:
    """How an element's text looks in one view."""

    sight: cython.int
    traits: cython.int
    style: Any
    given: dict[str, Any]
    is_removed: cython.bint
    is_invisible: cython.bint
    is_outlined: cython.bint  # An outline or a like effect shows the text whatever its colour.
    is_indented_away: cython.bint
    is_line_away: cython.bint
    opacity: cython.double
    size: cython.double
    direction: str
    ink: Any
    body_ink: Any
    fill: Any
    paper: Any
    box_paper: Any  # an inline element paints nothing behind the blocks that it holds
    variables: Any

    def __init__(self) -> None:
        """The look of the blank page."""
        self.is_removed = self.is_invisible = self.is_outlined = False
        self.is_indented_away = self.is_line_away = False
        self.opacity, self.size, self.direction, self.variables = 1.0, MEDIUM, "ltr", {}
        self.ink, self.body_ink, self.fill = BLACK, BLACK, CURRENT
        self.paper = self.box_paper = WHITE
        self.style = None

    @cython.cfunc
    def child(self, style: tuple[Any, ...], is_body: cython.bint) -> _Look:
        traits: cython.int
        traits, size, ink, paper, given = style
        is_bare: cython.bint = size is None and ink is None and paper is None
        if is_bare and style is self.style and not traits & _UNUSUAL:
            return self  # a table's rows and cells mostly look alike
        look: _Look = _Look.__new__(_Look)
        look.style, look.given, look.traits = style, given, traits
        look.is_removed = self.is_removed or look.traits & _REMOVED != 0
        look.is_invisible, look.is_outlined = self.is_invisible, self.is_outlined
        look.is_indented_away, look.is_line_away = self.is_indented_away, self.is_line_away
        look.opacity, look.direction = self.opacity, self.direction
        look.fill, look.variables = self.fill, self.variables
        look.paper = self.box_paper if look.traits & _APART else self.paper
        if look.traits & _UNUSUAL:
            look.apply_unusual(given)
        if look.traits & _BOX:
            look.is_line_away = look.is_indented_away
        look.size = self.size if size is None else size[0] + size[1] * self.size
        look.ink = self.ink if ink is None else self.body_ink if ink is OF_BODY else ink
        look.body_ink = look.ink if is_body else self.body_ink
        if paper is not None:
            look.paper = over(look.ink if paper is CURRENT else paper, look.paper)
        look.box_paper = look.paper if look.traits & _BOX else self.box_paper
        look.sight = 0 if look.is_removed or look.is_invisible else _PRESENT
        if not look.is_removed and look.size >= SMALLEST_FONT:
            is_seen: cython.bint = look.sight > 0 and not look.is_line_away and look.stands_out()
            look.sight |= _TAKES_ROOM | _SEEN * is_seen
        return look

    @cython.cfunc
    def apply_unusual(self, style: dict[str, Any]) -> None:
        if "visibility" in style:
            self.is_invisible = style["visibility"] != "visible"
        if "text-indent" in style and self.traits & _BOX:
            self.is_indented_away = style["text-indent"] < -FAR
        self.is_line_away |= style.get("margin-left", 0) < -FAR
        self.is_outlined = style["is_outlined"] or style.get("text-shadow", self.is_outlined)
        self.opacity *= min(max(style.get("opacity", 1.0), 0.0), 1.0)
        self.direction = style.get("direction", self.direction)
        self.fill = style.get("-webkit-text-fill-color", self.fill)
        self.variables = style.get("variables", self.variables)
        if style["is_moved"]:
            self.paper = UNKNOWN  # it may lie over anything

    @cython.cfunc
    def stands_out(self) -> cython.bint:
        ink = self.ink if self.fill is CURRENT else self.fill
        if self.is_outlined or isinstance(ink, str):
            return self.opacity >= FAINTEST
        front: tuple[cython.double, cython.double, cython.double, cython.double] = ink
        contrast: cython.double = 3
        if not isinstance(self.paper, str):
            back: tuple[cython.double, cython.double, cython.double, cython.double] = self.paper
            contrast = abs(front[0] - back[0]) + abs(front[1] - back[1]) + abs(front[2] - back[2])
        return self.opacity * front[3] * contrast / 3 >= FAINTEST


_BLANK = cython.declare(_Look, _Look())


@cython.final
@cython.cclass
class _Tag:
    name: str
    is_text: cython.bint
    is_shown: cython.bint
    is_layout: cython.bint

    def __init__(self, name: str) -> None:
        self.name, self.is_text, self.is_layout = name, name == "-text", name in elements.LAYOUT
        self.is_shown = not name.startswith("-") and name not in elements.UNSHOWN


@cython.final
@cython.no_gc
@cython.freelist(64)
@cython.cclass
class _Element:
    node: Any
    tag: str
    attributes: dict[str, Any] | None
    kind: Any
    is_block: cython.bint
    closing: str

    @cython.cfunc
    def attributes_read(self) -> dict[str, Any]:
        if self.attributes is None:
            self.attributes = self.node.attributes
        return self.attributes


@cython.final
@cython.cclass
class PageReader:
    """Reads the pages of one message."""

    has_picture = cython.declare(cython.bint, visibility="readonly")
    asks_for_password = cython.declare(cython.bint, visibility="readonly")
    links: Any
    sites: set[tuple[bool, str]]  # those that are already noted
    budget: Any
    sheet: Any
    kinds: dict[Any, Any]
    is_spent: cython.bint  # the styles cost too much, and hide nothing from here on
    adds_text: cython.bint
    shown: list[str]
    hidden: list[str]
    for_outlook: list[str]
    line_open: cython.bint
    open: list[_Element]
    begun: cython.Py_ssize_t  # how many of the open elements have been styled
    looks: list[list[_Look]]  # their looks in each view, as far as needed
    link: Any  # the last `a` element, where it leads, and where its text starts
    target: str
    link_start: cython.Py_ssize_t

    def __init__(self, links: Links, budget: Budget) -> None:
        self.links, self.budget, self.sites = links, budget, set()
        self.has_picture = self.asks_for_password = False

    def read(self, page: bytes) -> tuple[str, str]:
        """The text that a page in UTF-8 shows, and the text that it hides."""
        self.shown, self.hidden, self.for_outlook = [], [], []
        self.add_page(page)
        shown: str = syntax.collapsed("".join(self.shown))
        if self.for_outlook:
            # What only Outlook shows can only count against a message.
            self.shown = self.hidden
            self.shown.append(" ")
            self.add_page(" ".join(self.for_outlook).encode(errors="replace"))
        return shown, syntax.collapsed("".join(self.hidden)) if self.hidden else ""

    @cython.cfunc
    def add_page(self, page: bytes) -> None:
        """Nearly every page is one piece. What the budget cannot pay for loses its tags."""
        data: bytes = syntax.without_open_comment(page)
        self.sheet, self.line_open = StyleSheet(elements.has_quirks(data)), False
        start = 0
        while start < len(data):
            end, longest, cost = syntax.piece_end(data, start, self.budget.work // 4)
            if end == start or not self.budget.spend(_PIECE_COST + cost):
                self.add_piece(re.sub(rb"(?:<[^<>]*+>?)++", b" ", data[start:]), 0)
                return
            self.add_piece(data[start:end], longest)
            start = end

    @cython.cfunc
    def add_piece(self, piece: bytes, longest_tag: int) -> None:
        tree = LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS)
        # The styles may take half of what is left, unless those of an earlier piece ran out.
        if self.sheet.work >= 0:
            self.sheet.work = self.budget.work // 2
            self.budget.work -= self.sheet.work
            self.sheet.begin(tree, len(piece), longest_tag)
        self.adds_text, self.is_spent, self.kinds = self.sheet.adds_text, self.sheet.work < 0, {}
        self.walk(tree.root)
        self.budget.work += max(self.sheet.work, 0)

    @cython.cfunc
    def walk(self, node: Any) -> None:
        is_first: cython.bint = True  # among its siblings
        self.open, self.begun, self.link = [_Element.__new__(_Element)], 1, None
        self.looks = [[_BLANK] for _ in range(_VIEWS)]
        while node is not None:
            tag: _Tag = _tag_of(node)
            if tag.is_text:
                self.add_text(node.text_content or "", is_first)
            elif not tag.is_shown:
                self.pass_over(node, tag.name)
            else:
                self.enter(node, tag.name, tag.is_layout)
                child = node.first_child
                if child is not None:
                    node, is_first = child, True
                    continue
                self.leave()
            node, is_first = node.next, False
            while node is None and len(self.open) > 1:
                node = self.leave().next

    @cython.cfunc
    def add_text(self, text: str, is_first: cython.bint) -> None:
        if _is_blank(text):
            # A space of size 0 parts a layout's columns, but between letters it is a disguise.
            if self.line_open and (not is_first or self.in_any_view(_TAKES_ROOM)):
                self.shown.append(" ")
        elif self.in_any_view(_SEEN):
            self.write(text)
        else:
            self.hidden.append(f" {text}")
            if self.in_any_view(_TAKES_ROOM):
                self.shown.append(" ")

    @cython.cfunc
    def write(self, text: str) -> None:
        if text:
            self.shown.append(text)
            self.line_open = True

    @cython.cfunc
    def end_line(self) -> None:
        if self.line_open:
            self.shown.append(BLOCK_END)
            self.line_open = False

    @cython.cfunc
    def pass_over(self, node: Any, tag: str) -> None:
        if tag == "script":
            # An attached page runs it, to send its reader on.
            self.links.add_all_in(node.text().replace("\\/", "/"))
        elif tag == "-comment" and (markup := syntax.for_outlook(node.comment_content)):
            self.for_outlook.append(markup)

    @cython.cfunc
    def enter(self, node: Any, tag: str, is_layout: cython.bint) -> None:
        entered: _Element = _Element.__new__(_Element)
        entered.node, entered.tag, entered.closing = node, tag, ""
        entered.attributes = entered.kind = None
        self.open.append(entered)
        if self.line_open or self.adds_text:
            self.begin()
        if not is_layout:
            self.add_attributes(node, tag, entered.attributes_read())

    @cython.cfunc
    def add_attributes(self, node: Any, tag: str, attributes: dict[str, Any]) -> None:
        """Writes what an element shows of its attributes, and notes its link."""
        self.has_picture = self.has_picture or tag == "img"
        may_have_label = attributes.get("alt") or tag == "input"
        if may_have_label and (label := elements.label_of(tag, attributes)):
            self.add_text(f" {label} ", False)
        if tag == "input" and (attributes.get("type") or "").lower() == "password":
            self.asks_for_password = True
        elif tag == "meta" and (attributes.get("http-equiv") or "").lower() == "refresh":
            self.links.add_all_in(attributes.get("content") or "")
        for name in ("href", "xlink:href", "action", "formaction", "src"):
            if target := attributes.get(name):
                site = (name == "src", site_of(target))
                is_new = site not in self.sites and self.in_any_view(_PRESENT)
                if is_new and self.links.add(target, site[0]):
                    self.sites.add(site)
                if tag == "a":
                    self.link, self.target, self.link_start = node, target, len(self.shown)
                return

    @cython.cfunc
    def leave(self) -> Any:
        """Closes the innermost element, and returns its node."""
        left: _Element = self.open.pop()
        if left.node is self.link and len(self.shown) - self.link_start < _MOST_LINK_PIECES:
            text: str = "".join(self.shown[self.link_start :])
            if "." in text:
                self.links.add_text(text, self.target)
        if self.begun > len(self.open):
            self.begun -= 1
            looks: list[_Look]
            for looks in self.looks:
                if len(looks) > self.begun:
                    looks.pop()
            self.write(left.closing)
            if left.is_block:
                self.end_line()
        return left.node

    @cython.cfunc
    def begin(self) -> None:
        """Styles the open elements.

        This is done late, because an element at the start of a line needs no style if it turns out
        to be empty.
        """
        while self.begun < len(self.open):
            begun: _Element = self.open[self.begun]
            self.begun += 1
            look: _Look | None = self.first_look(_PRESENT)
            begun.is_block = look is not None and look.traits & _BLOCK != 0
            if begun.is_block:
                self.end_line()
            if look is not None and look.traits & _UNUSUAL and look.given["forces_direction"]:
                self.write(OVERRIDES[look.direction])
                begun.closing = END_OVERRIDE
            if self.adds_text and self.sheet.may_add_text(self.kind_of(begun)):
                self.write(self.added_text(begun, "before"))
                begun.closing = self.added_text(begun, "after") + begun.closing

    @cython.cfunc
    def added_text(self, to: _Element, side: str) -> str:
        view: cython.int
        for view in range(_VIEWS if self.sheet.is_conditional else 1):
            look: _Look = self.styled(to, view, side, self.look_in(view))
            content: str = look.given.get("content", "")
            if content and look.sight & _SEEN:
                self.sheet.work -= len(content) * _CONTENT_COST
                return content
        return ""

    @cython.cfunc
    def in_any_view(self, quality: cython.int) -> cython.bint:
        self.begin()
        return self.first_look(quality) is not None

    @cython.cfunc
    def first_look(self, quality: cython.int) -> _Look | None:
        """The first view's look that has a quality. Most elements need only the first view."""
        view: cython.int
        for view in range(_VIEWS):
            look: _Look = self.look_in(view)
            if look.sight & quality:
                return look
            if not self.sheet.is_conditional:
                break
        return None

    @cython.cfunc
    def look_in(self, view: cython.int) -> _Look:
        """The look of the last element that has begun."""
        looks: list[_Look] = self.looks[view]
        while len(looks) < self.begun:
            looks.append(self.styled(self.open[len(looks)], view, "", looks[len(looks) - 1]))
        return looks[self.begun - 1]

    @cython.cfunc
    def styled(self, element: _Element, view: cython.int, side: str, parent: _Look) -> _Look:
        style = None
        if not self.is_spent:
            kind = self.kind_of(element)
            style = None if view or side else kind.style
            if style is None:
                style = self.sheet.style_of(element.node, kind, view, side, parent.variables)
        if style is None:
            self.is_spent, parent = True, _BLANK
            style = cascade.known_style(
                elements.default_style(side or element.tag, (), False), False
            )
        return parent.child(style, element.tag == "body")

    @cython.cfunc
    def kind_of(self, element: _Element) -> Any:
        if element.kind is not None:
            return element.kind
        classes = id = inline = None
        styling: tuple[Any, ...] = ()
        for name, value in element.attributes_read().items():
            use: cython.int = _USES.get(name, 0)
            if use == _CLASS:
                classes = value
            elif use == _ID:
                id = value
            elif use == _STYLE:
                inline = value
            elif use == _STYLING:
                styling += ((name, (value or "")[:128]),)
            elif use == _LINK:
                styling += ((name, ""),)
        is_bare: cython.bint = classes is None and id is None and inline is None and not styling
        key = element.tag if is_bare else (element.tag, classes, id, styling, inline)
        element.kind = self.kinds.get(key)
        if element.kind is None:
            element.kind = self.kinds[key] = self.sheet.kind(
                element.tag, classes, id, styling, inline
            )
        return element.kind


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
    if number >= len(_TAGS):
        return _Tag((node.tag or "-").lower())
    tag: _Tag | None = _TAGS[number]
    if tag is None:
        tag = _TAGS[number] = _Tag((node.tag or "-").lower())
    return tag
