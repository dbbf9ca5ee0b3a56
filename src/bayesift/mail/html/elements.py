# cython: language_level=3
"""What browsers make of each element before a page's own styles apply."""

import re
from functools import lru_cache

from bayesift.mail.html.values import OF_BODY, attribute_colour

_UNSHOWN = """script style title template noframes iframe noembed datalist rp desc metadata"""
_BLOCKS = """address article aside blockquote body br caption center dd details dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr html legend li main marquee
    menu nav ol option p pre section summary text ul xmp"""
_CONTROLS = """button input select textarea"""
_STYLES = {
    **dict.fromkeys(_BLOCKS.split(), "display:block"),
    **dict.fromkeys(_CONTROLS.split(), "display:block;font-size:13px;color:black;background:#eee"),
    **dict.fromkeys(("tr", "td", "th", "tbody", "thead", "tfoot"), "display:table-cell"),
    "table": "display:table;text-indent:0",
    "mark": "color:black;background:yellow",
    "bdo": "unicode-bidi:bidi-override",
    "svg": "display:block;-webkit-text-fill-color:canvastext",  # painted by other properties
}
_FIRST_WITH_STYLE = {style: tag for tag, style in reversed(_STYLES.items())}
UNSHOWN = frozenset(_UNSHOWN.split())
_HAVE_PAPER = ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee")
_UNLABELLED = ("hidden", "checkbox", "radio")
STYLING = ("hidden", "color", "text", "bgcolor", "background", "size", "dir")


def alike(tag: str) -> str:
    """One tag for all that look the same, so that their styles are worked out once."""
    return tag if tag == "body" else _FIRST_WITH_STYLE.get(_STYLES.get(tag, ""), "span")


def default_style(tag: str, is_quirky: bool) -> str:
    if tag == "table" and is_quirky:
        return f"{_STYLES[tag]};font-size:medium;color:{OF_BODY}"
    return _STYLES.get(tag, "")


@lru_cache(maxsize=1024)
def attribute_style(tag: str, name: str, value: str) -> str:
    """The CSS that one of the `STYLING` attributes stands for."""
    if name == "hidden":
        return ";display:none"
    if (tag, name) in (("font", "color"), ("body", "text")):
        return f";color:{attribute_colour(value)}"
    if name == "bgcolor" and tag in _HAVE_PAPER:
        return f";background-color:{attribute_colour(value)}"
    if name == "background" and tag in _HAVE_PAPER and value.strip():
        return ";background-image:url(a)"
    if name == "size" and tag == "font" and value.strip(" +-")[:1].isdigit():
        return ";font-size:medium"
    if name == "dir" and value.lower() in ("ltr", "rtl"):
        return f";direction:{value}"
    return ""


def label_of(tag: str, attributes: dict[str, str | None]) -> str | None:
    """The text that an element shows of its attributes."""
    if tag == "img":
        is_dot = attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1")
        return None if is_dot else attributes.get("alt")
    if tag == "input" and (attributes.get("type") or "").lower() not in _UNLABELLED:
        return attributes.get("value") or attributes.get("placeholder")
    return None


def text_for_outlook(comment: str) -> str:
    """The words in a conditional comment, which no other program shows."""
    markup = r"(?is)\A[^>]*+>|<(xml|style)\b.*?(?:</\1>|\Z)|<[^<>]*+>?|&#?\w+;"
    return re.sub(markup, " ", comment)
