"""The CSS properties that decide whether text is seen, and what a declaration sets."""

import re
from collections.abc import Callable
from typing import Any

from bayesift.mail.html import colours, values
from bayesift.mail.html.colours import BLACK, CURRENT, Colour
from bayesift.mail.html.values import MEDIUM

_DISPLAYS = """none inline block inline-block flex inline-flex grid inline-grid flow-root contents
    list-item table inline-table table-row table-cell table-caption table-row-group table-column
    table-header-group table-footer-group table-column-group ruby -webkit-box -webkit-inline-box"""
_PLACINGS = """none , / left right top bottom center auto cover contain repeat repeat-x repeat-y
    no-repeat space round scroll fixed local border-box padding-box content-box text"""
_RESETS = ("inherit", "unset", "revert", "revert-layer", "initial")
_OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
_EXTENTS = ("width", "max-width", "min-width", "height", "max-height", "min-height")


def _has_picture(words: list[str]) -> bool:
    return any(values.is_function(word) and not colours.is_colour(word) for word in words)


def _background(words: list[str]) -> tuple[Colour | str | None, bool, bool | None]:
    given = [word for word in words if colours.is_colour(word)]
    for word in set(words) - {*given, *_PLACINGS.split()}:
        if values.distance([word]) is None and not values.is_function(word):
            raise ValueError
    return colours.colour(given) if given else None, _has_picture(words), "text" in words or None


_overflow = values.keyword("visible hidden clip auto scroll")
_PARSERS: dict[str, Callable[[list[str]], Any]] = {
    "display": values.keyword(_DISPLAYS),
    "visibility": values.keyword("visible hidden collapse"),
    "content-visibility": values.keyword("visible hidden auto"),
    "position": values.keyword("static relative absolute fixed sticky"),
    "float": values.keyword("none left right"),
    "direction": values.keyword("ltr rtl"),
    "unicode-bidi": values.keyword("normal embed isolate plaintext bidi-override isolate-override"),
    "overflow": lambda words: _overflow(words) != "visible",
    "opacity": values.fraction,
    "font": values.font,
    "font-size": values.font_size,
    "line-height": values.line_height,
    "background": _background,
    "background-image": _has_picture,
    "background-clip": lambda words: "text" in words,
    "box-shadow": lambda words: "inset" in words,
    "filter": values.filters,
    "scale": values.is_flat,
    **dict.fromkeys(("color", "background-color", "-webkit-text-fill-color"), colours.colour),
    **dict.fromkeys(("text-shadow", "-webkit-text-stroke"), values.is_set),
    **dict.fromkeys(("animation", "mix-blend-mode"), values.is_set),
    **dict.fromkeys(("clip", "clip-path", "transform"), values.vanishes),
    **dict.fromkeys(("margin", "padding"), values.sides),
    **dict.fromkeys(_OFFSETS, values.distance),
    **dict.fromkeys((*_EXTENTS, "padding-bottom"), values.extent),
}
_SHORTHANDS = {
    "filter": ("filter-opacity", "filter-colour"),
    "font": ("font-size", "line-height"),
    "background": ("background-color", "background-image", "background-clip"),
    "margin": ("margin-top", "margin-right", "margin-bottom", "margin-left"),
    "padding": ("padding-top", "padding-right", "padding-bottom", "padding-left"),
    "all": (*_PARSERS, "filter-opacity", "filter-colour"),
}
_INITIAL: dict[str, Any] = {"color": BLACK, "font-size": (MEDIUM, 0.0), "visibility": "visible"}
_INITIAL |= {"-webkit-text-fill-color": CURRENT, "text-indent": 0.0, "direction": "ltr"}

# Each name that is read, with the property that it stands for.
PROPERTIES = {name: name for name in (*_PARSERS, "all", "content")}
PROPERTIES |= {"overflow-x": "overflow", "overflow-y": "overflow", "animation-name": "animation"}
PROPERTIES["-webkit-background-clip"] = "background-clip"
# These are half of all declarations. Sizes matter only where an element cuts off its overflow.
MARGINS = ("margin", "margin-left", "margin-top")
SIZES = frozenset([*_EXTENTS, "line-height", "padding", "padding-bottom"])
_IN_PIXELS = frozenset([*SIZES, *_OFFSETS, "margin", "font-size"]) - {"line-height"}


def longhands(name: str, value: str, is_quirky: bool) -> dict[str, Any]:
    """The plain properties that a declaration sets. None is as if one had not been set."""
    if name == "content":
        return {name: values.quoted_text(value)}
    if "\\" in value and (spelled := values.unescaped(value)).replace("-", "").isalpha():
        value = spelled
    words = values.words_of(value.encode("ascii", "replace").decode().lower())
    names = _SHORTHANDS.get(name, (name,))
    if len(words) == 1 and words[0] in _RESETS:
        return {each: _INITIAL.get(each) if words[0] == "initial" else None for each in names}
    try:
        parsed = _PARSERS[name](_mended(name, words) if is_quirky else words)
        return dict(zip(names, parsed, strict=True)) if name in _SHORTHANDS else {name: parsed}
    except (ValueError, LookupError, ArithmeticError):
        return {}


def _mended(name: str, words: list[str]) -> list[str]:
    """A page without a doctype may leave out `#` and `px`."""
    if name in _IN_PIXELS:
        return [f"{word}px" if values.is_number(word) else word for word in words]
    if name == "clip":
        return [re.sub(r"(?<=\d)(?![\w.%])", "px", word) for word in words]
    if name in ("color", "background-color") and len(words) == 1:
        is_bare = len(words[0]) in (3, 6) and not words[0].strip(colours.HEX_DIGITS)
        return [f"#{words[0]}"] if is_bare else words
    return words
