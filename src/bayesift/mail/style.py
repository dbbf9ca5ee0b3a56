"""What a style means for whether text can be seen."""

import re
from functools import lru_cache

INHERITED = -1
UNKNOWN = -2  # a picture, or a colour that is not worked out here
TRANSPARENT = -3
WHITE = 0xFFFFFF

MAX_RULES = 2000
_NAMED = {"white": WHITE, "black": 0, "transparent": TRANSPARENT, "inherit": INHERITED}
_FONT_UNITS = {"": 1.0, "px": 1.0, "pt": 1.33, "em": 16.0, "rem": 16.0, "%": 0.16}
_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|font-size|color|background(?:-color|-image)?|overflow"
    r"|(?:max-)?(?:height|width)|left|top|text-indent)\s*+:([^;!]*)"
)
_LENGTH = re.compile(r"(-?\d*\.?\d+)([a-z%]*)$")

# Whether the element is removed; then whether its text is tiny, its colour and its background.
Effect = tuple[bool, int, int, int]


@lru_cache(maxsize=2048)
def effect(style: str) -> Effect:
    found = {name: value.strip() for name, value in _DECLARATION.findall(f";{style.lower()}")}
    removed = False
    tiny = ink = paper = INHERITED
    for name, value in found.items():
        if name == "color":
            ink = colour(value)
        elif name.startswith("background"):
            if value not in ("none", "transparent"):
                paper = colour(value)
        elif name in ("display", "visibility"):
            removed |= value in ("none", "hidden", "collapse")
        elif length := _LENGTH.match(value[:20]):
            size = float(length[1])
            if name == "font-size":
                tiny = size * _FONT_UNITS.get(length[2], 16.0) < 3
            elif name == "opacity":
                removed |= size < 0.05
            elif name in ("left", "top", "text-indent"):
                removed |= size < -500
            else:
                removed |= (
                    size <= 1
                    and not length[2].endswith("em")
                    and (found.get("overflow") == "hidden")
                )
        elif name == "font-size" and value != "inherit":
            tiny = False
    return removed, tiny, ink, paper


@lru_cache(maxsize=1024)
def colour(value: str) -> int:
    value = value.strip().lower()
    if value in _NAMED:
        return _NAMED[value]
    if digits := re.fullmatch(r"#?([0-9a-f]{6}|[0-9a-f]{3})", value):
        return int(digits[1] if len(digits[1]) == 6 else "".join(2 * d for d in digits[1]), 16)
    if rgb := re.fullmatch(r"rgba?\((\d{1,3}),(\d{1,3}),(\d{1,3})(,0)?\)", value.replace(" ", "")):
        return TRANSPARENT if rgb[4] else int(rgb[1]) << 16 | int(rgb[2]) << 8 | int(rgb[3])
    return UNKNOWN


def class_and_id_rules(sheet: str) -> dict[str, str]:
    """Declarations by `.class` or `#id`. Rules within `@media` apply to some readers only."""
    rules: dict[str, str] = {}
    depth = 0
    for block in sheet.split("}", MAX_RULES)[:-1]:
        opened = block.split("{")
        if depth == 0 and len(opened) == 2:
            for selector in opened[0].rpartition("*/")[2].replace("<!--", "").split(",", 50):
                if simple := re.fullmatch(r"\s*+\w*+([.#][\w-]++)\s*", selector):
                    rules[simple[1]] = f"{rules.get(simple[1], '')[:500]};{opened[1][:500]}"
        depth = max(0, depth + len(opened) - 2)
    return rules
