"""What browsers make of each element before a page's own styles apply."""

from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from bayesift.mail.html.colours import OF_BODY, attribute_colour

# The attributes of these can style them, but give them neither a link nor a label.
_LAYOUT = "table tbody tr td th div p br span font center b i u strong em"
_UNSHOWN = "script style title template noframes iframe noembed datalist rp desc metadata"
LAYOUT, UNSHOWN = frozenset(_LAYOUT.split()), frozenset(_UNSHOWN.split())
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
_HAVE_PAPER = ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee")
_UNLABELLED = ("hidden", "checkbox", "radio")
_DOCTYPE_RANGE = 2000
STYLING = ("hidden", "color", "text", "bgcolor", "background", "size", "dir")
Styling = tuple[tuple[str, str], ...]  # the names and values of such attributes, or of a link's


def has_quirks(page: bytes) -> bool:
    """Whether browsers show the page by their old rules, as they do without a modern doctype."""
    start = page[:_DOCTYPE_RANGE].lower()
    doctype = start.find(b"<!doctype")
    return doctype < 0 or _is_old(start[: start.find(b">", doctype) + 1])


@lru_cache(maxsize=64)
def _is_old(doctype: bytes) -> bool:
    # The parser knows, and shows it only by ending the paragraph here.
    return not LexborHTMLParser(doctype + b"<p><table>").css("p + table")


@lru_cache(maxsize=1024)
def default_style(tag: str, styling: Styling, is_quirky: bool) -> tuple[str, ...]:
    """The declarations that a tag stands for, and then those of its attributes."""
    quirks = f";font-size:medium;color:{OF_BODY}" if tag == "table" and is_quirky else ""
    own = "".join([_attribute_style(tag, name, value) for name, value in styling])
    return tuple(filter(None, (_STYLES.get(tag, "") + quirks + own).split(";")))


def _attribute_style(tag: str, name: str, value: str) -> str:
    """The CSS that an attribute stands for."""
    if name == "hidden":
        return ";display:none"
    if (tag, name) == ("a", "href"):
        return ";color:linktext"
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
