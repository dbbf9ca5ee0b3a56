"""The values of the CSS properties that decide whether text is seen.

A parser raises ValueError for a value that a browser ignores. For one that is valid and not worked
out here, it gives a value that leaves the text shown.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tinycss2.color4 import parse_color

Token = Any
Colour = tuple[float, float, float, float]  # red, green, blue and opacity, each from 0 to 1

UNKNOWN = "unknown"  # a picture, or a colour that is not worked out here
CURRENT = "currentcolor"
OF_BODY = "-quirk-inherit"  # what a table's text has in a page without a doctype
BLACK: Colour = (0.0, 0.0, 0.0, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
MEDIUM = 16.0  # pixels
FAR = 500.0  # pixels: what is moved so far left or up is off the page


_PIXELS = {"px": 1.0, "pt": 4 / 3, "pc": 16.0, "in": 96.0, "cm": 37.8, "mm": 3.78, "q": 0.945}
_PIXELS |= {"rem": MEDIUM, "vw": 10.0, "vh": 8.0, "vmin": 8.0, "vmax": 10.0}
_EMS = {"em": 1.0, "ex": 0.5, "ch": 0.5, "lh": 1.2}
_SIZES = """xx-small x-small small medium large x-large xx-large xxx-large"""
_RECOLOURING = ("invert", "brightness", "contrast", "drop-shadow", "sepia")
_SYSTEM_COLOURS = """canvas canvastext linktext visitedtext activetext buttonface buttontext field
    fieldtext highlight highlighttext mark marktext graytext window windowtext"""


class Length(NamedTuple):
    pixels: float = 0.0
    ems: float = 0.0


def _one(tokens: list[Token]) -> Token:
    (token,) = tokens
    if token.type == "function" and token.lower_name == "calc":
        inside = significant(token.arguments)
        return inside[0] if len(inside) == 1 else token
    return token


def significant(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.type != "whitespace"]


def word(token: Token) -> str:
    return str(token.lower_value) if token.type == "ident" else ""


def keyword(choices: str) -> Callable[[list[Token]], str]:
    def parse(tokens: list[Token]) -> str:
        if not all(word(token) in choices.split() for token in tokens):
            raise ValueError
        return word(tokens[0])

    return parse


def _length(token: Token) -> Length | None:
    if token.type == "percentage":
        return Length(ems=token.value / 100)
    if token.type == "number" and token.value == 0:
        return Length()
    if token.type == "dimension" and token.lower_unit in _EMS:
        return Length(ems=token.value * _EMS[token.lower_unit])
    if token.type == "dimension" and token.lower_unit in _PIXELS:
        return Length(token.value * _PIXELS[token.lower_unit])
    if token.type in ("function", "ident", "dimension"):
        return None
    raise ValueError


def distance_of(tokens: list[Token]) -> float | None:
    """In pixels, roughly, as only what is nothing or very far matters."""
    token = _one(tokens)
    if token.type == "percentage":
        return float(token.value * _PIXELS["vw"])
    length = _length(token)
    return None if length is None else length.pixels + length.ems * MEDIUM


def extent(tokens: list[Token]) -> float | None:
    distance = distance_of(tokens)
    if distance is not None and distance < 0:
        raise ValueError
    return distance


def line_height(tokens: list[Token]) -> float | None:
    return tokens[0].value * MEDIUM if tokens[0].type == "number" else extent(tokens)


def font_size(tokens: list[Token]) -> Length:
    token = _one(tokens)
    if word(token) in ("smaller", "larger"):
        return Length(ems=1.2 if word(token) == "larger" else 1 / 1.2)
    length = _length(token)
    if (token.type == "ident" and word(token) not in _SIZES.split()) or (
        length and min(length) < 0
    ):
        raise ValueError
    return Length(MEDIUM) if length is None else length


def font(tokens: list[Token]) -> tuple[Length, float | None]:
    """The size follows any style and weight, and a family must follow it."""
    for at, token in enumerate(tokens[:-1]):
        is_weight = token.type == "number" and token.value != 0
        if not is_weight and (token.type != "ident" or word(token) in _SIZES.split()):
            if tokens[at + 1] != "/":
                return font_size([token]), None
            if len(tokens) > at + 3:
                return font_size([token]), line_height([tokens[at + 2]])
            break
    keyword("caption icon menu message-box small-caption status-bar")(tokens)
    return Length(MEDIUM), None


def fraction(tokens: list[Token]) -> float:
    token = _one(tokens)
    if token.type == "function":
        return 1.0
    if token.type not in ("number", "percentage"):
        raise ValueError
    return float(token.value / (100 if token.type == "percentage" else 1))


def colour_of(tokens: list[Token]) -> Colour | str:
    token = _one(tokens)
    colour = parse_color(token)
    if colour is None:
        is_valid = token.type == "function" and not token.lower_name.startswith(("rgb", "hsl"))
        if not is_valid and word(token) not in (*_SYSTEM_COLOURS.split(), OF_BODY):
            raise ValueError
        return OF_BODY if word(token) == OF_BODY else UNKNOWN
    if isinstance(colour, str):
        return CURRENT
    if colour.space in ("srgb", "hsl", "hwb"):
        red, green, blue = (min(max(part, 0.0), 1.0) for part in colour.to("srgb").coordinates)
        return red, green, blue, colour.alpha
    return UNKNOWN if colour.alpha else (0.0, 0.0, 0.0, 0.0)


def has_picture(tokens: list[Token]) -> bool:
    return any(
        token.type == "url" or (token.type == "function" and parse_color(token) is None)
        for token in tokens
    )


def background(tokens: list[Token]) -> tuple[Colour | str | None, bool, bool]:
    colours = [
        token for token in tokens if parse_color(token) or word(token) in _SYSTEM_COLOURS.split()
    ]
    return colour_of(colours) if colours else None, has_picture(tokens), fills_text(tokens)


def fills_text(tokens: list[Token]) -> bool:
    return "text" in map(word, tokens)


def is_set(tokens: list[Token]) -> bool:
    return word(tokens[0]) != "none"


def is_inset(tokens: list[Token]) -> bool:
    return "inset" in map(word, tokens)


def blends(tokens: list[Token]) -> bool:
    return word(tokens[0]) != "normal"


def filters(tokens: list[Token]) -> tuple[bool, bool]:
    """Whether they leave nothing in sight, and whether they may change colours."""
    names = {token.lower_name for token in tokens if token.type == "function"}
    return vanishes(tokens), not names.isdisjoint(_RECOLOURING)


def overflow(tokens: list[Token]) -> bool:
    return keyword("visible hidden clip auto scroll")(tokens) != "visible"


def _each_side(tokens: list[Token]) -> list[Token]:
    """The top, right, bottom and left, of which later ones may be left out."""
    return [*tokens, tokens[1]] if len(tokens) == 3 else (tokens * 4)[:4]


def sides(tokens: list[Token]) -> list[float | None]:
    return [distance_of([side]) for side in _each_side(tokens)]


def vanishes(tokens: list[Token]) -> bool:
    """Whether a clip, transform or filter leaves nothing in sight."""
    return any(token.type == "function" and _leaves_nothing(token) for token in tokens)


def _leaves_nothing(function: Token) -> bool:
    name = function.lower_name
    given = [token for token in significant(function.arguments) if token != ","]
    if not given:
        raise ValueError
    if name in ("scale", "scalex", "scaley", "opacity"):
        return any(is_flat([token]) for token in given)
    if name.startswith("translate"):
        return any(
            token.type == "dimension" and (distance_of([token]) or 0) < -FAR for token in given
        )
    if name in ("circle", "ellipse"):
        return distance_of(given[:1]) == 0
    if name == "polygon":
        points = [token.serialize() for token in given]
        return len(set(points[::2])) == 1 or len(set(points[1::2])) == 1
    if name == "rect":
        top, right, bottom, left = sides(given)
        spans = ((top, bottom), (left, right))
        return any(end is not None and end - (start or 0) <= 1 for start, end in spans)
    if name == "inset":
        shares = [side.value if side.type == "percentage" else 0 for side in _each_side(given)]
        return bool(max(sum(shares[::2]), sum(shares[1::2])) >= 100)
    return False


def is_flat(tokens: list[Token]) -> bool:
    return is_set(tokens) and any(abs(fraction([token])) < 0.1 for token in tokens)


def content(tokens: list[Token]) -> str:
    return "".join(token.value for token in tokens if token.type == "string")


def attribute_colour(value: str) -> str:
    """HTML makes a colour of any attribute, by rules of its own. Returns it as CSS."""
    value = value.strip().lower()
    if not value or re.fullmatch(r"#[0-9a-f]{3}|#[0-9a-f]{6}", value):
        return value
    if value.isalpha() and value != CURRENT and parse_color(value):
        return "" if value == "transparent" else value
    digits = re.sub(r"[^0-9a-f]", "0", value.removeprefix("#")) or "0"
    size = -(-len(digits) // 3)
    parts = [digits.ljust(3 * size, "0")[at * size : (at + 1) * size][-8:] for at in range(3)]
    while len(parts[0]) > 2 and all(part[0] == "0" for part in parts):
        parts = [part[1:] for part in parts]
    return "#" + "".join(part[:2].zfill(2) for part in parts)
