# cython: boundscheck=False, wraparound=False
"""What an element's declarations come to, whatever its parent looks like."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

import cython

from bayesift.mail.html.colours import CURRENT, UNKNOWN
from bayesift.mail.html.properties import MARGINS, PROPERTIES, longhands
from bayesift.mail.html.values import FAR, MEDIUM, unescaped

# Its traits, its font's size, its colour, its background's, and all the properties that are set.
Style = tuple[int, Any, Any, Any, dict[str, Any]]

# The bits of a style's `traits`.
BLOCK = 1  # it stands on lines of its own
BOX = 2  # it is not only a stretch of a line
APART = 4  # it does not lie on what is painted behind the line that holds it
REMOVED = 8
UNUSUAL = 16  # it has more properties than the usual ones
NEEDS_SIZES = 32  # it must be worked out again, with its sizes and all its margins

_INLINE = ("inline", "contents", "ruby")
_USUAL = frozenset(["display", "font-size", "line-height", "color", "background-color"])
_OUTLINES = ("filter-colour", "mix-blend-mode", "-webkit-text-stroke", "background-clip")
_LONGEST_VALUE = 400
_MOST_SUBSTITUTIONS = 8
_INNERMOST_VARIABLE = r"var\(\s*+([\w-]++)\s*+(?:,((?:(?!var\()[^()]|\([^()]*+\))*+))?\)"


def cascaded(declared: tuple[str, ...], variables: dict[str, str], is_quirky: bool) -> Style:
    """A later declaration beats an earlier one, unless only that is important."""
    ordered: list[tuple[Any, ...]] = []
    important: list[tuple[Any, ...]] = []
    declaration: str
    name: str
    for declaration in declared:
        read: tuple[Any, ...] = (_known if len(declaration) < 200 else _read)(
            declaration, is_quirky
        )
        (important if read[0] else ordered).append(read)
    ordered += important
    if own := {name: value for _, name, value, _ in ordered if name.startswith("--")}:
        variables = variables | own
    given: dict[str, Any] = {}
    for _, name, value, parsed in ordered:
        sets: dict[str, Any] = (
            _resolved(name, value, variables, is_quirky) if parsed is None else parsed
        )
        for name, value in sets.items():
            if value is None:
                given.pop(name, None)
            else:
                given[name] = value
    if given.pop("background-image", False) | given.pop("box-shadow", False):
        given["background-color"] = UNKNOWN
    if given.get("color") is CURRENT:
        del given["color"]
    if own:
        given["variables"] = variables
    traits = 0 if _USUAL.issuperset(given) else _add_effects(given)
    traits |= _traits_of(given.get("display", "inline"))
    return traits, given.get("font-size"), given.get("color"), given.get("background-color"), given


@lru_cache(maxsize=4096)
def known_style(declared: tuple[str, ...], is_quirky: bool) -> Style:
    """A cached `cascaded`, for declarations without variables. Mail often repeats them."""
    return cascaded(declared, {}, is_quirky)


@cache
def _traits_of(display: str) -> int:
    is_block = not display.startswith((*_INLINE, "none"))
    is_apart = is_block and not display.startswith("table-")
    is_box = display not in _INLINE
    return BLOCK * is_block | BOX * is_box | APART * is_apart | REMOVED * (display == "none")


def _read(declaration: str, is_quirky: bool) -> tuple[bool, str, str, dict[str, Any] | None]:
    """Whether it is important, its name, its value, and what it sets unless variables decide."""
    name, _, value = declaration.partition(":")
    name = name.rstrip(" \t\r\n\f")
    start, mark, end = value.rpartition("!")
    is_important = bool(mark) and end.strip().lower() == "important"
    value = start if is_important else value
    if len(value) > _LONGEST_VALUE:  # only a picture within an address makes an honest value long
        value = re.sub(r"url\([^)]*+\)?", "url(a)", " ".join(value.split()))[:_LONGEST_VALUE]
    known = PROPERTIES.get((unescaped(name) if "\\" in name else name).lower())
    if known is None:
        return is_important, name, value, {}
    parsed = None if "var(" in value else longhands(known, value, is_quirky)
    return is_important, known, value, parsed


_known = lru_cache(maxsize=4096)(_read)


def _resolved(name: str, value: str, variables: dict[str, str], is_quirky: bool) -> dict[str, Any]:
    """If its variables spoil a value, the property is unset."""
    for _ in range(_MOST_SUBSTITUTIONS):
        value = re.sub(_INNERMOST_VARIABLE, lambda use: variables.get(use[1], use[2] or "?"), value)
        if len(value) > _LONGEST_VALUE:
            break
        if "var(" not in value:
            return longhands(name, value, is_quirky) or longhands(name, "unset", is_quirky)
    return longhands(name, "unset", is_quirky)


@cython.cfunc
def _add_effects(given: dict[str, Any]) -> int:
    """Notes what the unusual properties do together, and returns their traits."""
    is_lifted = given.get("position") in ("absolute", "fixed")
    if (is_lifted or given.get("float", "none") != "none") and given.get("display") != "none":
        given["display"] = "block"
    traits = UNUSUAL
    if given.get("animation"):  # which may end anywhere
        given.pop("opacity", None)
    elif _is_out_of_sight(given, given.get("display", "inline"), is_lifted):
        traits |= REMOVED
    given["is_moved"] = is_lifted or min(given.get("margin-top", 0), given.get("top", 0)) < -MEDIUM
    given["is_outlined"] = any(map(given.get, _OUTLINES))
    given["forces_direction"] = given.get("unicode-bidi") in ("bidi-override", "isolate-override")
    return traits | NEEDS_SIZES * (not given.keys().isdisjoint((*MARGINS, "overflow")))


@cython.cfunc
def _is_out_of_sight(given: dict[str, Any], display: str, is_lifted: bool) -> bool:
    if given.get("clip-path") or given.get("filter-opacity") or (is_lifted and given.get("clip")):
        return True
    offset = min(given.get("left", 0), given.get("top", 0), -given.get("right", 0))
    if offset < -FAR and given.get("position", "static") != "static":
        return True
    if display in _INLINE:
        return False
    if given.get("transform") or given.get("scale"):
        return True
    if given.get("margin-left", 0) < -FAR and not display.startswith("table-"):
        return True
    if "table" in display:
        return False  # a table grows to hold its text
    if given.get("margin-top", 0) < -FAR or given.get("content-visibility") == "hidden":
        return True
    is_flat = _is_nothing(given, "height", 0 if given.get("line-height") == 0 else FAR)
    is_empty = _is_nothing(given, "width", FAR) or (is_flat and not given.get("padding-bottom"))
    return is_empty and bool(given.get("overflow"))


@cython.cfunc
def _is_nothing(given: dict[str, Any], extent: str, natural: float) -> bool:
    most = min(given.get(extent, natural), given.get(f"max-{extent}", FAR))
    return bool(max(most, given.get(f"min-{extent}", 0)) <= 1)
