"""Colours, as CSS and as HTML's attributes spell them."""

from colorsys import hls_to_rgb

from bayesift.mail.html.values import arguments, is_function, number

Colour = tuple[float, float, float, float]  # red, green, blue and opacity, each from 0 to 1

UNKNOWN = "unknown"  # a picture, or a colour that is not worked out here
CURRENT = "currentcolor"
OF_BODY = "-quirk-inherit"  # what a table's text has in a page without a doctype
BLACK: Colour = (0.0, 0.0, 0.0, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
HEX_DIGITS = "0123456789abcdef"

_NAMES = """aliceblue:f0f8ff antiquewhite:faebd7 aqua:0ff aquamarine:7fffd4 azure:f0ffff
    beige:f5f5dc bisque:ffe4c4 black:000 blanchedalmond:ffebcd blue:00f blueviolet:8a2be2
    brown:a52a2a burlywood:deb887 cadetblue:5f9ea0 chartreuse:7fff00 chocolate:d2691e coral:ff7f50
    cornflowerblue:6495ed cornsilk:fff8dc crimson:dc143c cyan:0ff darkblue:00008b darkcyan:008b8b
    darkgoldenrod:b8860b darkgray:a9a9a9 darkgreen:006400 darkkhaki:bdb76b darkmagenta:8b008b
    darkolivegreen:556b2f darkorange:ff8c00 darkorchid:9932cc darkred:8b0000 darksalmon:e9967a
    darkseagreen:8fbc8f darkslateblue:483d8b darkslategray:2f4f4f darkturquoise:00ced1
    darkviolet:9400d3 deeppink:ff1493 deepskyblue:00bfff dimgray:696969 dodgerblue:1e90ff
    firebrick:b22222 floralwhite:fffaf0 forestgreen:228b22 fuchsia:f0f gainsboro:dcdcdc
    ghostwhite:f8f8ff gold:ffd700 goldenrod:daa520 gray:808080 green:008000 greenyellow:adff2f
    honeydew:f0fff0 hotpink:ff69b4 indianred:cd5c5c indigo:4b0082 ivory:fffff0 khaki:f0e68c
    lavender:e6e6fa lavenderblush:fff0f5 lawngreen:7cfc00 lemonchiffon:fffacd lightblue:add8e6
    lightcoral:f08080 lightcyan:e0ffff lightgoldenrodyellow:fafad2 lightgray:d3d3d3
    lightgreen:90ee90 lightpink:ffb6c1 lightsalmon:ffa07a lightseagreen:20b2aa lightskyblue:87cefa
    lightslategray:789 lightsteelblue:b0c4de lightyellow:ffffe0 lime:0f0 limegreen:32cd32
    linen:faf0e6 magenta:f0f maroon:800000 mediumaquamarine:66cdaa mediumblue:0000cd
    mediumorchid:ba55d3 mediumpurple:9370db mediumseagreen:3cb371 mediumslateblue:7b68ee
    mediumspringgreen:00fa9a mediumturquoise:48d1cc mediumvioletred:c71585 midnightblue:191970
    mintcream:f5fffa mistyrose:ffe4e1 moccasin:ffe4b5 navajowhite:ffdead navy:000080 oldlace:fdf5e6
    olive:808000 olivedrab:6b8e23 orange:ffa500 orangered:ff4500 orchid:da70d6 palegoldenrod:eee8aa
    palegreen:98fb98 paleturquoise:afeeee palevioletred:db7093 papayawhip:ffefd5 peachpuff:ffdab9
    peru:cd853f pink:ffc0cb plum:dda0dd powderblue:b0e0e6 purple:800080 rebeccapurple:639 red:f00
    rosybrown:bc8f8f royalblue:4169e1 saddlebrown:8b4513 salmon:fa8072 sandybrown:f4a460
    seagreen:2e8b57 seashell:fff5ee sienna:a0522d silver:c0c0c0 skyblue:87ceeb slateblue:6a5acd
    slategray:708090 snow:fffafa springgreen:00ff7f steelblue:4682b4 tan:d2b48c teal:008080
    thistle:d8bfd8 tomato:ff6347 turquoise:40e0d0 violet:ee82ee wheat:f5deb3 white:fff
    whitesmoke:f5f5f5 yellow:ff0 yellowgreen:9acd32"""
NAMED = dict(entry.split(":") for entry in _NAMES.split())
_SYSTEM = """canvas canvastext linktext visitedtext activetext buttonface buttontext field
    fieldtext highlight highlighttext mark marktext graytext window windowtext"""
_SPECIAL: dict[str, Colour | str] = dict.fromkeys(_SYSTEM.split(), UNKNOWN)
_SPECIAL |= {CURRENT: CURRENT, OF_BODY: OF_BODY, "transparent": (0.0, 0.0, 0.0, 0.0)}


def colour(words: list[str]) -> Colour | str:
    (word,) = words
    if word.startswith("#"):
        return _from_digits(word[1:])
    if word.startswith(("rgb(", "rgba(", "hsl(", "hsla(")):
        return UNKNOWN if word.count("(") > 1 or "none" in word else _from_function(word)
    if is_function(word):
        return UNKNOWN
    return _SPECIAL.get(word) or _from_digits(NAMED[word.replace("grey", "gray")])


def is_colour(word: str) -> bool:
    is_named = word in _SPECIAL or word.replace("grey", "gray") in NAMED
    return is_named or word.startswith(("#", "rgb", "hsl"))


def _from_digits(digits: str) -> Colour:
    if len(digits) < 6:
        digits = "".join([digit * 2 for digit in digits])
    red, green, blue, alpha = bytes.fromhex(digits if len(digits) == 8 else f"{digits}ff")
    return red / 255, green / 255, blue / 255, alpha / 255


def _from_function(function: str) -> Colour:
    given = arguments(function)
    has_commas = len(given) in (5, 7) and set(given[1::2]) == {","}
    if has_commas:
        given = given[::2]
    elif len(given) != 3 and given.pop(3) != "/":
        raise ValueError
    first, second, third, alpha = given if len(given) == 4 else [*given, "1"]
    if function.startswith("hsl"):
        hue = number(first.removesuffix("deg")) / 360
        red, green, blue = hls_to_rgb(hue, _share(third, 100), _share(second, 100))
    elif has_commas and (first + second + third).count("%") % 3:
        raise ValueError
    else:
        red, green, blue = _share(first, 255), _share(second, 255), _share(third, 255)
    return red, green, blue, _share(alpha, 1)


def _share(word: str, whole: int) -> float:
    share = number(word[:-1]) / 100 if word.endswith("%") else number(word) / whole
    return min(max(share, 0.0), 1.0)


def over(colour: Colour | str, below: Colour | str) -> Colour | str:
    """What a background comes to when it is painted over another."""
    if isinstance(colour, str) or colour[3] == 1:
        return colour
    if isinstance(below, str):
        return UNKNOWN
    red, green, blue = [below[at] + colour[3] * (colour[at] - below[at]) for at in range(3)]
    return red, green, blue, 1.0


def attribute_colour(value: str) -> str:
    """HTML makes a colour of any attribute, by rules of its own. Returns it as CSS."""
    value = value.strip().lower()
    if value in ("", "transparent"):
        return ""
    is_short = len(value) == 4 and value[0] == "#" and not value[1:].strip(HEX_DIGITS)
    if is_short or value.replace("grey", "gray") in NAMED:
        return value
    digits = "".join([each if each in HEX_DIGITS else "0" for each in value.removeprefix("#")])
    size = -(-len(digits) // 3)
    parts = [digits.ljust(3 * size, "0")[at * size : (at + 1) * size][-8:] for at in range(3)]
    while len(parts[0]) > 2 and all(part[0] == "0" for part in parts):
        parts = [part[1:] for part in parts]
    return "#" + "".join([part[:2].zfill(2) for part in parts])
