"""The CSS properties that decide whether text is seen, and what a declaration sets."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from tinycss2 import parse_component_value_list

from bayesift.mail.html import values
from bayesift.mail.html.values import BLACK, CURRENT, MEDIUM, Length, Token

# Each of a declaration's plain properties with its value. None is as if it had not been set.
Longhands = tuple[tuple[str, Any], ...]

LONGEST_VALUE = 400
_DISPLAYS = """none inline block inline-block flex inline-flex grid inline-grid flow-root contents
    list-item table inline-table table-row table-cell table-caption table-row-group table-column
    table-header-group table-footer-group table-column-group ruby -webkit-box -webkit-inline-box"""
_RESETS = ("inherit", "unset", "revert", "revert-layer", "initial")


class Unresolved(NamedTuple):
    """A declaration that names a variable, whose value depends on the element."""

    name: str
    value: str


_PARSERS: dict[str, Callable[[list[Token]], Any]] = {
    "display": values.keyword(_DISPLAYS),
    "visibility": values.keyword("visible hidden collapse"),
    "content-visibility": values.keyword("visible hidden auto"),
    "position": values.keyword("static relative absolute fixed sticky"),
    "float": values.keyword("none left right"),
    "direction": values.keyword("ltr rtl"),
    "unicode-bidi": values.keyword("normal embed isolate plaintext bidi-override isolate-override"),
    "opacity": values.fraction,
    "font": values.font,
    "font-size": values.font_size,
    "line-height": values.line_height,
    "background": values.background,
    "background-image": values.has_picture,
    "box-shadow": values.is_inset,
    "mix-blend-mode": values.blends,
    "filter": values.filters,
    "scale": values.is_flat,
    "content": values.content,
    **dict.fromkeys(("background-clip", "-webkit-background-clip"), values.fills_text),
    **dict.fromkeys(("color", "background-color", "-webkit-text-fill-color"), values.colour_of),
    **dict.fromkeys(
        ("text-shadow", "-webkit-text-stroke", "animation", "animation-name"), values.is_set
    ),
    **dict.fromkeys(("overflow", "overflow-x", "overflow-y"), values.overflow),
    **dict.fromkeys(("clip", "clip-path", "transform"), values.vanishes),
    **dict.fromkeys(("margin", "padding"), values.sides),
    **dict.fromkeys(("left", "top", "right", "margin-left", "margin-top"), values.distance_of),
    "text-indent": values.distance_of,
    **dict.fromkeys(("height", "max-height", "min-height", "padding-bottom"), values.extent),
    **dict.fromkeys(("width", "max-width", "min-width"), values.extent),
}
_SHORTHANDS = {
    "filter": ("filter-opacity", "filter-colour"),
    "font": ("font-size", "line-height"),
    "background": ("background-color", "background-image", "background-clip"),
    "margin": ("margin-top", "margin-right", "margin-bottom", "margin-left"),
    "padding": ("padding-top", "padding-right", "padding-bottom", "padding-left"),
}
_ALIASES = {"overflow-x": "overflow", "overflow-y": "overflow", "animation-name": "animation"}
_ALIASES["-webkit-background-clip"] = "background-clip"
_INITIAL: dict[str, Any] = {"color": BLACK, "font-size": Length(MEDIUM), "visibility": "visible"}
_INITIAL |= {"-webkit-text-fill-color": CURRENT, "text-indent": 0.0, "direction": "ltr"}
PROPERTIES = frozenset([*_PARSERS, "all"])


def parse_declaration(name: str, value: str, is_quirky: bool) -> tuple[Longhands, bool]:
    """What a declaration sets, and whether it is `!important`."""
    if len(value) > LONGEST_VALUE:
        value = re.sub(r"url\([^)]*+\)?", "url(a)", " ".join(value.split()))[:LONGEST_VALUE]
    return _parse(name, value, is_quirky)


@lru_cache(maxsize=4096)
def _parse(name: str, value: str, is_quirky: bool) -> tuple[Longhands, bool]:
    start, _, end = value.rpartition("!")
    is_important = bool(start) and end.strip().lower() == "important"
    value = (start if is_important else value).strip()
    if name.startswith("--"):
        return ((name, value),), is_important
    names = _SHORTHANDS.get(name) or (_ALIASES.get(name, name),)
    if "var(" in value:
        return tuple((each, Unresolved(name, value)) for each in names), is_important
    tokens = values.significant(
        parse_component_value_list(_mended(name, value) if is_quirky else value)
    )
    if len(tokens) == 1 and values.word(tokens[0]) in _RESETS:
        initial = _INITIAL if values.word(tokens[0]) == "initial" else {}
        reset = (*_PARSERS, *_SHORTHANDS["filter"]) if name == "all" else names
        return tuple((each, initial.get(each)) for each in reset), is_important
    try:
        parsed = _PARSERS[name](tokens)
        each = parsed if name in _SHORTHANDS else [parsed]
        return tuple(zip(names, each, strict=True)), is_important
    except (ValueError, LookupError, ArithmeticError):
        return (), is_important


def _mended(name: str, value: str) -> str:
    """A page without a doctype may leave out `#` and `px`."""
    if name in ("color", "background-color"):
        return f"#{value}" if re.fullmatch(r"(?i)[0-9a-f]{3}|[0-9a-f]{6}", value) else value
    if name in ("font-size", "clip") or _PARSERS.get(name) in (
        values.distance_of,
        values.extent,
        values.sides,
    ):
        return re.sub(r"(?<=\d)(?![\w.%])", "px", value)
    return value
