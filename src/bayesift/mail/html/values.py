"""The values of the CSS properties that decide whether text is seen.

A parser takes a value's words, and raises ValueError or LookupError if a browser would ignore it.
For a value that is valid and not worked out here, it gives one that leaves the text shown.
"""

import re
from collections.abc import Callable

Length = tuple[float, float]  # pixels and ems, which add up

MEDIUM = 16.0  # pixels
FAR = 500.0  # pixels: what is moved so far left or up is off the page

_PIXELS = {"px": 1.0, "pt": 4 / 3, "pc": 16.0, "in": 96.0, "cm": 37.8, "mm": 3.78, "q": 0.945}
_PIXELS |= {"rem": MEDIUM, "vw": 10.0, "vh": 8.0, "vmin": 8.0, "vmax": 10.0}
_EMS = {"em": 1.0, "ex": 0.5, "ch": 0.5, "lh": 1.2, "%": 0.01}
_SIZES = ("xx-small", "x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large")
_RECOLOURING = ("invert(", "brightness(", "contrast(", "drop-shadow(", "sepia(")
_IN_UNITS = "abcdefghijklmnopqrstuvwxyz%"


def unescaped(css: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = int(escape[1], 16) if escape[1] else ord(escape[2])
        return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"

    return re.sub(r"(?s)\\(?:([0-9a-fA-F]{1,6})\s?|(.))", character, css)


def words_of(value: str) -> list[str]:
    """A comma or slash is a word, and so is a function with all its arguments."""
    if "(" not in value and "," not in value and "/" not in value:
        return value.replace(")", ") ").split()
    words: list[str] = []
    depth = 0
    for piece in value.replace(",", " , ").replace("/", " / ").replace(")", ") ").split():
        words.append(f"{words.pop()} {piece}" if depth > 0 else piece)
        depth += piece.count("(") - piece.count(")")
    return words


def is_function(word: str) -> bool:
    return "(" in word


def arguments(function: str) -> list[str]:
    return words_of(function.partition("(")[2].removesuffix(")"))


def is_number(word: str) -> bool:
    return word[-1:].isdigit() and not word.strip("0123456789+-.e")


def number(word: str) -> float:
    if not is_number(word):
        raise ValueError
    return float(word)


def _one(words: list[str]) -> str:
    (word,) = words
    return inside[0] if word.startswith("calc(") and len(inside := arguments(word)) == 1 else word


def keyword(choices: str) -> Callable[[list[str]], str]:
    allowed = frozenset(choices.split())

    def parse(words: list[str]) -> str:
        if not allowed.issuperset(words):
            raise ValueError
        return words[0]

    return parse


def _length(word: str) -> Length | None:
    if word[0].isalpha() or word[:2].strip("-").isalpha():
        return None  # a keyword or a function
    digits = word.rstrip(_IN_UNITS)
    size, unit = number(digits), word[len(digits) :]
    if unit in _PIXELS or (not unit and not size):
        return size * _PIXELS.get(unit, 0.0), 0.0
    if not unit:
        raise ValueError
    return (0.0, size * _EMS[unit]) if unit in _EMS else None


def distance(words: list[str]) -> float | None:
    """In pixels, roughly, as only what is nothing or very far matters."""
    length = _length(_one(words).replace("%", "vw"))
    return None if length is None else length[0] + length[1] * MEDIUM


def extent(words: list[str]) -> float | None:
    pixels = distance(words)
    if pixels is not None and pixels < 0:
        raise ValueError
    return pixels


def line_height(words: list[str]) -> float | None:
    return number(words[0]) * MEDIUM if is_number(words[0]) else extent(words)


def font_size(words: list[str]) -> Length:
    word = _one(words)
    if word in ("smaller", "larger"):
        return 0.0, 1.2 if word == "larger" else 1 / 1.2
    length = _length(word)
    if min(length) < 0 if length else word[0].isalpha() and not (word in _SIZES or "(" in word):
        raise ValueError
    return length or (MEDIUM, 0.0)


def font(words: list[str]) -> tuple[Length, float | None]:
    """The size follows any style and weight, and a family must follow it."""
    for at, word in enumerate(words[:-1]):
        is_weight = is_number(word) and number(word) != 0
        if not is_weight and (not word[0].isalpha() or word in _SIZES or is_function(word)):
            if words[at + 1] != "/":
                return font_size([word]), None
            if len(words) > at + 3:
                return font_size([word]), line_height([words[at + 2]])
            break
    keyword("caption icon menu message-box small-caption status-bar")(words)
    return (MEDIUM, 0.0), None


def fraction(words: list[str]) -> float:
    word = _one(words)
    if is_function(word):
        return 1.0
    return number(word[:-1]) / 100 if word.endswith("%") else number(word)


def is_set(words: list[str]) -> bool:
    return words[0] not in ("none", "normal")


def filters(words: list[str]) -> tuple[bool, bool]:
    """Whether they leave nothing in sight, and whether they may change colours."""
    return vanishes(words), any(word.startswith(_RECOLOURING) for word in words)


def _each_side(words: list[str]) -> list[str]:
    """The top, right, bottom and left, of which later ones may be left out."""
    return [*words, words[1]] if len(words) == 3 else (words * 4)[:4]


def sides(words: list[str]) -> list[float | None]:
    return [distance([side]) for side in _each_side(words)]


def vanishes(words: list[str]) -> bool:
    """Whether a clip, transform or filter leaves nothing in sight."""
    return any(is_function(word) and _leaves_nothing(word) for word in words)


def _leaves_nothing(function: str) -> bool:
    name = function.partition("(")[0]
    given = [word for word in arguments(function) if word != ","]
    if not given:
        raise ValueError
    if name in ("scale", "scalex", "scaley", "opacity"):
        return is_flat(given)
    if name.startswith("translate"):
        return any("%" not in word and (distance([word]) or 0) < -FAR for word in given)
    if name in ("circle", "ellipse"):
        return distance(given[:1]) == 0
    if name == "polygon":
        return len(set(given[::2])) == 1 or len(set(given[1::2])) == 1
    if name == "rect":
        top, right, bottom, left = sides(given)
        spans = ((top, bottom), (left, right))
        return any(end is not None and end - (start or 0) <= 1 for start, end in spans)
    if name == "inset":
        shares = [fraction([side]) if side.endswith("%") else 0 for side in _each_side(given)]
        return max(sum(shares[::2]), sum(shares[1::2])) >= 1
    return False


def is_flat(words: list[str]) -> bool:
    return is_set(words) and any(abs(fraction([word])) < 0.1 for word in words)


def quoted_text(value: str) -> str:
    """The strings in a value, but for those within a function."""
    strings = r"""\([^)]*+\)?|"((?:\\.|[^"\\])*+)"?|'((?:\\.|[^'\\])*+)'?"""
    return "".join([unescaped(double or single) for double, single in re.findall(strings, value)])
