# cython: language_level=3
"""How an element's text looks, given its parent's look and its own properties."""

from __future__ import annotations

import re
from typing import Any

import cython

from bayesift.mail.html.properties import LONGEST_VALUE, Unresolved, parse_declaration
from bayesift.mail.html.values import BLACK, CURRENT, FAR, MEDIUM, OF_BODY, UNKNOWN, WHITE, Colour

SMALLEST_FONT = 3.0  # pixels
FAINTEST = 0.047  # the mean difference from the background, where 1 is black on white
_MOST_VARIABLES = 500
_MOST_SUBSTITUTIONS = 8
_INLINE = ("inline", "contents", "ruby")
_IN_A_LINE = (*_INLINE, "none")  # as prefixes
_OVERRIDES = ("bidi-override", "isolate-override")


@cython.final
@cython.cclass
class Look:
    """A new one is that of the blank page."""

    # Whether the element is in sight at all, whether its text is, and whether that takes room.
    is_present = cython.declare(cython.bint, visibility="readonly")
    is_seen = cython.declare(cython.bint, visibility="readonly")
    takes_room = cython.declare(cython.bint, visibility="readonly")
    # These two are the element's own, and are not passed on to what it holds.
    is_block = cython.declare(cython.bint, visibility="readonly")
    forced_direction = cython.declare(str, visibility="readonly")

    is_removed: cython.bint
    is_invisible: cython.bint
    is_outlined: cython.bint  # or otherwise painted so that its own colour does not tell
    is_indented_away: cython.bint
    is_line_away: cython.bint
    opacity: cython.double
    size: cython.double
    display: str
    direction: str
    ink: Any
    body_ink: Any
    fill: Any
    paper: Any
    box_paper: Any  # an inline element paints nothing behind the blocks that it holds
    variables: dict[str, str]

    def __init__(self) -> None:
        self.is_present = self.is_seen = self.takes_room = self.is_block = True
        self.is_removed = self.is_invisible = self.is_outlined = False
        self.is_indented_away = self.is_line_away = False
        self.display, self.direction, self.forced_direction = "block", "ltr", ""
        self.opacity, self.size = 1.0, MEDIUM
        self.ink = self.body_ink = BLACK
        self.fill = CURRENT
        self.paper = self.box_paper = WHITE
        self.variables = {}

    def child(self, tag: str, given: dict[str, Any], is_quirky: bool) -> Look:
        look: Look = Look.__new__(Look)
        look.variables = _with_variables(self.variables, given)
        style: dict[str, Any] = {}
        for name, value in given.items():
            if type(value) is Unresolved:
                value = _resolve(name, value, look.variables, is_quirky)
            if value is not None:
                style[name] = value
        look.place(self, style)
        look.paint(self, style, tag == "body")
        look.is_present = not look.is_removed and not look.is_invisible
        look.takes_room = not look.is_removed and look.size >= SMALLEST_FONT
        look.is_seen = look.is_present and look.takes_room and not look.is_line_away
        look.is_seen = look.is_seen and look.contrast() >= FAINTEST
        return look

    def inherited(self) -> tuple[Any, ...]:
        """All that `child` depends on."""
        return (
            *(self.is_removed, self.is_invisible, self.is_indented_away, self.is_line_away),
            *(self.is_outlined, self.opacity, self.size, self.direction),
            *(self.ink, self.body_ink, self.fill, self.paper, self.box_paper),
            *self.variables.items(),
        )

    @cython.cfunc
    def place(self, parent: Look, style: dict[str, Any]) -> None:
        position: str = style.get("position", "static")
        self.display = style.get("display", "inline")
        is_lifted = position in ("absolute", "fixed") or style.get("float", "none") != "none"
        if is_lifted and self.display != "none":
            self.display = "block"
        self.is_block = not self.display.startswith(_IN_A_LINE)
        is_box: cython.bint = self.display not in _INLINE
        # An animation may end anywhere.
        is_gone = not style.get("animation") and _is_out_of_sight(style, position, self.display)
        self.is_removed = parent.is_removed or self.display == "none" or is_gone
        self.is_indented_away = parent.is_indented_away
        if is_box and "text-indent" in style:
            self.is_indented_away = style["text-indent"] < -FAR
        self.is_line_away = self.is_indented_away
        if not is_box:
            self.is_line_away = parent.is_line_away or style.get("margin-left", 0) < -FAR
        self.is_invisible = parent.is_invisible
        if "visibility" in style:
            self.is_invisible = style["visibility"] != "visible"
        self.size = parent.size
        if "font-size" in style:
            self.size = style["font-size"].pixels + style["font-size"].ems * parent.size
        self.direction = style.get("direction", parent.direction)
        self.forced_direction = self.direction if style.get("unicode-bidi") in _OVERRIDES else ""

    @cython.cfunc
    def paint(self, parent: Look, style: dict[str, Any], is_body: cython.bint) -> None:
        ink = style.get("color", CURRENT)
        self.ink = parent.ink if ink is CURRENT else parent.body_ink if ink is OF_BODY else ink
        self.body_ink = self.ink if is_body else parent.body_ink
        self.fill = style.get("-webkit-text-fill-color", parent.fill)
        self.opacity = parent.opacity
        if "opacity" in style and not style.get("animation"):
            self.opacity *= min(max(style["opacity"], 0.0), 1.0)
        self.is_outlined = bool(
            style.get("text-shadow", parent.is_outlined)
            or style.get("filter-colour")
            or style.get("mix-blend-mode")
            or style.get("-webkit-text-stroke")
            or style.get("background-clip")
        )
        # What has been moved may lie over anything.
        is_moved = style.get("position") in ("absolute", "fixed") or (
            min(style.get("margin-top", 0), style.get("top", 0)) < -MEDIUM
        )
        is_apart = self.is_block and not self.display.startswith("table-")
        self.paper = UNKNOWN if is_moved else parent.box_paper if is_apart else parent.paper
        if style.get("background-image") or style.get("box-shadow"):
            self.paper = UNKNOWN
        elif (colour := style.get("background-color")) is not None:
            self.paper = _over(self.ink if colour is CURRENT else colour, self.paper)
        self.box_paper = parent.box_paper if self.display in _INLINE else self.paper

    @cython.cfunc
    def contrast(self) -> cython.double:
        ink = self.ink if self.fill is CURRENT else self.fill
        if self.is_outlined or isinstance(ink, str):
            return self.opacity
        red, green, blue, alpha = ink
        if isinstance(self.paper, str):
            return float(self.opacity * alpha)
        paper_red, paper_green, paper_blue, _ = self.paper
        apart = abs(red - paper_red) + abs(green - paper_green) + abs(blue - paper_blue)
        return float(self.opacity * alpha * apart / 3)


@cython.cfunc
def _is_out_of_sight(style: dict[str, Any], position: str, display: str) -> cython.bint:
    if style.get("clip-path") or style.get("filter-opacity"):
        return True
    if position != "static" and (
        min(style.get("left", 0), style.get("top", 0), -style.get("right", 0)) < -FAR
        or (style.get("clip") and position in ("absolute", "fixed"))
    ):
        return True
    if display in _INLINE:
        return False
    if style.get("transform") or style.get("scale"):
        return True
    if style.get("margin-left", 0) < -FAR and not display.startswith("table-"):
        return True
    if "table" in display:
        return False  # a table grows to hold its text
    if style.get("margin-top", 0) < -FAR or style.get("content-visibility") == "hidden":
        return True
    return bool(style.get("overflow")) and (
        _is_nothing(style, "width", FAR)
        or (
            _is_nothing(style, "height", 0 if style.get("line-height") == 0 else FAR)
            and not style.get("padding-bottom")
        )
    )


@cython.cfunc
def _is_nothing(style: dict[str, Any], extent: str, natural: float) -> cython.bint:
    most = min(style.get(extent, natural), style.get(f"max-{extent}", FAR))
    return bool(max(most, style.get(f"min-{extent}", 0)) <= 1)


@cython.cfunc
def _over(colour: Any, below: Any) -> Colour | str:
    if isinstance(colour, str):
        return UNKNOWN
    red, green, blue, alpha = colour
    if alpha == 1:
        return red, green, blue, alpha
    if isinstance(below, str):
        return UNKNOWN
    below_red, below_green, below_blue, _ = below
    return (
        below_red + alpha * (red - below_red),
        below_green + alpha * (green - below_green),
        below_blue + alpha * (blue - below_blue),
        1.0,
    )


@cython.cfunc
def _with_variables(inherited: dict[str, str], given: dict[str, Any]) -> dict[str, str]:
    name: str
    own: dict[str, str] = {}
    for name in given:
        if name.startswith("--"):
            own[name] = given[name]
    return inherited | own if own and len(inherited) < _MOST_VARIABLES else inherited


def _resolve(name: str, declared: Unresolved, variables: dict[str, str], is_quirky: bool) -> Any:
    def substitute(use: re.Match[str]) -> str:
        return variables.get(use[1], use[2] or "?")

    value = declared.value
    for _ in range(_MOST_SUBSTITUTIONS):
        if "var(" not in value:
            return dict(parse_declaration(declared.name, value, is_quirky)[0]).get(name)
        innermost = r"var\(\s*+([\w-]++)\s*+(?:,((?:(?!var\()[^()]|\([^()]*+\))*+))?\)"
        value = re.sub(innermost, substitute, value)[:LONGEST_VALUE]
    return None
